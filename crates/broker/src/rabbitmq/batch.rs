//! Takes one batch of messages on a channel of its own. With many unacknowledged messages on one channel, each
//! single acknowledgement would cost the broker a walk over them all.

use std::time::Duration;

use tokio::time::timeout;

use crate::amqp::{Channel, Delivery, Error, Event, Result};

/// After this long without a delivery, the queue is asked whether it has any left.
const QUIET: Duration = Duration::from_millis(150);
/// A queue that has messages but sends none for this long is serving another consumer, or has stalled.
const PATIENCE: u32 = 100;
/// Ends a batch early when its messages turn out larger than those before them.
const MOST_BYTES: usize = 64 << 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Manner {
    Consume,
    /// Slower, but no consumer leaves, which would delete an auto-delete queue.
    Get,
}

/// Fewer than `count` does not mean that the queue is empty; none does, unless it is kept from us.
pub async fn take(channel: &mut Channel, queue: &str, manner: Manner, count: u16) -> Result<Vec<Delivery>> {
    match manner {
        Manner::Consume => consume(channel, queue, count).await,
        Manner::Get => get(channel, queue, count).await,
    }
}

async fn get(channel: &mut Channel, queue: &str, count: u16) -> Result<Vec<Delivery>> {
    channel.get(queue, count.into());
    let mut deliveries = Vec::new();
    for _ in 0..count {
        if let Event::Delivered(delivery) = channel.event().await? {
            deliveries.push(delivery);
        }
    }
    Ok(deliveries)
}

async fn consume(channel: &mut Channel, queue: &str, count: u16) -> Result<Vec<Delivery>> {
    channel.consume(queue, Some(count));
    let (mut deliveries, mut bytes, mut quiet_spells) = (Vec::with_capacity(count.into()), 0, 0);
    while deliveries.len() < count.into() && bytes < MOST_BYTES {
        match timeout(QUIET, channel.event()).await {
            Ok(event) => match event? {
                Event::Delivered(delivery) => {
                    bytes += delivery.message.body.len();
                    quiet_spells = 0;
                    deliveries.push(delivery);
                }
                Event::Cancelled => return Err(Error::Lost("the queue was deleted, or its node went down".into())),
                _ => {}
            },
            Err(_) => {
                // A quorum queue counts a message as taken some time before it arrives, so once is no proof.
                let state = channel.queue_state(queue).await?;
                quiet_spells += if state.ready == 0 || state.consumers > 1 { PATIENCE / 5 } else { 1 };
                if quiet_spells >= PATIENCE {
                    break;
                }
            }
        }
    }
    channel.cancel().await?;
    while let Some(event) = channel.earlier_event() {
        if let Event::Delivered(delivery) = event {
            deliveries.push(delivery);
        }
    }
    Ok(deliveries)
}
