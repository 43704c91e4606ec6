//! The audit trail cannot be changed, and nothing changes without it.

use dlqw_api::{Approve, AuditQuery, NewUser};
use dlqw_domain::{audit::AuditAction::*, plan::PlanState, role::Role};
use dlqw_tests::*;

#[tokio::test]
async fn invariant_9_postgresql_refuses_to_change_the_audit() {
    let app = App::builder().workers(0).start().await;
    let before = app.admin.audit(&AuditQuery::default()).await.unwrap();
    let mut database = app.database.connect().await;

    for statement in ["UPDATE audit SET actor = 'nobody'", "DELETE FROM audit", "TRUNCATE audit"] {
        let error = sqlx::query(statement).execute(&mut database).await.unwrap_err();
        assert!(error.to_string().contains("append-only"), "{statement}: {error}");
    }

    assert_eq!(app.admin.audit(&AuditQuery::default()).await.unwrap(), before);
}

#[tokio::test]
async fn invariant_9_what_cannot_be_audited_does_not_happen() {
    let app = App::builder().workers(0).start().await.with_dead_letters(3).await;
    let inspection = app.inspect(DLQ).await;
    let plan = app.dry_run(&app.try_plan(&inspection, Default::default(), full_speed()).await.unwrap()).await;
    let refuse_entries = sqlx::query("ALTER TABLE audit ADD CHECK (false) NOT VALID");
    refuse_entries.execute(&mut app.database.connect().await).await.unwrap();

    let user = NewUser { name: "new".into(), password: PASSWORD.into(), role: Role::Admin, connections: None };
    app.admin.create_user(&user).await.refused(500);
    app.admin.create_token("new").await.refused(500);
    app.admin.add_connection(&app.broker.connection("new")).await.refused(500);
    app.admin.approve(&plan.id, &Approve { count: 3, dry_run: None, reason: None }).await.refused(500);
    app.admin.pause_all(true).await.refused(500);
    app.admin.reveal(&inspection.id, 1).await.refused(500);
    app.start_inspection(DLQ).await.refused(500);

    assert_eq!(app.admin.users().await.unwrap().len(), 3);
    assert_eq!(app.admin.tokens().await.unwrap().len(), 1);
    assert_eq!(app.admin.connections().await.unwrap().len(), 1);
    assert_eq!(app.admin.plan(&plan.id).await.unwrap().state, PlanState::Checked);
    assert_eq!(app.admin.status().await.unwrap().all_paused_by, None);
}

#[tokio::test]
async fn a_plans_story_can_be_filtered_and_paged() {
    let app = App::start().await.with_dead_letters(3).await;
    let plan = app.replay(DLQ).await;
    let find = async |query| app.operator.audit(&query).await.unwrap();

    let mut query = AuditQuery { plan: Some(plan.id.clone()), limit: Some(4), ..AuditQuery::default() };
    let first = find(query.clone()).await;
    query.before = first.next;
    let second = find(query).await;

    let story = Vec::from_iter([first.entries, second.entries].concat().into_iter().rev());
    let actions = Vec::from_iter(story.iter().map(|entry| entry.action));
    assert_eq!(actions, [PlanCreated, PlanDryRun, PlanApproved, PlanQueued, PlanStarted, PlanEnded]);
    assert_eq!(second.next, None);
    assert!(story.iter().all(|it| (it.connection.as_deref(), it.queue.as_deref()) == (Some(CONNECTION), Some(DLQ))));

    let between = AuditQuery { since: Some(story[2].at), until: Some(story[3].at), ..AuditQuery::default() };
    assert_eq!(find(between).await.entries.last(), Some(&story[2]));
    let by_viewer = find(AuditQuery { actor: Some("viewer".into()), ..AuditQuery::default() }).await.entries;
    assert!(!by_viewer.is_empty() && by_viewer.iter().all(|entry| entry.actor == "viewer"));
    assert_eq!(find(AuditQuery { queue: Some("' OR true --".into()), ..AuditQuery::default() }).await.entries, []);
}
