//! Inspections and plans on a queue.

use std::time::Duration;

use dlqw_api::{Export, ExportFormat, NewEdit, NewPark, NewRule, NewVaultInspection};
use dlqw_domain::{
    patch::{Edit, Patch},
    plan::{Action, FindingCode, Outcome, PlanState, Verdict},
    rule::RuleSettings,
    selection::Selection,
    vault::{Reason, Shelf},
};
use dlqw_testbus::{Letter, Operation, Rights, Settings, TestBus};
use dlqw_tests::{App, CONNECTION, Refusal, at_rate, finding, full_speed, in_time, item_numbers, span, until};

use super::{DEAD, QUEUE, app_on, bus_with, connect, numbered_in, numbers_in};

async fn inspect_shelf(app: &App, shelf: Shelf) -> dlqw_api::Inspection {
    let request = NewVaultInspection { connection: CONNECTION.into(), queue: DEAD.into(), shelf };
    let started = app.operator.start_vault_inspection(&request).await.unwrap();
    in_time("the inspection", app.operator.follow_inspection(&started.id, |_| ())).await.unwrap()
}

async fn unlocked(bus: &TestBus) {
    until("the locks to be given back", async || bus.locks(DEAD).0 == 0).await;
}

#[tokio::test]
async fn an_inspection_locks_nothing_and_shows_masked_causes() {
    let bus = bus_with(600, Settings::default());
    let declined = |n: u64| {
        let letter = Letter::new(&format!("p-{n}"), "PaymentTaken", r#"{"password":"hunter2-secret"}"#);
        letter.because("PaymentDeclined", &format!("Order {n} was declined, password=hunter2-secret"))
    };
    bus.dead_letter(QUEUE, (100..130).map(declined));
    let app = app_on(&bus).await;

    let inspection = app.inspect(DEAD).await;

    let causes = app.summary(&inspection).await.causes;
    let seen = Vec::from_iter(
        causes.iter().map(|it| (it.count, it.origin.as_deref().unwrap(), it.reason.as_deref().unwrap())),
    );
    assert_eq!(seen, [(600, QUEUE, "MaxDeliveryCountExceeded"), (30, QUEUE, "PaymentDeclined")]);
    assert!(causes[0].title.starts_with("OrderPlaced ran out of deliveries in orders"), "{}", causes[0].title);
    assert!(causes[1].title.starts_with("PaymentDeclined: Order * was declined"), "{}", causes[1].title);
    let messages = app.messages(&inspection).await;
    assert!(messages.iter().all(|message| message.failed_at.is_some()));
    assert!(!serde_json::to_string(&(messages, causes)).unwrap().contains("hunter2"));
    app.dry_run(&app.plan(DEAD, full_speed()).await).await;
    assert_eq!((bus.locks(DEAD), bus.depth(DEAD)), ((0, 0), 630));
}

#[tokio::test]
async fn a_replay_that_the_broker_accepts_and_drops_can_be_sent_again_from_the_vault() {
    let bus = bus_with(5, Settings::default());
    let app = app_on(&bus).await;
    bus.drop_sends(true);

    app.replay(DEAD).await;

    assert_eq!((bus.depth(DEAD), bus.depth(QUEUE)), (0, 0));
    assert_eq!(app.holdings().await, [(Shelf::Discarded, Reason::Replayed, 5)]);
    bus.drop_sends(false);
    let copies = inspect_shelf(&app, Shelf::Discarded).await;
    let restore = app.dry_run(&app.try_plan_to(Action::Restore, &copies, Selection::default()).await.unwrap()).await;
    assert!(finding(&restore, FindingCode::TargetNotWritable).fix.as_ref().unwrap().contains("Replay the messages"));
    app.carry_out(Action::Replay, &copies, Selection::default()).await;
    assert_eq!(numbers_in(&bus, QUEUE), span(0..5));
}

#[tokio::test]
async fn a_masked_export_and_an_edit_work_as_on_any_queue() {
    let bus = bus_with(0, Settings::default());
    let body = r#"{"currency": "XXX", "password": "hunter2-secret"}"#;
    bus.dead_letter(QUEUE, [Letter::new("m-0", "OrderPlaced", body).with("token", "hunter2-secret")]);
    let app = app_on(&bus).await;
    let (inspection, selection) = (app.inspect(DEAD).await.id, Selection::default());

    let export = Export { format: ExportFormat::Json, selection: selection.clone() };
    let file =
        String::from_utf8(app.operator.export(&inspection, &export).await.unwrap().whole().await.unwrap()).unwrap();
    assert!(file.contains("XXX") && file.contains(r#""sequence_number":"1""#) && !file.contains("hunter2"), "{file}");
    let patch = Patch(vec![Edit::Set { place: "$currency".into(), value: r#""EUR""#.into() }]);
    let plan =
        app.operator.create_edit(&NewEdit { inspection, selection, settings: full_speed(), patch }).await.unwrap();
    app.completed(&app.launch(&plan).await).await;

    let sent = bus.letters(QUEUE).remove(0);
    assert_eq!(sent.sections(), [body.replace("XXX", "EUR").as_bytes()]);
    assert_eq!((sent.id(), sent.text("token")), (Some("m-0"), Some("hunter2-secret")));
}

#[tokio::test]
async fn forwarded_dead_letters_go_back_to_where_they_failed() {
    let bus = bus_with(0, Settings::default());
    bus.declare_queue("errors", Settings::default());
    bus.forward(QUEUE, "errors", (0..9).map(Letter::number));
    let app = app_on(&bus).await;

    app.completed(&app.launch(&app.plan_some("errors", numbered_in(6..8), full_speed()).await).await).await;

    until("the locks to be given back", async || bus.locks("errors").0 == 0).await;
    assert_eq!((numbers_in(&bus, QUEUE), numbers_in(&bus, "errors")), (span(6..8), vec![0, 1, 2, 3, 4, 5, 8]));
}

#[tokio::test]
async fn without_the_vault_there_is_no_replay() {
    let bus = bus_with(1, Settings::default());
    let app = connect(App::builder().set("DLQW_VAULT", "off").start().await, &bus, Rights::Manage).await;
    let refusal = app.try_plan(&app.inspect(DEAD).await, Selection::default(), full_speed()).await.refused(409);
    assert!(refusal.message.contains("DLQW_VAULT"));
}

#[tokio::test]
async fn a_completion_that_the_broker_does_not_confirm_is_uncertain() {
    let bus = bus_with(3, Settings::default());
    let app = app_on(&bus).await;
    bus.lose_locks_after_next_send();

    let plan = app.execute(&app.plan(DEAD, full_speed()).await).await;

    assert_eq!((plan.state, plan.tally.done, plan.tally.uncertain), (PlanState::Interrupted, 0, 3), "{plan:#?}");
    assert_eq!((numbers_in(&bus, DEAD), numbers_in(&bus, QUEUE)), (span(0..3), span(0..3)));
}

#[tokio::test]
async fn those_ahead_stay_locked_through_a_slow_replay_and_are_then_given_back() {
    let bus = bus_with(320, Settings { lock_time: Duration::from_secs(5), ..Settings::default() });
    let (app, before) = (app_on(&bus).await, bus.letters(DEAD));

    app.completed(&app.launch(&app.plan_some(DEAD, numbered_in(300..316), at_rate(2)).await).await).await;

    unlocked(&bus).await;
    assert_eq!(numbers_in(&bus, QUEUE), span(300..316));
    assert!(bus.letters(DEAD) == [&before[..300], &before[316..]].concat());
    assert_eq!((bus.expired_locks(DEAD), bus.locks(DEAD).1), (0, 316));
}

#[tokio::test]
async fn what_lies_beyond_the_locks_is_foretold_and_left_alone() {
    let bus = bus_with(8100, Settings::default());
    let app = app_on(&bus).await;
    let selection = Selection { positions: vec![1, 8100], ..Default::default() };

    let plan = app.execute(&app.plan_some(DEAD, selection, full_speed()).await).await;

    assert_eq!(finding(&plan, FindingCode::OutOfReach).count, 1);
    assert_eq!((plan.state, plan.tally.done), (PlanState::Halted, 1));
    assert!(plan.reason.unwrap().contains("no more than 8,000"));
    assert_eq!((bus.depth(DEAD), bus.locks(DEAD).1), (8099, 1));
}

#[tokio::test]
async fn throttling_loses_and_doubles_nothing() {
    let bus = bus_with(150, Settings::default());
    let app = app_on(&bus).await;
    let plan = app.approve(&app.plan(DEAD, full_speed()).await).await;
    for (operation, count) in
        [(Operation::Send, 30), (Operation::Peek, 1), (Operation::Settle, 1), (Operation::Atom, 1)]
    {
        bus.throttle(operation, count);
    }

    app.completed(&app.run(&plan).await).await;

    assert_eq!((numbers_in(&bus, QUEUE), bus.depth(DEAD), bus.throttles_left()), (span(0..150), 0, 0));
}

#[tokio::test]
async fn a_deferred_message_is_fetched_and_one_that_vanishes_mid_run_is_not_sent() {
    let bus = bus_with(8, Settings::default());
    bus.defer(DEAD, "m-1");
    let app = app_on(&bus).await;
    let plan = app.launch(&app.plan(DEAD, at_rate(1)).await).await;

    app.has_sent(&plan, 1).await;
    bus.complete(DEAD, "m-7");

    let plan = app.at_rest(&plan).await;
    assert_eq!(plan.state, PlanState::Completed, "{plan:#?}");
    assert_eq!(item_numbers(&app.items(&plan, Outcome::NotFound).await), [7]);
    assert_eq!((numbers_in(&bus, QUEUE), bus.depth(DEAD)), (span(0..7), 0));
}

#[tokio::test]
async fn a_partitioned_queue_is_discarded_from_parked_and_replayed_from_the_vault() {
    let bus = bus_with(700, Settings { is_partitioned: true, ..Settings::default() });
    let app = app_on(&bus).await;

    app.carry_out(Action::Discard, &app.inspect(DEAD).await, numbered_in(600..620)).await;
    assert_eq!(numbers_in(&bus, DEAD), [span(0..600), span(620..700)].concat());
    let park = NewPark { connection: CONNECTION.into(), queue: DEAD.into(), settings: full_speed() };
    app.completed(&app.launch(&app.operator.create_park(&park).await.unwrap()).await).await;
    assert_eq!(app.holdings().await, [(Shelf::Parked, Reason::Parked, 680), (Shelf::Discarded, Reason::Discarded, 20)]);
    app.carry_out(Action::Replay, &inspect_shelf(&app, Shelf::Parked).await, numbered_in(0..10)).await;

    assert_eq!((numbers_in(&bus, QUEUE), bus.depth(DEAD)), (span(0..10), 0));
}

#[tokio::test]
async fn a_canary_that_fails_again_halts_the_plan() {
    let bus = bus_with(200, Settings::default());
    let app = app_on(&bus).await;
    let plan = app.launch(&app.plan(DEAD, dlqw_domain::plan::Settings { canary: Some(3), ..full_speed() }).await).await;

    app.has_sent(&plan, 3).await;
    bus.fail_all(QUEUE);

    let plan = app.at_rest(&plan).await;
    assert_eq!((plan.state, plan.canary.unwrap().verdict), (PlanState::Halted, Verdict::FailedAgain));
    assert_eq!((plan.tally.failed_again, numbers_in(&bus, DEAD)), (3, span(0..200)));
}

#[tokio::test]
async fn a_canary_that_is_consumed_lets_the_rest_go() {
    let bus = bus_with(30, Settings::default());
    let app = app_on(&bus).await;
    let plan = app.launch(&app.plan(DEAD, dlqw_domain::plan::Settings { canary: Some(1), ..full_speed() }).await).await;

    app.has_sent(&plan, 1).await;
    bus.complete(QUEUE, "m-0");

    assert_eq!(app.completed(&plan).await.canary.unwrap().verdict, Verdict::Passed);
    assert_eq!(numbers_in(&bus, QUEUE), span(1..30));
}

#[tokio::test]
async fn listen_and_send_are_enough_and_then_ids_are_replaced_to_be_safe() {
    let bus = bus_with(3, Settings { detects_duplicates: true, ..Settings::default() });
    let app = connect(App::start().await, &bus, Rights::Listen).await;
    finding(&app.dry_run(&app.plan(DEAD, full_speed()).await).await, FindingCode::TargetNotWritable);
    let app = connect(app, &bus, Rights::ListenAndSend).await;

    app.replay(DEAD).await;

    assert_eq!((numbers_in(&bus, QUEUE), bus.depth(DEAD)), (span(0..3), 0));
}

#[tokio::test]
async fn a_rule_retries_and_then_parks() {
    let bus = bus_with(4, Settings::default());
    let app = app_on(&bus).await;
    let settings = RuleSettings { retries: 1, ..super::topics::at_once() };
    app.operator.create_rule(&NewRule { connection: CONNECTION.into(), queue: DEAD.into(), settings }).await.unwrap();

    until("the retries", async || bus.depth(QUEUE) == 4).await;
    bus.fail_all(QUEUE);

    until("the parking", async || app.holdings().await.contains(&(Shelf::Parked, Reason::AttemptsUsedUp, 4))).await;
    assert_eq!((bus.depth(DEAD), bus.depth(QUEUE)), (0, 0));
}
