//! Parking, discarding and getting back. A message may be in two places after a crash, but never in none.

use std::collections::BTreeSet;

use dlqw_api::{Approve, NewPlan, Plan};
use dlqw_domain::{
    audit::AuditAction,
    plan::{Action::*, FindingCode, PlanState, Settings},
    selection::Selection,
    vault::{Reason, Shelf::*},
};
use dlqw_tests::*;
use serde_json::json;

fn all() -> Selection {
    Selection::default()
}

fn first(count: u32) -> Selection {
    Selection { first: Some(count), ..all() }
}

async fn sql(app: &App, statement: &'static str) {
    sqlx::raw_sql(statement).execute(&mut app.database.connect().await).await.unwrap();
}

#[tokio::test]
async fn case_23_discards_stay_discarded_and_can_be_restored() {
    let app = App::start().await.with_dead_letters(20).await;
    let original = app.broker.peek(DLQ).await;
    let discard = app.carry_out(Discard, &app.inspect(DLQ).await, all()).await;
    assert!(finding(&discard, FindingCode::Fate).message.contains("30 days"));
    app.broker.fail(ORDERS, numbered(20..25)).await;

    app.replay(DLQ).await;

    app.broker.expect(ORDERS, 20..25).await;
    assert_eq!(app.holdings().await, [(Discarded, Reason::Discarded, 20)]);
    app.carry_out(Restore, &app.inspect_shelf(Discarded).await, all()).await;
    let restored = app.broker.take(DLQ, 20).await;
    assert_eq!(numbers(&restored), span(0..20));
    assert_eq!((&restored[0].routing_key, &restored[0].properties), (&original.routing_key, &original.properties));
    assert_eq!(app.holdings().await, []);
}

#[tokio::test]
async fn the_vault_is_a_source_like_any_queue_and_a_replayed_row_stays_restorable() {
    let app = App::start().await.with_dead_letters(10).await;
    let in_queue = app.summary(&app.inspect(DLQ).await).await.causes.remove(0);
    app.carry_out(Park, &app.inspect(DLQ).await, first(6)).await;
    app.broker.expect(DLQ, 6..10).await;

    let parked = app.inspect_shelf(Parked).await;
    assert_eq!(app.summary(&parked).await.causes[0].fingerprint, in_queue.fingerprint);
    app.carry_out(Replay, &parked, Selection { search: Some("$n >= 4".into()), ..all() }).await;

    let replayed = app.broker.take(ORDERS, 2).await;
    assert_eq!((numbers(&replayed), replayed[0].routing_key.as_str()), (span(4..6), "orders.created"));
    assert_eq!(replayed[0].header("x-dlq-workbench-vault-reason"), None);
    assert_eq!(app.holdings().await, [(Parked, Reason::Parked, 4), (Discarded, Reason::Replayed, 2)]);

    app.carry_out(Discard, &app.inspect_shelf(Parked).await, first(1)).await;
    assert_eq!(app.shelved(Parked).await, [1, 2, 3]);
    app.carry_out(Park, &app.inspect_shelf(Discarded).await, all()).await;
    assert_eq!(BTreeSet::from_iter(app.shelved(Parked).await), BTreeSet::from_iter(0..6));
}

#[tokio::test]
async fn identical_messages_are_not_merged_in_the_vault() {
    let app = App::start().await.with_dead_letters(0).await;
    app.broker.publish("", DLQ, numbered([7; 10])).await;
    app.carry_out(Park, &app.inspect(DLQ).await, all()).await;

    app.carry_out(Restore, &app.inspect_shelf(Parked).await, first(4)).await;

    app.broker.expect(DLQ, [7; 4]).await;
    assert_eq!(app.shelved(Parked).await, [7; 6]);
}

#[tokio::test]
async fn a_whole_queue_is_parked_past_the_read_budget_and_later_arrivals_stay() {
    for queue_type in ["classic", "quorum"] {
        let app = App::builder().set("DLQW_READ_BUDGET_MB", 2).start().await;
        app.broker.declare_orders(json!({"x-queue-type": queue_type})).await;
        app.broker.fail(ORDERS, (0..600).map(|n| Letter::json(json!({"n": n, "padding": "x".repeat(10_000)})))).await;
        let plan = app.approve(&app.try_plan_whole_park(full_speed()).await.unwrap()).await;
        app.broker.fail(ORDERS, numbered(600..610)).await;

        let plan = app.run(&plan).await;

        assert_eq!((plan.state, plan.tally.done), (PlanState::Completed, 600), "{plan:#?}");
        app.broker.expect(DLQ, 600..610).await;
        assert_eq!(app.holdings().await, [(Parked, Reason::Parked, 600)]);
    }
}

