//! A change to a user holds at once, on all that they have open.

use dlqw_api::{Access, AuditQuery, NewUser, PlanQuery};
use dlqw_domain::{plan::PlanState, role::Role};
use dlqw_tests::*;
use reqwest::Method;
use serde_json::json;

use super::Events;

const NEW_PASSWORD: &str = "lantern-moss-copper-77";

fn access(role: Role) -> Access {
    Access { role, connections: None, disabled: false }
}

async fn status_of(browser: &BrowserSession, route: &str) -> u16 {
    browser.request(Method::GET, &[route]).send().await.unwrap().status().as_u16()
}

#[tokio::test]
async fn a_plans_events_follow_it_to_its_end() {
    let app = App::start().await.with_dead_letters(30).await;
    let plan = app.plan(DLQ, at_rate(20)).await;
    let mut events = Events::open(|method, path| app.viewer.request(method, path), &plan.id).await;
    assert_eq!(events.next().await.unwrap().state, PlanState::Draft);

    app.launch(&plan).await;
    let mut sent = Vec::new();
    while let Some(plan) = events.next().await.filter(|plan| plan.state != PlanState::Completed) {
        sent.push(plan.tally.done);
    }

    assert!(sent.is_sorted() && sent.iter().any(|done| (1..30).contains(done)), "{sent:?}");
    app.completed(&plan).await;
}

#[tokio::test]
async fn each_change_bites_on_sign_ins_tokens_and_streams() {
    let app = App::builder().workers(0).start().await.with_dead_letters(3).await;
    let plan = app.plan(DLQ, full_speed()).await;
    let limited = Access { connections: Some(vec![]), ..access(Role::Operator) };
    let disabled = Access { disabled: true, ..access(Role::Operator) };
    for (change, refusal) in [(access(Role::Viewer), 403), (limited, 404), (disabled, 401)] {
        app.admin.set_access("operator", &access(Role::Operator)).await.unwrap();
        let browser = BrowserSession::open(&app, "operator").await;
        let mut streams = [
            Events::open(|method, path| browser.request(method, path), &plan.id).await,
            Events::open(|method, path| app.operator.request(method, path), &plan.id).await,
        ];

        app.admin.set_access("Operator", &change).await.unwrap();

        app.operator.dry_run(&plan.id).await.refused(refusal);
        let by_browser = browser.request(Method::POST, &["plans", plan.id.as_str(), "dry-run"]).send().await.unwrap();
        assert_eq!(by_browser.status(), refusal);
        for stream in &mut streams {
            assert!(stream.next().await.is_some() && stream.next().await.is_none(), "{change:?}");
        }
    }
    app.anonymous.login("operator", PASSWORD).await.refused(401);

    app.admin.set_access("operator", &access(Role::Operator)).await.unwrap();
    app.operator.session().await.refused(401);
    app.anonymous.login("operator", PASSWORD).await.unwrap();
}

#[tokio::test]
async fn a_limited_user_works_on_their_connections_and_learns_of_no_other() {
    let app = App::start().await.with_dead_letters(3).await;
    app.admin.add_connection(&app.broker.connection("payroll")).await.unwrap();
    let only = |name: &str| Access { connections: Some(vec![name.into()]), ..access(Role::Operator) };
    app.admin.set_access("operator", &only("missing")).await.refused(400);
    app.admin.set_access("operator", &Access { role: Role::Admin, ..only(CONNECTION) }).await.refused(400);
    app.admin.set_access("operator", &only(CONNECTION)).await.unwrap();

    app.replay(DLQ).await;

    assert_eq!(Vec::from_iter(app.operator.connections().await.unwrap().into_iter().map(|it| it.name)), [CONNECTION]);
    assert_eq!(app.operator.plans(&PlanQuery::default()).await.unwrap().plans.len(), 1);
    let entries = app.operator.audit(&AuditQuery::default()).await.unwrap().entries;
    assert!(!entries.is_empty() && !json!(entries).to_string().contains("payroll"), "{entries:#?}");
    app.operator.pause_all(true).await.refused(403);
}

#[tokio::test]
async fn the_last_admin_stays_even_when_two_remove_each_other() {
    let app = App::builder().workers(0).start().await;
    app.admin.set_access("admin", &access(Role::Viewer)).await.refused(409);
    app.admin.set_access("admin", &Access { disabled: true, ..access(Role::Admin) }).await.refused(409);
    let second = NewUser { name: "second".into(), password: PASSWORD.into(), role: Role::Admin, connections: None };
    app.admin.create_user(&second).await.unwrap();
    let (second, viewer) = (app.anonymous.signed_in("second", PASSWORD).await.unwrap(), access(Role::Viewer));

    for _ in 0..10 {
        let (one, other) = tokio::join!(app.admin.set_access("second", &viewer), second.set_access("admin", &viewer));
        assert_ne!(one.is_ok(), other.is_ok());
        let (left, demoted) = if one.is_ok() { (&app.admin, "second") } else { (&second, "admin") };
        left.set_access(demoted, &access(Role::Admin)).await.unwrap();
    }
}

#[tokio::test]
async fn changing_a_password_ends_the_other_sign_ins() {
    let app = App::builder().workers(0).start().await;
    let (here, elsewhere) = (BrowserSession::open(&app, "viewer").await, BrowserSession::open(&app, "viewer").await);
    assert_eq!(app.viewer.change_password("a wrong guess", NEW_PASSWORD).await.refused(400).field.unwrap(), "current");
    assert_eq!(app.viewer.change_password(PASSWORD, "short").await.refused(400).field.unwrap(), "password");

    let change = here.request(Method::PUT, &["session", "password"]);
    let changed = change.json(&json!({"current": PASSWORD, "password": NEW_PASSWORD})).send().await.unwrap();

    let cookie = changed.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    let renewed = app.anonymous.request(Method::GET, &["session"]).header("cookie", cookie).send().await.unwrap();
    assert_eq!([renewed.status().as_u16(), status_of(&elsewhere, "session").await], [200, 401]);
    app.anonymous.login("viewer", PASSWORD).await.refused(401);
    app.anonymous.login("viewer", NEW_PASSWORD).await.unwrap();
}

#[tokio::test]
async fn a_reset_by_an_admin_or_on_the_server_shuts_out_whoever_had_the_old_password() {
    let app = App::builder().workers(0).start().await;
    let browser = BrowserSession::open(&app, "viewer").await;
    app.admin.reset_password("viewer", NEW_PASSWORD).await.unwrap();
    assert_eq!(status_of(&browser, "session").await, 401);
    app.viewer.session().await.refused(401);

    let reset = |arguments: &[&str]| app.on_server(&[&["reset-password"], arguments].concat(), NEW_PASSWORD);
    reset(&["admin"]).unwrap();
    app.admin.session().await.refused(401);
    assert!(reset(&["rescue"]).unwrap_err().contains("There is no user rescue"));
    reset(&["rescue", "--admin"]).unwrap();
    for name in ["admin", "rescue"] {
        app.anonymous.signed_in(name, NEW_PASSWORD).await.unwrap().users().await.unwrap();
    }
}

#[tokio::test]
async fn a_token_lasts_as_long_as_was_asked() {
    let app = App::builder().workers(0).start().await;
    for days in [0, 366] {
        app.viewer.create_token_for("script", Some(days)).await.refused(400);
    }
    let token = app.viewer.create_token_for("script", Some(7)).await.unwrap().token;
    assert_eq!((token.expires_at - token.created_at).num_days(), 7);
}
