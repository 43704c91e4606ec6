//! Appending to the store.

use std::sync::Arc;

use dlqw_domain::{cause::Cause, message::MessageHash};
use dlqw_payload::MaskedMessage;

use super::{Catalog, Row, Store, block::OpenBlock};

/// A queue has a handful of causes. One with a million must not keep each twice.
const REMEMBERED_CAUSES: usize = 4096;

pub struct Entry {
    pub message: MaskedMessage,
    pub cause: Cause,
    pub hash: MessageHash,
}

#[derive(Default)]
pub struct Writer {
    open: OpenBlock,
    /// Saves working out a fingerprint for every message.
    known_causes: foldhash::HashMap<Cause, u32>,
}

impl Writer {
    fn row(&mut self, entry: &Entry, catalog: &mut Catalog) -> Row {
        let cause = self.known_causes.get(&entry.cause).copied().unwrap_or_else(|| {
            if self.known_causes.len() == REMEMBERED_CAUSES {
                self.known_causes.clear();
            }
            let number = catalog.add_cause(&entry.cause);
            self.known_causes.insert(entry.cause.clone(), number);
            number
        });
        Row::new(entry.message.view(), entry.hash, cause, catalog.add_routing_key(entry.message.routing_key()))
    }
}

impl Store {
    /// Queries may not see the entries before [`Self::flush`].
    pub fn append(&self, entries: &[Entry]) {
        let mut writer = self.writer.lock();
        let rows: Vec<Row> = {
            let mut catalog = self.catalog.write();
            entries.iter().map(|entry| writer.row(entry, &mut catalog)).collect()
        };
        for (row, entry) in rows.into_iter().zip(entries) {
            if !writer.open.has_room_for(entry.message.view()) {
                self.seal(&mut writer.open);
            }
            writer.open.push(row, entry.message.view());
            if writer.open.is_full() {
                self.seal(&mut writer.open);
            }
        }
    }

    pub fn flush(&self) {
        let writer = self.writer.lock();
        let draft = writer.open.draft().map(Arc::new);
        self.published.write().draft = draft;
    }

    /// Compresses what is left and frees the writer's working memory.
    pub fn finish(&self) {
        let mut writer = self.writer.lock();
        self.seal(&mut writer.open);
        writer.open.release();
        writer.known_causes = Default::default();
    }

    fn seal(&self, open: &mut OpenBlock) {
        let Some(block) = open.seal() else { return };
        let mut published = self.published.write();
        published.sealed_bytes += block.memory_bytes();
        published.sealed.push(Arc::new(block));
        // The draft was the start of this block.
        published.draft = None;
    }
}
