//! The audit's chain, export and retention, and the master key.

use base64::{Engine, prelude::BASE64_STANDARD};
use dlqw_api::{AuditEntry, AuditExport, AuditQuery, ExportFormat};
use dlqw_domain::{audit::AuditAction, plan::Action, selection::Selection, vault::Shelf};
use dlqw_tests::*;
use sqlx::AssertSqlSafe;

async fn execute(app: &App, sql: &str) -> sqlx::Result<()> {
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut app.database.connect().await).await.map(drop)
}

/// As the database's owner can.
async fn behind_the_triggers(app: &App, sql: &str) {
    let triggers =
        |verb| format!("ALTER TABLE audit {verb} TRIGGER USER; ALTER TABLE audit_chain {verb} TRIGGER USER;");
    execute(app, &format!("{}{sql};{}", triggers("DISABLE"), triggers("ENABLE"))).await.unwrap();
}

fn head(app: &App) -> String {
    app.on_server(&["verify-audit"], "").unwrap().split_whitespace().last().unwrap().into()
}

#[tokio::test]
async fn the_chain_shows_every_kind_of_tampering() {
    let app = App::builder().workers(0).start().await;
    futures_util::future::try_join_all((0..40).map(|_| app.viewer.create_token("racing"))).await.unwrap();
    let head = head(&app);
    execute(&app, "CREATE TABLE entries AS TABLE audit; CREATE TABLE links AS TABLE audit_chain").await.unwrap();
    let last = "(SELECT entry_id FROM links ORDER BY position DESC LIMIT 1)";

    for (tampering, complaint) in [
        ("UPDATE audit SET actor = 'nobody' WHERE id = 3", "entry 3 was changed"),
        ("UPDATE audit SET at = at + '1 microsecond' WHERE id = 3", "entry 3 was changed"),
        ("UPDATE audit SET details = '{}' WHERE id = 1", "entry 1 was changed"),
        ("DELETE FROM audit WHERE id = 3", "entry 3 was changed or removed"),
        ("DELETE FROM audit WHERE id = 1; DELETE FROM audit_chain WHERE entry_id = 1", "lost its links"),
        ("INSERT INTO audit (id, actor, action, details) VALUES (999, 'x', 'signed_in', '{}')", "999 is not in the"),
        (&format!("DELETE FROM audit WHERE id = {last}; DELETE FROM audit_chain WHERE entry_id = {last}"), "or cut"),
    ] {
        behind_the_triggers(&app, tampering).await;
        let said = app.on_server(&["verify-audit", "--expect", &head], "").unwrap_err();
        assert!(said.contains(complaint), "{tampering}: {said}");
        let undo = "TRUNCATE audit, audit_chain; INSERT INTO audit TABLE entries; INSERT INTO audit_chain TABLE links";
        behind_the_triggers(&app, undo).await;
    }
    app.viewer.create_token("later").await.unwrap();
    app.on_server(&["verify-audit", "--expect", &head], "").unwrap();
}

