//! The web console in headless Firefox. The server must have been built with it.

mod access;
mod firefox;
mod messages;
mod outages;
mod replay;
mod settings;
mod triage;
mod vault;

use dlqw_tests::{App, CONNECTION, DLQ, Letter, PASSWORD};
use firefox::Browser;
use serde_json::json;

fn queue_page() -> String {
    format!("/queue?connection={CONNECTION}&name={DLQ}")
}

/// A dead letter as Spring AMQP republishes it.
fn failed_with(letter: Letter, error: &str) -> Letter {
    let trace = format!("com.shop.OrderException: {error}\n\tat com.shop.Orders.handle(Orders.java:41)\n");
    letter.headers(
        json!({ "x-original-exchange": "amq.direct", "x-exception-message": error, "x-exception-stacktrace": trace }),
    )
}

impl Browser {
    /// Opens the page, which asks to sign in first.
    async fn signed_in(app: &App, user: &str, path: &str) -> Self {
        let browser = Self::start(&app.server.url).await;
        browser.open(path).await;
        browser.sign_in(user).await;
        browser
    }

    async fn sign_in(&self, user: &str) {
        self.fill("user", user).await;
        self.fill("password", PASSWORD).await;
        self.press("Sign in").await;
        self.sees(".account", user).await;
    }

    async fn choose(&self, action: &str) {
        self.press("More actions").await;
        self.press(action).await;
    }

    async fn approve_and_run(&self, count: &str) {
        self.fill("count", count).await;
        self.press("Approve and run").await;
    }
}
