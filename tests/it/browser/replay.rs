use dlqw_domain::{plan::PlanState, selection::Selection};
use dlqw_tests::*;
use serde_json::json;

use super::{failed_with, queue_page};

const SECRET: &str = "fake-token-5be1c0de";

#[tokio::test]
async fn an_admin_goes_from_signing_in_to_a_replay_and_its_audit_trail() {
    let app = App::start().await;
    app.admin.remove_connection(CONNECTION).await.unwrap();
    app.broker.declare_orders(json!({})).await;
    let letter = |number: u64| {
        let error = if number < 12 { format!("Order {number} not found") } else { "Gateway timed out".into() };
        failed_with(Letter::json(json!({ "n": number, "api_token": SECRET })), &error)
    };
    app.broker.fail(ORDERS, (0..17).map(letter)).await;

    let browser = Browser::signed_in(&app, "admin", "/").await;
    browser.press("Add a connection").await;
    browser.fill("name", CONNECTION).await;
    browser.fill("amqp_urls", &app.broker.amqp_url).await;
    browser.fill("management_urls", &app.broker.management_url).await;
    browser.fill("username", &app.broker.user).await;
    browser.fill("password", "not the password").await;
    browser.press("Test").await;
    browser.sees(".notice", "failed at login").await;
    browser.fill("password", &app.broker.password).await;
    browser.press("Test").await;
    browser.sees(".notice", "works").await;
    browser.press("Save").await;

    browser.sees(".queues", "orders through the exchange").await;
    browser.press(DLQ).await;
    browser.sees(".extent", "Whole queue 17 messages").await;
    browser.sees(".causes h2", "2 causes").await;
    browser.click("#message-1").await;
    browser.sees(".panel .json", "api_token: [masked]").await;
    browser.sees(".panel .trace", "at com.shop.Orders.handle").await;
    browser.sees(".panel .journey", "Rejected in orders").await;
    assert!(!browser.script("return document.body.innerHTML", vec![]).await.to_string().contains(SECRET));
    browser.press("Close").await;

    // Three clicks and the count.
    browser.click(".causes li:first-child input").await;
    browser.sees(".action-bar", "12 messages from 1 cause").await;
    browser.press("Plan replay").await;
    browser.sees(".figures", "12 of 12").await;
    browser.fill("reason", "The orders have been imported").await;
    browser.approve_and_run("17").await;
    browser.sees(".error", "Type 12 to confirm").await;
    assert_eq!(app.broker.depth(ORDERS).await, 0);
    browser.approve_and_run("12").await;
    browser.sees(".about", "Completed").await;
    browser.sees(".headline", "12 of 12 sent").await;
    browser.sees(".tabs", "Sent 12").await;

    browser.press("Audit trail").await;
    for entry in ["Plan created", "Plan dry run", "Plan approved", "The orders have been imported", "Plan ended"] {
        browser.sees(".audit", entry).await;
    }
    assert!(!browser.text(".audit").await.contains("Signed in"));

    let replayed = app.broker.take(ORDERS, 12).await;
    assert_eq!(numbers(&replayed), Vec::from_iter(0..12));
    assert_eq!(replayed[0].body, letter(0).body);
    assert_eq!(numbers(&app.broker.take(DLQ, 5).await), Vec::from_iter(12..17));
}

#[tokio::test]
async fn a_failed_canary_halts_the_plan_and_one_click_plans_the_rest() {
    let app = App::start().await.with_dead_letters(120).await;
    let broken = app.broker.consume(ORDERS, |_| Reply::Reject).await;
    let browser = Browser::signed_in(&app, "operator", &queue_page()).await;
    browser.press("Plan replay").await;
    browser.approve_and_run("120").await;
    browser.sees(".about", "Halted").await;
    browser.sees(".progress", "The canary failed again").await;
    browser.sees(".tabs", "Failed again 5 Not attempted 115").await;
    assert_eq!(broken.stop().await.len(), 5);

    let fixed = app.broker.consume(ORDERS, |_| Reply::Ack).await;
    browser.press("Cancel").await;
    browser.press("Plan the rest").await;
    browser.sees("h1", "Replay 115 messages").await;
    browser.approve_and_run("115").await;
    browser.sees(".progress", "The canary passed").await;
    browser.sees(".about", "Completed").await;
    assert_eq!(numbers(&fixed.wait_for(115).await), Vec::from_iter(5..120));

    browser.click(".about a").await;
    browser.press("Read again").await;
    browser.sees(".extent", "Whole queue 5 messages").await;
    browser.sees(".causes .latest", "Completed 115 of 115 sent").await;
    browser.press("Note and history").await;
    browser.sees("dialog", "5 of 120 sent, 5 failed again").await;
    browser.press("Close").await;
    browser.click("#message-1").await;
    browser.sees(".journey", "Replayed 1 time, last by this plan Failed again in orders").await;
    assert_eq!(numbers(&app.broker.take(DLQ, 5).await), Vec::from_iter(0..5));
}

