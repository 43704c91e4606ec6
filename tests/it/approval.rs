//! A plan is what was approved.

use dlqw_api::{Approve, Plan, PlanQuery};
use dlqw_domain::{
    audit::AuditAction,
    plan::{FindingCode, Outcome, PlanState, Settings},
    selection::Selection,
};
use dlqw_tests::*;
use serde_json::json;

fn approval_of(plan: &Plan) -> Approve {
    Approve { count: plan.count, dry_run: plan.dry_run.as_ref().map(|it| it.id.clone()), reason: None }
}

fn first(count: u32) -> Selection {
    Selection { first: Some(count), ..Selection::default() }
}

#[tokio::test]
async fn case_07_later_arrivals_are_never_included() {
    let app = App::start().await.with_dead_letters(12).await;
    let plan = app.approve(&app.plan(DLQ, full_speed()).await).await;
    app.broker.fail(ORDERS, numbered(12..1012)).await;

    assert_eq!(app.run(&plan).await.state, PlanState::Completed);

    app.broker.expect(ORDERS, 0..12).await;
    app.broker.expect(DLQ, 12..1012).await;
}

#[tokio::test]
async fn invariant_4_identical_messages_are_counted_and_not_merged() {
    let app = App::start().await.with_dead_letters(0).await;
    // Published with no death of their own, whose time could tell them apart.
    app.broker.publish("", DLQ, numbered([7; 10])).await;
    let plan = app.plan_some(DLQ, first(4), Settings { target: Some(ORDERS.into()), ..full_speed() }).await;
    app.broker.publish("", DLQ, numbered([7; 10])).await;

    app.completed(&app.launch(&plan).await).await;

    app.broker.expect(ORDERS, [7; 4]).await;
    app.broker.expect(DLQ, [7; 16]).await;
}

#[tokio::test]
async fn invariant_4_messages_are_matched_by_content_and_not_by_place_or_id() {
    let app = App::start().await.with_dead_letters(6).await;
    let plan = app.approve(&app.plan_some(DLQ, first(4), full_speed()).await).await;
    let thief = app.broker.consume(DLQ, |it| if it.number() < 2 { Reply::Ack } else { Reply::Hold }).await;
    thief.wait_for(3).await;
    thief.stop().await;
    app.broker.wait_for_depth(DLQ, 4).await;
    app.broker.fail(ORDERS, [Letter::number(99).with(|it| it.with_message_id("m-0".into()))]).await;

    let plan = app.run(&plan).await;

    assert_eq!((plan.tally.done, plan.tally.not_found), (2, 2), "{plan:#?}");
    assert_eq!(item_numbers(&app.items(&plan, Outcome::NotFound).await), [0, 1]);
    app.broker.expect(ORDERS, [2, 3]).await;
    app.broker.expect(DLQ, [4, 5, 99]).await;
}

#[tokio::test]
async fn invariant_4_approval_binds_to_the_count_the_latest_dry_run_and_the_settings() {
    let app = App::builder().workers(0).start().await.with_dead_letters(5).await;
    let (operator, draft) = (&app.operator, app.plan(DLQ, full_speed()).await);
    let id = &draft.id;
    operator.approve(id, &approval_of(&draft)).await.refused(409);

    let (earlier, latest) = (app.dry_run(&draft).await, app.dry_run(&draft).await);
    operator.run(id).await.refused(409);
    operator.approve(id, &approval_of(&earlier)).await.refused(409);
    let miscounted = operator.approve(id, &Approve { count: 4, ..approval_of(&latest) }).await.refused(400);
    assert_eq!(miscounted.field.as_deref(), Some("count"));

    assert_eq!(operator.change_settings(id, &at_rate(5)).await.unwrap().state, PlanState::Draft);
    operator.approve(id, &approval_of(&latest)).await.refused(409);

    let reason = Some("the fix is deployed".to_owned());
    let approval = Approve { reason: reason.clone(), ..approval_of(&app.dry_run(&draft).await) };
    assert_eq!(operator.approve(id, &approval).await.unwrap().approval.unwrap().reason, reason);
    assert_eq!(app.audited(AuditAction::PlanApproved).await[0].details["reason"], json!(reason));
    operator.change_settings(id, &full_speed()).await.refused(409);
}

