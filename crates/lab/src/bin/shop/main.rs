//! A small living shop. Its dead letters are real: its own consumers fail during an outage, and the broker routes them.

mod consumers;
mod outage;
mod topology;

use std::env;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use dlqw_lab::broker::Broker;
use dlqw_lab::events::Event;
use dlqw_lab::management::Management;
use tokio::task::JoinSet;
use tokio::time::sleep;
use url::Url;
use xtask::services::for_tests::{AMQP_URL, MANAGEMENT_URL};

use self::consumers::Service;
use self::topology::{EVENTS, VHOST};

const EVENT_INTERVAL: Duration = Duration::from_millis(500);
const EVENTS_PER_NEW_FAILURE: u32 = 60;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let (amqp_url, management_url) = (setting(AMQP_URL)?.parse::<Url>()?, setting(MANAGEMENT_URL)?);
    topology::recreate(&Management::new(&management_url, amqp_url.as_str())?, amqp_url.username()).await?;
    let broker = Arc::new(Broker::connect(amqp_url.join(VHOST)?.as_str(), &management_url).await?);

    let in_outage = Arc::new(AtomicBool::new(true));
    let mut consumers = JoinSet::new();
    for service in [Service::Orders, Service::Payments, Service::Emails, Service::Analytics] {
        consumers.spawn(service.consume(broker.clone(), in_outage.clone()));
    }
    let dead_letters = outage::play(&broker).await?;
    in_outage.store(false, Ordering::Relaxed);
    // Shipping was down altogether, which is why its messages expired.
    consumers.spawn(Service::Shipping.consume(broker.clone(), in_outage));
    println!("The shop is trading in the vhost `{VHOST}`, after an outage that left {dead_letters} dead letters.");

    tokio::select! {
        outcome = trade(&broker) => outcome.context("the shop could not publish"),
        Some(outcome) = consumers.join_next() => outcome?.context("a consumer of the shop stopped"),
    }
}

fn setting(name: &str) -> Result<String> {
    env::var(name).with_context(|| format!("{name} is not set; start ./dev services, then `source .dev/services.env`"))
}

async fn trade(broker: &Broker) -> Result<()> {
    loop {
        for _ in 0..EVENTS_PER_NEW_FAILURE {
            sleep(EVENT_INTERVAL).await;
            broker.publish(EVENTS, [Event::everyday().into_letter()]).await?;
        }
        broker.publish(EVENTS, [Event::refund_in_unsupported_currency().into_letter()]).await?;
    }
}
