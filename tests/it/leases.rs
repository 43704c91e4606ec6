//! One reader at a time, and workers that come and go.

use std::collections::BTreeSet;

use dlqw_api::{InspectionState, NewInspection, Plan, PlanRest};
use dlqw_cli::Client;
use dlqw_domain::plan::{Outcome, PlanState};
use dlqw_tests::*;
use serde_json::json;

/// The class and method numbers of `basic.consume`.
const CONSUME: &str = "\0\x3c\0\x14";
/// Long enough for a busy machine to renew in time.
const LEASE_SECONDS: u32 = 5;

#[tokio::test]
async fn invariant_7_a_second_server_waits_for_the_queue_and_sees_who_has_it() {
    let app = App::builder().workers(0).start().await.with_dead_letters(500).await;
    let other_server = Process::start("dlqw-server", &app.settings).await;
    let other = Client::new(&other_server.url).unwrap().signed_in("viewer", PASSWORD).await.unwrap();
    let proxy = app.proxy_broker().await;
    proxy.stall_from(CONSUME);
    let first = app.start_inspection(DLQ).await.unwrap();
    proxy.caught().await;

    let request = NewInspection { connection: CONNECTION.into(), queue: DLQ.into(), reuse: false };
    let second = other.start_inspection(&request).await.unwrap();

    let holder = eventually("a holder", async || other.inspection(&second.id).await.unwrap().waiting_for).await;
    assert!(holder.contains("operator"), "{holder}");
    assert!(other.queues(CONNECTION).await.unwrap().queues[0].reader.as_ref().unwrap().contains("operator"));
    proxy.restore();
    for (client, id) in [(&app.operator, first.id), (&other, second.id)] {
        let ended = in_time("the read", client.follow_inspection(&id, |_| ())).await.unwrap();
        assert_eq!((ended.state, ended.read), (InspectionState::Complete, 500));
    }
}

#[tokio::test]
async fn invariant_7_readers_that_start_together_each_see_the_whole_queue() {
    let app = App::builder().workers(0).start().await.with_dead_letters(2000).await;
    // The same queue under another name is still the same queue.
    app.admin.add_connection(&app.broker.connection("twin")).await.unwrap();
    let (one, other) = (app.plan(DLQ, full_speed()).await, app.plan(DLQ, full_speed()).await);
    let through_twin = async {
        let request = NewInspection { connection: "twin".into(), queue: DLQ.into(), reuse: false };
        let started = app.viewer.start_inspection(&request).await.unwrap();
        app.viewer.follow_inspection(&started.id, |_| ()).await.unwrap()
    };

    let (one, other, look, twin) = tokio::join!(app.dry_run(&one), app.dry_run(&other), app.inspect(DLQ), through_twin);

    assert_eq!([one.dry_run.unwrap().found, other.dry_run.unwrap().found, look.read, twin.read], [2000; 4]);
}

#[tokio::test]
async fn a_cancelled_inspection_frees_the_queue_and_gives_no_plan() {
    let app = App::builder().workers(0).start().await.with_dead_letters(50).await;
    let proxy = app.proxy_broker().await;
    proxy.stall_from(CONSUME);
    let started = app.start_inspection(DLQ).await.unwrap();
    proxy.caught().await;
    app.try_plan(&started, Default::default(), full_speed()).await.refused(409);

    app.operator.cancel_inspection(&started.id).await.unwrap();
    proxy.restore();

    let ended = in_time("the cancel", app.operator.follow_inspection(&started.id, |_| ())).await.unwrap();
    assert_eq!(ended.state, InspectionState::Cancelled);
    assert_eq!(app.inspect(DLQ).await.read, 50);
}

#[tokio::test]
async fn invariant_7_a_slow_plan_lets_an_inspection_in() {
    let app = App::start().await.with_dead_letters(500).await;
    let plan = app.launch(&app.plan(DLQ, at_rate(2)).await).await;
    let before = app.has_sent(&plan, 1).await.tally.done;

    let read = app.inspect(DLQ).await.read;

    let after = app.has_sent(&plan, 501 - read).await.tally.done;
    assert!((500 - after..=500 - before).contains(&read));
    app.hurry(&plan).await;
    app.broker.expect(ORDERS, 0..500).await;
}

#[tokio::test]
async fn one_worker_runs_several_plans_at_once() {
    let app = App::start().await;
    let mut plans = Vec::new();
    for queue in ["billing", "email", "shipping"] {
        let dlq = format!("{queue}.dlq");
        app.broker.declare(&dlq, json!({})).await;
        app.broker.declare_source(queue, &dlq, json!({})).await;
        app.broker.fail(queue, numbered(0..300)).await;
        plans.push((queue, app.launch(&app.plan(&dlq, at_rate(2)).await).await));
    }
    for (_, plan) in plans.iter().rev() {
        app.has_sent(plan, 2).await;
    }
    for (queue, plan) in &plans {
        app.hurry(plan).await;
        app.broker.expect(queue, 0..300).await;
    }
}