#[tokio::test]
async fn invariant_4_an_approval_does_not_follow_its_connection_to_another_broker() {
    let mut app = App::builder().workers(0).start().await.with_dead_letters(0).await;
    let other = Broker::create().await;
    other.declare_orders(json!({})).await;
    for broker in [&app.broker, &other] {
        broker.publish("", DLQ, numbered(0..3)).await;
    }
    let plan = app.approve(&app.plan(DLQ, Settings { target: Some(ORDERS.into()), ..full_speed() }).await).await;

    app.admin.edit_connection(&other.connection(CONNECTION)).await.unwrap();
    app.operator.run(&plan.id).await.refused(409);

    app.edit_connection(|_| ()).await;
    app.operator.run(&plan.id).await.unwrap();
    app.admin.edit_connection(&other.connection(CONNECTION)).await.unwrap();
    app.add_worker().await;

    let halted = app.at_rest(&plan).await;
    assert!(halted.state == PlanState::Halted && halted.reason.as_ref().unwrap().contains("changed"), "{halted:#?}");
    other.expect(DLQ, 0..3).await;
}

#[tokio::test]
async fn case_09_a_double_click_and_a_second_plan_deliver_nothing_twice() {
    let app = App::start().await.with_dead_letters(100).await;
    app.broker.declare_source("elsewhere", DLQ, json!({})).await;
    let last = Selection { positions: vec![100], ..Selection::default() };
    // Another target, so that it is the shared message that is refused and not a shared route.
    let single = app.plan_some(DLQ, last, Settings { target: Some("elsewhere".into()), ..full_speed() }).await;
    let single = app.dry_run(&single).await;
    let plan = app.approve(&app.plan(DLQ, at_rate(2)).await).await;

    let (one, other) = tokio::join!(app.operator.run(&plan.id), app.operator.run(&plan.id));
    assert!(one.is_ok() != other.is_ok());
    one.and(other).refused(409);
    app.has_sent(&plan, 1).await;
    let problem = app.operator.approve(&single.id, &approval_of(&single)).await.refused(409);
    assert!(problem.message.contains(plan.id.as_str()), "{problem}");

    app.hurry(&plan).await;
    app.broker.expect(ORDERS, 0..100).await;
    app.broker.expect("elsewhere", []).await;
}

#[tokio::test]
async fn invariant_7_one_active_plan_owns_a_route_even_when_approvals_race() {
    let app = App::builder().workers(0).start().await.with_dead_letters(6).await;
    let mut plans = Vec::new();
    for position in 1..=6 {
        let selection = Selection { positions: vec![position], ..Selection::default() };
        let plan = app.dry_run(&app.plan_some(DLQ, selection, full_speed()).await).await;
        plans.push((approval_of(&plan), plan));
    }

    let approvals = plans.iter().map(|(approval, plan)| app.operator.approve(&plan.id, approval));
    let (won, lost): (Vec<_>, Vec<_>) =
        futures_util::future::join_all(approvals).await.into_iter().partition(Result::is_ok);

    assert_eq!(won.len(), 1);
    lost.into_iter().for_each(|answer| drop(answer.refused(409)));
    let winner = app.cancel(won[0].as_ref().unwrap()).await;
    app.approve(&plans.iter().find(|(_, plan)| plan.id != winner.id).unwrap().1).await;
}

