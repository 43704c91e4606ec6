//! The pictures in the README and the docs.

use std::{path::Path, time::Duration};

use dlqw_tests::{App, Browser, until};

/// Long enough for the panels that load last, and for bars to reach their length.
const SETTLING: Duration = Duration::from_millis(1500);

pub async fn take(app: &App, folder: &Path) {
    let browser = Browser::signed_in(app, "operator", "/").await;
    browser.resize(1440, 1020).await;
    let shoot = async |name: &str, theme: &str| {
        browser.click(&format!("[aria-label='{theme} theme']")).await;
        browser.until_none(".skeleton, .toasts p").await;
        browser.script("document.activeElement.blur(); scrollTo(0, 0)", vec![]).await;
        tokio::time::sleep(SETTLING).await;
        let file = folder.join(format!("{name}.png"));
        browser.screenshot(&file).await;
        println!("Wrote {}", file.display());
    };

    browser.press("payments.dlq").await;
    browser.sees(".extent", "Whole queue").await;
    browser.click(".causes li:nth-child(2) > .button").await;
    browser.fill("text", "Finance is opening a CHF merchant account. Do not replay yet.").await;
    browser.press("Save the note").await;
    browser.click(".causes li:nth-child(2) input").await;
    browser.sees(".action-bar", "from 1 cause").await;
    browser.click(".virtual li:first-child a").await;
    browser.sees(".panel", "Stack trace").await;
    shoot("queue", "Light").await;
    browser.resize(1440, 860).await;

    browser.press("Queues").await;
    browser.press("orders.dlq").await;
    browser.sees(".extent", "Whole queue").await;
    browser.click(".causes li:first-child input").await;
    browser.sees(".action-bar", "1,243 messages").await;
    browser.press("Plan replay").await;
    browser.press("Edit").await;
    browser.enter("rate", "10").await;
    browser.sees(".facts", "10 a second").await;
    browser.sees(".about", "Awaiting approval").await;
    browser.fill("reason", "The connection pool is back").await;
    browser.approve_and_run("1243").await;
    let sent = async || browser.text(".headline strong").await.parse().unwrap_or(0);
    until("the replay to get going", async || sent().await > 300).await;
    shoot("plan", "Dark").await;

    browser.press("Queues").await;
    browser.sees(".trend", "in").await;
    shoot("overview", "Light").await;
}
