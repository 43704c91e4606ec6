//! The pages that lead to other systems, each of which is a server of the test's own.

use dlqw_tests::*;
use serde_json::json;

use super::{
    queue_page,
    reverse_proxy::{PREFIX, start_behind_proxy},
};

#[tokio::test]
async fn an_alert_channel_is_added_tried_and_deleted() {
    let (up, down) = (Mock::accepting().await, Mock::start(|_| (502, String::new())).await);
    let app = App::start().await;
    let browser = Browser::signed_in(&app, "admin", "/alerts").await;
    browser.press("Add a channel").await;
    browser.fill("name", "on-call").await;
    browser.click("option[value=webhook]").await;
    browser.press("Too deep").await;
    browser.enter("url", &up.url).await;
    until("the missing threshold", async || browser.count("[name=depth_above][aria-invalid]").await == 1).await;
    browser.enter("depth_above", "1,000").await;
    browser.sees("dialog", "Copy it now").await;
    browser.press("Close").await;
    browser.sees(".channels", "Deeper than 1,000").await;
    browser.press("Send a test").await;
    browser.sees(".alerts", "Delivered").await;
    assert_eq!(up.heard()[0].json()["kind"], "test");

    browser.press("Edit").await;
    browser.enter("url", &down.url).await;
    browser.until_none("dialog").await;
    browser.press("Send a test").await;
    browser.sees(".alerts", "502").await;
    browser.press("Delete").await;
    browser.click("dialog .primary").await;
    browser.sees("main", "No channels yet").await;
}

#[tokio::test]
async fn trello_is_set_up_and_its_cards_are_shown_and_made() {
    let trello = TrelloBoard::start().await;
    trello.add_card("<u class=planted>Lost</u> order", "It is ORD-7.");
    let app = App::builder().set("DLQW_TRELLO_URL", trello.url()).start().await;
    app.broker.declare_orders(json!({})).await;
    let letters = ["ORD-7", "ORD-8"].map(|id| Letter::number(0).with(|it| it.with_correlation_id(id.into())));
    app.broker.fail(ORDERS, letters).await;

    let (browser, input) = (Browser::signed_in(&app, "admin", "/trello").await, TrelloBoard::input());
    browser.fill("api_key", &input.api_key.unwrap()).await;
    browser.fill("board_id", &input.board_id).await;
    browser.fill("list_id", &input.list_id).await;
    browser.enter("token", "0000").await;
    browser.sees("[role=alert]", "token").await;
    browser.enter("token", &input.token.unwrap()).await;
    browser.sees(".notice", "New cards go to the list New on the board Incidents.").await;

    browser.open(&queue_page()).await;
    browser.click("#message-1").await;
    browser.sees(".cards", "<u class=planted>Lost</u> order On Call Doing").await;
    browser.press("Next message").await;
    browser.sees(".panel", "No card mentions it").await;
    browser.press("Create a card").await;
    browser.sees(".cards", "DLX orders").await;
    assert_eq!(browser.count(".cards a[href='https://trello.com/c/card2']").await, 1);
    browser.press("Close").await;

    trello.board().outage = Some(503);
    browser.press("Note and history").await;
    browser.press("Create a card").await;
    browser.sees("dialog [role=alert]", "Trello is unavailable").await;
    assert_eq!(trello.board().cards.len(), 2);
}

/// Comes back from the identity provider to a search, whose text the provider never saw.
async fn sign_on_as(login: &str) -> (Browser, App, IdentityProvider) {
    let mut provider = None;
    let (app, site) = start_behind_proxy(|public_url| {
        provider.insert(IdentityProvider::start(public_url, &[("LOGIN", login)])).configure(App::builder())
    })
    .await;
    let (app, browser) = (app.with_dead_letters(12).await, Browser::start(&site).await);
    browser.open(&format!("{PREFIX}{}#search=m-11", queue_page())).await;
    browser.press("Use single sign-on").await;
    (browser, app, provider.unwrap())
}

#[tokio::test]
async fn single_sign_on_returns_to_the_view_and_replays_behind_a_proxy() {
    let (browser, app, _provider) = sign_on_as("7:night-shift:on-call").await;
    browser.sees(".account", "night-shift operator").await;
    browser.sees(".action-bar", "1 message matching").await;
    browser.press("Plan replay").await;
    browser.approve_and_run("1").await;
    browser.sees(".about", "Completed").await;
    assert_eq!(numbers(&app.broker.take(ORDERS, 1).await), [11]);
    browser.press("Your account").await;
    assert!(browser.denial("Change your password").await.contains("identity provider"));
}

#[tokio::test]
async fn a_refused_single_sign_on_says_why_and_keeps_the_view() {
    let (browser, _app, _provider) = sign_on_as("8:visitor:guests").await;
    browser.sees("[role=alert]", "None of your groups has a role here").await;
    browser.sign_in("viewer").await;
    browser.sees(".action-bar", "1 message matching").await;
}
