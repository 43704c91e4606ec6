//! Pausing, cancelling and pacing a plan that runs.

use dlqw_domain::{
    audit::AuditAction,
    plan::{Outcome, PlanState},
    selection::Selection,
};
use dlqw_tests::*;
use reqwest::Method;
use serde_json::json;

#[tokio::test]
async fn case_08_closing_the_tab_stops_nothing_and_cancelling_keeps_the_rest() {
    let app = App::start().await.with_dead_letters(1000).await;
    let plan = app.approve(&app.plan(DLQ, at_rate(50)).await).await;
    let tab = BrowserSession::open(&app, "operator").await;
    tab.request(Method::POST, &["plans", plan.id.as_str(), "run"]).send().await.unwrap().error_for_status().unwrap();
    tab.request(Method::DELETE, &["session"]).send().await.unwrap().error_for_status().unwrap();
    app.has_sent(&plan, 50).await;

    let plan = app.cancel(&plan).await;

    let sent = plan.tally.done;
    assert!(sent < 1000 && sent + plan.not_attempted == 1000, "{plan:#?}");
    assert_eq!(item_numbers(&app.items(&plan, Outcome::Sent).await), span(0..sent));
    app.broker.expect(ORDERS, 0..sent).await;
    app.broker.expect(DLQ, sent..1000).await;
}

#[tokio::test]
async fn case_14_a_paused_plan_holds_nothing_and_resumes_in_order() {
    let app = App::start().await.with_dead_letters(5000).await;
    let plan = app.plan_some(DLQ, Selection { first: Some(200), ..Selection::default() }, at_rate(20)).await;
    app.has_sent(&app.launch(&plan).await, 60).await;

    let paused = app.at_rest(&app.operator.pause(&plan.id).await.unwrap()).await;

    assert_eq!((paused.state, paused.stopping), (PlanState::Paused, None));
    app.broker.wait_for_depth(DLQ, 5000 - paused.tally.done).await;
    assert_eq!((app.broker.consumers(DLQ).await, app.broker.depth(ORDERS).await), (0, paused.tally.done));
    app.completed(&app.operator.resume(&plan.id).await.unwrap()).await;
    app.broker.expect(ORDERS, 0..200).await;
    app.broker.expect(DLQ, 200..5000).await;
}

#[tokio::test]
async fn a_plan_goes_no_faster_than_its_rate() {
    let app = App::start().await.with_dead_letters(60).await;

    let plan = app.completed(&app.launch(&app.plan(DLQ, at_rate(20)).await).await).await;

    // A lower bound, which a slow machine can only help.
    assert!((plan.ended_at.unwrap() - plan.started_at.unwrap()).num_seconds() >= 2, "{plan:#?}");
}

#[tokio::test]
async fn the_rate_can_be_changed_while_it_runs() {
    // At the approved rate this would outlast the test's patience.
    let app = App::start().await.with_dead_letters(500).await;
    let plan = app.launch(&app.plan(DLQ, at_rate(1)).await).await;
    app.has_sent(&plan, 1).await;

    let plan = app.hurry(&plan).await;

    assert_eq!((plan.settings.rate, plan.rate), (at_rate(1).rate, full_speed().rate));
    app.broker.expect(ORDERS, 0..500).await;
}

#[tokio::test]
async fn one_switch_pauses_everything() {
    let app = App::start().await.with_dead_letters(300).await;
    let running = app.launch(&app.plan(DLQ, at_rate(5)).await).await;
    app.has_sent(&running, 1).await;

    assert_eq!(app.operator.pause_all(true).await.unwrap().all_paused_by.as_deref(), Some("operator"));

    let held = app.plan_when(&running, "the plan to be held", |plan| plan.state == PlanState::Queued).await;
    assert!(held.waiting_for.is_some());
    app.broker.declare("email.dlq", json!({})).await;
    app.broker.declare_source("email", "email.dlq", json!({})).await;
    app.broker.fail("email", numbered(0..3)).await;
    let later = app.launch(&app.plan("email.dlq", full_speed()).await).await;
    app.broker.wait_for_depth(DLQ, 300 - held.tally.done).await;
    assert_eq!(app.audited(AuditAction::PlanStarted).await.len(), 1);

    assert_eq!(app.admin.pause_all(false).await.unwrap().all_paused_by, None);
    app.completed(&later).await;
    app.hurry(&running).await;
    app.broker.expect(ORDERS, 0..300).await;
    let resumed = app.audited(AuditAction::AllResumed).await.remove(0);
    let starts = app.audited(AuditAction::PlanStarted).await;
    assert_eq!(starts.iter().filter(|start| start.id < resumed.id).count(), 1, "{starts:#?}");
}
