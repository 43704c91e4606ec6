//! The dead letters that every part works on.

use std::io::Write;

use anyhow::Result;
use chrono::Utc;
use dlqw_lab::broker::{Broker, Letter, PREFETCH, Route, text_table};
use dlqw_lab::events::{Event, pick};
use dlqw_lab::exceptions::Exception;
use lapin::types::{AMQPValue, FieldTable};
use serde_json::json;

pub const KILOBYTE: usize = 1000;
/// A search for every second message.
pub const EVERY_SECOND: &str = "#shard = 1";

/// The shortest step of a history, with its comma.
const STEP_BYTES: usize = 70;

#[derive(Clone, Copy)]
pub struct Load {
    pub queue_type: &'static str,
    pub count: usize,
    pub body_bytes: usize,
}

impl Load {
    pub fn classic(count: usize) -> Self {
        Self { queue_type: "classic", count, body_bytes: KILOBYTE }
    }

    pub fn quorum(self) -> Self {
        Self { queue_type: "quorum", ..self }
    }

    /// Declares a route, and fills its dead-letter queue.
    pub async fn put_on(self, broker: &Broker, origin: &str) -> Result<Route> {
        let route = broker.declare(origin, json!({ "x-queue-type": self.queue_type })).await?;
        fastrand::seed(1);
        let mut letters = (0..self.count).map(|number| dead_letter(number, self.body_bytes, origin));
        let batch = usize::from(PREFETCH).min(20_000_000 / self.body_bytes);
        while broker.publish(&route.dlq, letters.by_ref().take(batch)).await? > 0 {}
        broker.await_depth(&route.dlq, self.count).await?;
        Ok(route)
    }
}

/// One of the shop's events of seven kinds. One in four carries an exception with its stack trace.
fn dead_letter(number: usize, body_bytes: usize, origin: &str) -> Letter {
    let mut event = Event { time_to_live: None, ..Event::everyday() };
    if event.body.len() > body_bytes {
        event.body = format!(r#"{{"order_id":"{}","currency":"{}"}}"#, event.order_id, pick(["EUR", "USD"])).into();
    }
    grow(&mut event.body, body_bytes);
    let exception = match fastrand::u8(..8) {
        0 => Some(Exception::database_timeout()),
        1 => Some(Exception::order_not_found(&event.order_id)),
        _ => None,
    };
    let mut letter = event.into_letter();
    let mut headers = letter.properties.headers().clone().unwrap_or_default();
    headers.insert("shard".into(), AMQPValue::LongInt((number % 2) as i32));
    record_rejection(&mut headers, origin, &letter.routing_key);
    letter.properties = letter.properties.with_headers(headers);
    if let Some(exception) = exception {
        letter.properties = exception.as_nservicebus_records_it(origin, letter.properties);
    }
    letter
}

/// Adds fields rather than padding, which would be quicker to decode and mask than real data is.
fn grow(object: &mut Vec<u8>, size: usize) {
    object.pop();
    object.extend(br#","history":["#);
    while object.len() + STEP_BYTES / 2 < size {
        let step = pick(["viewed", "added_to_basket", "priced", "reserved", "checked_out"]);
        let (at, trace, ms) = (1_700_000_000 + fastrand::u32(..10_000_000), fastrand::u64(..), fastrand::u16(1..900));
        write!(object, r#"{{"step":"{step}","at":{at},"trace":"{trace:016x}","ms":{ms}}},"#).expect("it is memory");
    }
    object.pop_if(|last| *last == b',');
    object.extend(b"]}");
}

/// The headers that the broker would write. Rejecting each message for real would take most of a run's time.
fn record_rejection(headers: &mut FieldTable, origin: &str, routing_key: &str) {
    let facts = [("exchange", origin), ("queue", origin), ("reason", "rejected")];
    let mut death = text_table(facts.map(|(name, text)| (name, text.into())));
    death.insert("count".into(), AMQPValue::LongLongInt(1));
    death.insert("time".into(), AMQPValue::Timestamp(Utc::now().timestamp().unsigned_abs()));
    death.insert("routing-keys".into(), AMQPValue::FieldArray(vec![AMQPValue::LongString(routing_key.into())].into()));
    headers.insert("x-death".into(), AMQPValue::FieldArray(vec![AMQPValue::FieldTable(death)].into()));
    for end in ["first", "last"] {
        for (name, text) in facts {
            headers.insert(format!("x-{end}-death-{name}").into(), AMQPValue::LongString(text.into()));
        }
    }
}
