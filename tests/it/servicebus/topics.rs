//! Replays to a subscription, which go through its topic.

use dlqw_api::NewRule;
use dlqw_domain::{
    plan::{self, FindingCode, Override, PlanState},
    replay::REPLAY_ID_HEADER,
    rule::RuleSettings,
    vault::{Reason, Shelf},
};
use dlqw_testbus::{Filter, Letter, Rights, Settings, TestBus};
use dlqw_tests::{App, CONNECTION, Refusal, finding, full_speed, span, until};

use super::{app_on, connect, numbers_in};

const BILLING: &str = "events/Subscriptions/billing";
const DEAD: &str = "events/Subscriptions/billing/$DeadLetterQueue";

pub fn at_once() -> RuleSettings {
    RuleSettings { backoff_seconds: 0, ..RuleSettings::default() }
}

fn subscribe(bus: &TestBus, name: &str, filter: Filter) {
    bus.subscribe("events", name, filter, Settings::default());
}

/// Of its six dead letters, the even ones are for the region `eu`.
fn bus() -> TestBus {
    let bus = TestBus::start();
    bus.declare_topic("events", Settings::default());
    subscribe(&bus, "billing", Filter::All);
    bus.dead_letter(BILLING, (0..6).map(|n| Letter::number(n).with("region", ["eu", "us"][n as usize % 2])));
    bus
}

#[tokio::test]
async fn subscriptions_whose_rules_leave_the_replay_out_do_not_block_it() {
    let bus = bus();
    subscribe(&bus, "shipping", Filter::Subject("OrderShipped".into()));
    subscribe(&bus, "audit", Filter::Lacks(REPLAY_ID_HEADER.into()));

    app_on(&bus).await.replay(DEAD).await;

    assert_eq!(numbers_in(&bus, BILLING), span(0..6));
    assert_eq!(["shipping", "audit"].map(|name| bus.depth(&format!("events/Subscriptions/{name}"))), [0, 0]);
}

#[tokio::test]
async fn only_an_admin_lets_a_replay_reach_other_subscriptions() {
    let bus = bus();
    subscribe(&bus, "europe", Filter::Property("region".into(), "eu".into()));
    let app = app_on(&bus).await;

    let plan = app.dry_run(&app.plan(DEAD, full_speed()).await).await;

    let blocker = finding(&plan, FindingCode::OtherSubscriptions);
    assert_eq!(
        (plan.state, blocker.count, blocker.lifted_by),
        (PlanState::Blocked, 3, Some(Override::OtherSubscriptions))
    );
    let lifted = plan::Settings { overrides: vec![Override::OtherSubscriptions], ..full_speed() };
    app.operator.change_settings(&plan.id, &lifted).await.refused(403);
}

#[tokio::test]
async fn a_subscription_that_is_added_after_the_approval_halts_the_run() {
    let bus = bus();
    let app = app_on(&bus).await;
    let plan = app.approve(&app.plan(DEAD, full_speed()).await).await;
    subscribe(&bus, "newcomer", Filter::All);

    let plan = app.run(&plan).await;

    assert_eq!((plan.state, bus.depth(DEAD), bus.depth("events/Subscriptions/newcomer")), (PlanState::Halted, 6, 0));
    assert!(plan.reason.unwrap().contains("newcomer"));
}

#[tokio::test]
async fn subscriptions_that_cannot_be_listed_are_taken_to_be_there() {
    let bus = bus();
    let app = connect(App::start().await, &bus, Rights::ListenAndSend).await;
    let plan = app.dry_run(&app.plan(DEAD, full_speed()).await).await;
    assert_eq!((plan.state, finding(&plan, FindingCode::OtherSubscriptions).count), (PlanState::Blocked, 6));
}

#[tokio::test]
async fn what_the_filter_no_longer_matches_stays_a_dead_letter() {
    let bus = bus();
    subscribe(&bus, "billing", Filter::Property("region".into(), "eu".into()));
    let app = app_on(&bus).await;

    let plan = app.execute(&app.plan(DEAD, full_speed()).await).await;

    assert!(finding(&plan, FindingCode::Unsendable).message.contains("the topic would drop it"));
    assert_eq!((plan.state, plan.tally.done, plan.tally.failed), (PlanState::Failed, 3, 3));
    assert_eq!((numbers_in(&bus, BILLING), numbers_in(&bus, DEAD)), (vec![0, 2, 4], vec![1, 3, 5]));
}

#[tokio::test]
async fn a_rule_parks_what_would_reach_another_subscription() {
    let bus = bus();
    subscribe(&bus, "europe", Filter::Property("region".into(), "eu".into()));
    let app = app_on(&bus).await;

    app.operator
        .create_rule(&NewRule { connection: CONNECTION.into(), queue: DEAD.into(), settings: at_once() })
        .await
        .unwrap();

    let settled = [(Shelf::Parked, Reason::Undeliverable, 3), (Shelf::Discarded, Reason::Replayed, 3)];
    until("the rule's round", async || app.holdings().await == settled).await;
    assert_eq!((numbers_in(&bus, BILLING), bus.depth("events/Subscriptions/europe")), (vec![1, 3, 5], 0));
}
