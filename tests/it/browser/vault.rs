use dlqw_tests::*;
use serde_json::json;

use super::queue_page;

const BODY: &str = r#"{"n":0, "ledger":9007199254740993,"currency":"CHF","password":"fake-password-31"}"#;

async fn app_with_a_secret() -> App {
    let app = App::start().await;
    app.broker.declare_orders(json!({})).await;
    app.broker.fail(ORDERS, [Letter::new(BODY)]).await;
    app
}

async fn carry_out(browser: &Browser, count: u64, done: &str) {
    browser.approve_and_run(&count.to_string()).await;
    browser.sees(".about", "Completed").await;
    browser.sees(".headline", &format!("{count} of {count} {done}")).await;
}

/// Of the one shelf that holds anything.
async fn open_shelf(browser: &Browser, heading: &str) {
    browser.press("Vault").await;
    browser.click(".shelf strong a").await;
    browser.sees("h1", heading).await;
    browser.sees(".extent", "Whole shelf").await;
}

#[tokio::test]
async fn a_discard_is_undone_and_restored() {
    let app = App::start().await.with_dead_letters(5).await;
    let browser = Browser::signed_in(&app, "operator", &format!("{}#search=%24n+%3E+2", queue_page())).await;
    browser.choose("Discard").await;
    carry_out(&browser, 2, "discarded").await;
    assert_eq!(numbers(&app.broker.take(DLQ, 3).await), [0, 1, 2]);

    open_shelf(&browser, "Discarded from orders.dlq").await;
    browser.press("More actions").await;
    assert!(browser.denial("Erase").await.contains("admin role"));
    browser.press("Undo the discard").await;
    carry_out(&browser, 2, "parked").await;
    open_shelf(&browser, "Parked from orders.dlq").await;
    browser.choose("Restore").await;
    carry_out(&browser, 2, "restored").await;
    assert_eq!(numbers(&app.broker.take(DLQ, 2).await), [3, 4]);
}

#[tokio::test]
async fn a_whole_queue_is_parked_and_replayed_from_the_vault() {
    let app = App::start().await.with_dead_letters(30).await;
    let browser = Browser::signed_in(&app, "operator", &queue_page()).await;
    browser.sees(".extent", "Whole queue").await;
    browser.press("Park all").await;
    carry_out(&browser, 30, "parked").await;
    assert_eq!(app.broker.depth(DLQ).await, 0);
    open_shelf(&browser, "Parked from orders.dlq").await;
    browser.press("Plan replay").await;
    carry_out(&browser, 30, "sent").await;
    assert_eq!(numbers(&app.broker.take(ORDERS, 30).await), Vec::from_iter(0..30));
}

#[tokio::test]
async fn an_edit_shows_its_diff_and_changes_nothing_else() {
    let app = app_with_a_secret().await;
    let browser = Browser::signed_in(&app, "operator", &queue_page()).await;
    browser.click("#message-1").await;
    browser.sees(".json", "currency").await;
    browser.choose("Edit and replay").await;
    browser.fill("place", "$currency").await;
    browser.click("[name=value]").await;
    assert_eq!(browser.script("return document.querySelector('[name=value]').value", vec![]).await, r#""CHF""#);
    browser.enter("value", "\"EUR").await;
    browser.sees("dialog", "not valid JSON").await;
    browser.fill("value", "EUR").await;
    browser.press("Add an edit").await;
    browser.fill("place", "#fixed-by").await;
    browser.enter("value", "on-call").await;
    browser.sees(".diff", r#"$currency "CHF" "EUR""#).await;
    carry_out(&browser, 1, "sent").await;

    let sent = &app.broker.take(ORDERS, 1).await[0];
    assert_eq!(String::from_utf8_lossy(&sent.body), BODY.replace("CHF", "EUR"));
    assert_eq!(sent.text_header("fixed-by").as_deref(), Some("on-call"));
}

#[tokio::test]
async fn a_raw_export_is_imported_and_a_masked_one_is_not() {
    let app = app_with_a_secret().await;
    let browser = Browser::signed_in(&app, "admin", &queue_page()).await;
    browser.choose("Export").await;
    browser.press("Masked JSON").await;
    let masked = browser.downloaded("orders.dlq.jsonl").await;
    let text = std::fs::read_to_string(&masked).unwrap();
    assert!(text.contains("9007199254740993") && !text.contains("fake-password"), "{text}");
    browser.choose("Export").await;
    browser.press("Raw, unmasked").await;
    let raw = browser.downloaded("orders.dlq.raw.jsonl").await;

    browser.press("Vault").await;
    browser.press("Import").await;
    browser.fill("queue", DLQ).await;
    browser.click("[name=connection] option").await;
    browser.attach("file", &masked).await;
    browser.press("Import the file").await;
    browser.sees("dialog [role=alert]", "masked").await;
    browser.attach("file", &raw).await;
    browser.press("Import the file").await;
    browser.press("Imported").await;
    browser.sees(".action-bar", "1 message matching").await;
    browser.press("Plan replay").await;
    carry_out(&browser, 1, "sent").await;
    assert_eq!(app.broker.take(ORDERS, 1).await[0].body, BODY.as_bytes());
}

#[tokio::test]
async fn a_rule_is_previewed_before_it_is_added_and_links_to_what_it_parked() {
    let app = App::start().await.with_dead_letters(3).await;
    app.broker.fail(ORDERS, [Letter::new("{broken")]).await;
    let browser = Browser::signed_in(&app, "operator", "/rules").await;
    browser.press("Add a rule").await;
    browser.click("[name=connection] option").await;
    browser.fill("backoff_seconds", "0").await;
    browser.enter("queue", DLQ).await;
    browser.sees(".tally", "Retried 4").await;
    browser.click("[name=require_json]").await;
    assert_eq!(browser.denial("Add the rule").await, "Preview the rule first.");
    browser.press("Preview").await;
    browser.sees(".tally", "Retried 3 Parked: Invalid JSON 1").await;
    browser.press("Add the rule").await;
    browser.sees(".rule", "Retried 3 Waiting for a retry 0 Parked 1").await;
    assert_eq!(numbers(&app.broker.take(ORDERS, 3).await), [0, 1, 2]);

    browser.press("Pause").await;
    browser.sees(".rule header", "Paused").await;
    browser.click(".rule dd a").await;
    browser.sees(".messages", "{broken").await;
    browser.press("Rules").await;
    browser.press("Remove").await;
    browser.click("dialog .primary").await;
    browser.sees("main", "No rules yet").await;
    until("the rule to go", async || browser.count(".rule").await == 0).await;
}
