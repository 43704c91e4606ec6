use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail};
use futures_util::TryStreamExt;
use lapin::Channel;
use lapin::message::Delivery;
use lapin::options::BasicRejectOptions;
use serde_json::Value;

use super::events::{RECEIPT, SUPPORTED_CURRENCIES};
use super::publisher::Publisher;
use super::topology::{ANALYTICS, EMAILS, EMAILS_RETRY, ORDERS, PAYMENTS, SHIPPING};

const PREFETCH: u16 = 100;

#[derive(Clone, Copy)]
pub enum Service {
    Orders,
    Payments,
    Shipping,
    Emails,
    Analytics,
}

#[derive(Debug, PartialEq)]
enum Verdict {
    Done,
    Reject,
    Requeue,
    RetryLater,
}

impl Service {
    pub async fn consume(self, channel: Channel, publisher: Publisher, in_outage: Arc<AtomicBool>) -> Result<()> {
        let queue = self.queue();
        channel.basic_qos(PREFETCH, Default::default()).await?;
        let tag = format!("{queue}-service").into();
        let mut deliveries = channel.basic_consume(queue.into(), tag, Default::default(), Default::default()).await?;
        while let Some(delivery) = deliveries.try_next().await? {
            match self.handle(&delivery, in_outage.load(Ordering::Relaxed)) {
                Verdict::Done => delivery.ack(Default::default()).await?,
                Verdict::Reject => delivery.reject(BasicRejectOptions { requeue: false }).await?,
                Verdict::Requeue => delivery.reject(BasicRejectOptions { requeue: true }).await?,
                Verdict::RetryLater => {
                    publisher.copy_to(EMAILS_RETRY, &delivery).await?;
                    delivery.ack(Default::default()).await?
                }
            };
        }
        bail!("the broker cancelled the consumer of {queue}")
    }

    fn queue(self) -> &'static str {
        match self {
            Self::Orders => ORDERS,
            Self::Payments => PAYMENTS,
            Self::Shipping => SHIPPING,
            Self::Emails => EMAILS,
            Self::Analytics => ANALYTICS,
        }
    }

    fn handle(self, delivery: &Delivery, in_outage: bool) -> Verdict {
        match self {
            Self::Payments => handle_payment(&delivery.data, in_outage),
            Self::Orders | Self::Emails if in_outage => Verdict::Reject,
            Self::Emails if is_throttled(delivery) => Verdict::RetryLater,
            _ => Verdict::Done,
        }
    }
}

fn handle_payment(body: &[u8], gateway_is_down: bool) -> Verdict {
    let payment: Value = serde_json::from_slice(body).unwrap_or_default();
    if !SUPPORTED_CURRENCIES.iter().any(|currency| payment["currency"] == *currency) {
        Verdict::Reject
    } else if gateway_is_down {
        // Trying again at once soon runs into the queue's delivery limit.
        Verdict::Requeue
    } else {
        Verdict::Done
    }
}

/// The mail provider turns away one receipt in three, to be sent later.
fn is_throttled(delivery: &Delivery) -> bool {
    delivery.properties.kind().as_ref().is_some_and(|kind| kind.as_str() == RECEIPT) && fastrand::u8(..3) == 0
}

#[cfg(test)]
mod tests {
    use super::super::events::Event;
    use super::*;

    #[test]
    fn a_capture_fails_only_while_the_gateway_is_down() {
        let capture = Event::payment_capture();
        assert_eq!(handle_payment(&capture.body, true), Verdict::Requeue);
        assert_eq!(handle_payment(&capture.body, false), Verdict::Done);
    }

    #[test]
    fn a_bad_refund_fails_again_after_the_outage() {
        for refund in (0..3).map(Event::unreadable_refund).chain([Event::refund_in_unsupported_currency()]) {
            assert_eq!(handle_payment(&refund.body, false), Verdict::Reject);
        }
    }
}
