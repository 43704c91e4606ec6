//! Every route of the served OpenAPI document, with who may call it and what it audits.

use std::collections::{BTreeMap, BTreeSet};

use dlqw_api::{AuditQuery, NewUser};
use dlqw_domain::role::Role::{self, *};
use dlqw_tests::*;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use Effect::*;

enum Effect {
    /// Changes nothing, whatever its method.
    Reads,
    Audits(&'static str),
}

/// The request, the least role (`None` is anybody), its effect, and its body.
type Case = (&'static str, Option<Role>, Effect, Value);

/// The cases run in order, as one story. `<name>` stands for the id that an earlier case made, and a body that
/// is a string for the file that the case before gave.
#[rustfmt::skip]
fn cases(app: &App, receiver_url: &str) -> Vec<Case> {
    let channel = json!({"settings": {"name": "on-call", "format": "slack", "kinds": ["expiry"]}, "url": receiver_url});
    let credentials = json!({"user": "viewer", "password": PASSWORD});
    let spare = json!(app.broker.connection("spare"));
    let (all, none, queue) = (json!({}), Value::Null, json!({"connection": CONNECTION, "queue": DLQ}));
    vec![
        ("GET /openapi.json", None, Reads, none.clone()),
        ("GET /sign-in-options", None, Reads, none.clone()),
        ("GET /sso/start", None, Reads, none.clone()),
        ("GET /sso/callback", None, Reads, none.clone()),
        ("POST /login", None, Audits("signed_in"), credentials.clone()),
        ("POST /session", None, Audits("signed_in"), credentials),
        ("GET /session", Some(Viewer), Reads, none.clone()),
        ("POST /tokens", Some(Viewer), Audits("token_created"), json!({"name": "script"})),
        ("GET /tokens", Some(Viewer), Reads, none.clone()),
        ("DELETE /tokens/<tokens>", Some(Viewer), Audits("token_revoked"), none.clone()),
        ("POST /users", Some(Admin), Audits("user_created"), json!({"name": "new", "password": PASSWORD, "role": "viewer"})),
        ("PUT /users/<new>", Some(Admin), Audits("user_changed"), json!({"role": "operator", "connections": null, "disabled": false})),
        ("PUT /users/<new>/password", Some(Admin), Audits("password_reset"), json!({"password": PASSWORD})),
        ("GET /users", Some(Admin), Reads, none.clone()),
        ("POST /connection-tests", Some(Admin), Audits("connection_tested"), spare.clone()),
        ("POST /connections", Some(Admin), Audits("connection_added"), spare.clone()),
        ("PUT /connections/<spare>", Some(Admin), Audits("connection_changed"), spare),
        ("DELETE /connections/<spare>", Some(Admin), Audits("connection_deleted"), none.clone()),
        ("GET /connections", Some(Viewer), Reads, none.clone()),
        ("GET /connections/<shop>/queues", Some(Viewer), Reads, none.clone()),
        ("GET /connections/<shop>/queue-options?queue=orders.dlq", Some(Viewer), Reads, none.clone()),
        ("PUT /connections/<shop>/queue-options?queue=orders.dlq", Some(Operator), Audits("queue_options_changed"), json!({"correlation_id_path": "$n"})),
        ("POST /inspections", Some(Viewer), Audits("inspection_opened"), queue.clone()),
        ("GET /inspections/<inspections>", Some(Viewer), Reads, none.clone()),
        ("POST /inspections/<inspections>/summary", Some(Viewer), Reads, all.clone()),
        ("POST /inspections/<inspections>/groups", Some(Viewer), Reads, json!({"by": ["$n"]})),
        ("POST /inspections/<inspections>/contrast", Some(Viewer), Reads, all.clone()),
        ("POST /inspections/<inspections>/fields", Some(Viewer), Reads, all.clone()),
        ("POST /inspections/<inspections>/messages", Some(Viewer), Reads, all.clone()),
        ("GET /inspections/<inspections>/messages/<1>", Some(Viewer), Reads, none.clone()),
        ("POST /inspections/<inspections>/messages/<1>/reveal", Some(Admin), Audits("message_revealed"), none.clone()),
        ("PUT /connections/<shop>/cause-note", Some(Operator), Audits("note_changed"), json!({"queue": DLQ, "fingerprint": "3f9a1c07be52d648", "text": "Known"})),
        ("GET /connections/<shop>/causes?queue=orders.dlq", Some(Viewer), Reads, none.clone()),
        ("PUT /trello", Some(Admin), Audits("trello_changed"), json!(TrelloBoard::input())),
        ("GET /trello", Some(Admin), Reads, none.clone()),
        ("POST /inspections/<inspections>/cards/search", Some(Viewer), Reads, json!({"message": 1})),
        ("POST /inspections/<inspections>/cards", Some(Operator), Audits("card_created"), json!({"message": 1})),
        ("DELETE /trello", Some(Admin), Audits("trello_changed"), none.clone()),
        ("POST /alert-channels", Some(Admin), Audits("channel_added"), channel.clone()),
        ("PUT /alert-channels/<alert-channels>", Some(Admin), Audits("channel_changed"), channel),
        ("POST /alert-channels/<alert-channels>/test", Some(Admin), Audits("channel_tested"), none.clone()),
        ("GET /alert-channels", Some(Admin), Reads, none.clone()),
        ("GET /alerts", Some(Admin), Reads, none.clone()),
        ("DELETE /alert-channels/<alert-channels>", Some(Admin), Audits("channel_deleted"), none.clone()),
        ("POST /plans", Some(Operator), Audits("plan_created"), json!({"action": "replay", "inspection": "<inspections>"})),
        ("GET /plans", Some(Viewer), Reads, none.clone()),
        ("GET /plans/<plans>", Some(Viewer), Reads, none.clone()),
        ("GET /plans/<plans>/events", Some(Viewer), Reads, none.clone()),
        ("GET /plans/<plans>/items", Some(Viewer), Reads, none.clone()),
        ("PUT /plans/<plans>/settings", Some(Operator), Audits("plan_changed"), json!({"rate": 7})),
        ("POST /plans/<plans>/dry-run", Some(Operator), Audits("plan_dry_run"), none.clone()),
        ("POST /plans/<plans>/approve", Some(Operator), Audits("plan_approved"), json!({"count": 3})),
        ("POST /plans/<plans>/run", Some(Operator), Audits("plan_queued"), none.clone()),
        ("PUT /plans/<plans>/rate", Some(Operator), Audits("plan_rate_changed"), json!({"rate": 9})),
        ("POST /plans/<plans>/pause", Some(Operator), Audits("plan_paused"), none.clone()),
        ("POST /plans/<plans>/resume", Some(Operator), Audits("plan_resumed"), none.clone()),
        ("POST /plans/<plans>/cancel", Some(Operator), Audits("plan_cancelled"), none.clone()),
        ("POST /plans/<plans>/rest", Some(Operator), Audits("plan_created"), all.clone()),
        ("POST /plans/edit", Some(Operator), Audits("plan_created"), json!({"inspection": "<inspections>", "patch": [{"op": "remove", "place": "$n"}]})),
        ("POST /plans/park", Some(Operator), Audits("plan_created"), queue.clone()),
        ("POST /inspections/<inspections>/export", Some(Operator), Audits("messages_exported"), json!({"format": "csv"})),
        ("POST /inspections/<inspections>/export", Some(Admin), Audits("messages_exported"), json!({"format": "raw"})),
        ("POST /connections/<shop>/import?queue=orders.dlq", Some(Admin), Audits("messages_imported"), json!("<file>")),
        ("GET /vault", Some(Viewer), Reads, none.clone()),
        ("POST /vault/inspections", Some(Viewer), Audits("inspection_opened"), json!({"connection": CONNECTION, "queue": DLQ, "shelf": "parked"})),
        ("POST /rules/preview", Some(Operator), Audits("rule_previewed"), queue.clone()),
        ("POST /rules", Some(Operator), Audits("rule_created"), queue.clone()),
        ("GET /rules", Some(Viewer), Reads, none.clone()),
        ("PUT /rules/<rules>/paused", Some(Operator), Audits("rule_paused"), json!({"paused": true})),
        ("DELETE /rules/<rules>", Some(Operator), Audits("rule_deleted"), none.clone()),
        ("POST /inspections/<unfinished>/cancel", Some(Viewer), Audits("inspection_cancelled"), none.clone()),
        ("GET /masking", Some(Admin), Reads, none.clone()),
        ("POST /masking/preview", Some(Admin), Reads, json!({"rules": {}, "sample": "{}"})),
        ("PUT /masking", Some(Admin), Audits("masking_changed"), json!({"mask_keys": ["birthday"]})),
        ("GET /status", Some(Viewer), Reads, none.clone()),
        ("PUT /status/paused", Some(Operator), Audits("all_paused"), json!({"paused": true})),
        ("GET /audit", Some(Operator), Reads, none.clone()),
        ("POST /audit/export", Some(Operator), Audits("audit_exported"), json!({"format": "csv"})),
        ("DELETE /session", Some(Viewer), Audits("signed_out"), none),
        ("PUT /session/password", Some(Viewer), Audits("password_changed"), json!({"current": PASSWORD, "password": PASSWORD})),
    ]
}

/// Without its query, and with `*` for each parameter.
fn shape(request: &str) -> String {
    let segments = request.split('?').next().unwrap().split('/');
    Vec::from_iter(segments.map(|segment| if segment.starts_with(['<', '{']) { "*" } else { segment })).join("/")
}

#[tokio::test]
async fn every_route_has_a_case() {
    let app = App::builder().workers(0).start().await;
    let document = app.anonymous.openapi().await.unwrap();
    let mut served = BTreeSet::from(["GET /openapi.json".to_owned()]);
    for (path, operations) in document["paths"].as_object().unwrap() {
        for method in operations.as_object().unwrap().keys() {
            served.insert(shape(&format!("{} {}", method.to_uppercase(), path.trim_start_matches("/api/v1"))));
        }
    }
    let covered = BTreeSet::from_iter(cases(&app, "").iter().map(|case| shape(case.0)));

    // For a new route, add a line to `cases`. If it changes anything, it must audit that.
    assert_eq!(Vec::from_iter(served.symmetric_difference(&covered)), [""; 0]);
}

#[tokio::test]
async fn the_openapi_document_is_as_published() {
    let app = App::builder().workers(0).start().await;
    let mut document = app.anonymous.openapi().await.unwrap();
    document.sort_all_objects();
    // After a change that you meant: INSTA_UPDATE=always ./dev test the_openapi_document
    insta::assert_snapshot!("openapi", format!("{document:#}"));
}

/// One case, with its ids filled in.
struct Call {
    method: Method,
    path: String,
    query: Vec<(String, String)>,
    body: Value,
}

impl Call {
    fn new(request: &str, body: &Value, ids: &BTreeMap<String, String>, before: &Value) -> Self {
        let fill =
            |text: &str| ids.iter().fold(text.to_owned(), |text, (name, id)| text.replace(&format!("<{name}>"), id));
        let request = fill(request).replace(['<', '>'], "");
        let (method, target) = request.split_once(" /").unwrap();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let query = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        Self {
            method: method.parse().unwrap(),
            path: path.into(),
            query,
            body: if body.is_string() { before.clone() } else { fill(&body.to_string()).parse().unwrap() },
        }
    }

    async fn by(&self, start: impl FnOnce(Method, &[&str]) -> RequestBuilder) -> (u16, Value) {
        let request = start(self.method.clone(), &Vec::from_iter(self.path.split('/'))).query(&self.query);
        let request = match &self.body {
            Value::Null => request,
            Value::String(file) => request.body(file.clone()),
            json => request.json(json),
        };
        let response = request.send().await.unwrap();
        let status = response.status().as_u16();
        let text = if self.path.ends_with("events") { String::new() } else { response.text().await.unwrap() };
        (status, text.parse().unwrap_or(Value::String(text)))
    }
}

/// The id of a viewer's inspection that cannot end by itself, and the proxy that holds it up.
async fn unfinished_inspection(app: &App) -> (String, Proxy) {
    let proxy = app.proxy_broker().await;
    proxy.stall_from(DLQ);
    let request = dlqw_api::NewInspection { connection: CONNECTION.into(), queue: DLQ.into(), reuse: false };
    (app.viewer.start_inspection(&request).await.unwrap().id.to_string(), proxy)
}

#[tokio::test]
async fn every_route_checks_role_connection_and_csrf_token_and_every_change_is_audited() {
    let (trello, receiver) = (TrelloBoard::start().await, Mock::accepting().await);
    let app = App::builder().workers(0).set("DLQW_TRELLO_URL", trello.url()).start().await.with_dead_letters(3).await;
    let stranger =
        NewUser { name: "stranger".into(), password: PASSWORD.into(), role: Operator, connections: Some(vec![]) };
    app.admin.create_user(&stranger).await.unwrap();
    let stranger = app.anonymous.signed_in("stranger", PASSWORD).await.unwrap();
    let mut browsers = BTreeMap::new();
    for &role in Role::ALL {
        browsers.insert(role, BrowserSession::open(&app, role.as_str()).await);
    }
    let tokens = [(Viewer, &app.viewer), (Operator, &app.operator), (Admin, &app.admin)];
    let (mut ids, mut before, mut _proxy) = (BTreeMap::new(), Value::Null, None);

    for (request, least, effect, body) in cases(&app, &receiver.url) {
        if request == "PUT /session/password" {
            browsers.insert(Viewer, BrowserSession::open(&app, "viewer").await);
        }
        if request.contains("<unfinished>") {
            let (id, proxy) = unfinished_inspection(&app).await;
            ids.insert("unfinished".into(), id);
            _proxy = Some(proxy);
        }
        let call = Call::new(request, &body, &ids, &before);
        let latest = app.admin.audit(&AuditQuery::default()).await.unwrap().entries[0].id;

        let (status, answer) = match least {
            None => call.by(|method, path| app.anonymous.request(method, path)).await,
            Some(least) => {
                assert_eq!(call.by(|method, path| app.anonymous.request(method, path)).await.0, 401, "{request}");
                for (role, client) in tokens.iter().filter(|(role, _)| *role < least) {
                    assert_eq!(call.by(|method, path| client.request(method, path)).await.0, 403, "{request}, {role}");
                    let (status, _) = call.by(|method, path| browsers[role].request(method, path)).await;
                    assert_eq!(status, 403, "{request}, {role} in a browser");
                }
                if call.method != Method::GET {
                    let (status, _) = call.by(|method, path| browsers[&Admin].without_csrf_token(method, path)).await;
                    assert_eq!(status, 403, "{request} without its CSRF token");
                }
                if least < Admin && !request.contains("/session") && !request.contains("/tokens") {
                    let (status, answer) = call.by(|method, path| stranger.request(method, path)).await;
                    let names_it =
                        request.contains('<') || body.to_string().contains(DLQ) || body["inspection"].is_string();
                    assert!(
                        !answer.to_string().contains(DLQ) && (!names_it || [404, 410].contains(&status)),
                        "{request}: {answer}"
                    );
                }
                call.by(|method, path| browsers[&least].request(method, path)).await
            }
        };
        assert!((200..=303).contains(&status), "{request} as {least:?}: {status} {answer}");

        if let Audits(action) = effect {
            let entries = app.admin.audit(&AuditQuery::default()).await.unwrap().entries;
            let actor = least.unwrap_or(Viewer).as_str();
            let written =
                entries.iter().filter(|it| it.id > latest && it.action.as_str() == action && it.actor == actor);
            assert_eq!(written.count(), 1, "{request} should audit {action} by {actor}: {:#?}", &entries[..3]);
        }
        if let Some(id) = answer["id"].as_str().or(answer["token"]["id"].as_str()) {
            ids.entry(call.path.clone()).or_insert(id.to_owned());
            if call.path == "inspections" {
                in_time("the read", app.viewer.follow_inspection(&id.parse().unwrap(), |_| ())).await.unwrap();
            }
        }
        before = answer;
    }
}