#[tokio::test]
async fn a_whole_queue_park_shares_the_queue_with_no_other_plan_and_ends_its_snapshots() {
    let app = App::start().await.with_dead_letters(5).await;
    let open = app.inspect(DLQ).await;
    let replay = app.try_plan(&open, first(1), full_speed()).await.unwrap();
    let park = app.try_plan_whole_park(full_speed()).await.unwrap();
    app.approve(&replay).await;
    app.try_approve(&park).await.refused(409);
    app.cancel(&replay).await;
    app.approve(&park).await;
    app.try_approve(&app.try_plan(&open, first(1), full_speed()).await.unwrap()).await.refused(409);

    assert_eq!(app.run(&park).await.tally.done, 5);

    app.viewer.summary(&open.id, &all()).await.refused(410);
}

#[tokio::test]
async fn only_an_admin_erases_and_a_connection_with_vault_rows_stays() {
    let app = App::start().await.with_dead_letters(3).await;
    let in_queue = app.inspect(DLQ).await;
    assert_eq!(app.try_plan_to(Restore, &in_queue, all()).await.refused(400).field.as_deref(), Some("action"));
    app.carry_out(Discard, &in_queue, all()).await;
    app.admin.remove_connection(CONNECTION).await.refused(409);
    let shelf = app.inspect_shelf(Discarded).await;
    app.try_plan_to(Erase, &shelf, all()).await.refused(403);

    let erase = NewPlan { action: Erase, inspection: shelf.id, selection: all(), settings: full_speed() };
    let plan = app.admin.create_plan(&erase).await.unwrap();
    app.admin.dry_run(&plan.id).await.unwrap();
    let approval = Approve { count: 3, dry_run: None, reason: None };
    app.operator.approve(&plan.id, &approval).await.refused(403);
    app.admin.approve(&plan.id, &approval).await.unwrap();
    app.completed(&app.admin.run(&plan.id).await.unwrap()).await;

    assert_eq!(app.holdings().await, []);
    app.admin.remove_connection(CONNECTION).await.unwrap();
}

#[tokio::test]
async fn a_discard_is_erased_when_its_time_is_up_and_a_parked_message_never() {
    let app = App::builder().set("DLQW_DISCARD_DAYS", 7).start().await.with_dead_letters(5).await;
    app.carry_out(Discard, &app.inspect(DLQ).await, first(2)).await;
    app.carry_out(Park, &app.inspect(DLQ).await, all()).await;
    let holdings = app.viewer.vault().await.unwrap().holdings;
    let days =
        Vec::from_iter(holdings.iter().map(|it| it.erase_at.map(|at| ((at - it.latest_at).num_hours() + 1) / 24)));
    assert_eq!(days, [None, Some(7)]);

    sql(&app, "UPDATE vault SET due_at = due_at - interval '8 days'").await;

    until("the discards to be erased", async || !app.audited(AuditAction::MessagesErased).await.is_empty()).await;
    assert_eq!(app.holdings().await, [(Parked, Reason::Parked, 3)]);
    let stored = sqlx::query_scalar::<_, i64>("SELECT count(*) FROM vault_messages");
    assert_eq!(stored.fetch_one(&mut app.database.connect().await).await.unwrap(), 3);
}

