//! Raw payloads, credentials and search text stay out of sight.

use base64::{Engine, prelude::BASE64_STANDARD};
use dlqw_api::{AuditQuery, ConnectionInput, Export, ExportFormat, GroupQuery, MaskSample, NewEdit, NewRule};
use dlqw_cli::Client;
use dlqw_domain::{
    cause::QueueOptions,
    mask::MaskRules,
    patch::{Edit, Patch},
    rule::RuleSettings,
    selection::Selection,
    vault::Shelf,
};
use dlqw_tests::*;
use reqwest::Method;
use serde_json::json;

/// Masked, so shown to nobody.
const SECRETS: [&str; 8] = [
    "by-key-s3cret",
    "nested-s3cret",
    "header-s3cret",
    "text-s3cret",
    "broken-s3cret",
    "error-s3cret",
    "4111111111111111",
    "buyer@shop.example",
];
/// Shown to those signed in, and kept nowhere in the clear.
const CONTENT: [&str; 4] = ["visible-body-text", "visible-message-id", "visible-correlation-id", "VisibleErrorText"];
const SEARCH: &str = "typed-into-the-search";
const EDITED: &str = "edited-s3cret";
const WRONG_PASSWORD: &str = "mistyped-s3cret";

fn letters() -> [Letter; 4] {
    let [by_key, nested, header, text, broken, error, card, address] = SECRETS;
    let [body, message_id, correlation_id, error_text] = CONTENT;
    let inner = json!({"api_key": nested}).to_string();
    let order = json!({"note": body, "user": [{"Pass_Word": by_key}], "inner": inner, "paid": card, "to": address});
    let failure = format!("{error_text} at amqp://app:{error}@rabbit");
    let order = Letter::json(order)
        .headers(json!({"Authorization": header, "x-exception-message": failure, "x-exception-stacktrace": failure}))
        .with(|it| it.with_message_id(message_id.into()).with_correlation_id(correlation_id.into()));
    let others = [format!("login failed, password={text}"), format!(r#"{{"password": "{broken}"#)];
    [order, Letter::new(others[0].clone()), Letter::new(others[1].clone()), Letter::number(0)]
}

fn searching(text: &str) -> Selection {
    Selection { search: Some(text.into()), ..Selection::default() }
}

#[track_caller]
fn assert_absent(place: &str, haystack: impl AsRef<[u8]>, needles: &[&str]) {
    let haystack = String::from_utf8_lossy(haystack.as_ref()).to_lowercase();
    assert!(!haystack.is_empty(), "{place} is empty");
    for needle in needles {
        let hex = String::from_iter(needle.bytes().map(|byte| format!("{byte:02x}")));
        for form in [needle.to_string(), hex, BASE64_STANDARD.encode(needle)] {
            let found = haystack.lines().find(|line| line.contains(&form.to_lowercase()));
            assert_eq!(found, None, "{needle} is in {place}");
        }
    }
}

/// Asks for everything that an admin can get without a reveal, rightly and wrongly.
async fn use_every_view(app: &App, client: &Client) {
    let (inspection, all) = (app.inspect(DLQ).await, Selection::default());
    let id = &inspection.id;
    client.connections().await.unwrap();
    client.queues(CONNECTION).await.unwrap();
    client.inspection(id).await.unwrap();
    client.summary(id, &all).await.unwrap();
    client.fields(id, &all).await.unwrap();
    client.contrast(id, &Selection { first: Some(1), ..all.clone() }).await.unwrap();
    for field in ["$paid", "$user", "$inner", "#Authorization", "error"] {
        client.groups(id, &GroupQuery { by: vec![field.into()], ..GroupQuery::default() }).await.unwrap();
    }
    client.messages(id, &Default::default()).await.unwrap();
    for position in 1..=4 {
        client.message(id, position).await.unwrap();
    }
    client.summary(id, &searching(SEARCH)).await.unwrap();
    client.summary(id, &searching(&format!("$note = {SEARCH} and"))).await.refused(400);

    let mut connection = app.broker.connection("pasted");
    connection.connection.amqp_urls = vec![app.broker.url_with_credentials()];
    client.add_connection(&connection).await.unwrap();
    client
        .test_connection(&ConnectionInput { password: Some(WRONG_PASSWORD.into()), ..app.broker.connection("x") })
        .await
        .unwrap();
    connection.connection.amqp_urls = vec![format!("amqp://app:{WRONG_PASSWORD}@[broken")];
    client.edit_connection(&connection).await.refused(400);
    client.login("admin", WRONG_PASSWORD).await.refused(401);
    let misplaced = json!({"name": "x", "password": PASSWORD, "role": WRONG_PASSWORD});
    assert_eq!(client.request(Method::POST, &["users"]).json(&misplaced).send().await.unwrap().status(), 400);

    let plan = app.try_plan(&inspection, searching(&format!("not \"{SEARCH}\"")), full_speed()).await.unwrap();
    app.completed(&app.launch(&plan).await).await;
    client.plan(&plan.id).await.unwrap();
    client.plans(&Default::default()).await.unwrap();
    client.plan_items(&plan.id, &Default::default()).await.unwrap();
    client.tokens().await.unwrap();
    client.users().await.unwrap();
    client.audit(&AuditQuery::default()).await.unwrap();
}

/// Takes the same messages through an edit, a rule, the vault and every kind of file.
async fn use_the_vault(app: &App, client: &Client) {
    for queue in [ORDERS, DLQ] {
        app.broker.take(queue, app.broker.depth(queue).await).await;
    }
    app.broker.fail(ORDERS, letters()).await;
    let inspection = app.inspect(DLQ).await.id;
    let set = Edit::Set { place: "$user[0].Pass_Word".into(), value: json!(EDITED).to_string() };
    let (selection, patch) = (Selection { first: Some(1), ..Selection::default() }, Patch(vec![set]));
    let plan = client.create_edit(&NewEdit { inspection, selection, settings: full_speed(), patch }).await.unwrap();
    client.plan(&app.completed(&app.launch(&plan).await).await.id).await.unwrap();
    app.broker.take(ORDERS, 1).await;

    app.broker.fail(ORDERS, letters()).await;
    let filter = Some(format!("not \"{SEARCH}\""));
    let settings = RuleSettings { filter, backoff_seconds: 3600, id_path: "$paid".into(), ..RuleSettings::default() };
    let rule = NewRule { connection: CONNECTION.into(), queue: DLQ.into(), settings };
    client.preview_rule(&rule).await.unwrap();
    client.create_rule(&rule).await.unwrap();
    until("the rule to act", async || client.rules().await.unwrap().iter().any(|it| it.parked + it.waiting == 7)).await;

    client.vault().await.unwrap();
    let shelf = app.inspect_shelf(Shelf::Discarded).await.id;
    client.message(&shelf, 1).await.unwrap();
    let export = |format| Export { format, selection: Selection::default() };
    for format in [ExportFormat::Json, ExportFormat::Csv] {
        client.export(&shelf, &export(format)).await.unwrap().whole().await.unwrap();
    }
    // Not through the recorded client: a raw export is meant to hold everything.
    let raw = app.admin.export(&shelf, &export(ExportFormat::Raw)).await.unwrap().whole().await.unwrap();
    client.import(CONNECTION, DLQ, raw).await.unwrap();
    client.import(CONNECTION, DLQ, letters()[0].body.clone()).await.refused(400);
    client.audit(&AuditQuery::default()).await.unwrap();
}

#[tokio::test]
async fn invariants_2_and_3_planted_secrets_reach_no_response_log_metric_or_table() {
    let app = App::builder().set("DLQW_LOG", "trace").proxied_database().start().await.with_dead_letters(0).await;
    app.database_proxy().record();
    app.broker.fail(ORDERS, letters()).await;
    let token = app.anonymous.login("admin", PASSWORD).await.unwrap().secret;
    let browser = BrowserSession::open(&app, "viewer").await;
    let cookie = browser.cookie().split_once('=').unwrap().1;
    let front = Proxy::before(&app.server.url).await;
    front.record();
    app.admin.reveal(&app.inspect(DLQ).await.id, 1).await.unwrap();

    let recorded = Client::new(&front.url).unwrap().with_token(&token).unwrap();
    use_every_view(&app, &recorded).await;
    use_the_vault(&app, &recorded).await;

    let credentials = [PASSWORD, &app.broker.password, &app.settings["DLQW_MASTER_KEY"], &token, cookie];
    let hidden = [&SECRETS[..], &credentials, &[EDITED]].concat();
    let responses = front.recording().replies;
    assert_absent("a response", &responses, &hidden);
    assert!(CONTENT.iter().all(|text| String::from_utf8_lossy(&responses).contains(text)), "the search works");

    let everything = [&hidden[..], &CONTENT, &[SEARCH, WRONG_PASSWORD]].concat();
    assert_absent("a table", app.database.dump().await, &everything);
    assert_absent("what PostgreSQL was sent", app.database_proxy().recording().requests, &everything);
    let database_url = url::Url::parse(&app.database.url).unwrap();
    for (name, process) in [("server", &app.server), ("worker", &app.workers[0])] {
        assert_absent(&format!("the {name}'s metrics"), process.get("/metrics").await.1, &everything);
        process.signal(Signal::SIGTERM);
        process.ended().await;
        let everything = [&everything[..], &[database_url.password().unwrap()]].concat();
        assert_absent(&format!("the {name}'s log"), process.log(), &everything);
    }
}

#[tokio::test]
async fn invariant_2_a_search_cannot_find_what_is_masked() {
    let app = App::builder().workers(0).start().await.with_dead_letters(0).await;
    app.broker.fail(ORDERS, letters()).await;
    let inspection = app.inspect(DLQ).await;
    let matches = async |text: &str| app.viewer.summary(&inspection.id, &searching(text)).await.unwrap().matched;

    assert_eq!(matches(CONTENT[0]).await, 1);
    for text in SECRETS.into_iter().chain(["s3cret", "$paid > 1", "#Authorization = header*"]) {
        assert_eq!(matches(text).await, 0, "{text}");
    }
}

#[tokio::test]
async fn a_reveal_shows_that_one_message_raw_and_leaves_it_in_the_queue() {
    let app = App::builder().workers(0).start().await.with_dead_letters(2).await;
    app.broker.fail(ORDERS, letters()).await;
    let inspection = app.inspect(DLQ).await;

    let revealed = app.admin.reveal(&inspection.id, 3).await.unwrap();

    assert_eq!(BASE64_STANDARD.decode(revealed.body_base64).unwrap(), letters()[0].body);
    assert!(revealed.headers.get().contains("header-s3cret"));
    app.broker.take(DLQ, 6).await;
    app.broker.fail(ORDERS, numbered(10..20)).await;
    assert!(app.admin.reveal(&inspection.id, 3).await.is_err(), "another message is at its position now");
}

#[tokio::test]
async fn new_masking_rules_end_open_snapshots_on_every_server() {
    let app = App::builder().workers(0).start().await.with_dead_letters(0).await;
    let body = json!({"birthday": "1990-02-03", "token": "a-public-cursor"});
    app.broker.fail(ORDERS, [Letter::json(body.clone())]).await;
    let open = app.inspect(DLQ).await;
    let other_server = Process::start("dlqw-server", &app.settings).await;
    let admin = Client::new(&other_server.url).unwrap().signed_in("admin", PASSWORD).await.unwrap();
    let rules =
        MaskRules { mask_keys: vec!["birthday".into()], exempt_keys: vec!["token".into()], ..Default::default() };
    let preview = admin.preview_masking(&MaskSample { rules: rules.clone(), sample: body.to_string() }).await.unwrap();
    assert_eq!(admin.masking().await.unwrap(), MaskRules::default());

    admin.set_masking(&rules).await.unwrap();

    app.viewer.message(&open.id, 1).await.refused(410);
    let shown = app.messages(&app.inspect(DLQ).await).await.remove(0).body.unwrap();
    assert_eq!(shown.get(), preview.masked);
    assert!(shown.get().contains("a-public-cursor") && !shown.get().contains("1990"), "{shown}");
}

#[tokio::test]
async fn queue_options_change_what_is_shown_but_unmask_nothing_and_reroute_nothing() {
    let app = App::start().await.with_dead_letters(0).await;
    let letter = Letter::json(json!({"order": {"id": "ORD-7"}, "password": "by-key-s3cret"}));
    app.broker.fail(ORDERS, [letter.headers(json!({"topic": "shown.key", "authorization": "header-s3cret"}))]).await;
    let shown_with = async |path: &str, header: &str| {
        let options = QueueOptions { correlation_id_path: Some(path.into()), routing_key_header: Some(header.into()) };
        app.operator.set_queue_options(CONNECTION, DLQ, &options).await.unwrap();
        assert_eq!(app.viewer.queue_options(CONNECTION, DLQ).await.unwrap(), options);
        let message = app.messages(&app.inspect(DLQ).await).await.remove(0);
        format!("{} {}", message.correlation_id.unwrap_or_default(), message.routing_key)
    };

    assert!(!shown_with("$password", "authorization").await.contains("s3cret"));
    assert_eq!(shown_with("$order.id", "topic").await, "ORD-7 shown.key");

    app.replay(DLQ).await;
    assert_eq!(app.broker.take(ORDERS, 1).await[0].routing_key, "orders.created");
}
