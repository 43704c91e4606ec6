//! A whole read on several threads: some mask shares of each batch in turn, and one stores them in the same turns.

use std::{
    sync::mpsc::{Receiver, SyncSender, sync_channel},
    thread,
};

use dlqw_domain::{message::Message, replay::ReplayId};

use crate::{
    Intake, Snapshot,
    intake::{append, in_runs},
    store::{Entry, THREADS},
};

/// More would only wait for the thread that compresses.
const MOST_MASKERS: usize = 4;
const SHARE_BYTES: usize = 256 << 10;
/// What a message's properties and headers count as, beside its body.
const ENVELOPE_BYTES: usize = 1024;
/// Enough for a share, so that a masker need not wait for its turn.
const WAITING_PIECES: usize = 16;

struct Share {
    messages: Vec<Message>,
    ends_batch: bool,
}

enum Masked {
    Piece(Vec<Entry>),
    EndOfShare { ends_batch: bool },
}

impl Snapshot {
    /// Adds every batch in order and finishes, and returns the replays that any message came back from.
    pub fn fill(&self, new_intake: impl Fn() -> Intake, batches: impl Iterator<Item = Vec<Message>>) -> Vec<ReplayId> {
        let replays = thread::scope(|scope| {
            let start_masker = |_| {
                let ((inbox, shares), (masked, outbox)) = (sync_channel(1), sync_channel(WAITING_PIECES));
                let intake = new_intake();
                scope.spawn(move || mask(intake, shares, masked));
                (inbox, outbox)
            };
            let (inboxes, outboxes) = (0..THREADS.min(MOST_MASKERS)).map(start_masker).unzip();
            let storing = scope.spawn(move || self.store_in_turn(outboxes));
            deal(batches, inboxes);
            storing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        self.store.finish();
        replays
    }

    fn store_in_turn(&self, outboxes: Vec<Receiver<Masked>>) -> Vec<ReplayId> {
        let (mut replays, mut turn) = (Vec::new(), 0);
        while let Ok(masked) = outboxes[turn].recv() {
            match masked {
                Masked::Piece(piece) => replays.extend(append(self, &piece)),
                Masked::EndOfShare { ends_batch } => {
                    turn = (turn + 1) % outboxes.len();
                    if ends_batch {
                        self.store.flush();
                    }
                }
            }
        }
        replays
    }
}

/// A send fails only after a panic, which the scope passes on.
fn deal(batches: impl Iterator<Item = Vec<Message>>, inboxes: Vec<SyncSender<Share>>) {
    let shares = batches.flat_map(|batch| {
        let mut left = batch.len();
        in_runs(batch.into_iter(), SHARE_BYTES, |message| message.body.len() + ENVELOPE_BYTES).map(move |messages| {
            left -= messages.len();
            Share { messages, ends_batch: left == 0 }
        })
    });
    _ = shares.zip(inboxes.iter().cycle()).try_for_each(|(share, inbox)| inbox.send(share));
}

fn mask(mut intake: Intake, shares: Receiver<Share>, outbox: SyncSender<Masked>) {
    _ = shares.into_iter().try_for_each(|Share { messages, ends_batch }| {
        intake.mask(&messages).try_for_each(|piece| outbox.send(Masked::Piece(piece)))?;
        outbox.send(Masked::EndOfShare { ends_batch })
    });
}