#[tokio::test]
async fn a_running_plan_is_paused_resumed_and_sped_up() {
    let app = App::start().await.with_dead_letters(300).await;
    let plan = app.launch(&app.plan(DLQ, at_rate(1)).await).await;
    let browser = Browser::signed_in(&app, "operator", &format!("/plans/{}", plan.id)).await;
    browser.sees(".about", "Running").await;
    browser.sees(".progress .figures", "Time left about").await;
    let polls = async || {
        let script =
            "return performance.getEntriesByType('resource').filter(it => it.name.endsWith(arguments[0])).length";
        browser.script(script, vec![json!(plan.id)]).await
    };
    until("progress that came with no poll", async || {
        let (polls_before, before) = (polls().await, browser.text(".headline").await);
        until("progress", async || browser.text(".headline").await != before).await;
        polls().await == polls_before
    })
    .await;
    browser.press("Pause").await;
    browser.sees(".about", "Paused").await;
    assert_eq!(app.operator.plan(&plan.id).await.unwrap().state, PlanState::Paused);

    browser.press("Rate: 1/s").await;
    browser.enter("rate", "fast").await;
    browser.sees("dialog .error", "or max").await;
    browser.enter("rate", "1,000").await;
    browser.sees(".progress header", "Rate: 1000/s").await;
    browser.press("Resume").await;
    browser.sees(".about", "Completed").await;
    assert_eq!(numbers(&app.broker.take(ORDERS, 300).await), Vec::from_iter(0..300));
}

#[tokio::test]
async fn a_blocker_is_overridden_only_by_an_admin() {
    let app = App::start().await.with_dead_letters(2).await;
    app.broker.declare("dead-end", json!({})).await;
    let browser = Browser::signed_in(&app, "operator", &queue_page()).await;
    browser.choose("Replay with options").await;
    browser.enter("target", "dead-edn").await;
    browser.sees("dialog .error", "dead-edn").await;
    browser.enter("target", "dead-end").await;
    browser.sees(".about", "Blocked").await;
    assert!(browser.denial("Override this blocker").await.contains("admin role"));
    assert_eq!(browser.count("[name=count]").await, 0);

    browser.press("Sign out").await;
    browser.sign_in("admin").await;
    browser.press("Override this blocker").await;
    browser.approve_and_run("2").await;
    assert_eq!(numbers(&app.broker.take("dead-end", 2).await), [0, 1]);
}

#[tokio::test]
async fn the_plan_list_says_why_nothing_runs() {
    let mut app = App::builder().workers(0).start().await.with_dead_letters(3).await;
    app.plan_some(DLQ, Selection { first: Some(1), ..Selection::default() }, full_speed()).await;
    app.launch(&app.plan(DLQ, full_speed()).await).await;
    let browser = Browser::signed_in(&app, "operator", "/plans").await;
    browser.sees(".notice", "No worker is alive").await;
    browser.sees("tbody", "Draft").await;
    browser.click("option[value=queued]").await;
    until("one plan to be listed", async || browser.count("tbody tr").await == 1).await;
    browser.sees("tbody", "Replay 3 messages").await;

    browser.press("Pause all plans").await;
    browser.sees(".notice", "operator paused them").await;
    app.add_worker().await;
    until("the worker to be seen", async || !browser.text("main").await.contains("No worker is alive")).await;
    assert_eq!(app.broker.depth(ORDERS).await, 0);
    browser.press("Resume all plans").await;
    assert_eq!(numbers(&app.broker.take(ORDERS, 3).await), [0, 1, 2]);
}