#[tokio::test]
async fn three_workers_run_a_plan_once() {
    let app = App::builder().workers(3).start().await.with_dead_letters(200).await;
    app.replay(DLQ).await;
    app.broker.expect(ORDERS, 0..200).await;
    assert_eq!(app.audited(dlqw_domain::audit::AuditAction::PlanStarted).await.len(), 1);
}

#[tokio::test]
async fn sigterm_hands_a_plan_back_with_nothing_uncertain() {
    let mut app = App::start().await.with_dead_letters(1000).await;
    let plan = app.launch(&app.plan(DLQ, at_rate(50)).await).await;
    app.has_sent(&plan, 20).await;

    app.workers[0].signal(Signal::SIGTERM);

    assert!(app.workers[0].ended().await.success());
    let queued = app.operator.plan(&plan.id).await.unwrap();
    assert_eq!((queued.state, queued.tally.uncertain), (PlanState::Queued, 0), "{queued:#?}");
    assert_eq!(app.broker.depth(ORDERS).await, queued.tally.done);
    app.add_worker().await;
    app.hurry(&plan).await;
    app.broker.expect(ORDERS, 0..1000).await;
}

/// Empties the target. What arrived must be all that the plan calls sent, and beyond that only uncertain ones.
async fn arrivals_match_the_record(app: &App, plan: &Plan) -> BTreeSet<u64> {
    assert_eq!(plan.state, PlanState::Interrupted, "{plan:#?}");
    until("the worker to let go", async || app.broker.consumers(DLQ).await == 0).await;
    let arrived = numbers(&app.broker.take(ORDERS, app.broker.depth(ORDERS).await).await);
    let sent = item_numbers(&app.items(plan, Outcome::Sent).await);
    let uncertain = item_numbers(&app.items(plan, Outcome::Uncertain).await);
    assert_eq!(arrived[..sent.len()], sent);
    assert!(uncertain.starts_with(&arrived[sent.len()..]), "{arrived:?} arrived, and {uncertain:?} are uncertain");
    arrived.into_iter().collect()
}

#[tokio::test]
async fn case_17_a_killed_worker_loses_nothing_and_one_click_plans_the_rest() {
    let mut app = App::builder().set("DLQW_LEASE_SECONDS", LEASE_SECONDS).start().await.with_dead_letters(1000).await;
    let plan = app.launch(&app.plan(DLQ, at_rate(150)).await).await;
    app.has_sent(&plan, 400).await;

    app.workers[0].signal(Signal::SIGKILL);
    app.add_worker().await;

    let plan = app.at_rest(&plan).await;
    let mut all = arrivals_match_the_record(&app, &plan).await;
    app.operator.resume(&plan.id).await.refused(409);
    let rest = app.operator.plan_rest(&plan.id, &PlanRest::default()).await.unwrap();
    assert_eq!((rest.count, rest.parent.as_ref()), (plan.not_attempted, Some(&plan.id)));
    app.completed(&app.launch(&rest).await).await;
    for message in app.broker.take(ORDERS, rest.count).await {
        assert!(all.insert(message.number()), "{} arrived twice", message.number());
    }
    let kept = numbers(&app.broker.take(DLQ, app.broker.depth(DLQ).await).await);
    let uncertain = item_numbers(&app.items(&plan, Outcome::Uncertain).await);
    assert!(kept.iter().all(|number| uncertain.contains(number)), "{kept:?} stayed, and {uncertain:?} are uncertain");
    all.extend(kept);
    assert_eq!(Vec::from_iter(all), span(0..1000));
}

#[tokio::test]
async fn invariant_8_a_worker_that_cannot_prove_its_lease_stops_and_never_resumes() {
    let app = App::builder().set("DLQW_LEASE_SECONDS", LEASE_SECONDS).workers(0).start().await;
    let app = app.with_dead_letters(2000).await;
    let (_worker, proxy) = app.worker_behind_proxy().await;
    let plan = app.launch(&app.plan(DLQ, at_rate(20)).await).await;
    app.has_sent(&plan, 10).await;

    proxy.stall();

    let plan = app.at_rest(&plan).await;
    arrivals_match_the_record(&app, &plan).await;
    proxy.restore();
    // Once the worker has run another plan, it has had every chance to go on with this one.
    app.broker.declare("email.dlq", json!({})).await;
    app.broker.declare_source("email", "email.dlq", json!({})).await;
    app.broker.fail("email", numbered(0..1)).await;
    app.replay("email.dlq").await;
    assert_eq!(app.operator.plan(&plan.id).await.unwrap().state, PlanState::Interrupted);
    app.broker.expect(ORDERS, []).await;
}
