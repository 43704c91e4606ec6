use dlqw_tests::*;

use super::queue_page;

#[tokio::test]
async fn an_outage_never_looks_like_an_empty_queue() {
    let app = App::start().await.with_dead_letters(3).await;
    let proxy = app.proxy_broker().await;
    proxy.cut();
    let browser = Browser::signed_in(&app, "viewer", &queue_page()).await;
    browser.sees("[role=alert]", "The broker is unavailable").await;
    assert!(!browser.text("main").await.contains("empty"));

    proxy.restore();
    browser.press("Read again").await;
    browser.sees(".extent", "Whole queue 3 messages").await;
    app.broker.take(DLQ, 3).await;
    browser.press("Read again").await;
    browser.sees("main", "This queue is empty").await;

    app.broker.fail(ORDERS, numbered(0..2)).await;
    browser.reload().await;
    browser.sees(".extent", "Whole queue 2 messages").await;

    app.server.signal(Signal::SIGKILL);
    browser.sees("[role=alert]", "cannot be reached. What is shown below may be out of date.").await;
}
