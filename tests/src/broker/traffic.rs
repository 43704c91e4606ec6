//! Putting messages into queues and reading them back.

use futures_util::StreamExt;
use lapin::{Channel, options::*, types::FieldTable};

use super::{Broker, Letter, Received, numbers};
use crate::{in_time, wait::settle};

impl Broker {
    /// Returns how many there were, once the broker has confirmed them.
    pub async fn publish(&self, exchange: &str, key: &str, letters: impl IntoIterator<Item = Letter>) -> u64 {
        let channel = self.channel().await;
        channel.confirm_select(ConfirmSelectOptions::default()).await.unwrap();
        let options = BasicPublishOptions { mandatory: true, ..BasicPublishOptions::default() };
        let mut confirms = Vec::new();
        for Letter { body, properties } in letters {
            confirms
                .push(channel.basic_publish(exchange.into(), key.into(), options, &body, properties).await.unwrap());
        }
        let count = confirms.len() as u64;
        for confirm in confirms {
            let confirm = in_time("a confirm", confirm).await.unwrap();
            assert!(confirm.is_ack() && confirm.take_message().is_none(), "{exchange:?} did not take key {key:?}");
        }
        count
    }

    /// Rejects the first `count` messages as they arrive, and returns them.
    pub async fn reject(&self, queue: &str, count: u64) -> Vec<Received> {
        let channel = self.channel().await;
        let mut deliveries = subscribe(&channel, queue, BasicConsumeOptions::default()).await;
        let mut rejected = Vec::new();
        for index in 0..count {
            let delivery = in_time(&format!("message {index} of {count} in {queue}"), deliveries.next()).await;
            let delivery = delivery.unwrap().unwrap();
            rejected.push(Received::from(&delivery));
            delivery.reject(BasicRejectOptions { requeue: false }).await.unwrap();
        }
        // Closing a channel can discard what it has not yet passed on to a quorum queue; a cancel waits for that.
        channel.basic_cancel(deliveries.tag(), BasicCancelOptions::default()).await.unwrap();
        channel.close(200, "".into()).await.unwrap();
        rejected
    }

    /// Empties the queue, which must come to hold exactly `count` messages.
    pub async fn take(&self, queue: &str, count: u64) -> Vec<Received> {
        self.wait_for_depth(queue, count).await;
        let channel = self.channel().await;
        let options = BasicConsumeOptions { no_ack: true, ..BasicConsumeOptions::default() };
        let deliveries = subscribe(&channel, queue, options).await.take(count as usize);
        let taken = deliveries.map(|delivery| Received::from(&delivery.unwrap())).collect();
        let taken = in_time(&format!("{count} messages from {queue}"), taken).await;
        channel.close(200, "".into()).await.unwrap();
        taken
    }

    /// Empties the queue, which must hold exactly these numbers, in this order.
    pub async fn expect(&self, queue: &str, expected: impl IntoIterator<Item = u64>) {
        let expected = Vec::from_iter(expected);
        let found = numbers(&self.take(queue, expected.len() as u64).await);
        // As runs, so that a failure among thousands can be read.
        let runs = |numbers: &[u64]| {
            let runs = numbers.chunk_by(|left, right| left + 1 == *right);
            Vec::from_iter(runs.map(|run| run[0]..=run[run.len() - 1]))
        };
        assert_eq!(runs(&found), runs(&expected), "in {queue}");
    }

    /// Empties the queue, which must hold exactly these numbers, in any order.
    pub async fn expect_unordered(&self, queue: &str, expected: std::ops::Range<u64>) {
        let mut found = numbers(&self.take(queue, expected.end - expected.start).await);
        found.sort();
        assert_eq!(found, Vec::from_iter(expected), "in {queue}");
    }

    /// The first message, which stays in the queue. On a quorum queue this spends a delivery.
    pub async fn peek(&self, queue: &str) -> Received {
        let channel = self.channel().await;
        let got = channel.basic_get(queue.into(), BasicGetOptions::default()).await.unwrap();
        let got = got.unwrap_or_else(|| panic!("{queue} is empty"));
        channel.close(200, "".into()).await.unwrap();
        self.wait_for_depth(queue, u64::from(got.message_count) + 1).await;
        Received::from(&got.delivery)
    }

    /// Messages ready for delivery; held ones do not count.
    pub async fn depth(&self, queue: &str) -> u64 {
        self.look_up(queue).await.message_count().into()
    }

    pub async fn consumers(&self, queue: &str) -> u32 {
        self.look_up(queue).await.consumer_count()
    }

    /// Waits until exactly `count` messages are ready.
    pub async fn wait_for_depth(&self, queue: &str, count: u64) {
        settle(&format!("{count} ready messages in {queue}"), async || {
            let depth = self.depth(queue).await;
            if depth == count { Ok(()) } else { Err(depth) }
        })
        .await
    }

    async fn look_up(&self, queue: &str) -> lapin::Queue {
        let options = QueueDeclareOptions { passive: true, ..QueueDeclareOptions::default() };
        let channel = self.channel().await;
        let found = channel.queue_declare(queue.into(), options, FieldTable::default()).await.unwrap();
        channel.close(200, "".into()).await.unwrap();
        found
    }
}

pub(super) async fn subscribe(channel: &Channel, queue: &str, options: BasicConsumeOptions) -> lapin::Consumer {
    channel.basic_consume(queue.into(), "".into(), options, FieldTable::default()).await.unwrap()
}
