//! Appending to the store.

use std::sync::Arc;

use dlqw_domain::{cause::Cause, message::MessageHash};
use dlqw_payload::MaskedMessage;

use super::{
    Catalog, Row, Store,
    block::{Block, OpenBlock},
};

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
    /// Queries see the entries once this returns.
    pub fn append(&self, entries: &[Entry]) {
        let mut writer = self.writer.lock();
        let rows: Vec<Row> = {
            let mut catalog = self.catalog.write();
            entries.iter().map(|entry| writer.row(entry, &mut catalog)).collect()
        };
        let mut sealed = Vec::new();
        for (row, entry) in rows.into_iter().zip(entries) {
            if !writer.open.has_room_for(entry.message.view()) {
                sealed.extend(writer.open.seal());
            }
            writer.open.push(row, entry.message.view());
            if writer.open.is_full() {
                sealed.extend(writer.open.seal());
            }
        }
        self.publish(sealed, writer.open.draft());
    }

    /// Compresses what is left and frees the writer's working memory.
    pub fn finish(&self) {
        let mut writer = self.writer.lock();
        self.publish(writer.open.seal(), None);
        writer.open.release();
        writer.known_causes = Default::default();
    }

    fn publish(&self, sealed: impl IntoIterator<Item = Block>, draft: Option<Block>) {
        let mut published = self.published.write();
        for block in sealed {
            published.sealed_bytes += block.memory_bytes();
            published.sealed.push(Arc::new(block));
        }
        published.draft = draft.map(Arc::new);
    }
}
