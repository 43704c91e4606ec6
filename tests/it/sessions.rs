//! Signing in and out, tokens, and the headers that protect a browser.

use dlqw_api::{CSRF_HEADER, NewUser};
use dlqw_domain::{audit::AuditAction, role::Role};
use dlqw_tests::*;
use reqwest::{Method, RequestBuilder};
use serde_json::json;

async fn start() -> App {
    App::builder().workers(0).start().await
}

async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

#[tokio::test]
async fn the_cookie_is_hidden_from_scripts_and_other_sites() {
    let app = App::builder().workers(0).set("DLQW_SECURE_COOKIES", true).start().await;
    let cookie = BrowserSession::open(&app, "viewer").await.set_cookie;
    assert!(["HttpOnly", "SameSite=", "Secure"].iter().all(|flag| cookie.contains(flag)), "{cookie}");
    assert!(!cookie.contains("SameSite=None"));
}

#[tokio::test]
async fn only_a_sessions_own_csrf_token_counts() {
    let app = start().await;
    let (own, other) = (BrowserSession::open(&app, "admin").await, BrowserSession::open(&app, "admin").await);
    for (token, expected) in [("", 403), (&other.csrf_token, 403), (&own.csrf_token, 200)] {
        let request = own.without_csrf_token(Method::PUT, &["status", "paused"]).header(CSRF_HEADER, token);
        assert_eq!(status(request.json(&json!({"paused": true}))).await, expected);
    }
}

#[tokio::test]
async fn a_form_on_another_site_cannot_sign_in() {
    let app = start().await;
    let body = json!({"user": "admin", "password": PASSWORD}).to_string();
    let request = app.anonymous.request(Method::POST, &["session"]).header("content-type", "text/plain").body(body);
    let response = request.send().await.unwrap();
    assert!(response.status().is_client_error() && !response.headers().contains_key("set-cookie"));
}

#[tokio::test]
async fn signing_out_ends_the_session_even_with_requests_in_flight() {
    let app = start().await;
    let browser = BrowserSession::open(&app, "viewer").await;
    let requests = (0..40)
        .map(|index| status(browser.request(if index == 20 { Method::DELETE } else { Method::GET }, &["session"])));

    let statuses = futures_util::future::join_all(requests).await;

    assert!((200..300).contains(&statuses[20]));
    assert_eq!(status(browser.request(Method::GET, &["session"])).await, 401);
}

#[tokio::test]
async fn signing_in_replaces_the_cookie() {
    let app = start().await;
    let before = BrowserSession::open(&app, "viewer").await;
    let request = before.request(Method::POST, &["session"]).json(&json!({"user": "admin", "password": PASSWORD}));

    assert_eq!(status(request).await, 200);

    assert_ne!(status(before.request(Method::GET, &["users"])).await, 200);
}

#[tokio::test]
async fn the_sixth_wrong_password_is_throttled_for_that_name_only() {
    let app = start().await;
    let unknown = app.anonymous.login("nobody", "wrong").await.refused(401);
    for name in ["viewer", "viewer", "Viewer", " viewer", "VIEWER"] {
        assert_eq!(app.anonymous.login(name, "wrong").await.refused(401), unknown, "it does not say who exists");
    }

    app.anonymous.login("viewer", "wrong").await.refused(429);

    app.anonymous.login("viewer", PASSWORD).await.refused(429);
    let by_cookie =
        app.anonymous.request(Method::POST, &["session"]).json(&json!({"user": "viewer", "password": PASSWORD}));
    assert_eq!(status(by_cookie).await, 429);
    app.anonymous.login("operator", PASSWORD).await.unwrap();
    assert!(app.audited(AuditAction::SignInFailed).await.len() >= 6);
}

#[tokio::test]
async fn wrong_passwords_sent_together_are_throttled_too() {
    let app = start().await;
    let answers = futures_util::future::join_all((0..20).map(|_| app.anonymous.login("viewer", "wrong"))).await;
    let checked = answers.iter().filter(|answer| matches!(answer, Err(dlqw_cli::Error::Problem { status: 401, .. })));
    assert_eq!(checked.count(), 5);
}

#[tokio::test]
async fn a_token_works_until_its_owner_revokes_it() {
    let app = start().await;
    let created = app.operator.create_token("deploy script").await.unwrap();
    let script = app.anonymous.with_token(&created.secret).unwrap();
    assert_eq!(script.session().await.unwrap().role, Role::Operator);
    assert!(app.viewer.tokens().await.unwrap().iter().all(|token| token.id != created.token.id));
    app.viewer.revoke_token(&created.token.id).await.refused(404);

    app.operator.revoke_token(&created.token.id).await.unwrap();

    script.session().await.refused(401);
    app.anonymous.with_token("made-up").unwrap().session().await.refused(401);
}

#[tokio::test]
async fn a_user_name_is_taken_once() {
    let app = start().await;
    for name in ["viewer", "Viewer"] {
        let user = NewUser {
            name: name.into(),
            password: "another-long-password".into(),
            role: Role::Admin,
            connections: None,
        };
        assert!(app.admin.create_user(&user).await.is_err(), "{name}");
    }
    assert_eq!(app.admin.users().await.unwrap().len(), 3);
}

#[tokio::test]
async fn every_answer_carries_the_security_headers() {
    let app = start().await;
    for path in ["/", "/plans", "/api/v1/status", "/api/v1/no-such-route"] {
        let response = http().get(format!("{}{path}", app.server.url)).send().await.unwrap();
        let header = |name: &str| response.headers().get(name).map_or("", |value| value.to_str().unwrap());
        let policy = header("content-security-policy");
        assert!(policy.contains("default-src 'none'") && policy.contains("frame-ancestors 'none'"), "{path}: {policy}");
        assert!(!policy.contains("unsafe-inline") && !policy.contains("'unsafe-eval'"));
        assert_eq!(header("x-content-type-options"), "nosniff", "{path}");
        assert!(!path.starts_with("/api") || header("cache-control") == "no-store", "{path}");
    }
}
