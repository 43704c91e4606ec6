use dlqw_tests::*;
use reqwest::Method;
use serde_json::json;

use super::queue_page;

#[tokio::test]
async fn a_viewer_sees_each_action_disabled_with_its_reason() {
    let app = App::start().await.with_dead_letters(3).await;
    let plan = app.dry_run(&app.plan(DLQ, full_speed()).await).await;
    let browser = Browser::signed_in(&app, "viewer", &queue_page()).await;
    let needs = async |label: &str, role: &str| {
        assert_eq!(browser.denial(label).await, format!("This takes the {role} role; yours is viewer."), "{label}");
    };

    needs("Plan replay", "operator").await;
    browser.click(".action-bar .primary").await;
    browser.sees(".toasts", "This takes the operator role").await;
    browser.click("#message-1").await;
    needs("Reveal", "admin").await;
    browser.press("Close").await;
    browser.press("Note and history").await;
    needs("Save the note", "operator").await;

    browser.open(&format!("/plans/{}", plan.id)).await;
    for label in ["Approve and run", "Approve only", "Check again", "Edit", "Cancel plan"] {
        needs(label, "operator").await;
    }
    browser.open("/plans").await;
    needs("Pause all plans", "operator").await;
    browser.sees("tbody", "Awaiting approval").await;
    assert_eq!(browser.count("tbody tr").await, 1);
    browser.press("Connections").await;
    for label in ["Add a connection", "Edit", "Delete"] {
        needs(label, "admin").await;
    }
    for path in ["/audit", "/masking", "/users", "/alerts", "/trello", "/connections/new"] {
        browser.open(path).await;
        browser.sees("main", "Not allowed").await;
    }
}

#[tokio::test]
async fn the_connection_s_safeguards_are_explained_before_they_refuse() {
    let app = App::start().await.with_dead_letters(3).await;
    app.edit_connection(|connection| connection.read_only = true).await;
    let browser = Browser::signed_in(&app, "operator", &queue_page()).await;
    until("the reason", async || browser.denial("Plan replay").await == "This connection is read-only.").await;

    app.edit_connection(|connection| connection.second_approver_above = Some(0)).await;
    browser.reload().await;
    browser.press("Plan replay").await;
    assert!(browser.denial("Approve and run").await.contains("second person"));
    browser.press("Sign out").await;
    browser.sign_in("admin").await;
    browser.approve_and_run("3").await;
    assert_eq!(numbers(&app.broker.take(ORDERS, 3).await), [0, 1, 2]);
}

#[tokio::test]
async fn an_ended_session_returns_to_the_same_view() {
    let app = App::start().await.with_dead_letters(12).await;
    let browser = Browser::signed_in(&app, "viewer", &format!("{}#search=m-11", queue_page())).await;
    browser.sees(".action-bar", "1 message matching").await;
    browser.forget_cookies().await;
    browser.sees("main", "Your session has ended").await;

    browser.fill("user", "viewer").await;
    browser.enter("password", "not the password").await;
    until("the refusal", async || browser.count("[role=alert]").await == 1).await;
    browser.sign_in("viewer").await;
    browser.sees(".action-bar", "1 message matching").await;

    let promotion = json!({ "role": "operator", "connections": null, "disabled": false });
    app.admin.request(Method::PUT, &["users", "viewer"]).json(&promotion).send().await.unwrap();
    browser.press("Plan replay").await;
    browser.sees("h1", "Replay 1 message").await;
}
