//! Microsoft's Python SDK sends and dead-letters, and receives what we replay.
//!
//! With `DLQW_TEST_SERVICE_BUS` set to a connection string, these run against that namespace or emulator instead of
//! the test bus. It must have the entities of `emulator.json`, which the tests empty.

use std::{collections::BTreeSet, env, path::Path};

use dlqw_domain::plan::{self, FindingCode, Override, PlanState};
use dlqw_testbus::{Filter, Rights, Settings, TestBus};
use dlqw_tests::{App, finding, full_speed, python_packages};
use serde_json::{Value, json};
use tokio::process::Command;

use super::{Shell, input, numbered_in};

struct Namespace {
    connection_string: String,
    stand_in: Option<TestBus>,
}

fn stand_in() -> TestBus {
    let (bus, config) = (TestBus::start(), include_str!("emulator.json").parse::<Value>().unwrap());
    let list =
        |of: &Value| of.as_array().unwrap().clone().into_iter().map(|it| (it["Name"].as_str().unwrap().to_owned(), it));
    let settings = |entity: &Value| Settings {
        requires_session: entity["Properties"]["RequiresSession"] == true,
        detects_duplicates: entity["Properties"]["RequiresDuplicateDetection"] == true,
        ..Settings::default()
    };
    let namespace = &config["UserConfig"]["Namespaces"][0];
    list(&namespace["Queues"]).for_each(|(name, queue)| bus.declare_queue(&name, settings(&queue)));
    for (topic, entity) in list(&namespace["Topics"]) {
        bus.declare_topic(&topic, settings(&entity));
        list(&entity["Subscriptions"]).for_each(|(name, it)| bus.subscribe(&topic, &name, Filter::All, settings(&it)));
    }
    bus
}

impl Namespace {
    /// With these entities empty.
    async fn open(entities: &[&str]) -> Self {
        let Ok(connection_string) = env::var("DLQW_TEST_SERVICE_BUS") else {
            let bus = stand_in();
            return Self { connection_string: bus.connection_string(Rights::Manage), stand_in: Some(bus) };
        };
        let namespace = Self { connection_string, stand_in: None };
        for entity in entities {
            namespace.sdk(&["empty", entity]).await;
        }
        namespace
    }

    async fn sdk(&self, arguments: &[&str]) -> Vec<Value> {
        let mut python = Command::new("python");
        // The script's own folder is left off the path, like the developer's packages.
        python
            .args(["-P", "-s"])
            .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("it/servicebus/sdk.py"))
            .args(arguments);
        python.env("PYTHONPATH", python_packages()).env("CONNECTION_STRING", &self.connection_string);
        python.env("QUIET_SECONDS", if self.stand_in.is_some() { "1" } else { "5" });
        let output = python.kill_on_drop(true).output().await.unwrap();
        assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    async fn app(&self) -> App {
        let (app, mut input) = (App::start().await, input(self.connection_string.clone()));
        let management = env::var("DLQW_TEST_SERVICE_BUS_MANAGEMENT").ok().filter(|_| self.stand_in.is_none());
        input.connection.management_urls.extend(management);
        app.admin.edit_connection(&input).await.unwrap();
        app
    }
}

fn each(messages: &[Value], field: &str) -> Vec<Value> {
    messages.iter().map(|message| message[field].clone()).collect()
}

#[tokio::test]
async fn a_dump_holds_what_the_sdk_peeks() {
    let namespace = Namespace::open(&["dlqw-kinds"]).await;
    namespace.sdk(&["fail", "dlqw-kinds"]).await;
    let peeked = namespace.sdk(&["peek", "dlqw-kinds"]).await;

    let dumped =
        Shell::new([("DLQW_CONNECTION_STRING", namespace.connection_string.clone())]).dump("-q dlqw-kinds").await;

    assert_eq!((dumped.len(), peeked.len()), (4, 4));
    for (ours, theirs) in dumped.iter().zip(&peeked) {
        let same = theirs["content"].as_object().unwrap().keys().map(|name| (name, &theirs["content"][name]));
        same.for_each(|(name, value)| assert_eq!(&ours[name], value, "{name}"));
        assert_eq!([&ours["messageId"], &ours["sequenceNumber"]], [&theirs["messageId"], &theirs["sequenceNumber"]]);
        let enqueued_at = chrono::DateTime::parse_from_rfc3339(ours["enqueuedTime"].as_str().unwrap()).unwrap();
        assert_eq!(enqueued_at.timestamp_millis(), theirs["enqueuedAt"]);
    }
    let order = json!({"n": 0, "total": 9_007_199_254_740_993_u64, "password": "hunter2-secret"});
    assert_eq!(each(&dumped, "body"), [order, json!("plain é"), peeked[2]["body"].clone(), json!("a value")]);
    assert_eq!([&dumped[0]["timeToLive"], &dumped[0]["deadLetterReason"]], ["00:45:00", "PaymentDeclined"]);
    let properties = json!({
        "tenant": "é", "retries": 3, "large": 1_u64 << 60, "ratio": 0.25, "urgent": true,
        "trace": "00000000-0000-0000-0000-000000000007", "placed": "2024-01-15T10:30:00+00:00",
        "DeadLetterReason": "PaymentDeclined", "DeadLetterErrorDescription": "Order 4 was declined",
    });
    assert_eq!(dumped[0]["applicationProperties"], properties);
    assert_eq!(namespace.sdk(&["peek", "dlqw-kinds"]).await, peeked);
}

