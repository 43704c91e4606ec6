//! A message leaves its dead-letter queue only once its copy is safe, and a replay evicts nothing.

use dlqw_api::{Plan, PlanRest};
use dlqw_cli::is_at_rest;
use dlqw_domain::plan::{FindingCode, Outcome, PlanState, Settings, Severity};
use dlqw_tests::*;
use serde_json::json;

/// Waits until the plan has sent something and can send no more.
async fn held_up(app: &App, plan: &Plan) -> Plan {
    let is_held_up = |plan: &Plan| is_at_rest(plan) || plan.tally.done > 0 && plan.waiting_for.is_some();
    app.plan_when(plan, "the plan to be held up", is_held_up).await
}

/// Replays the queue, and holds its first publishes back in the proxy.
async fn caught_in_flight(app: &App) -> (Plan, Proxy) {
    let proxy = app.proxy_broker().await;
    let plan = app.approve(&app.plan(DLQ, full_speed()).await).await;
    proxy.stall_from(r#"{"n":"#);
    app.operator.run(&plan.id).await.unwrap();
    proxy.caught().await;
    (plan, proxy)
}

#[tokio::test]
async fn invariant_5_nothing_is_acknowledged_before_its_copy_is_confirmed() {
    let app = App::start().await.with_dead_letters(50).await;
    let (plan, proxy) = caught_in_flight(&app).await;

    assert!(!app.items(&plan, Outcome::Sending).await.is_empty(), "intent is recorded before sending");
    app.broker.expect(ORDERS, []).await;
    proxy.cut();

    let plan = app.at_rest(&plan).await;
    assert_eq!((plan.state, plan.tally.done), (PlanState::Interrupted, 0), "{plan:#?}");
    assert_eq!(plan.tally.uncertain + plan.not_attempted, 50);
    app.broker.wait_for_depth(DLQ, 50).await;

    proxy.restore();
    let rest = app.operator.plan_rest(&plan.id, &PlanRest { uncertain: true }).await.unwrap();
    let rest = app.completed(&app.launch(&rest).await).await;
    let doubt = finding(&rest, FindingCode::UncertainBefore);
    assert_eq!((doubt.count, doubt.severity), (plan.tally.uncertain, Severity::Warning));
    app.broker.expect(ORDERS, 0..rest.count).await;
}

/// The target is deleted after every check has passed, with the messages already on their way.
async fn outlives_its_target(exchange: &str, key: &str) {
    let app = App::start().await.with_dead_letters(0).await;
    app.broker.publish(exchange, key, numbered(0..50)).await;
    app.broker.reject(ORDERS, 50).await;
    app.broker.wait_for_depth(DLQ, 50).await;
    let (plan, proxy) = caught_in_flight(&app).await;

    app.broker.delete(ORDERS).await;
    proxy.restore();

    let plan = app.at_rest(&plan).await;
    app.broker.expect(DLQ, 0..50).await;
    assert_eq!((plan.tally.done, plan.tally.uncertain), (0, 0), "{plan:#?}");
    assert!(app.items(&plan, Outcome::Failed).await[0].why.as_ref().unwrap().contains("does not exist"));
}

#[tokio::test]
async fn invariant_5_a_returned_message_is_kept() {
    outlives_its_target("", ORDERS).await;
}

#[tokio::test]
async fn a_target_that_takes_the_replay_exchange_with_it_leaves_nothing_uncertain() {
    outlives_its_target("amq.direct", "orders.created").await;
}

#[tokio::test]
async fn invariant_5_a_message_that_the_target_refuses_is_kept() {
    let app = App::start().await.with_dead_letters(50).await;
    let (plan, proxy) = caught_in_flight(&app).await;

    app.broker.set_policy("policies", "^orders$", json!({"max-length": 1, "overflow": "reject-publish"})).await;
    proxy.restore();

    let plan = app.at_rest(&plan).await;
    assert!(app.items(&plan, Outcome::Failed).await[0].why.as_ref().unwrap().contains("refused"), "{plan:#?}");
    app.broker.expect(ORDERS, [0]).await;
    app.broker.expect(DLQ, 1..50).await;
}

#[tokio::test]
async fn case_05_a_target_deleted_after_approval_fails_the_plan_and_keeps_every_message() {
    let app = App::start().await.with_dead_letters(20).await;
    let plan = app.approve(&app.plan(DLQ, full_speed()).await).await;
    app.broker.delete(ORDERS).await;

    let plan = app.run(&plan).await;

    assert_eq!((plan.state, plan.tally.done, plan.tally.failed), (PlanState::Failed, 0, 20), "{plan:#?}");
    assert!(app.items(&plan, Outcome::Failed).await[0].why.as_ref().unwrap().contains("does not exist"));
    app.broker.wait_for_depth(DLQ, 20).await;

    app.broker.declare_source(ORDERS, DLQ, json!({})).await;
    let rest = app.operator.plan_rest(&plan.id, &PlanRest::default()).await.unwrap();
    app.completed(&app.launch(&rest).await).await;
    app.broker.expect(ORDERS, 0..20).await;
}

#[tokio::test]
async fn case_06_a_full_target_evicts_nothing_and_the_reason_is_shown() {
    for (queue_type, overflow) in
        [("classic", "reject-publish"), ("classic", "drop-head"), ("quorum", "reject-publish"), ("quorum", "drop-head")]
    {
        let app = App::start().await.with_dead_letters(500).await;
        app.broker
            .redeclare_orders(json!({"x-queue-type": queue_type, "x-max-length": 100, "x-overflow": overflow}))
            .await;
        let stuck = app.broker.consume(ORDERS, |_| Reply::Hold).await;

        let plan = held_up(&app, &app.launch(&app.plan(DLQ, full_speed()).await).await).await;

        assert!(plan.waiting_for.as_ref().is_some_and(|why| why.contains(ORDERS)), "{plan:#?}");
        let sent = app.cancel(&plan).await.tally.done;
        assert!((1..=101).contains(&sent), "{sent} went to a {queue_type} queue with {overflow}");
        assert_eq!(numbers(&stuck.wait_for(1).await), [0]);
        app.broker.expect(ORDERS, 1..sent).await;
        app.broker.expect(DLQ, sent..500).await;
    }
}

#[tokio::test]
async fn a_byte_limit_is_respected_like_a_length_limit() {
    let app = App::start().await.with_dead_letters(0).await;
    app.broker.fail(ORDERS, (0..100).map(|n| Letter::json(json!({"n": n, "padding": "x".repeat(1000)})))).await;
    app.broker.redeclare_orders(json!({"x-max-length-bytes": 20_000})).await;
    let _stuck = app.broker.consume(ORDERS, |_| Reply::Hold).await;

    let plan = held_up(&app, &app.launch(&app.plan(DLQ, full_speed()).await).await).await;

    let sent = app.cancel(&plan).await.tally.done;
    app.broker.expect(ORDERS, 1..sent).await;
    app.broker.expect(DLQ, sent..100).await;
}

#[tokio::test]
async fn a_small_target_with_a_working_consumer_gets_everything() {
    let app = App::start().await.with_dead_letters(300).await;
    app.broker.redeclare_orders(json!({"x-max-length": 40})).await;
    let consumer = app.broker.consume(ORDERS, |_| Reply::Ack).await;

    app.replay(DLQ).await;

    assert_eq!(numbers(&consumer.wait_for(300).await), span(0..300));
    app.broker.expect(DLQ, []).await;
}

#[tokio::test]
async fn the_target_is_kept_under_a_chosen_depth() {
    let app = App::start().await.with_dead_letters(200).await;
    let plan = app.launch(&app.plan(DLQ, Settings { max_target_depth: Some(30), ..full_speed() }).await).await;

    assert_eq!(held_up(&app, &plan).await.state, PlanState::Running);

    assert_eq!(app.broker.depth(ORDERS).await, 30);
    let consumer = app.broker.consume(ORDERS, |_| Reply::Ack).await;
    app.completed(&plan).await;
    assert_eq!(numbers(&consumer.wait_for(200).await), span(0..200));
}

#[tokio::test]
async fn a_plan_halts_when_its_full_target_loses_its_consumer() {
    let app = App::start().await.with_dead_letters(200).await;
    app.broker.redeclare_orders(json!({"x-max-length": 50})).await;
    let stuck = app.broker.consume(ORDERS, |_| Reply::Hold).await;
    let plan = held_up(&app, &app.launch(&app.plan(DLQ, full_speed()).await).await).await;

    stuck.stop().await;

    let halted = app.at_rest(&plan).await;
    assert!(halted.state == PlanState::Halted && halted.reason.as_ref().unwrap().contains("full"), "{halted:#?}");
    let consumer = app.broker.consume(ORDERS, |_| Reply::Ack).await;
    app.completed(&app.operator.resume(&plan.id).await.unwrap()).await;
    assert_eq!(numbers(&consumer.wait_for(200).await), span(0..200));
}
