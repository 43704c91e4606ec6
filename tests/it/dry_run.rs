//! The dry run sends nothing, and says what would happen.

use dlqw_api::{Approve, Plan};
use dlqw_domain::plan::{FindingCode::*, Severity::*, *};
use dlqw_tests::*;
use serde_json::json;

async fn ten_dead_letters() -> App {
    App::builder().workers(0).start().await.with_dead_letters(10).await
}

async fn check(app: &App) -> Plan {
    app.dry_run(&app.plan(DLQ, full_speed()).await).await
}

#[track_caller]
fn assert_finds(plan: &Plan, code: FindingCode, severity: Severity, count: u64) {
    let found = finding(plan, code);
    assert_eq!((found.severity, found.count), (severity, count), "{found:#?}");
    if severity == Blocker {
        assert!(plan.state == PlanState::Blocked && found.fix.is_some(), "{plan:#?}");
    }
}

#[tokio::test]
async fn a_sound_plan_has_no_warnings_and_the_dry_run_moves_nothing() {
    let app = ten_dead_letters().await;
    let consumer = app.broker.consume(ORDERS, |_| Reply::Ack).await;

    let plan = app.dry_run(&app.plan(DLQ, Settings { canary: Some(2), ..at_rate(2) }).await).await;

    let dry_run = plan.dry_run.as_ref().unwrap();
    assert!(dry_run.findings.iter().all(|finding| finding.severity == Note), "{dry_run:#?}");
    assert!(dry_run.found == 10 && dry_run.estimated_seconds >= 5, "{dry_run:#?}");
    assert_finds(&plan, FindingCode::Canary, Note, 2);
    app.broker.expect(DLQ, 0..10).await;
    assert_eq!(consumer.stop().await, []);
}

#[tokio::test]
async fn a_missing_target_blocks_and_a_blocked_plan_cannot_be_approved() {
    let app = ten_dead_letters().await;
    app.broker.delete(ORDERS).await;

    let plan = check(&app).await;

    assert_finds(&plan, TargetMissing, Blocker, 10);
    app.operator.approve(&plan.id, &Approve { count: 10, dry_run: None, reason: None }).await.refused(409);
    app.broker.declare_source(ORDERS, DLQ, json!({})).await;
    app.approve(&plan).await;
}

#[tokio::test]
async fn a_target_that_may_not_be_written_blocks() {
    let app = ten_dead_letters().await;
    app.broker.permit("^$", "^$", ".*").await;
    assert_finds(&check(&app).await, TargetNotWritable, Blocker, 10);
}

/// A real alarm would block every test on the shared broker, so the proxy acts one: as RabbitMQ does, it answers the
/// first publish with `connection.blocked` and reads no more.
#[tokio::test]
async fn an_alarm_blocks() {
    let app = ten_dead_letters().await;
    let proxy = app.proxy_broker().await;
    let (basic_publish, blocked) = ("\0\x3c\0\x28", b"\x01\0\0\0\0\0\x12\0\x0a\0\x3c\x0dlow on memory\xce");
    proxy.stall_and_answer(basic_publish, blocked);
    assert_finds(&check(&app).await, Alarm, Blocker, 10);
}

#[tokio::test]
async fn no_consumers_warns() {
    assert_finds(&check(&ten_dead_letters().await).await, NoConsumers, Warning, 10);
}

#[tokio::test]
async fn lack_of_room_blocks_only_where_nothing_consumes() {
    let app = ten_dead_letters().await;
    for limit in [json!({"x-max-length": 6}), json!({"x-max-length-bytes": 30})] {
        app.broker.redeclare_orders(limit).await;
        assert_eq!(finding(&check(&app).await, NoRoom).severity, Blocker);
    }
    app.broker.redeclare_orders(json!({})).await;
    app.broker.set_policy("operator-policies", "^orders$", json!({"max-length": 6})).await;
    assert_eq!(finding(&check(&app).await, NoRoom).severity, Blocker);

    let _consumer = app.broker.consume(ORDERS, |_| Reply::Ack).await;
    assert_eq!(finding(&check(&app).await, NoRoom).severity, Warning);
}

#[tokio::test]
async fn no_way_back_blocks_until_an_admin_overrides_it() {
    let app = ten_dead_letters().await;
    app.broker.exchange("picky", "direct", json!({})).await;
    app.broker.bind("picky", "another.key", DLQ).await;
    for arguments in
        [json!({}), json!({"x-dead-letter-exchange": "missing"}), json!({"x-dead-letter-exchange": "picky"})]
    {
        app.broker.delete(ORDERS).await;
        app.broker.declare(ORDERS, arguments).await;
        assert_finds(&check(&app).await, NoWayBack, Blocker, 10);
    }

    let plan = check(&app).await;
    assert_eq!(finding(&plan, NoWayBack).lifted_by, Some(Override::NoWayBack));
    let overridden = Settings { overrides: vec![Override::NoWayBack], ..full_speed() };
    app.operator.change_settings(&plan.id, &overridden).await.refused(403);
    app.try_plan(&app.inspect(DLQ).await, Default::default(), overridden.clone()).await.refused(403);
    app.admin.change_settings(&plan.id, &overridden).await.unwrap();
    assert_finds(&app.approve(&plan).await, NoWayBack, Warning, 10);
}

