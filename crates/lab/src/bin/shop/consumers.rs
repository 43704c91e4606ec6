use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail};
use dlqw_lab::broker::{Broker, Letter};
use dlqw_lab::events::{ORDER_CANCELLED, RECEIPT, SUPPORTED_CURRENCIES};
use dlqw_lab::exceptions::Exception;
use futures_util::TryStreamExt;
use lapin::message::Delivery;
use lapin::options::BasicRejectOptions;
use lapin::types::ShortString;
use serde_json::Value;

use crate::topology::{ANALYTICS, EMAILS, EMAILS_RETRY, ORDERS, PAYMENTS, PAYMENTS_DLX, SHIPPING, SHOP_DLX};

#[derive(Clone, Copy)]
pub enum Service {
    /// Fails in the manner of NServiceBus.
    Orders,
    /// Fails in the manner of Wolverine.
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
    Throw(Exception),
}

impl Service {
    pub async fn consume(self, broker: Arc<Broker>, in_outage: Arc<AtomicBool>) -> Result<()> {
        let (_channel, mut deliveries) = broker.consume(self.queue()).await?;
        while let Some(delivery) = deliveries.try_next().await? {
            let forward = async |exchange, routing_key: &str, properties| {
                let copy = Letter { routing_key: routing_key.into(), properties, body: delivery.data.clone() };
                broker.publish(exchange, [copy]).await?;
                anyhow::Ok(delivery.ack(Default::default()).await?)
            };
            let properties = delivery.properties.clone();
            match (self, self.handle(&delivery, in_outage.load(Ordering::Relaxed))) {
                (_, Verdict::Done) => delivery.ack(Default::default()).await?,
                (_, Verdict::Reject) => delivery.reject(BasicRejectOptions { requeue: false }).await?,
                (_, Verdict::Requeue) => delivery.reject(BasicRejectOptions { requeue: true }).await?,
                (_, Verdict::RetryLater) => forward("", EMAILS_RETRY, properties).await?,
                (Self::Orders, Verdict::Throw(exception)) => {
                    forward(SHOP_DLX, ORDERS, exception.as_nservicebus_records_it(ORDERS, properties)).await?
                }
                (_, Verdict::Throw(exception)) => {
                    let properties = exception.as_wolverine_records_it(PAYMENTS, properties);
                    forward(PAYMENTS_DLX, "payment.failed", properties).await?
                }
            };
        }
        bail!("the broker cancelled the consumer of {}", self.queue())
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
        let [kind, order_id] = [delivery.properties.kind(), delivery.properties.correlation_id()]
            .map(|text| text.as_ref().map_or("", ShortString::as_str));
        match self {
            Self::Payments => handle_payment(&delivery.data, in_outage),
            Self::Orders if in_outage && kind == ORDER_CANCELLED => {
                Verdict::Throw(Exception::order_not_found(order_id))
            }
            Self::Orders if in_outage => Verdict::Throw(Exception::database_timeout()),
            Self::Emails if in_outage => Verdict::Reject,
            // The mail provider turns away one receipt in three, to be sent later.
            Self::Emails if kind == RECEIPT && fastrand::u8(..3) == 0 => Verdict::RetryLater,
            _ => Verdict::Done,
        }
    }
}

fn handle_payment(body: &[u8], gateway_is_down: bool) -> Verdict {
    let payment: Value = match serde_json::from_slice(body) {
        Ok(payment) => payment,
        Err(error) => return Verdict::Throw(Exception::unreadable_body(error.column())),
    };
    if !SUPPORTED_CURRENCIES.iter().any(|currency| payment["currency"] == *currency) {
        Verdict::Throw(Exception::no_merchant_account(payment["payment_id"].as_str().unwrap_or_default()))
    } else if gateway_is_down {
        // Trying again at once soon runs into the queue's delivery limit.
        Verdict::Requeue
    } else {
        Verdict::Done
    }
}

#[cfg(test)]
mod tests {
    use dlqw_lab::events::Event;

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
            assert!(matches!(handle_payment(&refund.body, false), Verdict::Throw(_)));
        }
    }
}
