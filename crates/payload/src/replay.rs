//! A dead letter as it must be sent back.

use dlqw_domain::{
    message::Message,
    replay::{self, ReplayId},
};

use crate::death;

pub struct Prepared {
    /// Its routing key is the one that its origin first saw.
    pub message: Message,
    /// Each completes the dry run's "On 12 messages, ...".
    pub changes: Vec<&'static str>,
    /// The framework itself moves a second failure to its error queue.
    pub has_own_way_back: bool,
}

pub fn prepare(mut message: Message) -> Prepared {
    let mut changes = Vec::new();
    message.routing_key = death::original_routing_key(&message).clone();
    let headers = &mut message.properties.headers;
    if headers.get(death::HEADER).is_some_and(|header| !death::is_well_formed(header)) {
        headers.remove(death::HEADER);
        changes.push("a malformed x-death header is dropped");
    }
    Prepared { message, changes, has_own_way_back: false }
}

/// How often we have replayed a message, and the last such send, even if a framework has wrapped it since.
pub fn marks(message: &Message) -> (u32, Option<ReplayId>) {
    (replay::attempts(message), ReplayId::of(message))
}
