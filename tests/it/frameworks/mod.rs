//! Celery, Dramatiq and Rascal with their real clients: fail, inspect, replay, fail again, replay, succeed.

mod shop;

use std::process::Command;

use dlqw_api::{MessageView, Plan};
use dlqw_domain::plan::FindingCode;
use dlqw_tests::*;
use serde_json::json;

use shop::{Shop, node, python};

const ORDER_IDS: [u64; 3] = [9007199254740993, 9007199254740994, 9007199254740995];

struct Expected {
    framework: &'static str,
    dead_letter_queue: &'static str,
    title: &'static str,
    /// Part of what the dry run says is changed.
    change: &'static str,
}

/// Gives the dead letters as they were first shown.
async fn recovers(client: Command, expected: Expected) -> Vec<MessageView> {
    let (app, queue) = (App::start().await, expected.dead_letter_queue);
    // As the framework declares it, so that the test can wait on it from the start.
    let arguments = if queue.ends_with(".XQ") { json!({"x-message-ttl": 7 * 86_400_000}) } else { json!({}) };
    app.broker.declare(queue, arguments).await;
    let shop = Shop::start(client, &app);
    app.broker.wait_for_depth(queue, 3).await;

    let inspection = app.inspect(queue).await;
    let causes = app.summary(&inspection).await.causes;
    assert_eq!(causes.iter().map(|cause| (&*cause.title, cause.count)).collect::<Vec<_>>(), [(expected.title, 3)]);
    let messages = app.messages(&inspection).await;
    let shown = serde_json::to_string(&messages).unwrap();
    assert!(!shown.contains("hunter2"), "{shown}");
    for order in ORDER_IDS.map(|order| order.to_string()) {
        assert!(messages.iter().any(|message| message.body.as_ref().unwrap().get().contains(&order)), "{shown}");
    }
    for message in &messages {
        assert_eq!(
            (message.framework.as_deref(), message.origin.as_deref()),
            (Some(expected.framework), Some("billing"))
        );
    }

    let too_early = app.replay(queue).await;
    assert_names_change(&too_early, expected.change);
    app.broker.wait_for_depth(queue, 3).await;
    for again in app.messages(&app.inspect(queue).await).await {
        assert_eq!((again.attempts, again.replayed_by.as_ref()), (1, Some(&too_early.id)));
        assert_eq!(
            (&again.fingerprint, again.framework_attempts),
            (&causes[0].fingerprint, messages[0].framework_attempts)
        );
    }

    shop.end_outage();
    app.replay(queue).await;
    assert_eq!(shop.charged().await, ORDER_IDS.map(|order| format!("{order} hunter2 retries=0")));
    assert_eq!(app.broker.depth(queue).await, 0);
    messages
}

fn assert_names_change(plan: &Plan, change: &str) {
    let findings = &plan.dry_run.as_ref().unwrap().findings;
    let mut changes = findings.iter().filter(|finding| finding.code == FindingCode::Changed);
    assert!(changes.any(|finding| finding.count == 3 && finding.message.contains(change)), "{findings:#?}");
}

#[tokio::test]
async fn celery_tasks_in_json_gzip_and_messagepack() {
    let expected = Expected {
        framework: "Celery",
        dead_letter_queue: "billing.dead",
        title: "shop.charge (billing) rejected in billing: […]",
        change: "Celery's retry count",
    };
    assert_eq!(recovers(python("celery_shop.py"), expected).await[0].framework_attempts, Some(2));
}

#[tokio::test]
async fn dramatiq_messages_with_their_tracebacks() {
    let expected = Expected {
        framework: "Dramatiq",
        dead_letter_queue: "billing.XQ",
        title: "ConnectionError: Order * got HTTP 503 with password=* (charge at dramatiq_shop.py:charge in billing)",
        change: "Dramatiq's retry count",
    };
    let message = &recovers(python("dramatiq_shop.py"), expected).await[0];
    assert!(message.stack_trace.as_ref().unwrap().starts_with("Traceback"));
    assert_eq!(message.framework_attempts, Some(2));
}

const RASCAL: Expected = Expected {
    framework: "Rascal",
    dead_letter_queue: "billing.dead",
    title: "EGATEWAY: Order * got HTTP 503 with password=* (in billing)",
    change: "Rascal's error and recovery counters",
};

#[tokio::test]
async fn rascal_messages_that_were_republished_and_rejected() {
    assert_eq!(recovers(node("rascal_shop.js"), RASCAL).await[0].routing_key, "order.placed");
}

#[tokio::test]
async fn rascal_messages_that_were_forwarded_from_a_queue_without_a_dead_letter_exchange() {
    let mut client = node("rascal_shop.js");
    client.env("RECOVERY", "forward");
    assert_eq!(recovers(client, RASCAL).await[0].framework_attempts, Some(2));
}
