//! A rule retries new dead letters and parks the rest.

use std::collections::BTreeSet;

use dlqw_api::{NewRule, Rule};
use dlqw_domain::{
    audit::AuditAction,
    rule::RuleSettings,
    selection::Selection,
    vault::{Reason, Shelf::*},
};
use dlqw_tests::*;
use serde_json::json;

fn at_once() -> RuleSettings {
    RuleSettings { backoff_seconds: 0, ..RuleSettings::default() }
}

fn on_dlq(settings: RuleSettings) -> NewRule {
    NewRule { connection: CONNECTION.into(), queue: DLQ.into(), settings }
}

async fn add(app: &App, settings: RuleSettings) -> Rule {
    app.operator.create_rule(&on_dlq(settings)).await.unwrap()
}

async fn rule_when(app: &App, what: &str, is_so: impl Fn(&Rule) -> bool) -> Rule {
    eventually(what, async || app.viewer.rules().await.unwrap().pop().filter(&is_so)).await
}

#[tokio::test]
async fn a_rule_retries_as_often_as_it_is_told_and_parks_what_still_fails() {
    let app = App::builder().workers(2).start().await.with_dead_letters(10).await;
    let consumer = app.broker.consume(ORDERS, |it| if it.number() < 3 { Reply::Reject } else { Reply::Ack }).await;

    add(&app, RuleSettings { retries: 2, ..at_once() }).await;

    let rule = rule_when(&app, "three to be parked", |rule| rule.parked == 3).await;
    assert_eq!((rule.retried, rule.waiting), (13, 0));
    let seen = consumer.wait_for(13).await;
    assert_eq!(numbers(&seen), [span(0..10), span(0..3)].concat());
    assert!(seen.iter().all(|message| message.routing_key == "orders.created"));
    assert_eq!(app.holdings().await, [(Parked, Reason::AttemptsUsedUp, 3), (Discarded, Reason::Replayed, 13)]);
    assert!(!app.audited(AuditAction::RuleActed).await.is_empty());
    app.broker.expect(DLQ, []).await;
}

#[tokio::test]
async fn a_backlog_of_many_batches_is_retried_once_each_and_in_order() {
    let app = App::builder().workers(2).start().await.with_dead_letters(4500).await;

    add(&app, at_once()).await;

    rule_when(&app, "all to be retried", |rule| rule.retried == 4500).await;
    assert_eq!(app.holdings().await, [(Discarded, Reason::Replayed, 4500)]);
    app.broker.expect(ORDERS, 0..4500).await;
    app.broker.expect(DLQ, []).await;
}

#[tokio::test]
async fn each_reason_to_park_is_foretold_by_the_preview_and_recorded() {
    let app = App::start().await.with_dead_letters(0).await;
    let wanted = |n: u64| Letter::json(json!({"n": n, "kind": "wanted"}));
    let (skipped, tired) = (json!({"x-no-retry": true}), json!({"x-dlq-workbench-attempts": 1}));
    let letters =
        [wanted(0), wanted(1).headers(skipped), wanted(2).headers(tired), Letter::number(3), Letter::new("wanted {")];
    app.broker.fail(ORDERS, letters).await;
    app.broker.publish("", DLQ, [wanted(5)]).await;
    let (filter, skip_header) = (Some("wanted".into()), Some("x-no-retry".into()));
    let settings = RuleSettings { require_json: true, skip_header, filter, ..at_once() };
    let reasons = [
        Reason::AttemptsUsedUp,
        Reason::NotDeadLettered,
        Reason::InvalidJson,
        Reason::SkipHeader,
        Reason::OutsideFilter,
    ];

    let preview = app.operator.preview_rule(&on_dlq(settings.clone())).await.unwrap();
    assert_eq!((preview.read, preview.retried), (6, 1));
    let foretold = BTreeSet::from_iter(preview.parked.iter().map(|it| (it.reason, it.count)));
    assert_eq!(foretold, BTreeSet::from(reasons.map(|reason| (reason, 1))));
    app.broker.wait_for_depth(DLQ, 6).await;

    add(&app, settings).await;
    rule_when(&app, "all to be dealt with", |rule| (rule.parked, rule.retried) == (5, 1)).await;
    let parked = reasons.map(|reason| (Parked, reason, 1));
    assert_eq!(app.holdings().await, [&parked[..], &[(Discarded, Reason::Replayed, 1)]].concat());
    app.broker.expect(ORDERS, [0]).await;
}

