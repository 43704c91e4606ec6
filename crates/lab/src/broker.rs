use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::TryStreamExt;
use lapin::message::Delivery;
use lapin::options::{BasicAckOptions, BasicNackOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{BasicProperties, Channel, Connection, Consumer};
use serde_json::{Value, json};
use tokio::time::timeout;
use xtask::services::rabbitmq::Node;

use crate::management::Management;
use crate::until;

pub const PERSISTENT: u8 = 2;
/// The default vhost, in a path of the management API.
pub const VHOST: &str = "%2F";
/// The most that a quorum queue gives one consumer.
pub const PREFETCH: u16 = 2000;

const PATIENCE: Duration = Duration::from_secs(120);

pub struct Letter {
    pub routing_key: String,
    pub properties: BasicProperties,
    pub body: Vec<u8>,
}

/// A queue and its dead-letter queue, each behind a fanout exchange of the same name.
pub struct Route {
    pub origin: String,
    pub dlq: String,
}

/// A connection of our own to one node.
pub struct Broker {
    pub management: Management,
    pub channel: Channel,
    connection: Connection,
}

impl Broker {
    pub async fn of(node: &Node) -> Result<Self> {
        Self::connect(&node.amqp_url(), &node.management_url()).await
    }

    pub async fn connect(amqp_url: &str, management_url: &str) -> Result<Self> {
        let management = Management::new(management_url, amqp_url)?;
        let connection = Connection::connect(amqp_url, Default::default()).await.context("could not reach RabbitMQ")?;
        let channel = connection.create_channel().await?;
        channel.confirm_select(Default::default()).await?;
        Ok(Self { management, channel, connection })
    }

    /// The origin is of the same type as the dead-letter queue.
    pub async fn declare(&self, origin: &str, dlq_arguments: Value) -> Result<Route> {
        let route = Route { origin: origin.into(), dlq: format!("{origin}.dlq") };
        let arguments = json!({ "x-queue-type": dlq_arguments["x-queue-type"], "x-dead-letter-exchange": route.dlq });
        for (name, arguments) in [(&route.dlq, dlq_arguments), (&route.origin, arguments)] {
            let (exchange, queue) =
                (json!({ "type": "fanout", "durable": true }), json!({ "durable": true, "arguments": arguments }));
            self.management.put(&format!("exchanges/{VHOST}/{name}"), &exchange).await?;
            self.management.put(&format!("queues/{VHOST}/{name}"), &queue).await?;
            self.management.post(&format!("bindings/{VHOST}/e/{name}/q/{name}"), &json!({})).await?;
        }
        Ok(route)
    }

    pub async fn delete(&self, route: &Route) -> Result<()> {
        for name in [&route.origin, &route.dlq] {
            self.management.delete_if_present(&format!("queues/{VHOST}/{name}")).await?;
            self.management.delete_if_present(&format!("exchanges/{VHOST}/{name}")).await?;
        }
        Ok(())
    }

    /// Returns how many, once all are confirmed.
    pub async fn publish(&self, exchange: &str, letters: impl IntoIterator<Item = Letter>) -> Result<usize> {
        let mut confirms = Vec::new();
        for Letter { routing_key, properties, body } in letters {
            let key = routing_key.into();
            confirms
                .push(self.channel.basic_publish(exchange.into(), key, Default::default(), &body, properties).await?);
        }
        let count = confirms.len();
        for confirm in confirms {
            ensure!(confirm.await?.is_ack(), "the broker refused a message");
        }
        Ok(count)
    }

    /// Fills an empty route with real dead letters, by rejecting them in the origin.
    pub async fn dead_letter(&self, route: &Route, mut letters: impl Iterator<Item = Letter>) -> Result<()> {
        let (channel, mut deliveries) = self.consume(&route.origin).await?;
        let mut total = 0;
        while let count @ 1.. = self.publish(&route.origin, letters.by_ref().take(PREFETCH.into())).await? {
            // Dead-lettering has no flow control, so we stay one batch ahead of it at most.
            self.await_depth(&route.dlq, total).await?;
            let last = receive(&mut deliveries, count, |_| ()).await?;
            channel.basic_nack(last, BasicNackOptions { multiple: true, requeue: false }).await?;
            total += count;
        }
        self.await_depth(&route.dlq, total).await?;
        close(channel).await
    }

    /// Takes every ready message out of a queue that nobody else reads.
    pub async fn drain(&self, queue: &str, mut each: impl FnMut(&Delivery)) -> Result<()> {
        while let mut left @ 1.. = self.depth(queue).await? {
            let (channel, mut deliveries) = self.consume(queue).await?;
            while left > 0 {
                let count = left.min(usize::from(PREFETCH) / 2);
                let last = receive(&mut deliveries, count, &mut each).await?;
                channel.basic_ack(last, BasicAckOptions { multiple: true }).await?;
                left -= count;
            }
            // Closing alone may discard acknowledgements on their way to a quorum queue. Cancelling sends them first.
            channel.basic_cancel(deliveries.tag(), Default::default()).await?;
            close(channel).await?;
        }
        Ok(())
    }

    /// A consumer on a channel of its own.
    pub async fn consume(&self, queue: &str) -> Result<(Channel, Consumer)> {
        let channel = self.connection.create_channel().await?;
        channel.basic_qos(PREFETCH, Default::default()).await?;
        let consumer = channel.basic_consume(queue.into(), "".into(), Default::default(), Default::default()).await?;
        Ok((channel, consumer))
    }

    /// Messages that are ready, and so not held by anybody.
    pub async fn depth(&self, queue: &str) -> Result<usize> {
        let passive = QueueDeclareOptions { passive: true, ..Default::default() };
        Ok(self.channel.queue_declare(queue.into(), passive, Default::default()).await?.message_count().try_into()?)
    }

    /// Waits until at least `count` are ready.
    pub async fn await_depth(&self, queue: &str, count: usize) -> Result<()> {
        until(&format!("{count} messages in {queue}"), PATIENCE, async || Ok(self.depth(queue).await? >= count)).await
    }

    pub async fn close(self) -> Result<()> {
        Ok(self.connection.close(200, "done".into()).await?)
    }
}

pub async fn close(channel: Channel) -> Result<()> {
    Ok(channel.close(200, "done".into()).await?)
}

/// Receives `count` messages, and returns the delivery tag of the last.
pub async fn receive(deliveries: &mut Consumer, count: usize, mut each: impl FnMut(&Delivery)) -> Result<u64> {
    let mut last = 0;
    for _ in 0..count {
        let next = timeout(PATIENCE, deliveries.try_next()).await.context("a message did not come")??;
        let delivery = next.context("the broker cancelled our consumer")?;
        each(&delivery);
        last = delivery.delivery_tag;
    }
    Ok(last)
}

pub fn text_table<'a>(entries: impl IntoIterator<Item = (&'a str, String)>) -> FieldTable {
    let mut table = FieldTable::default();
    for (name, text) in entries {
        table.insert(name.into(), AMQPValue::LongString(text.into()));
    }
    table
}
