use dlqw_domain::role::Role;
use dlqw_tests::*;
use serde_json::json;

use super::{Browser, queue_page};

#[tokio::test]
async fn masking_rules_are_previewed_and_options_change_how_a_queue_is_shown() {
    let app = App::start().await;
    app.broker.declare_orders(json!({})).await;
    app.broker.fail(ORDERS, [Letter::json(json!({ "order": "ORD-7", "shoeSize": "forty-two" }))]).await;
    let browser = Browser::signed_in(&app, "admin", "/masking").await;
    browser.fill("sample", r#"{"shoe_size": "nine"}"#).await;
    browser.sees(".json", "shoe_size: \"nine\"").await;
    browser.fill("mask_keys", "shoe-size").await;
    browser.sees(".json", "shoe_size: [masked]").await;
    browser.press("Save").await;
    browser.sees(".toasts", "Saved").await;

    browser.open(&queue_page()).await;
    browser.sees(".messages", r#""shoeSize":"[masked]""#).await;
    browser.press("Options").await;
    browser.enter("correlation_id_path", "$order").await;
    browser.sees(".messages .trail", "ORD-7").await;
}

#[tokio::test]
async fn an_admin_manages_users_tokens_and_connections() {
    let app = App::start().await;
    let browser = Browser::signed_in(&app, "admin", "/users").await;
    browser.press("Add a user").await;
    browser.fill("name", "on-call").await;
    browser.enter("password", "short").await;
    browser.sees("dialog .error", "12").await;
    browser.click("option[value=operator]").await;
    browser.enter("password", PASSWORD).await;
    browser.sees("tbody", "on-call Operator").await;
    let added = app.anonymous.signed_in("on-call", PASSWORD).await.unwrap();
    assert_eq!(added.session().await.unwrap().role, Role::Operator);

    browser.press("API tokens").await;
    browser.press("Create a token").await;
    browser.enter("name", "nightly").await;
    browser.sees("dialog", "Copy it now").await;
    let secret = browser.text(".secret code").await;
    let status_with_token = async || {
        http().get(format!("{}/api/v1/session", app.server.url)).bearer_auth(&secret).send().await.unwrap().status()
    };
    assert_eq!(status_with_token().await, 200);
    browser.press("Close").await;
    browser.sees("tbody", "nightly").await;
    browser.press_beside("nightly", "Revoke").await;
    browser.click("dialog .primary").await;
    until("the token to stop working", async || status_with_token().await == 401).await;

    browser.press("Connections").await;
    browser.press("Edit").await;
    browser.click("[name=read_only]").await;
    browser.enter("second_approver_above", "1,000").await;
    browser.sees("tbody", "Read-only Second approver above 1,000").await;
    browser.press("Delete").await;
    browser.click("dialog .primary").await;
    browser.sees("main", "No connections yet").await;
}
