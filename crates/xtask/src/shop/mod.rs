//! A small living shop. Its dead letters are real: its own consumers fail during an outage, and the broker routes them.

mod consumers;
mod events;
mod outage;
mod publisher;
mod topology;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use lapin::{Connection, ConnectionProperties};
use tokio::task::JoinSet;
use tokio::time::sleep;
use url::Url;

use self::consumers::Service;
use self::events::Event;
use self::publisher::Publisher;
use crate::management::Management;
use crate::progress;

pub const VHOST: &str = "shop";

const EVENT_INTERVAL: Duration = Duration::from_millis(500);
const EVENTS_PER_NEW_FAILURE: u32 = 60;

pub struct Shop {
    /// With credentials and the shop's vhost.
    pub amqp_url: Url,
    publisher: Publisher,
    consumers: JoinSet<Result<()>>,
    /// Channels close when their connection is dropped.
    _connection: Connection,
}

impl Shop {
    /// Recreates the shop's vhost and lives through the outage. Returns once the consumers are healthy again.
    pub async fn open(broker_url: &Url, management_url: &Url) -> Result<Self> {
        progress("Opening the sample shop");
        let management = Management::new(management_url, broker_url)?;
        topology::recreate(&management, broker_url.username()).await?;
        let amqp_url = broker_url.join(VHOST)?;
        let properties = ConnectionProperties::default().with_connection_name("shop".into());
        let connection = Connection::connect(amqp_url.as_str(), properties).await?;
        let publisher = Publisher::new(&connection).await?;

        let in_outage = Arc::new(AtomicBool::new(true));
        let mut consumers = JoinSet::new();
        for service in [Service::Orders, Service::Payments, Service::Emails, Service::Analytics] {
            consumers.spawn(service.consume(connection.create_channel().await?, publisher.clone(), in_outage.clone()));
        }
        let dead_letters = outage::play(&connection, &publisher).await?;
        in_outage.store(false, Ordering::Relaxed);
        // Shipping was down altogether, which is why its messages expired.
        consumers.spawn(Service::Shipping.consume(connection.create_channel().await?, publisher.clone(), in_outage));
        progress(format_args!("The shop's outage is over, and has left {dead_letters} dead letters"));
        Ok(Self { amqp_url, publisher, consumers, _connection: connection })
    }

    /// Keeps a trickle of business going. Returns only when the shop breaks.
    pub async fn trade(mut self) -> Result<()> {
        tokio::select! {
            outcome = trickle(&self.publisher) => outcome.context("the shop could not publish"),
            Some(outcome) = self.consumers.join_next() => outcome?.context("a consumer of the shop stopped"),
        }
    }
}

async fn trickle(publisher: &Publisher) -> Result<()> {
    loop {
        for _ in 0..EVENTS_PER_NEW_FAILURE {
            sleep(EVENT_INTERVAL).await;
            publisher.publish([Event::everyday()]).await?;
        }
        publisher.publish([Event::refund_in_unsupported_currency()]).await?;
    }
}
