//! Which dead-letter queue serves which source.

use dlqw_api::{Confidence, Queue, QueueRole};
use dlqw_tests::*;
use serde_json::json;

struct Found(Vec<Queue>);

impl Found {
    async fn on(app: &App) -> Self {
        Self(app.viewer.queues(CONNECTION).await.unwrap().queues)
    }

    fn queue(&self, name: &str) -> &Queue {
        self.0.iter().find(|queue| queue.name == name).unwrap_or_else(|| panic!("no {name} in {:#?}", self.0))
    }

    fn sources(&self, name: &str) -> Vec<&str> {
        let mut sources = Vec::from_iter(self.queue(name).feeds.iter().map(|feed| feed.source.as_str()));
        sources.sort();
        sources
    }
}

async fn with_queues(names: &[&str]) -> App {
    let app = App::builder().workers(0).start().await;
    for name in names {
        app.broker.declare(name, json!({})).await;
    }
    app
}

async fn source(app: &App, name: &str, exchange: &str, key: &str) {
    app.broker.declare(name, json!({"x-dead-letter-exchange": exchange, "x-dead-letter-routing-key": key})).await;
}

#[tokio::test]
async fn dead_letter_queues_come_first_with_their_true_depth() {
    let app = with_queues(&["a-plain-queue"]).await.with_dead_letters(3).await;
    app.broker.declare("parked", json!({"x-queue-type": "quorum", "x-delivery-limit": 7})).await;
    app.broker.declare_source("email", "parked", json!({})).await;
    app.broker.fail("email", numbered(0..8)).await;

    let found = Found::on(&app).await;

    let top = Vec::from_iter(found.0[..2].iter().map(|it| (it.name.as_str(), it.role, it.depth)));
    assert_eq!(top, [("parked", QueueRole::DeadLetter, Some(8)), (DLQ, QueueRole::DeadLetter, Some(3))]);
    let parked = found.queue("parked");
    assert_eq!((parked.queue_type.as_str(), parked.delivery_limit), ("quorum", Some(7)));
    assert!(parked.feeds[0].confidence == Confidence::High && !parked.feeds[0].reason.is_empty());
    assert_eq!([ORDERS, "a-plain-queue"].map(|name| found.queue(name).role), [QueueRole::Other; 2]);
}

#[tokio::test]
async fn every_exchange_type_is_followed_by_its_own_rules() {
    let app = with_queues(&["q1", "q2", "q3", "q4", "q5", "q6", "q7", "q8"]).await;
    let broker = &app.broker;
    for (exchange, key, queue) in [
        ("amq.direct", "eu.order.dead", "q1"),
        ("amq.direct", "other", "q2"),
        ("amq.topic", "*.order.#", "q3"),
        ("amq.topic", "*.dead", "q4"),
        ("amq.fanout", "ignored", "q5"),
    ] {
        broker.bind(exchange, key, queue).await;
    }
    broker.bind_with("amq.headers", "", "q6", json!({"x-match": "all", "tenant": "acme"})).await;
    for kind in ["direct", "topic", "fanout", "headers"] {
        source(&app, kind, &format!("amq.{kind}"), "eu.order.dead").await;
    }
    source(&app, "default", "", "q7").await;

    let found = Found::on(&app).await;

    let expected: [&[&str]; 8] = [&["direct"], &[], &["topic"], &[], &["fanout"], &["headers"], &["default"], &[]];
    assert_eq!(["q1", "q2", "q3", "q4", "q5", "q6", "q7", "q8"].map(|name| found.sources(name)), expected);
    assert_ne!(found.queue("q6").feeds[0].confidence, Confidence::High, "it depends on each message's headers");
}

#[tokio::test]
async fn without_a_dead_letter_key_the_sources_own_bindings_decide() {
    let app = with_queues(&["q1", "q2"]).await;
    app.broker.exchange("dlx", "direct", json!({})).await;
    for (name, key, dlq) in [("billing", "invoice", "q1"), ("email", "mail", "q2")] {
        app.broker.declare(name, json!({"x-dead-letter-exchange": "dlx"})).await;
        app.broker.bind("amq.direct", key, name).await;
        app.broker.bind("dlx", key, dlq).await;
    }

    let found = Found::on(&app).await;

    assert_eq!([found.sources("q1"), found.sources("q2")], [["billing"], ["email"]]);
}

#[tokio::test]
async fn exchanges_bound_to_exchanges_and_alternates_are_followed_even_in_a_circle() {
    let app = with_queues(&["q1", "q2"]).await;
    let broker = &app.broker;
    broker.exchange("first", "topic", json!({})).await;
    broker.exchange("second", "fanout", json!({})).await;
    broker.bind_exchange("first", "dead.#", "second").await;
    broker.bind_exchange("second", "", "first").await;
    broker.bind("second", "", "q1").await;
    broker.exchange("unbound", "direct", json!({"alternate-exchange": "amq.fanout"})).await;
    broker.bind("amq.fanout", "", "q2").await;
    source(&app, "chained", "first", "dead.order").await;
    source(&app, "unmatched", "first", "alive").await;
    source(&app, "rerouted", "unbound", "any").await;

    let found = Found::on(&app).await;

    assert_eq!([found.sources("q1"), found.sources("q2")], [["chained"], ["rerouted"]]);
}

#[tokio::test]
async fn policies_count_and_arguments_beat_them() {
    let app = with_queues(&["q1", "q2", "work.a"]).await;
    source(&app, "work.b", "", "q2").await;
    app.broker.declare("q3", json!({"x-queue-type": "quorum", "x-delivery-limit": 9})).await;
    let to_q1 = json!({"dead-letter-exchange": "", "dead-letter-routing-key": "q1"});
    app.broker.set_policy("policies", r"^work\.", to_q1).await;
    app.broker.set_policy("operator-policies", "^q3$", json!({"delivery-limit": 4})).await;

    let found = Found::on(&app).await;

    assert_eq!([found.sources("q1"), found.sources("q2")], [["work.a"], ["work.b"]]);
    assert!(found.queue("q1").feeds[0].reason.contains("policy"));
    assert_eq!(found.queue("q3").delivery_limit, Some(4));
}

#[tokio::test]
async fn a_retry_delay_is_told_apart_and_does_not_make_its_work_queue_a_dead_letter_queue() {
    let app = with_queues(&[]).await;
    source(&app, ORDERS, "", "later").await;
    let back = json!({"x-message-ttl": 30_000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": ORDERS});
    app.broker.declare("later", back).await;

    let found = Found::on(&app).await;

    assert_eq!([found.queue("later").role, found.queue(ORDERS).role], [QueueRole::RetryDelay, QueueRole::Other]);
}

#[tokio::test]
async fn those_who_ask_meanwhile_share_a_discovery_and_a_later_one_is_fresh() {
    let app = with_queues(&[]).await.with_dead_letters(3).await;
    let amqp = app.proxy_broker().await;
    amqp.record();

    amqp.stall_from("Workbench: discovery");
    let held_back = async {
        amqp.caught().await;
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        // Counted while the first is held, since whoever comes after its end rightly starts another.
        let connections = String::from_utf8_lossy(&amqp.recording().requests).matches("AMQP\0").count();
        amqp.restore();
        connections
    };
    let (answers, connections) =
        tokio::join!(futures_util::future::join_all((0..8).map(|_| Found::on(&app))), held_back);

    assert!(answers.iter().all(|found| found.queue(DLQ).depth == Some(3)));
    assert_eq!(connections, 1);
    app.broker.take(DLQ, 3).await;
    assert_eq!(Found::on(&app).await.queue(DLQ).depth, Some(0));
}