#[tokio::test]
async fn retention_prunes_what_is_old_and_finished_and_says_so() {
    let mut app = App::start().await.with_dead_letters(6).await;
    behind_the_triggers(&app, "TRUNCATE audit, audit_chain").await;
    execute(&app, "ALTER TABLE audit ALTER at SET DEFAULT now() - interval '31 days'").await.unwrap();
    let some = Selection { first: Some(2), ..Selection::default() };
    let old = app.carry_out(Action::Park, &app.inspect(DLQ).await, some.clone()).await;
    let active = app.approve(&app.plan_some(DLQ, some, full_speed()).await).await;
    let age = "ALTER TABLE audit ALTER at SET DEFAULT clock_timestamp();
               UPDATE plans SET created_at = '2020-01-01', course = course || CASE state
                 WHEN 'completed' THEN '{\"ended_at\": \"2020-01-02T00:00:00Z\"}'::jsonb ELSE '{}' END";
    execute(&app, age).await.unwrap();
    let recent = app.plan(DLQ, full_speed()).await;

    app.settings.insert("DLQW_RETENTION_DAYS".into(), "30".into());
    // Another chore that keeps failing must not hold it up.
    execute(&app, "DROP TABLE alerts").await.unwrap();
    app.add_worker().await;
    let pruned = eventually("pruning", async || app.audited(AuditAction::RecordsPruned).await.pop()).await;

    assert_eq!(pruned.details["plans"], serde_json::json!([old.id]));
    app.viewer.plan(&old.id).await.refused(404);
    assert_eq!(
        Vec::from_iter(app.audited(AuditAction::PlanCreated).await.into_iter().flat_map(|it| it.plan)),
        [recent.id]
    );
    assert_eq!(app.shelved(Shelf::Parked).await, [0, 1]);
    app.completed(&app.run(&active).await).await;
    app.on_server(&["verify-audit"], "").unwrap();
    for statement in ["DELETE FROM audit", "UPDATE audit_chain SET hash = ''", "TRUNCATE audit_chain"] {
        assert!(execute(&app, statement).await.unwrap_err().to_string().contains("append-only"), "{statement}");
    }
}

#[tokio::test]
async fn an_export_has_every_entry_once_and_no_formula() {
    let app = App::builder().workers(0).start().await;
    let sql = "INSERT INTO audit (at, actor, action, queue, details)
               SELECT now(), 'script', 'signed_in', '=1+' || n, '{}' FROM generate_series(1, 2500) n";
    execute(&app, sql).await.unwrap();
    let export = async |format| {
        let filter = AuditQuery { actor: Some("Script".into()), ..AuditQuery::default() };
        let download = app.operator.export_audit(&AuditExport { format, filter }).await.unwrap();
        String::from_utf8(download.whole().await.unwrap()).unwrap()
    };

    let (json, csv) = (export(ExportFormat::Json).await, export(ExportFormat::Csv).await);

    let queues = json.lines().map(|line| serde_json::from_str::<AuditEntry>(line).unwrap().queue.unwrap());
    assert_eq!(Vec::from_iter(queues), Vec::from_iter((1..=2500).rev().map(|n| format!("=1+{n}"))));
    assert_eq!((csv.lines().count(), csv.matches("'=1+").count()), (2501, 2500));
}

#[tokio::test]
async fn a_rotated_master_key_opens_all_that_the_old_one_did_and_the_old_one_nothing() {
    let mut app = App::start().await.with_dead_letters(4).await;
    let some = Selection { first: Some(2), ..Selection::default() };
    app.carry_out(Action::Park, &app.inspect(DLQ).await, some).await;
    let approved = app.approve(&app.plan(DLQ, full_speed()).await).await;
    let key_file = format!("{}/{}.key", env!("CARGO_TARGET_TMPDIR"), app.broker.vhost);
    std::fs::write(&key_file, format!("{}\r\n", BASE64_STANDARD.encode([9; 32]))).unwrap();
    app.settings.insert("DLQW_NEW_MASTER_KEY_FILE".into(), key_file.clone());

    app.on_server(&["rotate-key"], "").unwrap();

    assert!(app.on_server(&["verify-audit"], "").unwrap_err().contains("DLQW_MASTER_KEY"));
    app.settings.insert("DLQW_MASTER_KEY_FILE".into(), key_file.clone());
    assert!(app.on_server(&["verify-audit"], "").unwrap_err().contains("both set"));
    app.settings.remove("DLQW_MASTER_KEY");
    app.workers.clear();
    app.add_worker().await;
    std::fs::remove_file(key_file).unwrap();
    app.completed(&app.run(&approved).await).await;
    app.carry_out(Action::Replay, &app.inspect_shelf(Shelf::Parked).await, Selection::default()).await;
    app.broker.expect(ORDERS, [2, 3, 0, 1]).await;
    assert_eq!(app.audited(AuditAction::MasterKeyRotated).await.len(), 1);
}
