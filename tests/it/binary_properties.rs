//! Properties that are not UTF-8. They kill a lapin connection, so the product's own client carries them here.

use dlqw_broker::amqp::{Connection, Endpoint, Event, Login};
use dlqw_domain::{
    message::{Message, Properties},
    replay::{ATTEMPTS_HEADER, REPLAY_ID_HEADER},
};
use dlqw_tests::*;
use serde_json::json;

const BINARY: &[u8] = b"\xff\x00\xfe\x80id";

async fn connect(broker: &Broker) -> Connection {
    let endpoint = Endpoint::new(&broker.amqp_url.parse().unwrap(), None);
    let login = Login { username: broker.user.clone(), password: broker.password.clone() };
    Connection::open(&endpoint, &login, "test").await.unwrap()
}

/// The queue's 100 messages, which stay in it.
async fn peek_all(broker: &Broker, queue: &str) -> Vec<Message> {
    broker.wait_for_depth(queue, 100).await;
    let connection = connect(broker).await;
    let mut channel = connection.channel().unwrap();
    channel.get(queue, 100);
    let mut messages = Vec::new();
    while let Event::Delivered(delivery) = in_time("a message", channel.event()).await.unwrap() {
        messages.push(delivery.message);
        if messages.len() == 100 {
            break;
        }
    }
    channel.close().await.unwrap();
    broker.wait_for_depth(queue, 100).await;
    messages
}

#[tokio::test]
async fn case_20_a_binary_correlation_id_is_listed_and_replays_byte_for_byte() {
    let app = App::start().await.with_dead_letters(50).await;
    let broker = &app.broker;
    broker.redeclare_orders(json!({"x-message-ttl": 0})).await;
    let properties = Properties { correlation_id: Some(BINARY.into()), ..Properties::default() };
    let odd = Message { routing_key: "orders.created".into(), properties, body: "{}".into(), ..Message::default() };
    let connection = connect(broker).await;
    let mut publishes = connection.channel().unwrap().publishes();
    assert!(publishes.add("amq.direct", &odd));
    publishes.send();
    broker.wait_for_depth(DLQ, 51).await;
    broker.redeclare_orders(json!({})).await;
    broker.fail(ORDERS, numbered(51..100)).await;
    let dead = peek_all(broker, DLQ).await;

    assert_eq!(app.messages(&app.inspect(DLQ).await).await.len(), 100);
    app.replay(DLQ).await;

    let mut replayed = peek_all(broker, ORDERS).await.remove(50);
    assert_eq!(replayed.properties.correlation_id.as_deref(), Some(BINARY));
    for header in [REPLAY_ID_HEADER, ATTEMPTS_HEADER] {
        assert!(replayed.properties.headers.remove(header).is_some());
    }
    assert!(replayed.properties == dead[50].properties && replayed.body == dead[50].body);
}