#[tokio::test]
async fn messages_that_are_gone_are_counted() {
    let app = ten_dead_letters().await;
    let plan = app.plan(DLQ, full_speed()).await;
    let thief = app.broker.consume(DLQ, |it| if it.number() < 3 { Reply::Ack } else { Reply::Hold }).await;
    thief.wait_for(4).await;
    thief.stop().await;
    app.broker.wait_for_depth(DLQ, 7).await;

    let plan = app.dry_run(&plan).await;

    assert_finds(&plan, Gone, Warning, 3);
    assert_eq!(plan.dry_run.unwrap().found, 7);
}

#[tokio::test]
async fn messages_beyond_the_read_budget_are_out_of_reach_and_not_called_gone() {
    let app = App::builder().set("DLQW_READ_BUDGET_MB", 2).workers(0).start().await;
    app.broker.declare_orders(json!({"x-max-priority": 5})).await;
    app.broker.fail(ORDERS, numbered(0..10)).await;
    let plan = app.plan(DLQ, full_speed()).await;
    let overtaking = Letter::new(vec![b'x'; 20_000]).with(|it| it.with_priority(5));
    app.broker.fail(ORDERS, vec![overtaking; 200]).await;

    let plan = app.dry_run(&plan).await;

    assert_eq!(finding(&plan, OutOfReach).count, 10);
    assert!(plan.dry_run.unwrap().findings.iter().all(|finding| finding.code != Gone));
}

#[tokio::test]
async fn missing_and_shared_ids_warn_of_double_processing() {
    let app = ten_dead_letters().await;
    app.broker.fail(ORDERS, (0..3).map(|n| Letter::json(json!({"n": n})))).await;
    app.broker.fail(ORDERS, numbered(20..22).map(|it| it.with(|it| it.with_message_id("same".into())))).await;

    let plan = check(&app).await;

    assert_finds(&plan, NoId, Warning, 3);
    assert_finds(&plan, SharedId, Warning, 2);
}

#[tokio::test]
async fn a_target_with_a_ttl_warns_that_they_may_expire() {
    let app = ten_dead_letters().await;
    app.broker.redeclare_orders(json!({"x-message-ttl": 60_000})).await;
    assert_finds(&check(&app).await, MayExpire, Warning, 10);
}

#[tokio::test]
async fn each_header_that_would_act_again_is_listed_and_dropped() {
    let app = App::start().await.with_dead_letters(0).await;
    let letters = [json!({"x-deduplication-header": "once"}), json!({"x-death": "not a list"})];
    app.broker.publish("", DLQ, (0..).zip(letters).map(|(n, headers)| Letter::number(n).headers(headers))).await;
    let plan = app.plan(DLQ, Settings { target: Some(ORDERS.into()), ..full_speed() }).await;

    let plan = app.completed(&app.launch(&plan).await).await;

    let findings = plan.dry_run.unwrap().findings;
    for (message, header) in app.broker.take(ORDERS, 2).await.iter().zip(["x-deduplication-header", "x-death"]) {
        assert_eq!(message.header(header), None);
        let is_listed = |it: &Finding| it.code == Changed && it.count == 1 && it.message.contains(header);
        assert!(findings.iter().any(is_listed), "{header} in {findings:#?}");
    }
}

#[tokio::test]
async fn a_message_whose_only_route_would_send_a_stray_copy_is_kept() {
    let app = App::start().await.with_dead_letters(2).await;
    app.broker.publish("", ORDERS, numbered([2])).await;
    app.broker.reject(ORDERS, 1).await;
    app.broker.wait_for_depth(DLQ, 3).await;
    app.broker.declare("orders.created", json!({})).await;
    app.broker.permit("^$", ".*", ".*").await;

    let plan = app.execute(&app.plan(DLQ, full_speed()).await).await;

    assert_finds(&plan, Unsendable, Warning, 2);
    assert_eq!((plan.state, plan.tally.done, plan.tally.failed), (PlanState::Failed, 1, 2));
    app.broker.expect("orders.created", []).await;
    app.broker.expect(DLQ, 0..2).await;
}

#[tokio::test]
async fn blockers_are_checked_again_as_the_run_starts() {
    let app = App::start().await.with_dead_letters(10).await;
    let plan = app.approve(&app.plan(DLQ, full_speed()).await).await;
    app.broker.delete(ORDERS).await;
    app.broker.declare(ORDERS, json!({})).await;

    let halted = app.run(&plan).await;

    assert!(halted.state == PlanState::Halted && halted.tally.done == 0 && halted.reason.is_some(), "{halted:#?}");
    app.broker.redeclare_orders(json!({})).await;
    app.completed(&app.operator.resume(&plan.id).await.unwrap()).await;
}
