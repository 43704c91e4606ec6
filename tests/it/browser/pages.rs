//! Every page and dialog, served under a path prefix.

use dlqw_domain::selection::Selection;
use dlqw_tests::*;
use serde_json::json;
use thirtyfour::Key;

use super::{
    failed_with, queue_page,
    reverse_proxy::{PREFIX, start_behind_proxy},
};

#[tokio::test]
async fn every_page_is_accessible_fits_a_phone_and_stays_under_the_prefix() {
    let (app, site) = start_behind_proxy(|_| App::builder()).await;
    app.broker.declare_orders(json!({ "x-message-ttl": 1_800_000 })).await;
    app.broker.declare("lossy", json!({ "x-dead-letter-exchange": "missing" })).await;
    let letter = |number| failed_with(Letter::number(number), ["Timed out", "No such order"][number as usize % 2]);
    app.broker.fail(ORDERS, (0..8).map(letter)).await;
    app.execute(&app.plan_some(DLQ, Selection { first: Some(2), ..Selection::default() }, full_speed()).await).await;

    let browser = Browser::start(&site).await;
    let mut faults = Vec::new();
    let mut check = async |selector: &str, text: &str| {
        browser.sees(selector, text).await;
        faults.extend(browser.accessibility_faults().await.into_iter().map(|fault| format!("{text}: {fault}")));
    };
    let escape = async || browser.type_keys(&Key::Escape.value().to_string()).await;
    browser.open(&format!("{PREFIX}{}", queue_page())).await;
    check("h1", "Sign in").await;
    browser.sign_in("admin").await;
    browser.click("#message-3").await;
    check(".panel", "Rejected in orders").await;
    browser.press("Close").await;
    browser.click("[name=search]").await;
    check("#suggestions", "Search").await;
    escape().await;
    browser.press("Note and history").await;
    check("dialog", "Earlier plans").await;
    escape().await;
    browser.press("More actions").await;
    check("dialog", "Discard").await;
    escape().await;
    browser.press("Plan replay").await;
    check("main", "Type 6 to confirm").await;
    browser.press("Queues").await;
    check("main", "Dead-lettering to nowhere").await;
    browser.click(".jump").await;
    check("#commands", DLQ).await;
    escape().await;
    browser.press("Plans").await;
    browser.press("Replay 2 messages").await;
    check(".headline", "2 of 2 sent").await;

    let pages = [
        ("Plans", "Awaiting approval"),
        ("Vault", "Nothing is parked"),
        ("Rules", "No rules yet"),
        ("Add a rule", "Preview"),
        ("Audit", "Plan ended"),
        ("Connections", "RabbitMQ"),
        ("Add a connection", "AMQP URLs"),
        ("Masking", "As users would see it"),
        ("Alerts", "No channels yet"),
        ("Trello", "API key"),
        ("Users", "operator"),
        ("Your account", "API tokens"),
    ];
    for (link, text) in pages {
        browser.press(link).await;
        check("main", text).await;
        assert!(browser.address().await.path().starts_with(PREFIX), "{link}");
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    browser.script("document.querySelector('main').append(document.createElement('button'))", vec![]).await;
    assert!(browser.accessibility_faults().await.concat().contains("button-name"), "axe-core sees no planted fault");

    let fetched = browser.script("return performance.getEntriesByType('resource').map(it => it.name)", vec![]).await;
    let fetched: Vec<String> = serde_json::from_value(fetched).unwrap();
    assert!(fetched.iter().any(|url| url.ends_with(".wasm")), "{fetched:?}");
    assert!(fetched.iter().all(|url| url.starts_with(&format!("{site}{PREFIX}/"))), "{fetched:?}");

    // Going back shows each page again.
    browser.resize(390, 800).await;
    assert_eq!(browser.script("return innerWidth", vec![]).await, 390);
    while browser.count(".action-bar").await == 0 {
        browser.back().await;
        browser.until_none(".skeleton").await;
        assert!(!browser.scrolls_sideways().await, "{}", browser.address().await);
    }
}

#[tokio::test]
async fn the_bundle_is_small_and_cached_by_its_hash() {
    let app = App::builder().workers(0).start().await;
    let assets = console_assets(&app.server).await;
    assert_eq!(assets.len(), 5, "{assets:?}");
    for (name, _, caching) in &assets {
        assert!(caching.contains("immutable") && name.len() > 16, "{name}: {caching}");
    }
    let size: usize = assets.iter().map(|(_, size, _)| size).sum();
    assert!(size <= 700_000, "the compressed bundle is {size} bytes");
}
