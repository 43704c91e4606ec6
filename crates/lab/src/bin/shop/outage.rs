//! The business that arrives while the shop is failing. All of it succeeds on replay, except the refunds.

use std::iter::repeat_with;
use std::time::Duration;

use anyhow::Result;
use dlqw_lab::broker::Broker;
use dlqw_lab::events::Event;
use dlqw_lab::until;

use crate::topology::{EVENTS, FULFILMENT_DLQ, ORDERS_DLQ, PAYMENTS_DLQ};

const UNREADABLE_REFUNDS: usize = 9;
const SETTLE_LIMIT: Duration = Duration::from_secs(120);

/// Publishes into the failing shop, waits until all of it is dead-lettered, and returns how much that is.
pub async fn play(broker: &Broker) -> Result<usize> {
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
    let count = broker.publish(EVENTS, events.into_iter().map(Event::into_letter)).await?;

    let all_are_dead = async || {
        let mut dead = 0;
        for queue in [ORDERS_DLQ, PAYMENTS_DLQ, FULFILMENT_DLQ] {
            dead += broker.depth(queue).await?;
        }
        Ok(dead >= count)
    };
    until("the shop's failures to reach their dead-letter queues", SETTLE_LIMIT, all_are_dead).await?;
    Ok(count)
}
