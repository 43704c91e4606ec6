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
const PIECE_BYTES: usize = 64 << 10;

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
        let replays = self.mask(messages).flat_map(|piece| append(snapshot, &piece)).collect();
        snapshot.store.flush();
        replays
    }

    /// In pieces, each masked when it is asked for.
    pub(crate) fn mask(&mut self, messages: &[Message]) -> impl Iterator<Item = Vec<Entry>> {
        let entries = messages.iter().map(|raw| {
            let (message, cause) = MaskedMessage::new(raw, &mut self.reader);
            Entry { message, cause, hash: MessageHash::of(raw, &self.hash_key) }
        });
        in_runs(entries, PIECE_BYTES, |entry| entry.message.searchable().len())
    }

    /// Frees the memory that only reading needs. Queries give the same answers before and after.
    pub fn finish(&mut self, snapshot: &Snapshot) {
        snapshot.store.finish();
    }
}

/// Gives the replays that any of them came back from.
pub(crate) fn append(snapshot: &Snapshot, piece: &[Entry]) -> Vec<ReplayId> {
    snapshot.store.append(piece);
    piece.iter().filter_map(|entry| entry.message.replay_id()).collect()
}

/// Each run ends with the item that takes its weight to `bytes`.
pub(crate) fn in_runs<T>(
    mut items: impl Iterator<Item = T>,
    bytes: usize,
    weigh: fn(&T) -> usize,
) -> impl Iterator<Item = Vec<T>> {
    std::iter::from_fn(move || {
        let (mut run, mut weight) = (Vec::new(), 0);
        while weight < bytes
            && let Some(item) = items.next()
        {
            weight += weigh(&item);
            run.push(item);
        }
        (!run.is_empty()).then_some(run)
    })
}
