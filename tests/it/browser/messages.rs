use dlqw_domain::audit::AuditAction;
use dlqw_tests::*;
use serde_json::json;

use super::{failed_with, queue_page};

const MARKUP: &str = "<img class=planted src=x><u class=planted>text</u>";

#[tokio::test]
async fn markup_in_every_field_stays_text() {
    let app = App::start().await;
    let (source, dlq) = (format!("{MARKUP}/in"), format!("{MARKUP}/../dead?&#"));
    app.broker.declare(&dlq, json!({})).await;
    app.broker.declare_source(&source, &dlq, json!({})).await;
    let headers = json!({ MARKUP: MARKUP, "x-original-exchange": MARKUP, "x-exception-message": MARKUP, "x-exception-stacktrace": format!("E: {MARKUP}\n\tat {MARKUP}") });
    let marked = |letter: Letter| {
        letter.headers(headers.clone()).with(|it| {
            it.with_message_id(MARKUP.into())
                .with_correlation_id(MARKUP.into())
                .with_type(MARKUP.into())
                .with_app_id(MARKUP.into())
        })
    };
    app.broker
        .fail(&source, [Letter::json(json!({ MARKUP: [MARKUP] })), Letter::new(format!("a {MARKUP}"))].map(marked))
        .await;

    let browser = Browser::signed_in(&app, "admin", "/").await;
    let shown_as_text = async |selectors: &[&str]| {
        for selector in selectors {
            browser.sees(selector, MARKUP).await;
        }
        assert_eq!(browser.count(".planted").await, 0);
    };
    shown_as_text(&[".queues .name", ".feed"]).await;
    browser.press(&dlq).await;
    browser.sees("h1", &dlq).await;
    shown_as_text(&[".causes", ".facets", ".messages .what", ".messages .trail"]).await;
    browser.click("#message-1").await;
    shown_as_text(&[".failure", ".panel .facts", ".trace", ".json .key", ".json .string", ".journey"]).await;
    browser.type_keys("j").await;
    shown_as_text(&["pre.code"]).await;
    browser.press("Close").await;
    browser.click(".facets section:first-child button").await;
    shown_as_text(&[".chip"]).await;
    browser.press("Note and history").await;
    browser.fill("text", MARKUP).await;
    shown_as_text(&["dialog .failure"]).await;
    browser.press("Save the note").await;
    shown_as_text(&[".note"]).await;
    browser.enter("by", "#app_id").await;
    browser.sees(".causes h2", "1 group").await;
    shown_as_text(&[".causes"]).await;

    browser.press("Plan replay").await;
    browser.fill("reason", MARKUP).await;
    shown_as_text(&[".about", ".tally", ".findings"]).await;
    browser.approve_and_run("2").await;
    shown_as_text(&[".progress", ".results"]).await;
    browser.press("Audit trail").await;
    shown_as_text(&[".audit .details"]).await;
    browser.press("Plans").await;
    shown_as_text(&["tbody"]).await;
}

#[tokio::test]
async fn a_body_keeps_its_digits_and_order_and_unfolds_on_request() {
    let app = App::start().await;
    app.broker.declare_orders(json!({})).await;
    let exact = Letter::new(r#"{"zebra":9007199254740993,"price":1.10,"2":1e3,"1":{"apple":true}}"#);
    let long = Letter::json(json!({ "rows": Vec::from_iter((0..5000).map(|row| format!("row {row}"))) }));
    app.broker.fail(ORDERS, [exact, long, Letter::new([0xff, 0, 0xfe, 0]), Letter::new("")]).await;

    let browser = Browser::signed_in(&app, "viewer", &queue_page()).await;
    browser.click("#message-1").await;
    browser.sees(".json", "{ zebra: 9007199254740993 price: 1.10 2: 1e3 1: { apple: true } }").await;
    browser.type_keys("j").await;
    browser.sees(".json", "rows: [5,000 items]").await;
    browser.click(".json [aria-expanded=false]").await;
    browser.sees(".json", "\"row 99\" Show more (4,900 entries left)").await;
    browser.type_keys("j").await;
    browser.sees(".panel", "4 B of binary data").await;
    browser.type_keys("j").await;
    browser.sees(".panel", "The body is empty").await;
    browser.reload().await;
    browser.sees(".panel h2", "Message 4").await;
}

#[tokio::test]
async fn a_reveal_is_audited_and_lasts_for_one_message() {
    let app = App::start().await;
    app.broker.declare_orders(json!({})).await;
    let letter = |number| failed_with(Letter::json(json!({ "n": number, "password": "fake-password-77" })), "No");
    app.broker.fail(ORDERS, [1, 2].map(letter)).await;

    let browser = Browser::signed_in(&app, "admin", &queue_page()).await;
    browser.click("#message-1").await;
    browser.press("Reveal").await;
    browser.click("dialog .primary").await;
    browser.sees(".panel", "password: \"fake-password-77\"").await;
    assert_eq!(app.audited(AuditAction::MessageRevealed).await.len(), 1);
    browser.press("Next message").await;
    browser.sees(".json", "n: 2 password: [masked]").await;
    browser.press("Previous message").await;
    browser.sees(".json", "n: 1 password: [masked]").await;
}
