//! `dlqw dump-dlq` on RabbitMQ, where a look takes messages and must give them back.

use dlqw_tests::{Broker, DLQ, ORDERS, numbered, span, until};
use lapin::options::BasicGetOptions;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Shell, bodies};

async fn broker_with(count: u64, arguments: Value) -> (Broker, String) {
    let broker = Broker::create().await;
    broker.declare_orders(arguments).await;
    broker.fail(ORDERS, numbered(0..count)).await;
    let management = broker.connection("").connection.management_urls.remove(0);
    let options = format!("--amqp {} --management {management} -q {DLQ}", broker.url_with_credentials());
    (broker, options)
}

#[tokio::test]
async fn a_classic_queue_is_dumped_and_left_as_it_was() {
    let ((broker, options), shell) = (broker_with(300, json!({})).await, Shell::new([]));

    let dumped = shell.dump(&options).await;

    assert_eq!(bodies(&dumped), span(0..300));
    let fields = ["messageId", "subject", "deadLetterReason", "sequenceNumber"].map(|name| dumped[1][name].clone());
    assert_eq!(json!(fields), json!(["m-1", "orders.created", "rejected", 2]));
    assert_eq!(dumped[1]["enqueuedTime"], dumped[1]["applicationProperties"]["x-death"][0]["time"]);
    shell.run(&format!("dump-dlq --dry-run {options}")).await.says(0, "Found 300 messages");
    shell.piping("1\n", &format!("dump-dlq -i -o dump.json {options}")).await.says(0, "1 orders.created rejected 300");
    broker.expect(DLQ, 0..300).await;
}

#[tokio::test]
async fn dumps_do_not_use_up_a_quorum_queues_deliveries() {
    let (broker, options) = broker_with(40, json!({"x-queue-type": "quorum", "x-delivery-limit": 2})).await;
    for _ in 0..5 {
        assert_eq!(bodies(&Shell::new([]).dump(&options).await), span(0..40));
    }
    broker.expect(DLQ, 0..40).await;
}

#[tokio::test]
async fn there_is_no_file_while_another_reader_holds_messages() {
    let ((broker, options), shell) = (broker_with(3, json!({})).await, Shell::new([]));
    let channel = broker.channel().await;
    let _held = channel.basic_get(DLQ.into(), BasicGetOptions::default()).await.unwrap();
    let statistics = async || broker.manage(Method::GET, &["queues", &broker.vhost, DLQ], Value::Null).await;
    until("the statistics", async || statistics().await["messages_unacknowledged"] == 1).await;

    shell.run(&format!("dump-dlq -o dump.json {options}")).await.says(1, "another reader holds 1 message");

    assert!(shell.files().is_empty());
}
