//! Renewal: each look spends one of a quorum message's deliveries, so well before its limit a confirmed copy takes
//! its place.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use dlqw_domain::message::{Message, Table, Value};
use dlqw_payload::death;

use super::{
    RabbitMq,
    outlet::{Outlet, Route},
    sender::{ACTING_HEADERS, DIRECT_REPLY_TO},
};
use crate::{Error, Fate, Fates, Obstacle, QueueLimits, Result, amqp::Connection};

/// Holds what a copy cannot carry in its usual place.
const MARKER: &str = "x-dlq-workbench-renewed";
/// The entries that every marker has: its id and the exchange.
const MARKER_BASICS: usize = 2;
pub const WINDOW: usize = 1000;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Whether a message that has been given back `count` times may be given back again. What is left of the limit is
/// the number of crashes in a row that lose nothing.
pub fn may_give_back(count: u64, limit: u32) -> bool {
    limit > 4 && count < u64::from(limit / 2)
}

pub struct Renewer {
    connection: Connection,
    outlet: Outlet,
    copier: Copier,
}

/// Makes copies that a read turns back into their originals.
pub struct Copier {
    login: String,
    /// Starts the id of each copy.
    prefix: String,
    copies: AtomicU64,
}

impl Renewer {
    /// Refuses, before any message is taken, where a renewal could not work.
    pub async fn open(
        broker: &RabbitMq,
        queue: &str,
        limit: u32,
        limits: QueueLimits,
        fill: (u64, u64),
    ) -> Result<Self> {
        let refuse = |why: &str, fix: &str| {
            Error::Refused(format!(
                "{queue} deletes a message after {limit} redeliveries, and each look is one, so looking means \
                 renewing messages with a copy. {why} {fix}"
            ))
        };
        let lift = "Or lift the limit with the policy delivery-limit: -1.";
        let explain = |obstacle| match obstacle {
            Obstacle::Missing => Error::Missing(format!("There is no queue {queue}.")),
            Obstacle::ReadOnly => refuse("This connection is read-only. Allow it to write.", lift),
            Obstacle::NotWritable(fix) => refuse(&format!("This login has no write permission. {fix}"), lift),
            Obstacle::Alarm => refuse("The broker has a memory or disk alarm.", "Look again when it has cleared."),
        };
        if broker.0.address.read_only {
            return Err(explain(Obstacle::ReadOnly));
        }
        // Such a queue goes on refusing until it is down to four fifths.
        let is_full = |amount: u64, most: Option<u64>| most.is_some_and(|most| amount * 5 > most * 4);
        if !limits.evicts && (is_full(fill.0, limits.max_length) || is_full(fill.1, limits.max_bytes)) {
            return Err(refuse(
                "The queue is full or nearly so, and would refuse the copies. Raise its max-length.",
                lift,
            ));
        }

        let connection = broker.connect(&format!("renewing in {queue}")).await?;
        let login = broker.0.address.login.username.clone();
        let mut route = Route::prepare(&connection, "renewal", queue, &login).await?.map_err(explain)?;
        if route.needs_queue_names() {
            let names = broker.management().queues().await?.into_iter().map(|queue| queue.name);
            route.set_queue_names(Arc::new(names.collect()));
        }
        let outlet = Outlet::open(&connection, route, copy_id).await?;
        Ok(Self { connection, outlet, copier: Copier::new(login) })
    }

    pub fn made(&self, message: &Message) -> bool {
        copy_id(message).is_some_and(|id| id.starts_with(self.copier.prefix.as_bytes()))
    }

    pub async fn publish_copies(&self, mut copies: Vec<Message>) -> Fates {
        copies.iter_mut().for_each(|message| self.copier.make_copy(message));
        let confirmed = self.outlet.send(&copies.iter().collect::<Vec<_>>());
        tokio::time::timeout(LONGEST_WAIT, confirmed).await.unwrap_or_else(|_| {
            self.connection.cut();
            let why = "The broker did not confirm a renewal in a minute. It may have a memory or disk alarm.";
            (vec![Fate::Unknown; copies.len()], Some(Error::Unavailable(why.into())))
        })
    }

    pub async fn close(&self) {
        self.connection.close().await;
    }
}

impl Copier {
    pub fn new(login: String) -> Self {
        Self { login, prefix: super::random_name(), copies: AtomicU64::new(0) }
    }

    /// Marks only a message that could not be published as it is.
    pub fn make_plain_copy(&self, message: &mut Message) {
        self.make_copy(message);
        let headers = &mut message.properties.headers;
        if headers.get(MARKER).and_then(Value::as_table).is_some_and(|marker| marker.0.len() == MARKER_BASICS) {
            headers.remove(MARKER);
        }
    }

    fn make_copy(&self, message: &mut Message) {
        let id = format!("{}.{}", self.prefix, self.copies.fetch_add(1, Ordering::Relaxed));
        let mut marker = Table::from([("id", Value::text(id)), ("exchange", Value::Text(message.exchange.clone()))]);
        let properties = &mut message.properties;
        let user_id = properties.user_id.take_if(|user| *user != self.login);
        let reply_to = properties.reply_to.take_if(|queue| queue.starts_with(DIRECT_REPLY_TO));
        let is_malformed = properties.headers.get(death::HEADER).is_some_and(|header| !death::is_well_formed(header));
        for name in ACTING_HEADERS.map(|(name, _)| name).into_iter().chain(is_malformed.then_some(death::HEADER)) {
            marker.0.extend(properties.headers.remove(name).map(|value| (name.into(), value)));
        }
        for (name, property) in [("user_id", user_id), ("reply_to", reply_to)] {
            marker.0.extend(property.map(|text| (name.into(), Value::Text(text))));
        }
        properties.headers.set(MARKER, Value::Table(marker));
    }
}

pub fn copy_id(message: &Message) -> Option<&Bytes> {
    message.properties.headers.get(MARKER)?.as_table()?.get("id")?.as_bytes()
}

/// Undoes a renewal. What the message has gained since, as by failing again, is kept.
pub fn restore(message: &mut Message) {
    let properties = &mut message.properties;
    let Some(Value::Table(mut marker)) = properties.headers.remove(MARKER) else { return };
    let mut text = |name| marker.remove(name)?.as_bytes().filter(|text| text.len() <= 255).cloned();
    message.exchange = text("exchange").unwrap_or_default();
    properties.user_id = properties.user_id.take().or(text("user_id"));
    properties.reply_to = properties.reply_to.take().or(text("reply_to"));
    for name in ACTING_HEADERS.map(|(name, _)| name).into_iter().chain([death::HEADER]) {
        if let Some(value) = marker.remove(name).filter(|_| properties.headers.get(name).is_none()) {
            properties.headers.set(name, value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_crashes_in_a_row_lose_nothing_at_any_limit() {
        for limit in 2..200 {
            let highest = (0..).take_while(|count| may_give_back(*count, limit)).count() as u32;
            assert!(highest + 2 <= limit, "limit {limit}");
        }
    }
}
