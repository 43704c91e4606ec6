//! Whether a replay worked: the canary, the breaker, and messages that fail again.

use dlqw_api::Plan;
use dlqw_domain::{
    audit::AuditAction,
    plan::{FindingCode, Outcome, Override, PlanState, Settings, Severity, Verdict},
    replay::REPLAY_ID_HEADER,
    selection::Selection,
};
use dlqw_tests::*;
use serde_json::json;

fn with_default_canary() -> Settings {
    Settings { canary: None, ..full_speed() }
}

#[track_caller]
fn assert_canary(plan: &Plan, state: PlanState, verdict: Verdict, done: u64) {
    let seen = (plan.state, plan.canary.as_ref().map(|canary| canary.verdict), plan.tally.done);
    assert_eq!(seen, (state, Some(verdict), done), "{plan:#?}");
}

#[tokio::test]
async fn case_13_the_canary_halts_a_replay_to_a_consumer_that_is_still_broken() {
    let app = App::start().await.with_dead_letters(1000).await;
    let broken = app.broker.consume(ORDERS, |_| Reply::Reject).await;

    let plan = app.execute(&app.plan(DLQ, with_default_canary()).await).await;

    assert_canary(&plan, PlanState::Halted, Verdict::FailedAgain, 5);
    assert_eq!((plan.not_attempted, broken.wait_for(5).await.len()), (995, 5));
    assert_eq!(app.audited(AuditAction::PlanHalted).await.len(), 1);
    let kept = app.broker.take(DLQ, 1000).await;
    assert_eq!(kept.iter().filter(|message| message.header(REPLAY_ID_HEADER).is_none()).count(), 995);
}

#[tokio::test]
async fn the_canary_tries_every_cause_and_names_the_one_that_failed() {
    let app = App::start().await.with_dead_letters(150).await;
    app.broker.declare_source("email", DLQ, json!({})).await;
    app.broker.fail("email", numbered(150..200)).await;
    let _mended = app.broker.consume(ORDERS, |_| Reply::Ack).await;
    let _broken = app.broker.consume("email", |_| Reply::Reject).await;

    let plan = app.execute(&app.plan(DLQ, with_default_canary()).await).await;

    assert_canary(&plan, PlanState::Halted, Verdict::FailedAgain, 10);
    let email = plan.causes.iter().find(|cause| cause.origin.as_deref() == Some("email")).unwrap();
    assert_eq!(plan.canary.unwrap().failed_causes, std::slice::from_ref(&email.fingerprint));
}

#[tokio::test]
async fn a_canary_that_the_consumer_accepts_lets_the_rest_go() {
    let app = App::start().await.with_dead_letters(150).await;
    let mended = app.broker.consume(ORDERS, |_| Reply::Ack).await;

    let plan = app.execute(&app.plan(DLQ, with_default_canary()).await).await;

    assert_canary(&plan, PlanState::Completed, Verdict::Passed, 150);
    assert_eq!(numbers(&mended.wait_for(150).await), span(0..150));
}

#[tokio::test]
async fn without_a_consumer_the_canary_gives_no_verdict_and_says_so() {
    let app = App::start().await.with_dead_letters(150).await;
    let plan = app.execute(&app.plan(DLQ, with_default_canary()).await).await;
    assert_canary(&plan, PlanState::Completed, Verdict::NoVerdict, 150);
}

#[tokio::test]
async fn a_consumer_that_hangs_on_the_canary_halts_the_plan() {
    // It takes all of a canary of one, and only part of a larger one.
    for size in [1, 3] {
        let app = App::builder().set("DLQW_CANARY_SECONDS", 2).start().await.with_dead_letters(20).await;
        let _hung = app.broker.consume(ORDERS, |_| Reply::Hold).await;
        app.broker.wait_for_statistics(ORDERS).await;

        let plan = app.execute(&app.plan(DLQ, Settings { canary: Some(size), ..full_speed() }).await).await;

        assert_canary(&plan, PlanState::Halted, Verdict::NoVerdict, size.into());
        app.completed(&app.operator.resume(&plan.id).await.unwrap()).await;
    }
}

#[tokio::test]
async fn the_canary_and_the_breaker_work_where_there_is_no_exchange_to_watch() {
    let app = App::start().await.with_dead_letters(1000).await;
    app.broker.delete(ORDERS).await;
    app.broker.declare(ORDERS, json!({"x-dead-letter-exchange": "", "x-dead-letter-routing-key": DLQ})).await;
    let _broken = app.broker.consume(ORDERS, |_| Reply::Reject).await;

    let plan = app.execute(&app.plan(DLQ, Settings { canary: None, ..at_rate(50) }).await).await;
    assert_canary(&plan, PlanState::Halted, Verdict::FailedAgain, 5);

    let plan = app.at_rest(&app.operator.resume(&plan.id).await.unwrap()).await;
    assert!(plan.state == PlanState::Halted && plan.not_attempted > 0, "{plan:#?}");
    app.broker.expect_unordered(DLQ, 0..1000).await;
}

