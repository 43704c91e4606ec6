use dlqw_domain::message::MessageHash;

use crate::{regroup::Partitions, search::Searches, store::Store};

/// One read of a source, masked. Any number of threads may query it while an [`Intake`](crate::Intake) adds to it.
///
/// A query may take a second, so an async caller runs it on a blocking thread.
#[derive(Default)]
pub struct Snapshot {
    pub(crate) store: Store,
    pub(crate) searches: Searches,
    pub(crate) partitions: Partitions,
}

impl Snapshot {
    /// How many messages were read, departed ones included.
    pub fn len(&self) -> u64 {
        self.store.len() as u64
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn departed(&self) -> u64 {
        self.store.departed_count() as u64
    }

    /// The messages and the remembered searches and regroupings.
    pub fn memory_bytes(&self) -> u64 {
        (self.store.memory_bytes() + self.searches.memory_bytes() + self.partitions.memory_bytes()) as u64
    }

    pub fn hash_at(&self, position: u32) -> Option<MessageHash> {
        self.store.row(position.checked_sub(1)? as usize).map(|row| row.hash)
    }

    /// For each hash, the first message with it that is still here leaves all summaries, pages and plans.
    pub fn depart(&self, hashes: &[MessageHash]) {
        self.store.depart(hashes);
    }
}
