//! The pages that lead to other systems, each of which is a server of the test's own.

use axum::{Router, http::StatusCode, routing::post};
use dlqw_tests::*;
use tokio::net::TcpListener;

#[tokio::test]
async fn an_alert_channel_is_added_tried_and_deleted() {
    let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let receiver = format!("http://{}", socket.local_addr().unwrap());
    let routes = Router::new().route("/up", post(StatusCode::OK)).route("/down", post(StatusCode::BAD_GATEWAY));
    tokio::spawn(axum::serve(socket, routes).into_future());

    let app = App::start().await;
    let browser = Browser::signed_in(&app, "admin", "/alerts").await;
    browser.press("Add a channel").await;
    browser.fill("name", "on-call").await;
    browser.click("option[value=webhook]").await;
    browser.press("Too deep").await;
    browser.enter("url", &format!("{receiver}/up")).await;
    until("the missing threshold", async || browser.count("[name=depth_above][aria-invalid]").await == 1).await;
    browser.enter("depth_above", "1,000").await;
    browser.sees("dialog", "Copy it now").await;
    browser.press("Close").await;
    browser.sees(".channels", "Deeper than 1,000").await;
    browser.press("Send a test").await;
    browser.sees(".alerts", "Delivered").await;

    browser.press("Edit").await;
    browser.enter("url", &format!("{receiver}/down")).await;
    browser.until_none("dialog").await;
    browser.press("Send a test").await;
    browser.sees(".alerts", "502").await;
    browser.press("Delete").await;
    browser.click("dialog .primary").await;
    browser.sees("main", "No channels yet").await;
}