#[tokio::test]
async fn the_counts_match_the_rows_after_any_changes_and_after_they_are_added_up() {
    let mut app = App::start().await.with_dead_letters(300).await;
    app.carry_out(Park, &app.inspect(DLQ).await, all()).await;
    let changes = "SELECT setseed(0.7);
        DO $$ BEGIN FOR round IN 1..40 LOOP
            UPDATE vault SET shelf = (array['parked', 'discarded'])[1 + (random() < 0.5)::int], uncertain = random() < 0.3,
                reason = (array['parked', 'replayed'])[1 + (random() < 0.5)::int] WHERE random() < 0.2;
            DELETE FROM vault WHERE random() < 0.02;
        END LOOP; END $$";
    sql(&app, changes).await;
    let mut database = app.database.connect().await;
    let rows =
        "SELECT shelf, reason, count(*), count(*) FILTER (WHERE uncertain) FROM vault GROUP BY 1, 2 ORDER BY 1, 2";
    let expected: Vec<(String, String, i64, i64)> = sqlx::query_as(rows).fetch_all(&mut database).await.unwrap();
    let listed = async |app: &App| {
        let holdings = app.viewer.vault().await.unwrap().holdings.into_iter();
        let mut listed = Vec::from_iter(
            holdings.map(|it| (it.shelf.to_string(), it.reason.to_string(), it.count as i64, it.uncertain as i64)),
        );
        listed.sort();
        listed
    };
    assert_eq!((expected.len(), listed(&app).await), (4, expected.clone()));

    // A process sweeps as it starts.
    app.add_worker().await;
    let kept = async || {
        sqlx::query_scalar::<_, i64>("SELECT count(*) FROM vault_changes")
            .fetch_one(&mut app.database.connect().await)
            .await
    };
    until("the changes to be added up", async || kept().await.unwrap() == 4).await;
    assert_eq!(listed(&app).await, expected);
}

#[tokio::test]
async fn a_shelf_is_read_once_for_everybody_until_it_changes() {
    let app = App::start().await.with_dead_letters(4).await;
    app.carry_out(Park, &app.inspect(DLQ).await, first(2)).await;
    let shared = app.inspect_shelf(Parked).await;
    assert_eq!(app.inspect_shelf(Parked).await.id, shared.id);

    // As many as before, but not the same.
    sql(&app, "DELETE FROM vault").await;
    app.carry_out(Park, &app.inspect(DLQ).await, all()).await;

    assert_eq!(app.shelved(Parked).await, [2, 3]);
}

#[tokio::test]
async fn large_messages_that_fill_many_statements_and_pages_come_back_whole() {
    let app = App::start().await.with_dead_letters(0).await;
    let body = |number: u64| vec![0x80 + number as u8; 100 + number as usize * 24_000];
    app.broker.fail(ORDERS, (0..40).map(|number| Letter::new(body(number)))).await;

    app.carry_out(Park, &app.inspect(DLQ).await, all()).await;
    app.carry_out(Replay, &app.inspect_shelf(Parked).await, all()).await;

    let arrived = app.broker.take(ORDERS, 40).await;
    assert!(arrived.iter().map(|message| message.body.clone()).eq((0..40).map(body)));
}

#[tokio::test]
async fn a_kept_copy_lifts_the_blocker_of_no_way_back() {
    let app = App::start().await.with_dead_letters(3).await;
    app.broker.delete(ORDERS).await;
    app.broker.declare(ORDERS, json!({})).await;
    assert_eq!(app.dry_run(&app.plan(DLQ, full_speed()).await).await.state, PlanState::Blocked);

    app.completed(&app.launch(&app.plan(DLQ, Settings { keep_copy: true, ..full_speed() }).await).await).await;

    app.broker.expect(ORDERS, 0..3).await;
    assert_eq!(app.shelved(Discarded).await, [0, 1, 2]);
}

#[tokio::test]
async fn with_the_vault_off_nothing_is_stored_and_a_discard_says_that_it_is_final() {
    let app = App::builder().set("DLQW_VAULT", "off").start().await.with_dead_letters(3).await;
    let inspection = app.inspect(DLQ).await;
    assert!(!app.viewer.vault().await.unwrap().enabled);
    let keeping = Settings { keep_copy: true, ..full_speed() };
    for refused in [
        app.try_plan_to(Park, &inspection, all()).await,
        app.try_plan_whole_park(full_speed()).await,
        app.try_plan(&inspection, all(), keeping).await,
    ] {
        assert!(refused.unwrap_err().to_string().contains("vault"));
    }

    let plan = app.carry_out(Discard, &inspection, first(2)).await;

    assert!(finding(&plan, FindingCode::Fate).message.contains("final"));
    app.broker.expect(DLQ, [2]).await;
    assert!(!app.database.dump().await.contains("public.vault "));
}

