//! Each row of the table in docs/permissions.md is enough, and holds no name too many.

use dlqw_api::{ExportFormat, NewRule, Plan};
use dlqw_domain::{
    plan::{Action, PlanState},
    rule::RuleSettings,
    selection::Selection,
    vault::Shelf,
};
use dlqw_tests::*;
use reqwest::Method;
use serde_json::{Value, json};

/// A name in one of the columns configure, write and read.
type Grant = (usize, String);

fn row(title: &str) -> Vec<Grant> {
    let page = super::read("docs/permissions.md");
    let cells = page.lines().find_map(|line| line.strip_prefix(&format!("| {title} |"))).unwrap().split('|');
    let names = |(column, cell): (usize, &str)| {
        Vec::from_iter(cell.split('`').skip(1).step_by(2).map(|name| (column, name.to_owned())))
    };
    cells.enumerate().flat_map(names).collect()
}

async fn permit(app: &App, grants: &[Grant]) {
    let [configure, write, read] = [0, 1, 2].map(|column| {
        let names = grants.iter().filter(|grant| grant.0 == column);
        format!("^({})$", Vec::from_iter(names.map(|(_, name)| name.replace('.', r"\.").replace('*', ".*"))).join("|"))
    });
    app.broker.permit(&configure, &write, &read).await;
}

/// Leaves the login with the row's permissions.
async fn assert_least(app: &App, title: &str, works: impl AsyncFn() -> bool) {
    let grants = row(title);
    for grant in &grants {
        permit(app, &Vec::from_iter(grants.iter().filter(|other| *other != grant).cloned())).await;
        assert!(!works().await, "{title} works without {grant:?}");
    }
    permit(app, &grants).await;
    assert!(works().await, "{title} needs more than {grants:?}");
}

/// With three dead letters, and a login whose only tag is `management`.
async fn start(dlq_arguments: Value) -> App {
    let app = App::start().await;
    let login = json!({"password": app.broker.password, "tags": "management"});
    app.broker.manage(Method::PUT, &["users", &app.broker.user], login).await;
    app.broker.declare_orders(dlq_arguments).await;
    app.broker.fail(ORDERS, numbered(0..3)).await;
    app
}

async fn passes_dry_run(app: &App, plan: &Plan) -> bool {
    in_time("the dry run", app.operator.dry_run(&plan.id)).await.is_ok_and(|plan| plan.state == PlanState::Checked)
}

#[tokio::test]
async fn listing_reading_parking_and_restoring() {
    let app = start(json!({})).await;
    let lists = async || app.viewer.queues(CONNECTION).await.unwrap().queues[0].feeds[0].source == ORDERS;
    assert_least(&app, "List queues", lists).await;
    assert_least(&app, "Inspect, export, park or discard", async || app.try_inspect(DLQ).await.is_ok()).await;
    let (inspection, first) = (app.inspect(DLQ).await, Selection { first: Some(1), ..Selection::default() });
    let raw = dlqw_api::Export { format: ExportFormat::Raw, selection: first.clone() };
    assert!(!app.admin.export(&inspection.id, &raw).await.unwrap().whole().await.unwrap().is_empty());
    app.carry_out(Action::Discard, &inspection, first).await;
    app.carry_out(Action::Park, &app.inspect(DLQ).await, Selection::default()).await;

    let parked = app.inspect_shelf(Shelf::Parked).await;
    let plan = app.try_plan_to(Action::Restore, &parked, Selection::default()).await.unwrap();
    assert_least(&app, "Restore from the vault", async || passes_dry_run(&app, &plan).await).await;
    app.completed(&app.launch(&plan).await).await;
    app.broker.expect(DLQ, 1..3).await;
}

#[tokio::test]
async fn reading_a_queue_with_a_delivery_limit() {
    let app = start(json!({"x-queue-type": "quorum", "x-delivery-limit": 3})).await;
    let title = "Read a quorum queue that has a delivery limit";
    assert_least(&app, title, async || app.try_inspect(DLQ).await.is_ok()).await;
    for _ in 0..4 {
        assert_eq!(app.inspect(DLQ).await.read, 3);
    }
    app.broker.expect_unordered(DLQ, 0..3).await;
}

#[tokio::test]
async fn replaying_and_retrying() {
    let app = start(json!({})).await;
    for title in ["Replay through the default exchange", "Replay, or retry by a rule"] {
        let plan = app.plan_some(DLQ, Selection { first: Some(1), ..Selection::default() }, full_speed()).await;
        assert_least(&app, title, async || passes_dry_run(&app, &plan).await).await;
        app.completed(&app.launch(&plan).await).await;
    }
    add_rule(&app, None).await;
    app.broker.expect(ORDERS, 0..3).await;
}

#[tokio::test]
async fn retrying_to_an_exchange() {
    let app = start(json!({})).await;
    permit(&app, &row("Retry by a rule to the exchange `amq.direct`")).await;
    add_rule(&app, Some("amq.direct".into())).await;
    app.broker.expect(ORDERS, 0..3).await;
}

#[tokio::test]
async fn seeing_what_fails_again() {
    let app = start(json!({})).await;
    permit(&app, &row("Replay, and see at once what fails again")).await;
    let _broken = app.broker.consume(ORDERS, |_| Reply::Reject).await;
    app.plan_when(&app.replay(DLQ).await, "three returns", |plan| plan.tally.failed_again == 3).await;
}

async fn add_rule(app: &App, exchange: Option<String>) {
    let settings = RuleSettings { backoff_seconds: 0, exchange, ..RuleSettings::default() };
    app.operator.create_rule(&NewRule { connection: CONNECTION.into(), queue: DLQ.into(), settings }).await.unwrap();
}
