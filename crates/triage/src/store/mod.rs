//! Holds the masked messages. Blocks never change once queries can see them, so a query works on a [`View`] and
//! keeps no lock that would stop the reading.

mod block;
mod catalog;
mod names;
mod view;
mod writer;

use std::sync::Arc;

pub use block::{Millis, Row};
pub use catalog::{Catalog, Facet};
pub use names::Names;
pub use view::{Depth, Record, THREADS, View};
pub use writer::Entry;

use block::Block;
use dlqw_domain::message::MessageHash;
use parking_lot::{Mutex, RwLock};

/// Rows by index, which is one less than their position.
pub type RowSet = fixedbitset::FixedBitSet;

#[derive(Default)]
pub struct Store {
    writer: Mutex<writer::Writer>,
    /// Always knows every row that has been published.
    catalog: RwLock<Catalog>,
    published: RwLock<Published>,
    departed: Mutex<RowSet>,
}

#[derive(Default)]
struct Published {
    sealed: Vec<Arc<Block>>,
    sealed_bytes: usize,
    draft: Option<Arc<Block>>,
}

impl Published {
    fn len(&self) -> usize {
        self.draft.as_ref().or(self.sealed.last()).map_or(0, |block| block.range().end)
    }
}

impl Store {
    pub fn len(&self) -> usize {
        self.published.read().len()
    }

    pub fn view(&self) -> View<'_> {
        let published = self.published.read();
        View::new(published.sealed.iter().chain(&published.draft).cloned().collect(), &self.catalog)
    }

    pub fn row(&self, index: usize) -> Option<Row> {
        let published = self.published.read();
        let sealed = published.sealed.get(published.sealed.partition_point(|block| block.range().end <= index));
        let block = sealed.or(published.draft.as_ref())?;
        block.rows.get(index - block.first).copied()
    }

    /// The rows of the view that have not departed.
    pub fn present(&self, view: &View) -> RowSet {
        let mut rows = view.all_rows();
        rows.difference_with(&self.departed.lock());
        rows
    }

    pub fn departed_count(&self) -> usize {
        self.departed.lock().count_ones(..)
    }

    /// Identical messages share a hash, so each mention takes one of them, from the head.
    pub fn depart(&self, hashes: &[MessageHash]) {
        let mut wanted = foldhash::HashMap::<MessageHash, usize>::default();
        hashes.iter().for_each(|hash| *wanted.entry(*hash).or_default() += 1);
        let view = self.view();
        let mut departed = self.departed.lock();
        departed.grow(view.len());
        let mut left = hashes.len();
        for (index, row) in view.rows() {
            if left == 0 {
                break;
            }
            if !departed.contains(index)
                && let Some(count @ 1..) = wanted.get_mut(&row.hash)
            {
                departed.insert(index);
                *count -= 1;
                left -= 1;
            }
        }
    }

    pub fn memory_bytes(&self) -> usize {
        let blocks = {
            let published = self.published.read();
            published.sealed_bytes + published.draft.as_deref().map_or(0, Block::memory_bytes)
        };
        blocks + self.catalog.read().memory_bytes()
    }
}