#[tokio::test]
async fn a_restore_that_the_queue_refuses_keeps_its_rows() {
    let app = App::start().await.with_dead_letters(5).await;
    app.carry_out(Park, &app.inspect(DLQ).await, all()).await;
    let proxy = app.proxy_broker().await;
    let plan = app.approve(&app.try_plan_to(Restore, &app.inspect_shelf(Parked).await, all()).await.unwrap()).await;
    proxy.stall_from(r#"{"n":"#);
    app.operator.run(&plan.id).await.unwrap();
    proxy.caught().await;

    app.broker.set_policy("policies", "dlq$", json!({"max-length": 2, "overflow": "reject-publish"})).await;
    proxy.restore();

    assert_eq!(app.at_rest(&plan).await.tally.done, 2);
    app.broker.expect(DLQ, 0..2).await;
    assert_eq!(app.shelved(Parked).await, [2, 3, 4]);
}

/// Every message must be in the queue or the vault, and one that is in both must be marked there as uncertain.
async fn assert_nothing_is_lost(app: &App, plan: &Plan) {
    until("the worker to let go", async || app.broker.consumers(DLQ).await == 0).await;
    let parked = app.shelved(Parked).await;
    let depth = eventually("the queue to have the rest", async || {
        Some(app.broker.depth(DLQ).await).filter(|depth| depth + parked.len() as u64 >= plan.count)
    });
    let queued = numbers(&app.broker.take(DLQ, depth.await).await);
    assert_eq!(BTreeSet::from_iter(parked.iter().chain(&queued).copied()), BTreeSet::from_iter(0..plan.count));
    let marked: u64 = app.viewer.vault().await.unwrap().holdings.iter().map(|it| it.uncertain).sum();
    let in_both = parked.iter().filter(|number| queued.contains(number)).count() as u64;
    assert!(in_both <= marked, "{in_both} are in both places, and {marked} are marked");
}

#[tokio::test]
async fn invariant_5_a_database_that_takes_no_more_stops_a_park_with_nothing_lost() {
    let app = App::start().await.with_dead_letters(300).await;
    let plan = app.launch(&app.try_plan_whole_park(at_rate(20)).await.unwrap()).await;
    app.has_sent(&plan, 5).await;

    // PostgreSQL's own error for a full disk.
    let fill_the_disk = "
        CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
        CREATE TRIGGER no_space BEFORE INSERT ON vault EXECUTE FUNCTION no_space()";
    sql(&app, fill_the_disk).await;

    let plan = app.at_rest(&plan).await;
    assert!(plan.tally.done < 300 && plan.reason.is_some(), "{plan:#?}");
    assert_nothing_is_lost(&app, &plan).await;
}

#[tokio::test]
async fn a_lost_database_stops_a_park_with_nothing_lost() {
    let app = App::builder().set("DLQW_LEASE_SECONDS", 5).workers(0).start().await.with_dead_letters(1000).await;
    let (_worker, proxy) = app.worker_behind_proxy().await;
    let plan = app.launch(&app.try_plan_whole_park(at_rate(50)).await.unwrap()).await;
    app.has_sent(&plan, 5).await;

    proxy.cut();

    assert_eq!(app.at_rest(&plan).await.state, PlanState::Interrupted);
    assert_nothing_is_lost(&app, &plan).await;
}

#[tokio::test]
async fn a_row_whose_ack_is_unproven_is_marked_uncertain() {
    let app = App::start().await.with_dead_letters(30).await;
    let proxy = app.proxy_broker().await;
    let plan = app.approve(&app.try_plan_whole_park(full_speed()).await.unwrap()).await;
    let basic_ack = "\0\x3c\0\x50";
    proxy.stall_from(basic_ack);
    app.operator.run(&plan.id).await.unwrap();
    proxy.caught().await;

    proxy.cut();

    let plan = app.at_rest(&plan).await;
    assert!(plan.state == PlanState::Interrupted && plan.tally.uncertain > 0, "{plan:#?}");
    app.broker.wait_for_depth(DLQ, 30).await;
    assert_eq!(app.shelved(Parked).await.len() as u64, plan.tally.uncertain);
    assert_nothing_is_lost(&app, &plan).await;
}
