use std::sync::{Arc, Mutex};

use futures_util::StreamExt;
use lapin::{Channel, options::*};
use tokio::task::JoinHandle;

use super::{Broker, Received, traffic::subscribe};
use crate::wait::settle;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Reply {
    Ack,
    Reject,
    /// Never answers, as a consumer that hangs.
    Hold,
}

/// Stands in for the user's application. It takes one message at a time, and keeps all that it saw.
pub struct Consumer {
    channel: Channel,
    seen: Arc<Mutex<Vec<Received>>>,
    task: JoinHandle<()>,
}

impl Broker {
    pub async fn consume(&self, queue: &str, mut reply: impl FnMut(&Received) -> Reply + Send + 'static) -> Consumer {
        let channel = self.channel().await;
        channel.basic_qos(1, BasicQosOptions::default()).await.unwrap();
        let mut deliveries = subscribe(&channel, queue, BasicConsumeOptions::default()).await;
        let seen = Arc::<Mutex<Vec<Received>>>::default();
        let record = seen.clone();
        let task = tokio::spawn(async move {
            while let Some(Ok(delivery)) = deliveries.next().await {
                let message = Received::from(&delivery);
                // An answer fails only once the channel is closed, which ends the loop.
                let _ = match reply(&message) {
                    Reply::Ack => delivery.ack(BasicAckOptions::default()).await,
                    Reply::Reject => delivery.reject(BasicRejectOptions { requeue: false }).await,
                    Reply::Hold => Ok(true),
                };
                record.lock().unwrap().push(message);
            }
        });
        Consumer { channel, seen, task }
    }
}

impl Consumer {
    pub fn seen(&self) -> Vec<Received> {
        self.seen.lock().unwrap().clone()
    }

    /// All that it has seen, once that is at least `count`.
    pub async fn wait_for(&self, count: u64) -> Vec<Received> {
        settle(&format!("the consumer to see {count} messages"), async || {
            let so_far = self.seen.lock().unwrap().len() as u64;
            if so_far >= count { Ok(self.seen()) } else { Err(so_far) }
        })
        .await
    }

    /// Leaves the queue, giving back what it holds, and returns all that it saw.
    pub async fn stop(self) -> Vec<Received> {
        self.channel.close(200, "".into()).await.unwrap();
        self.seen()
    }
}

impl Drop for Consumer {
    fn drop(&mut self) {
        self.task.abort();
    }
}
