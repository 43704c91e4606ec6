//! The `x-death` header, in which RabbitMQ records each dead-lettering, newest first.

use bytes::Bytes;
use dlqw_domain::{
    DateTime,
    message::{Message, Table, Value},
};

pub const HEADER: &str = "x-death";

pub struct Death<'a> {
    pub queue: &'a str,
    pub reason: &'a str,
    pub routing_key: Option<&'a Bytes>,
    pub time: Option<DateTime>,
}

impl<'a> Death<'a> {
    pub fn is_by_consumer(&self) -> bool {
        matches!(self.reason, "rejected" | "delivery_limit")
    }

    fn read(entry: &'a Value) -> Option<Self> {
        let entry = entry.as_table()?;
        let keys = entry.get("routing-keys").and_then(Value::as_array);
        Some(Self {
            queue: entry.get("queue")?.as_str().filter(|queue| is_queue_name(queue))?,
            reason: entry.get("reason")?.as_str()?,
            routing_key: keys.and_then(|keys| keys.first()?.as_bytes()).filter(|key| key.len() <= 255),
            time: match entry.get("time") {
                Some(Value::Timestamp(seconds)) if *seconds < 1 << 34 => DateTime::from_timestamp(*seconds as i64, 0),
                _ => None,
            },
        })
    }
}

pub(crate) fn is_queue_name(name: &str) -> bool {
    (1..=255).contains(&name.len()) && !name.contains('\0')
}

/// The death in the queue that failed the message: the newest by a consumer, else the first of all.
pub fn at_origin(message: &Message) -> Option<Death<'_>> {
    let entries = message.properties.headers.get(HEADER)?.as_array()?;
    let deaths = || entries.iter().filter_map(Death::read);
    deaths().find(Death::is_by_consumer).or_else(|| {
        // A repeat moves an entry to the front, so the last entry is not always the first death.
        let first_queue = message.properties.headers.get("x-first-death-queue").and_then(Value::as_str);
        deaths().rfind(|death| Some(death.queue) == first_queue).or_else(|| deaths().next_back())
    })
}

/// Whether the header is as the broker writes it. One that is not can crash the queue that dead-letters it next.
pub fn is_well_formed(header: &Value) -> bool {
    let is_text = |value: Option<&Value>| matches!(value, Some(Value::Text(_)));
    let is_entry = |entry: &Table| {
        let keys = entry.get("routing-keys").and_then(Value::as_array);
        ["queue", "reason", "exchange"].iter().all(|name| is_text(entry.get(name)))
            && entry.get("count").and_then(Value::as_integer).is_some()
            && matches!(entry.get("time"), Some(Value::Timestamp(_)))
            && keys.is_some_and(|keys| keys.iter().all(|key| is_text(Some(key))))
    };
    header.as_array().is_some_and(|entries| entries.iter().all(|entry| entry.as_table().is_some_and(is_entry)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn died(deaths: &[(&'static str, &'static str)], first: &'static str) -> Message {
        let entry = |&(queue, reason): &(&'static str, &'static str)| {
            let keys = Value::Array(vec![Value::text(format!("to.{queue}"))]);
            Value::Table(
                [("queue", Value::text(queue)), ("reason", Value::text(reason)), ("routing-keys", keys)].into(),
            )
        };
        let mut message = Message { routing_key: "dead".into(), ..Default::default() };
        message.properties.headers =
            [(HEADER, Value::Array(deaths.iter().map(entry).collect())), ("x-first-death-queue", Value::text(first))]
                .into();
        message
    }

    #[test]
    fn the_newest_rejection_wins_over_a_later_expiry() {
        let message = died(&[("delay", "expired"), ("billing", "rejected"), ("intake", "rejected")], "intake");
        assert_eq!(at_origin(&message).unwrap().queue, "billing");
        assert_eq!(at_origin(&message).unwrap().routing_key.unwrap(), "to.billing");
    }

    #[test]
    fn without_a_rejection_the_first_death_counts() {
        let message = died(&[("work", "expired"), ("delay", "expired")], "work");
        assert_eq!(at_origin(&message).unwrap().queue, "work");
    }

    #[test]
    fn a_broken_header_names_no_origin() {
        let mut message = died(&[], "");
        message.properties.headers.set(HEADER, Value::text("[{queue=work}]"));
        assert!(at_origin(&message).is_none());
        assert!(!is_well_formed(message.properties.headers.get(HEADER).unwrap()));
    }
}
