//! What a broker says about a message beyond the fields of [`Message`]. It is kept in one header, so that it is masked,
//! searched, exported and stored like any other.

use super::{Message, Table, Value};
use crate::DateTime;

pub const HEADER: &str = "x-dlq-workbench-envelope";

/// Two headers beside the envelope, written by the broker or by the consumer that gave the message up.
pub const REASON_HEADER: &str = "DeadLetterReason";
pub const DESCRIPTION_HEADER: &str = "DeadLetterErrorDescription";

/// The queue or subscription that dead-lettered it.
pub const ORIGIN: &str = "origin";
/// Text, since a browser would round so large a number.
pub const SEQUENCE_NUMBER: &str = "sequence_number";
pub const ENQUEUED_AT: &str = "enqueued_at";
pub const EXPIRES_AT: &str = "expires_at";
pub const SUBJECT: &str = "subject";
pub const SESSION: &str = "session";
pub const REPLY_TO_SESSION: &str = "reply_to_session";
pub const PARTITION_KEY: &str = "partition_key";
pub const TO: &str = "to";
/// For each header whose own type [`Value`] lacks, the name of that type.
pub const HEADER_TYPES: &str = "header_types";

/// The type of a header that holds a duration, in units of 100 ns.
pub const TIMESPAN: &str = "timespan";

#[derive(Clone, Copy)]
pub struct Envelope<'a>(&'a Table);

impl<'a> Envelope<'a> {
    pub fn of(message: &'a Message) -> Option<Self> {
        message.properties.headers.get(HEADER)?.as_table().map(Self)
    }

    pub fn or_empty(message: &'a Message) -> Self {
        static EMPTY: Table = Table(Vec::new());
        Self::of(message).unwrap_or(Self(&EMPTY))
    }

    pub fn get(self, name: &str) -> Option<&'a Value> {
        self.0.get(name)
    }

    pub fn text(self, name: &str) -> Option<&'a str> {
        self.get(name)?.as_str()
    }

    pub fn time(self, name: &str) -> Option<DateTime> {
        Some(chrono::DateTime::parse_from_rfc3339(self.text(name)?).ok()?.to_utc())
    }

    /// A property's text. One that is longer than [`Message`] allows is kept here, under the property's name.
    pub fn property(self, name: &str, usual: &'a Option<bytes::Bytes>) -> Option<&'a [u8]> {
        usual.as_deref().or_else(|| Some(self.get(name)?.as_bytes()?.as_ref()))
    }
}