#[tokio::test]
async fn the_breaker_halts_when_too_many_fail_again() {
    let app = App::start().await.with_dead_letters(2000).await;
    let _flaky = app.broker.consume(ORDERS, |it| if it.number() % 2 == 0 { Reply::Reject } else { Reply::Ack }).await;

    let plan = app.execute(&app.plan(DLQ, at_rate(50)).await).await;

    assert!(plan.state == PlanState::Halted && plan.tally.failed_again >= 20, "{plan:#?}");
    assert!(plan.reason.unwrap().contains("failed again"));
}

#[tokio::test]
async fn the_breaker_can_be_switched_off_and_returning_messages_are_not_sent_twice() {
    let app = App::start().await.with_dead_letters(100).await;
    let broken = app.broker.consume(ORDERS, |_| Reply::Reject).await;

    app.completed(&app.launch(&app.plan(DLQ, Settings { halt_percent: 0, ..at_rate(100) }).await).await).await;

    app.broker.expect(DLQ, 0..100).await;
    assert_eq!(numbers(&broken.stop().await), span(0..100));
}

#[tokio::test]
async fn case_15_our_own_count_stops_a_loop() {
    let app = App::start().await.with_dead_letters(1).await;
    for attempt in 1..=3 {
        let plan = app.replay(DLQ).await;
        if attempt > 1 {
            assert_eq!(finding(&plan, FindingCode::ReplayedBefore).severity, Severity::Warning);
        }
        app.broker.reject(ORDERS, 1).await;
        app.broker.wait_for_depth(DLQ, 1).await;
        assert_eq!(app.messages(&app.inspect(DLQ).await).await[0].attempts, attempt);
    }

    let plan = app.dry_run(&app.plan(DLQ, full_speed()).await).await;

    assert_eq!((plan.state, finding(&plan, FindingCode::Loop).lifted_by), (PlanState::Blocked, Some(Override::Loop)));
    app.admin.change_settings(&plan.id, &Settings { overrides: vec![Override::Loop], ..full_speed() }).await.unwrap();
    app.completed(&app.launch(&plan).await).await;
}

async fn three_of_ten_fail_again(app: &App) -> (Plan, Consumer) {
    let reply = |it: &Received| if [2, 5, 7].contains(&it.number()) { Reply::Reject } else { Reply::Ack };
    let consumer = app.broker.consume(ORDERS, reply).await;
    let plan = app.replay(DLQ).await;
    app.broker.wait_for_depth(DLQ, 3).await;
    (plan, consumer)
}

#[tokio::test]
async fn case_16_messages_that_fail_again_are_linked_to_their_plan() {
    let app = App::start().await.with_dead_letters(10).await;
    let (plan, _consumer) = three_of_ten_fail_again(&app).await;

    let plan = app.plan_when(&plan, "three to fail again", |plan| plan.tally.failed_again == 3).await;

    assert_eq!(item_numbers(&app.items(&plan, Outcome::FailedAgain).await), [2, 5, 7]);
    let returned = app.messages(&app.inspect(DLQ).await).await;
    assert_eq!(Vec::from_iter(returned.into_iter().map(|it| it.replayed_by)), vec![Some(plan.id.clone()); 3]);
    assert_eq!(app.operator.plan(&plan.id).await.unwrap().tally, plan.tally, "a later read counts none twice");
}

#[tokio::test]
async fn a_later_read_finds_what_failed_again_unwatched() {
    let mut app = App::start().await.with_dead_letters(10).await;
    let plan = app.replay(DLQ).await;
    app.workers.clear();
    app.broker.reject(ORDERS, 10).await;
    app.broker.wait_for_depth(DLQ, 10).await;

    app.inspect(DLQ).await;

    assert_eq!(app.plan_when(&plan, "all to fail again", |plan| plan.tally.failed_again == 10).await.tally.done, 10);
}

#[tokio::test]
async fn an_open_snapshot_drops_what_has_left_the_queue() {
    let app = App::start().await.with_dead_letters(10).await;
    let open = app.inspect(DLQ).await;
    let plan = app.plan_some(DLQ, Selection { first: Some(4), ..Selection::default() }, full_speed()).await;
    let own = app.inspect(DLQ).await;

    app.completed(&app.launch(&plan).await).await;

    until("the snapshot to notice", async || app.summary(&own).await.matched == 6).await;
    assert_eq!(app.operator.inspection(&own.id).await.unwrap().departed, 4);
    assert_eq!(Vec::from_iter(app.messages(&own).await.iter().map(|it| u64::from(it.position))), span(5..11));
    assert_eq!(app.try_plan(&own, Selection::default(), full_speed()).await.unwrap().count, 6);
    match app.operator.summary(&open.id, &Selection::default()).await {
        Ok(summary) => assert_eq!(summary.matched, 6),
        replaced => drop(replaced.refused(410)),
    }
}
