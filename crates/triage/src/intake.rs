//! The only way into a snapshot.

use dlqw_domain::{
    cause::QueueOptions,
    mask::MaskRules,
    message::{Message, MessageHash},
    replay::ReplayId,
};
use dlqw_payload::{MaskedMessage, Reader};

use crate::{Snapshot, store::Entry};

/// Masked text that waits to be stored. A batch of small compressed bodies may unpack to far more than it weighs.
const PENDING_BYTES: usize = 64 << 10;

/// Masks messages and appends them to a snapshot.
pub struct Intake {
    reader: Reader,
    hash_key: [u8; 32],
}

impl Intake {
    pub fn new(rules: &MaskRules, options: &QueueOptions, hash_key: [u8; 32]) -> Self {
        Self { reader: Reader::new(rules, options), hash_key }
    }

    /// Gives the messages the next positions, and returns the replays that any of them came back from.
    pub fn add(&mut self, snapshot: &Snapshot, messages: &[Message]) -> Vec<ReplayId> {
        let (mut replays, mut pending, mut pending_bytes) = (Vec::new(), Vec::new(), 0);
        for raw in messages {
            let (message, cause) = MaskedMessage::new(raw, &mut self.reader);
            replays.extend(message.replay_id());
            pending_bytes += message.searchable().len();
            pending.push(Entry { message, cause, hash: MessageHash::of(raw, &self.hash_key) });
            if pending_bytes >= PENDING_BYTES {
                snapshot.store.append(&pending);
                pending.clear();
                pending_bytes = 0;
            }
        }
        snapshot.store.append(&pending);
        snapshot.store.flush();
        replays
    }

    /// Frees the memory that only reading needs. Queries give the same answers before and after.
    pub fn finish(&mut self, snapshot: &Snapshot) {
        snapshot.store.finish();
    }
}
