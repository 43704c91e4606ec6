//! The only way into a snapshot.

use std::{sync::mpsc, thread};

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
const WAITING_PIECES: usize = 8;

struct Piece {
    entries: Vec<Entry>,
    ends_batch: bool,
}

impl Piece {
    fn store_in(self, snapshot: &Snapshot) {
        snapshot.store.append(&self.entries);
        if self.ends_batch {
            snapshot.store.flush();
        }
    }
}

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
        self.mask(messages, |piece| piece.store_in(snapshot))
    }

    /// The same for a whole read, with a second thread that compresses while this one masks.
    pub fn add_all(&mut self, snapshot: &Snapshot, batches: impl Iterator<Item = Vec<Message>>) -> Vec<ReplayId> {
        let (pieces, to_store) = mpsc::sync_channel::<Piece>(WAITING_PIECES);
        let replays = thread::scope(|scope| {
            scope.spawn(|| to_store.into_iter().for_each(|piece| piece.store_in(snapshot)));
            let hand_on = move |piece| pieces.send(piece).expect("the storing thread has not panicked");
            batches.flat_map(|batch| self.mask(&batch, &hand_on)).collect()
        });
        self.finish(snapshot);
        replays
    }

    fn mask(&mut self, messages: &[Message], store: impl Fn(Piece)) -> Vec<ReplayId> {
        let (mut replays, mut entries, mut bytes) = (Vec::new(), Vec::new(), 0);
        for raw in messages {
            let (message, cause) = MaskedMessage::new(raw, &mut self.reader);
            replays.extend(message.replay_id());
            bytes += message.searchable().len();
            entries.push(Entry { message, cause, hash: MessageHash::of(raw, &self.hash_key) });
            if bytes >= PIECE_BYTES {
                store(Piece { entries: std::mem::take(&mut entries), ends_batch: false });
                bytes = 0;
            }
        }
        store(Piece { entries, ends_batch: true });
        replays
    }

    /// Frees the memory that only reading needs. Queries give the same answers before and after.
    pub fn finish(&mut self, snapshot: &Snapshot) {
        snapshot.store.finish();
    }
}
