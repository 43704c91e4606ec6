//! The business that arrives while the shop is failing. All of it succeeds on replay, except the refunds.

use std::iter::repeat_with;
use std::time::Duration;

use anyhow::{Context, Result};
use lapin::options::QueueDeclareOptions;
use lapin::{Channel, Connection};
use tokio::time::{sleep, timeout};

use super::events::Event;
use super::publisher::Publisher;
use super::topology::{FULFILMENT_DLQ, ORDERS_DLQ, PAYMENTS_DLQ};

const UNREADABLE_REFUNDS: usize = 9;
const SETTLE_LIMIT: Duration = Duration::from_secs(120);

/// Publishes into the failing shop, waits until all of it is dead-lettered, and returns how much that is.
pub async fn play(connection: &Connection, publisher: &Publisher) -> Result<usize> {
    let many = |count, event: fn() -> Event| repeat_with(event).take(count);
    let mut events: Vec<_> = many(1243, Event::order_created)
        .chain(many(87, Event::order_cancelled))
        .chain(many(612, Event::payment_capture))
        .chain(many(165, Event::refund_in_unsupported_currency))
        .chain((0..UNREADABLE_REFUNDS).map(Event::unreadable_refund))
        .chain(many(431, Event::shipment_requested))
        .chain(many(258, Event::password_reset))
        .collect();
    fastrand::shuffle(&mut events);
    let count = events.len();
    publisher.publish(events).await?;

    let channel = connection.create_channel().await?;
    let all_dead = async {
        while dead_letter_count(&channel).await? < count {
            sleep(Duration::from_millis(250)).await;
        }
        Ok(count)
    };
    timeout(SETTLE_LIMIT, all_dead).await.context("the shop's failures did not all reach their dead-letter queues")?
}

async fn dead_letter_count(channel: &Channel) -> Result<usize> {
    let mut count = 0;
    for queue in [ORDERS_DLQ, PAYMENTS_DLQ, FULFILMENT_DLQ] {
        let passive = QueueDeclareOptions { passive: true, ..Default::default() };
        count += channel.queue_declare(queue.into(), passive, Default::default()).await?.message_count() as usize;
    }
    Ok(count)
}
