use anyhow::{Result, ensure};
use chrono::Utc;
use lapin::message::Delivery;
use lapin::types::{AMQPValue, FieldTable};
use lapin::{BasicProperties, Channel, Connection, PublisherConfirm};

use super::events::{Event, fake_secret};
use super::topology::EVENTS;

const PERSISTENT: u8 = 2;

#[derive(Clone)]
pub struct Publisher {
    channel: Channel,
}

impl Publisher {
    pub async fn new(connection: &Connection) -> Result<Self> {
        let channel = connection.create_channel().await?;
        channel.confirm_select(Default::default()).await?;
        Ok(Self { channel })
    }

    pub async fn publish(&self, events: impl IntoIterator<Item = Event>) -> Result<()> {
        let mut confirms = Vec::new();
        for event in events {
            confirms.push(self.send(EVENTS, event.routing_key, &event.body, properties(&event)).await?);
        }
        for confirm in confirms {
            ensure!(confirm.await?.is_ack(), "the broker refused an event");
        }
        Ok(())
    }

    pub async fn copy_to(&self, queue: &str, delivery: &Delivery) -> Result<()> {
        let confirm = self.send("", queue, &delivery.data, delivery.properties.clone()).await?;
        ensure!(confirm.await?.is_ack(), "the broker refused a message for {queue}");
        Ok(())
    }

    async fn send(&self, exchange: &str, key: &str, body: &[u8], with: BasicProperties) -> Result<PublisherConfirm> {
        Ok(self.channel.basic_publish(exchange.into(), key.into(), Default::default(), body, with).await?)
    }
}

fn properties(event: &Event) -> BasicProperties {
    let mut headers = FieldTable::default();
    headers.insert("authorization".into(), AMQPValue::LongString(format!("Bearer {}", fake_secret("bearer")).into()));
    headers.insert("schema-version".into(), AMQPValue::LongInt(2));
    let properties = BasicProperties::default()
        .with_message_id(format!("msg-{:016x}", fastrand::u64(..)).into())
        .with_correlation_id(event.order_id.as_str().into())
        .with_timestamp(Utc::now().timestamp().unsigned_abs())
        .with_content_type(event.content_type.into())
        .with_type(event.kind.into())
        .with_app_id("storefront".into())
        .with_delivery_mode(PERSISTENT)
        .with_headers(headers);
    match event.time_to_live {
        Some(time_to_live) => properties.with_expiration(time_to_live.as_millis().to_string().into()),
        None => properties,
    }
}
