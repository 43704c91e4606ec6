use dlqw_domain::role::Role;
use dlqw_tests::*;
use serde_json::json;

use super::queue_page;

const ANOTHER_PASSWORD: &str = "heron-basalt-plume-73";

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

    browser.press_beside("on-call", "Change access").await;
    browser.click("option[value=viewer]").await;
    browser.click("[name=limited]").await;
    browser.press(CONNECTION).await;
    browser.press("Save").await;
    browser.sees("tbody", "on-call Viewer shop").await;
    assert_eq!(added.session().await.unwrap().connections, Some(vec![CONNECTION.into()]));
    browser.press_beside("on-call", "Reset password").await;
    browser.enter("password", ANOTHER_PASSWORD).await;
    browser.sees(".toasts", "The password is reset").await;
    let added = app.anonymous.signed_in("on-call", ANOTHER_PASSWORD).await.unwrap();
    browser.press_beside("on-call", "Disable").await;
    browser.click("dialog .primary").await;
    browser.sees("tbody", "on-call Disabled").await;
    added.session().await.refused(401);

    browser.press("Your account").await;
    browser.press("Change your password").await;
    browser.fill("current", PASSWORD).await;
    browser.fill("password", ANOTHER_PASSWORD).await;
    browser.enter("again", PASSWORD).await;
    browser.sees("dialog .error", "differ").await;
    browser.enter("again", ANOTHER_PASSWORD).await;
    browser.sees(".toasts", "Changed your password").await;
    app.anonymous.signed_in("admin", ANOTHER_PASSWORD).await.unwrap();

    browser.press("Create a token").await;
    browser.click("option[value='7']").await;
    browser.enter("name", "nightly").await;
    browser.sees("dialog", "Copy it now").await;
    let secret = browser.text(".secret code").await;
    let status_with_token = async || {
        http().get(format!("{}/api/v1/session", app.server.url)).bearer_auth(&secret).send().await.unwrap().status()
    };
    assert_eq!(status_with_token().await, 200);
    browser.press("Close").await;
    browser.sees("button:focus", "Create a token").await;
    browser.sees("tbody", "in 7 days").await;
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

    browser.press("Audit").await;
    browser.click("option[value=password_reset]").await;
    browser.press("Export CSV").await;
    let exported = std::fs::read_to_string(browser.downloaded("audit.csv").await).unwrap();
    assert!(exported.lines().count() == 2 && exported.contains("on-call"), "{exported}");
}
