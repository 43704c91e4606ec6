//! A real Prometheus scrapes both processes, evaluates the alert rules, and answers the dashboard's queries.

use std::{
    fs,
    net::TcpListener,
    process::{Command, Stdio},
};

use dlqw_api::NewRule;
use dlqw_domain::rule::RuleSettings;
use dlqw_tests::*;
use serde_json::Value;

use super::{Folder, read, repository};

const TOKEN: &str = "scrape-me-if-you-can";

/// The configuration of the demo, but for its addresses, its paths and its pace.
fn configure(app: &App, folder: &Folder) {
    let address = |process: &Process| process.url.replace("http://", "");
    let config = read("deploy/prometheus/prometheus.yml")
        .replace("server:8080", &address(&app.server))
        .replace("worker:8081", &address(&app.workers[0]))
        .replace("/secrets/metrics/", "")
        .replace("15s", "1s");
    fs::write(folder.0.join("prometheus.yml"), config).unwrap();
    fs::write(folder.0.join("token"), TOKEN).unwrap();
    fs::copy(repository("deploy/prometheus/alerts.yml"), folder.0.join("alerts.yml")).unwrap();
}

async fn ask(address: &str, path: &str, query: &str) -> Option<Value> {
    let request = http().get(format!("http://{address}/api/v1/{path}")).query(&[("query", query)]);
    let answer: Value = request.send().await.ok()?.json().await.ok()?;
    assert_eq!(answer["status"], "success", "{query}: {answer}");
    Some(answer["data"].clone())
}

async fn first_sample(address: &str, query: &str) -> String {
    let sample = async || Some(ask(address, "query", query).await?["result"][0]["value"][1].as_str()?.to_owned());
    eventually(query, sample).await
}

#[tokio::test]
async fn the_rules_and_the_dashboard_work_on_a_real_scrape() {
    let mut app = App::builder().set("DLQW_METRICS_TOKEN", TOKEN).set("DLQW_SURVEY_SECONDS", 1).start().await;
    let folder = Folder::new();
    configure(&app, &folder);
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let mut prometheus = Command::new("prometheus");
    prometheus.current_dir(&folder.0).args(["--web.listen-address", &address]).stderr(Stdio::null());
    let mut prometheus = die_with_test(&mut prometheus).spawn().unwrap();

    // A limit this low has every look renew the messages.
    app.broker.declare_orders(serde_json::json!({"x-queue-type": "quorum", "x-delivery-limit": 3})).await;
    app.broker.fail(ORDERS, numbered(0..7)).await;
    app.replay(DLQ).await;
    app.broker.reject(ORDERS, 2).await;
    let settings = RuleSettings { retries: 0, ..RuleSettings::default() };
    app.operator.create_rule(&NewRule { connection: CONNECTION.into(), queue: DLQ.into(), settings }).await.unwrap();

    first_sample(&address, r#"sum(up{job="dlqw"}) == 2"#).await;
    first_sample(&address, "sum(dlqw_plan_messages_total) >= 7").await;
    let dashboard: Value = read("deploy/grafana/dashboard.json").parse().unwrap();
    for target in dashboard["panels"].as_array().unwrap().iter().flat_map(|it| it["targets"].as_array().unwrap()) {
        let query = target["expr"].as_str().unwrap().replace("$connection", CONNECTION);
        first_sample(&address, &query.replace("$__rate_interval", "1m")).await;
    }
    let rules = read("deploy/prometheus/alerts.yml");
    for metric in rules.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| word.starts_with("dlqw_")) {
        first_sample(&address, metric).await;
    }

    app.workers.clear();
    first_sample(&address, r#"ALERTS{alertname="DlqwProcessDown"}"#).await;
    let loaded = ask(&address, "rules", "").await.unwrap();
    let health = loaded["groups"][0]["rules"].as_array().unwrap().iter().map(|rule| &rule["health"]);
    assert_eq!(Vec::from_iter(health), vec!["ok"; rules.matches("- alert:").count()]);
    prometheus.kill().and(prometheus.wait()).unwrap();
}
