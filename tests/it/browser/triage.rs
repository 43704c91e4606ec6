use dlqw_tests::*;
use serde_json::json;
use thirtyfour::Key;

use super::{failed_with, queue_page};

/// Messages 0 to 9 are in yen and have no rate; 10 to 39 are in euros and name one of three things as not found.
async fn app_with_two_currencies() -> App {
    let app = App::start().await;
    app.broker.declare_orders(json!({})).await;
    let letter = |number: usize| {
        let missing = format!("{} was not found", ["Order", "Customer", "Invoice"][number % 3]);
        let (currency, error) = if number < 10 { ("JPY", "No exchange rate") } else { ("EUR", missing.as_str()) };
        failed_with(Letter::json(json!({ "n": number, "currency": currency })), error)
    };
    app.broker.fail(ORDERS, (0..40).map(letter)).await;
    app
}

#[tokio::test]
async fn a_search_lives_in_the_fragment_and_a_bad_one_is_pointed_at() {
    let app = app_with_two_currencies().await;
    let browser = Browser::signed_in(&app, "operator", &queue_page()).await;
    browser.sees(".causes", "$currency = JPY 100% here, 0% elsewhere").await;
    browser.fill("search", "jpy").await;
    browser.sees("#suggestions", "$currency = JPY").await;
    browser.type_keys(&format!("{}{}", Key::Down.value(), Key::Enter.value())).await;
    browser.sees(".action-bar", "10 messages matching the filters").await;
    browser.enter("search", "$currency = JPY and $n >= 6").await;
    browser.sees(".action-bar", "4 messages matching the filters").await;
    let address = browser.address().await;
    assert!(address.fragment().unwrap().contains("JPY") && !address.query().unwrap().contains("JPY"), "{address}");
    let requested = browser.script("return performance.getEntriesByType('resource').map(it => it.name)", vec![]).await;
    assert!(requested.to_string().contains("/summary") && !requested.to_string().contains("JPY"), "{requested}");

    browser.enter("search", "$currency = JPY and )").await;
    browser.sees(".search-fault mark", ")").await;
    assert_eq!(browser.count(".action-bar").await, 0);
    browser.enter("search", "nothing has this").await;
    browser.sees("main", "No message matches").await;
    browser.back().await;
    browser.back().await;
    browser.reload().await;
    browser.sees(".action-bar", "4 messages matching the filters").await;

    browser.press("Plan replay").await;
    browser.approve_and_run("4").await;
    assert_eq!(numbers(&app.broker.take(ORDERS, 4).await), [6, 7, 8, 9]);
}

#[tokio::test]
async fn a_merged_group_is_replayed_as_one() {
    let app = app_with_two_currencies().await;
    let browser = Browser::signed_in(&app, "operator", &queue_page()).await;
    browser.sees(".causes h2", "4 causes").await;
    browser.enter("by", "$currency").await;
    browser.press("JPY").await;
    browser.sees(".action-bar", "10 messages from 1 group").await;
    browser.enter("by", "error").await;
    browser.sees(".causes h2", "4 groups").await;
    browser.sees(".action-bar", "40 messages in all").await;
    browser.press("Merge similar").await;
    browser.press("* was not found").await;
    browser.sees(".action-bar", "30 messages from 1 group").await;
    browser.press("Plan replay").await;
    browser.approve_and_run("30").await;
    assert_eq!(numbers(&app.broker.take(ORDERS, 30).await), Vec::from_iter(10..40));
}

#[tokio::test]
async fn ticked_messages_are_replayed_and_a_new_filter_unticks_them() {
    let app = app_with_two_currencies().await;
    let browser = Browser::signed_in(&app, "operator", &queue_page()).await;
    let tick = async |position: u32| browser.click(&format!("[aria-label='Pick message {position}']")).await;
    tick(1).await;
    browser.sees(".action-bar", "1 message picked by hand").await;
    browser.enter("search", "EUR").await;
    browser.sees(".action-bar", "30 messages matching the filters").await;
    tick(12).await;
    browser.script("document.querySelector('.virtual').scrollTop = 9999", vec![]).await;
    tick(40).await;
    browser.press("Plan replay").await;
    browser.approve_and_run("2").await;
    assert_eq!(numbers(&app.broker.take(ORDERS, 2).await), [11, 39]);
}

#[tokio::test]
async fn a_drag_over_the_timeline_sets_the_time_range() {
    let app = App::start().await;
    app.broker.declare_orders(json!({})).await;
    let failed_on = |(number, day): (u64, u8)| {
        let time = format!("2020-03-{day:02} 12:00:00:000000 Z");
        Letter::number(number).headers(json!({ "NServiceBus.FailedQ": ORDERS, "NServiceBus.TimeOfFailure": time }))
    };
    app.broker.publish("", DLQ, (0..).zip([1, 1, 9, 20, 20, 20]).map(failed_on)).await;
    let browser = Browser::signed_in(&app, "viewer", &queue_page()).await;
    browser.press("UTC").await;
    browser.drag(".timeline [title^='3 messages']", ".timeline [title^='1 message']").await;
    browser.sees(".action-bar", "4 messages matching the filters").await;
    browser.click(".timeline [title^='3 messages']").await;
    browser.sees(".action-bar", "3 messages matching the filters").await;
    browser.sees(".chip", "From 20 Mar 2020").await;
    browser.press("Time range").await;
    browser.press("Last 7 days").await;
    browser.sees("main", "No message matches").await;
    browser.press("Clear the filters").await;
    browser.sees(".action-bar", "6 messages in all").await;
}

#[tokio::test]
async fn a_replay_takes_no_mouse() {
    let app = App::start().await.with_dead_letters(3).await;
    let browser = Browser::signed_in(&app, "operator", "/plans").await;
    browser.command(DLQ).await;
    browser.sees(".extent", "Whole queue").await;
    browser.sees(".action-bar", "3 messages").await;
    browser.type_keys("jxjjx").await;
    browser.sees(".action-bar", "2 messages picked by hand").await;
    browser.command("Plan replay").await;
    browser.sees("main", "Type 2 to confirm").await;
    until("the count to have the focus", async || browser.count("[name=count]:focus").await == 1).await;
    browser.type_keys(&format!("2{}", Key::Enter.value())).await;
    assert_eq!(numbers(&app.broker.take(ORDERS, 2).await), [0, 2]);
}
