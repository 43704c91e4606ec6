//! A bad request gets a 4xx that names the field.

use dlqw_api::{Problem, ProblemKind};
use dlqw_tests::*;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

async fn problem(request: RequestBuilder) -> (u16, Problem) {
    let response = request.send().await.unwrap();
    let (status, text) = (response.status().as_u16(), response.text().await.unwrap());
    (status, serde_json::from_str(&text).unwrap_or_else(|_| panic!("{status} is not a problem: {text}")))
}

#[tokio::test]
async fn a_bad_field_is_named() {
    let app = App::builder().workers(0).start().await.with_dead_letters(3).await;
    let inspection = app.inspect(DLQ).await;
    let id = inspection.id.as_str();
    let draft = app.try_plan(&inspection, Default::default(), full_speed()).await.unwrap();
    let connection = |field: &str, value: Value| {
        let mut input = json!(app.broker.connection("new"));
        input["connection"][field] = value;
        input
    };
    let plan = |field: &str, value: Value| json!({"action": "replay", "inspection": id, field: value});
    let user = |name: &str, password: &str, role: &str| json!({"name": name, "password": password, "role": role});
    let (messages, groups) = (["inspections", id, "messages"], ["inspections", id, "groups"]);
    let approve = ["plans", draft.id.as_str(), "approve"];
    let cases: Vec<(&[&str], Value, &str)> = vec![
        (&["login"], json!({"user": "admin"}), "password"),
        (&["users"], user("new", "short", "viewer"), "password"),
        (&["users"], user("", PASSWORD, "viewer"), "name"),
        (&["users"], user("nul\0", PASSWORD, "viewer"), "name"),
        (&["users"], user("new", PASSWORD, "boss"), "role"),
        (&["tokens"], json!({"name": "x".repeat(5000)}), "name"),
        (&["tokens"], json!({"name": "nul\0"}), "name"),
        (&["connections"], connection("name", json!("a/b")), "connection.name"),
        (&["connections"], connection("name", json!("..")), "connection.name"),
        (&["connections"], connection("amqp_urls", json!([])), "connection.amqp_urls"),
        (&["connections"], connection("amqp_urls", json!([app.broker.management_url])), "connection.amqp_urls"),
        (&["connections"], connection("management_urls", json!([app.broker.amqp_url])), "connection.management_urls"),
        (&["connections"], connection("ca_certificate", json!("not PEM")), "connection.ca_certificate"),
        (&["connections"], connection("read_only", json!("yes")), "connection.read_only"),
        (&["inspections"], json!({"connection": CONNECTION, "queue": ""}), "queue"),
        (&["inspections"], json!({"connection": CONNECTION, "queue": "q".repeat(256)}), "queue"),
        (&messages, json!({"limit": 5001}), "limit"),
        (&messages, json!({"offset": -1}), "offset"),
        (&groups, json!({"by": []}), "by"),
        (&["plans"], plan("action", json!("explode")), "action"),
        (&["plans"], plan("inspection", json!("7")), "inspection"),
        (&["plans"], plan("selection", json!({"causes": ["nonsense"]})), "selection.causes"),
        (&["plans"], plan("selection", json!({"serach": "a typo must not select everything"})), "selection.serach"),
        (&["plans"], plan("selection", json!({"search": "$n > 2 and"})), "selection.search"),
        (&["plans"], plan("settings", json!({"rate": 0})), "settings.rate"),
        (&["plans"], plan("settings", json!({"halt_percent": 101})), "settings.halt_percent"),
        (&["plans"], plan("settings", json!({"max_target_depth": 0})), "settings.max_target_depth"),
        (&["plans"], plan("settings", json!({"target": "q".repeat(256)})), "settings.target"),
        (&approve, json!({"count": "three"}), "count"),
        (&["masking", "preview"], json!({"rules": {"mask_paths": ["$["]}, "sample": "{}"}), "mask_paths"),
    ];

    let mut wrong = Vec::new();
    for (path, body, field) in cases {
        let response = app.admin.request(Method::POST, path).json(&body).send().await.unwrap();
        let (status, answer) = (response.status(), response.json::<Value>().await.unwrap_or_default());
        if status != 400 || !answer["field"].as_str().is_some_and(|named| named.contains(field)) {
            wrong.push(format!("{path:?} should name {field}: {status} {answer}"));
        }
    }
    for (path, field, value) in [("audit", "limit", "1001"), ("audit", "since", "soon"), ("plans", "state", "lost")] {
        let (status, problem) = problem(app.admin.request(Method::GET, &[path]).query(&[(field, value)])).await;
        if (status, problem.field.as_deref()) != (400, Some(field)) {
            wrong.push(format!("{path} should name {field}: {status} {problem}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[tokio::test]
async fn whatever_else_is_wrong_the_answer_is_a_problem_and_not_a_fault() {
    let app = App::builder().workers(0).start().await.with_dead_letters(1).await;
    let id = app.inspect(DLQ).await.id;
    let get = |path: &[&str]| app.admin.request(Method::GET, path);
    let post = |path: &str, body: String| {
        app.admin.request(Method::POST, &[path]).header("content-type", "application/json").body(body)
    };

    for request in [
        get(&["no-such-route"]),
        get(&["plans", "plan_000000000000"]),
        get(&["connections", "missing", "queues"]),
        get(&["inspections", id.as_str(), "messages", "0"]),
        get(&["inspections", id.as_str(), "messages", "2"]),
    ] {
        assert_eq!(problem(request).await.1.kind, ProblemKind::NotFound);
    }
    for (index, request) in [
        get(&["plans", "7"]),
        get(&["connections", "nul\0", "queues"]),
        get(&["inspections", id.as_str(), "messages", "first"]),
        app.admin.request(Method::DELETE, &["audit"]),
        app.admin.request(Method::POST, &["plans"]),
        post("plans", "{".into()),
        post("plans", "[".repeat(100_000)),
        post("login", json!({"user": "nul\0", "password": "x"}).to_string()),
        post("login", json!({"user": "x".repeat(100_000), "password": "x".repeat(100_000)}).to_string()),
    ]
    .into_iter()
    .enumerate()
    {
        let (status, problem) = problem(request).await;
        assert!((400..500).contains(&status), "request {index}: {status} {problem}");
    }
    let status = get(&["audit"]).query(&[("actor", "nul\0")]).send().await.unwrap().status();
    assert!(!status.is_server_error(), "{status}");
}