#[tokio::test]
async fn a_session_message_keeps_all_but_its_stale_reason() {
    let namespace = Namespace::open(&["dlqw-sessions"]).await;
    namespace.sdk(&["fail", "dlqw-sessions"]).await;
    let (app, mut dead) = (namespace.app().await, namespace.sdk(&["peek", "dlqw-sessions"]).await);

    let plan = app.replay("dlqw-sessions/$DeadLetterQueue").await;

    let received = namespace.sdk(&["receive", "dlqw-sessions"]).await;
    for (number, message) in (1..).zip(&mut dead) {
        let properties = message["properties"].as_object_mut().unwrap();
        properties.remove("DeadLetterReason").and(properties.remove("DeadLetterErrorDescription")).unwrap();
        properties.insert("x-dlq-workbench-replay-id".into(), format!("b'{}.{number}'", plan.id).into());
        properties.insert("x-dlq-workbench-attempts".into(), "1".into());
    }
    for field in ["content", "messageId", "body", "properties"] {
        assert_eq!(each(&received, field), each(&dead, field), "{field}");
    }
    assert_eq!((received.len(), &received[0]["content"]["sessionId"]), (4, &json!("customer-7")));
    assert_eq!(received[0]["ttl"], 45 * 60_000);
    assert_eq!(namespace.sdk(&["peek", "dlqw-sessions"]).await.len(), 0);
}

#[tokio::test]
async fn a_replay_inside_the_window_of_duplicate_detection_arrives() {
    let namespace = Namespace::open(&["dlqw-duplicates"]).await;
    namespace.sdk(&["fail", "dlqw-duplicates", "3"]).await;
    let (app, dead) = (namespace.app().await, namespace.sdk(&["peek", "dlqw-duplicates"]).await);

    app.replay("dlqw-duplicates/$DeadLetterQueue").await;

    let received = namespace.sdk(&["receive", "dlqw-duplicates"]).await;
    assert_eq!((received.len(), each(&received, "body")), (3, each(&dead, "body")));
    let original_id = format!("b'{}'", dead[0]["messageId"].as_str().unwrap());
    assert_eq!(received[0]["properties"]["x-dlq-workbench-original-message-id"], original_id);
}

#[tokio::test]
async fn a_replay_that_another_subscription_would_get_waits_for_an_admin() {
    let [billing, audit] = ["dlqw-events/Subscriptions/billing", "dlqw-events/Subscriptions/audit"];
    let namespace = Namespace::open(&[billing, audit]).await;
    namespace.sdk(&["fail", billing, "2"]).await;
    assert_eq!(namespace.sdk(&["receive", audit]).await.len(), 2);
    let app = namespace.app().await;

    let plan = app.dry_run(&app.plan(&format!("{billing}/$DeadLetterQueue"), full_speed()).await).await;

    assert_eq!(plan.state, PlanState::Blocked);
    assert!(finding(&plan, FindingCode::OtherSubscriptions).message.ends_with("to other subscriptions: audit."));
    let lifted = plan::Settings { overrides: vec![Override::OtherSubscriptions], ..full_speed() };
    app.completed(&app.launch(&app.admin.change_settings(&plan.id, &lifted).await.unwrap()).await).await;
    assert_eq!(namespace.sdk(&["receive", billing]).await.len(), 2);
    assert_eq!(namespace.sdk(&["receive", audit]).await.len(), 2);
}

#[tokio::test]
async fn the_last_ten_of_five_thousand_are_replayed_and_the_others_stay() {
    let namespace = Namespace::open(&["dlqw-deep"]).await;
    namespace.sdk(&["fail", "dlqw-deep", "5000"]).await;
    let (app, dead) = (namespace.app().await, namespace.sdk(&["peek", "dlqw-deep"]).await);

    let plan = app.plan_some("dlqw-deep/$DeadLetterQueue", numbered_in(4990..5000), full_speed()).await;
    app.completed(&app.launch(&plan).await).await;

    let ids = |messages: &[Value]| BTreeSet::from_iter(each(messages, "messageId").iter().map(Value::to_string));
    assert_eq!(ids(&namespace.sdk(&["receive", "dlqw-deep"]).await), ids(&dead[4990..]));
    assert!(namespace.sdk(&["peek", "dlqw-deep"]).await == dead[..4990]);
}
