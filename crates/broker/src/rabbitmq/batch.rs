//! One batch of messages, on a channel of its own. With many unacknowledged messages on one channel, each single
//! acknowledgement would cost the broker a walk over them all.

use std::time::{Duration, Instant};

use tokio::time::timeout;

use crate::amqp::{Channel, Delivery, Error, Event, Result};

/// After this long without a delivery, the queue is asked whether it has any left.
const QUIET: Duration = Duration::from_millis(150);
/// A queue that has messages but sends none for this many quiet spells is serving another consumer, or has stalled.
const PATIENCE: u32 = 100;
/// Ends a batch early when its messages turn out larger than those before them.
const MOST_BYTES: usize = 64 << 20;
/// How long a quorum queue may show no sign of having taken a batch back.
const LONGEST_RETURN: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Manner {
    /// The consumer is cancelled once it has its batch.
    Consume,
    /// The consumer stays, with a prefetch that its batch fills. When a node dies, a quorum queue takes back what its
    /// live consumers held, but leaves what cancelled ones held hidden until its next election.
    ConsumeAndStay,
    /// Slower, but no consumer leaves, which would delete an auto-delete queue.
    Get,
}

pub struct BatchChannel {
    channel: Channel,
    manner: Manner,
}

impl BatchChannel {
    pub fn new(channel: Channel, manner: Manner) -> Self {
        Self { channel, manner }
    }

    /// Fewer than `count` does not mean that the queue is empty; none does, unless it is kept from us.
    pub async fn take(&mut self, queue: &str, count: u16, has_rivals: bool) -> Result<Vec<Delivery>> {
        if self.manner == Manner::Get {
            return self.get(queue, count).await;
        }
        let mut deliveries = self.consume(queue, count, has_rivals).await?;
        if self.manner == Manner::Consume || deliveries.len() < count.into() {
            self.channel.cancel().await?;
            while let Some(event) = self.channel.earlier_event() {
                if let Event::Delivered(delivery) = event {
                    deliveries.push(delivery);
                }
            }
            self.stay(queue, deliveries.len());
        }
        Ok(deliveries)
    }

    /// Under the same tag, the queue takes this for the cancelled consumer, whose prefetch is then full.
    fn stay(&mut self, queue: &str, held: usize) {
        if self.manner == Manner::ConsumeAndStay && held > 0 {
            self.channel.consume(queue, Some(held as u16));
        }
    }

    /// Acknowledges all up to `through`, and the `singles`, after which `left` are still held.
    pub async fn acknowledge(&mut self, queue: &str, through: Option<u64>, singles: &[u64], left: usize) -> Result<()> {
        // A consumer that stayed would be sent more, out of turn.
        if self.manner == Manner::ConsumeAndStay {
            self.channel.cancel().await?;
        }
        self.channel.acknowledge(through, singles).await?;
        self.stay(queue, left);
        Ok(())
    }

    pub async fn close(self) -> Result<()> {
        self.channel.close().await
    }

    /// Waits until a quorum queue has the `held` messages back. The broker answers a close before the queue hears of
    /// it, so a batch that is closed next could otherwise get there first. False if the queue gave no sign.
    pub async fn close_in_turn(mut self, queue: &str, held: u64, control: &mut Channel) -> Result<bool> {
        // Asked on this channel, so that its consumer is counted. A cancelled one that holds messages counts too.
        let before = self.channel.queue_state(queue).await?;
        self.channel.close().await?;
        let closed_at = Instant::now();
        loop {
            let now = control.queue_state(queue).await?;
            let (has_left, are_back) = (now.consumers < before.consumers, now.ready >= before.ready + held);
            // Other clients and expiry can feign or hide either sign.
            let patience = if has_left || are_back { QUIET } else { LONGEST_RETURN };
            if (has_left && are_back) || closed_at.elapsed() > patience {
                return Ok(has_left || are_back);
            }
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }

    async fn get(&mut self, queue: &str, count: u16) -> Result<Vec<Delivery>> {
        self.channel.get(queue, count.into());
        let mut deliveries = Vec::new();
        for _ in 0..count {
            if let Event::Delivered(delivery) = self.channel.event().await? {
                deliveries.push(delivery);
            }
        }
        Ok(deliveries)
    }

    async fn consume(&mut self, queue: &str, count: u16, has_rivals: bool) -> Result<Vec<Delivery>> {
        self.channel.consume(queue, Some(count));
        let (mut deliveries, mut bytes, mut quiet_spells) = (Vec::with_capacity(count.into()), 0, 0);
        while deliveries.len() < count.into() && bytes < MOST_BYTES && quiet_spells < PATIENCE {
            let Ok(event) = timeout(QUIET, self.channel.event()).await else {
                // A quorum queue counts a message as taken some time before it arrives, so once is no proof.
                let is_drained = self.channel.queue_state(queue).await?.ready == 0;
                quiet_spells += if is_drained || has_rivals { PATIENCE / 5 } else { 1 };
                continue;
            };
            match event? {
                Event::Delivered(delivery) => {
                    (bytes, quiet_spells) = (bytes + delivery.message.body.len(), 0);
                    deliveries.push(delivery);
                }
                Event::Cancelled => return Err(Error::Lost("the queue was deleted, or its node went down".into())),
                _ => {}
            }
        }
        Ok(deliveries)
    }
}
