use std::process::Command;

use dlqw_cli::Client;
use dlqw_domain::{audit::AuditAction, plan::Action, selection::Selection, vault::Shelf};
use dlqw_tests::*;

use super::{Folder, output_of, read};

/// Runs the line of docs/backup.md that starts with `program`.
fn as_documented(program: &str, database: &Database, folder: &Folder) {
    let page = read("docs/backup.md");
    let line = page.lines().find(|line| line.starts_with(program)).unwrap();
    output_of(Command::new("sh").args(["-c", line]).env("DLQW_DATABASE_URL", &database.url).current_dir(&folder.0));
}

#[tokio::test]
async fn a_dump_and_the_master_key_bring_back_accounts_connections_audit_and_vault() {
    let mut app = App::start().await.with_dead_letters(5).await;
    app.carry_out(Action::Park, &app.inspect(DLQ).await, Selection::default()).await;
    let token = app.anonymous.login("operator", PASSWORD).await.unwrap().secret;
    let (approvals, folder) = (app.audited(AuditAction::PlanApproved).await, Folder::new());
    as_documented("pg_dump", &app.database, &folder);

    app.workers.clear();
    app.database = Database::create().await;
    as_documented("pg_restore", &app.database, &folder);
    app.settings.insert("DLQW_DATABASE_URL".into(), app.database.url.clone());
    output_of(command("dlqw-server").arg("verify-audit").envs(&app.settings));
    app.server = Process::start("dlqw-server", &app.settings).await;
    app.operator = Client::new(&app.server.url).unwrap().with_token(&token).unwrap();
    app.add_worker().await;

    assert_eq!(app.audited(AuditAction::PlanApproved).await, approvals);
    let refusal = sqlx::query("DELETE FROM audit").execute(&mut app.database.connect().await).await.unwrap_err();
    assert!(refusal.to_string().contains("append-only"), "{refusal}");
    app.carry_out(Action::Replay, &app.inspect_shelf(Shelf::Parked).await, Selection::default()).await;
    app.broker.expect(ORDERS, 0..5).await;
}
