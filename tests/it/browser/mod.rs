//! The web console in headless Firefox. The server must have been built with it.

mod access;
mod integrations;
mod list;
mod messages;
mod outages;
mod overview;
mod pages;
mod replay;
mod reverse_proxy;
mod service_bus;
mod settings;
mod triage;
mod vault;

use dlqw_tests::{CONNECTION, DLQ, Letter};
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