#[tokio::test]
async fn attempts_are_counted_by_id_where_headers_are_dropped_and_messages_that_share_one_are_kept() {
    let app = App::start().await.with_dead_letters(0).await;
    let by_path = |n: u64| Letter::json(json!({"n": n, "order": {"id": "ORD-7-shared"}}));
    app.broker.fail(ORDERS, [Letter::number(0), by_path(1)]).await;
    add(&app, RuleSettings { id_path: "$order.id".into(), ..at_once() }).await;
    app.broker.expect(ORDERS, [0, 1]).await;

    // They fail again without our header, beside another message with the same id and one with its own.
    app.broker
        .publish("amq.direct", "orders.created", [Letter::number(0), by_path(1), by_path(2), Letter::number(3)])
        .await;
    app.broker.reject(ORDERS, 4).await;

    rule_when(&app, "all to be dealt with", |rule| rule.parked + rule.retried == 6).await;
    assert_eq!(app.shelved(Parked).await, [0, 1, 2]);
    app.broker.expect(ORDERS, [3]).await;
}

#[tokio::test]
async fn back_off_is_waited_out_in_the_vault_and_removing_the_rule_parks_what_waits() {
    let app = App::start().await.with_dead_letters(4).await;
    let rule = add(&app, RuleSettings { backoff_seconds: 3600, ..at_once() }).await;
    app.operator.create_rule(&on_dlq(at_once())).await.refused(409);

    rule_when(&app, "four to wait", |rule| rule.waiting == 4).await;

    app.broker.expect(DLQ, []).await;
    app.admin.remove_connection(CONNECTION).await.refused(409);
    app.operator.remove_rule(&rule.id).await.unwrap();
    assert_eq!(app.shelved(Parked).await, span(0..4));
    app.broker.expect(ORDERS, []).await;
}

#[tokio::test]
async fn retries_wait_while_the_named_queue_is_too_deep_and_go_to_the_chosen_exchange() {
    let app = App::start().await.with_dead_letters(3).await;
    app.broker.declare("busy", json!({})).await;
    app.broker.publish("", "busy", numbered(0..6)).await;
    app.broker.declare_source("second-chance", DLQ, json!({})).await;
    app.broker.bind("amq.topic", "orders.*", "second-chance").await;
    let (exchange, pause_queue) = (Some("amq.topic".into()), Some("busy".into()));
    add(&app, RuleSettings { exchange, pause_queue, pause_above: 5, ..at_once() }).await;

    let held = rule_when(&app, "an obstacle", |rule| rule.obstacle.is_some()).await;

    assert!(held.retried == 0 && held.obstacle.as_ref().unwrap().contains("busy"), "{held:#?}");
    app.broker.take("busy", 6).await;
    app.broker.expect("second-chance", 0..3).await;
    app.broker.expect(ORDERS, []).await;
}

#[tokio::test]
async fn a_retry_that_has_nowhere_to_go_is_parked() {
    for exchange in [None, Some("amq.topic".to_owned())] {
        let app = App::start().await.with_dead_letters(3).await;
        app.broker.delete(ORDERS).await;
        add(&app, RuleSettings { exchange, ..at_once() }).await;
        rule_when(&app, "three to be parked", |rule| rule.parked == 3).await;
        assert_eq!(app.holdings().await, [(Parked, Reason::Undeliverable, 3)]);
    }
}

#[tokio::test]
async fn a_rule_evicts_nothing_from_a_full_target() {
    let app = App::start().await.with_dead_letters(30).await;
    app.broker.delete(ORDERS).await;
    app.broker.declare(ORDERS, json!({"x-max-length": 10})).await;

    add(&app, at_once()).await;

    let rule = rule_when(&app, "it to meet the limit", |it| {
        it.retried > 0 && (it.obstacle.is_some() || it.retried + it.parked == 30)
    })
    .await;
    assert!(rule.retried <= 10, "{rule:#?}");
    assert_eq!(app.broker.peek(ORDERS).await.number(), 0);
}