#[tokio::test]
async fn above_its_count_a_connection_needs_a_second_person() {
    let app = App::builder().workers(0).start().await.with_dead_letters(4).await;
    app.edit_connection(|connection| connection.second_approver_above = Some(3)).await;
    app.cancel(&app.approve(&app.plan_some(DLQ, first(3), full_speed()).await).await).await;

    let large = app.plan(DLQ, full_speed()).await;
    assert!(large.needs_second_person);
    app.try_approve(&large).await.refused(403);

    let approved = app.admin.approve(&large.id, &approval_of(&large)).await.unwrap();
    assert_eq!(approved.approval.unwrap().by, "admin");
}

#[tokio::test]
async fn whoever_changed_a_plan_cannot_be_its_second_person() {
    let app = App::builder().workers(0).start().await.with_dead_letters(4).await;
    app.edit_connection(|connection| connection.second_approver_above = Some(0)).await;
    app.broker.declare_source("elsewhere", DLQ, json!({})).await;
    let plan = app.plan(DLQ, full_speed()).await;

    let redirected = Settings { target: Some("elsewhere".into()), ..full_speed() };
    let changed = app.admin.change_settings(&plan.id, &redirected).await.unwrap();

    app.admin.approve(&plan.id, &approval_of(&app.dry_run(&changed).await)).await.refused(403);
}

#[tokio::test]
async fn an_approval_expires_and_frees_the_route() {
    let app = App::builder().set("DLQW_APPROVAL_SECONDS", 1).start().await.with_dead_letters(3).await;
    let (forgotten, next) = (app.plan(DLQ, full_speed()).await, app.plan(DLQ, full_speed()).await);
    app.approve(&forgotten).await;

    app.plan_when(&forgotten, "the approval to expire", |plan| plan.state == PlanState::Expired).await;

    app.operator.run(&forgotten.id).await.refused(409);
    assert_eq!(app.audited(AuditAction::PlanExpired).await[0].plan, Some(forgotten.id));
    app.approve(&next).await;
    app.broker.expect(ORDERS, []).await;
}

#[tokio::test]
async fn nothing_is_published_through_a_read_only_connection() {
    let app = App::start().await.with_dead_letters(3).await;
    let approved = app.approve(&app.plan(DLQ, full_speed()).await).await;
    let draft = app.plan(DLQ, full_speed()).await;
    app.edit_connection(|connection| connection.read_only = true).await;

    assert_eq!(app.inspect(DLQ).await.read, 3);
    let blocked = app.dry_run(&draft).await;
    assert_eq!(blocked.state, PlanState::Blocked);
    assert!(finding(&blocked, FindingCode::TargetNotWritable).message.contains("read-only"));
    let _ = app.operator.run(&approved.id).await;
    assert_eq!(app.at_rest(&approved).await.tally.done, 0);
    app.broker.expect(DLQ, 0..3).await;
}

#[tokio::test]
async fn plans_are_listed_by_state_and_owner_and_say_when_no_worker_is_alive() {
    let mut app = App::builder().workers(0).start().await.with_dead_letters(3).await;
    let draft = app.plan(DLQ, full_speed()).await;
    let queued = app.launch(&app.plan(DLQ, full_speed()).await).await;
    let listed =
        async |query| Vec::from_iter(app.viewer.plans(&query).await.unwrap().plans.into_iter().map(|it| it.id));

    assert_eq!(listed(PlanQuery::default()).await, [queued.id.clone(), draft.id.clone()]);
    assert_eq!(listed(PlanQuery { state: Some(PlanState::Draft), ..PlanQuery::default() }).await, [draft.id]);
    assert_eq!(listed(PlanQuery { owner: Some("admin".into()), ..PlanQuery::default() }).await, []);
    assert_eq!(app.viewer.status().await.unwrap().workers_alive, 0);
    assert!(app.viewer.plan(&queued.id).await.unwrap().waiting_for.unwrap().contains("worker"));

    app.add_worker().await;
    app.completed(&queued).await;
    assert_eq!(app.viewer.status().await.unwrap().workers_alive, 1);
}