#[tokio::test]
async fn a_rule_leaves_planned_messages_alone_and_does_not_retry_a_replay_that_comes_back() {
    let app = App::start().await.with_dead_letters(5).await;
    let plan = app.plan_some(DLQ, Selection { first: Some(2), ..Selection::default() }, full_speed()).await;
    app.approve(&plan).await;
    let settings = RuleSettings { retries: 5, ..at_once() };
    assert_eq!(app.operator.preview_rule(&on_dlq(settings.clone())).await.unwrap().planned, 2);
    add(&app, settings).await;
    app.broker.expect(ORDERS, 2..5).await;

    assert_eq!(app.run(&plan).await.tally.done, 2);
    app.broker.reject(ORDERS, 2).await;

    assert_eq!(rule_when(&app, "two to be parked", |rule| rule.parked == 2).await.retried, 3);
    assert_eq!(app.holdings().await, [(Parked, Reason::FailedAgain, 2), (Discarded, Reason::Replayed, 3)]);
    app.plan_when(&plan, "two to fail again", |plan| plan.tally.failed_again == 2).await;
}

#[tokio::test]
async fn a_paused_rule_takes_nothing_while_another_works() {
    let mut app = App::builder().workers(0).start().await.with_dead_letters(3).await;
    let paused = app.operator.pause_rule(&add(&app, at_once()).await.id, true).await.unwrap();
    app.broker.declare("email.dlq", json!({})).await;
    app.broker.declare_source("email", "email.dlq", json!({})).await;
    app.broker.fail("email", numbered(0..2)).await;
    app.operator.create_rule(&NewRule { queue: "email.dlq".into(), ..on_dlq(at_once()) }).await.unwrap();

    app.add_worker().await;

    app.broker.expect("email", 0..2).await;
    assert_eq!(app.broker.depth(DLQ).await, 3);
    app.operator.pause_rule(&paused.id, false).await.unwrap();
    app.broker.expect(ORDERS, 0..3).await;
}

#[tokio::test]
async fn after_a_crash_a_rule_parks_its_uncertain_sends_and_carries_on() {
    let mut app = App::builder().set("DLQW_LEASE_SECONDS", 5).start().await.with_dead_letters(5).await;
    let proxy = app.proxy_broker().await;
    proxy.stall_from(r#"{"n":"#);
    add(&app, at_once()).await;
    proxy.caught().await;

    app.workers.clear();
    proxy.cut();
    proxy.restore();
    app.add_worker().await;

    until("the uncertain ones to be parked", async || app.holdings().await == [(Parked, Reason::UncertainSend, 5)])
        .await;
    app.broker.publish("amq.direct", "orders.created", numbered([5])).await;
    app.broker.reject(ORDERS, 1).await;
    app.broker.expect(ORDERS, [5]).await;
}

#[tokio::test]
async fn a_rule_is_no_way_round_a_second_approver_or_a_read_only_connection() {
    let app = App::builder().workers(0).start().await.with_dead_letters(1).await;
    app.edit_connection(|connection| connection.read_only = true).await;
    assert!(app.admin.create_rule(&on_dlq(at_once())).await.unwrap_err().to_string().contains("read-only"));

    app.edit_connection(|connection| connection.second_approver_above = Some(0)).await;
    app.operator.create_rule(&on_dlq(at_once())).await.refused(403);
    app.admin.create_rule(&on_dlq(at_once())).await.unwrap();
}

#[tokio::test]
async fn a_retry_comes_due_after_its_back_off_and_not_while_everything_is_paused() {
    let app = App::start().await.with_dead_letters(3).await;
    app.operator.pause_all(true).await.unwrap();
    add(&app, RuleSettings { backoff_seconds: 2, ..RuleSettings::default() }).await;
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    assert_eq!(app.broker.depth(DLQ).await, 3);

    let resumed_at = std::time::Instant::now();
    app.operator.pause_all(false).await.unwrap();

    rule_when(&app, "the retries", |rule| rule.retried == 3).await;
    assert!(resumed_at.elapsed().as_secs() >= 2);
    app.broker.expect(ORDERS, 0..3).await;
}
