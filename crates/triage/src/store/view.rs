//! The store as one query sees it.

use std::{
    ops::Range,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use dlqw_payload::MaskedView;
use parking_lot::{RwLock, RwLockReadGuard};

use super::{
    Catalog, Row, RowSet,
    block::{Block, Opener},
};

/// One search should not take a large server from everyone else.
const MOST_THREADS: usize = 8;
/// With fewer, starting a thread takes longer than it saves.
const BLOCKS_PER_THREAD: usize = 8;

pub static THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS));

/// How much of each message a scan needs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    Row,
    Text,
}

pub struct Record<'a> {
    pub index: usize,
    pub row: &'a Row,
    pub catalog: &'a Catalog,
    message: Option<MaskedView<'a>>,
}

impl<'a> Record<'a> {
    pub fn position(&self) -> u32 {
        self.index as u32 + 1
    }

    pub fn message(&self) -> &MaskedView<'a> {
        self.message.as_ref().expect("a scan that reads text asks for it")
    }
}

/// The rows that were there when it was taken.
pub struct View<'a> {
    blocks: Vec<Arc<Block>>,
    catalog: &'a RwLock<Catalog>,
}

impl<'a> View<'a> {
    pub(super) fn new(blocks: Vec<Arc<Block>>, catalog: &'a RwLock<Catalog>) -> Self {
        Self { blocks, catalog }
    }

    pub fn len(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.range().end)
    }

    /// Intake waits while this is held. Never hold it across [`Self::scan`], which takes it too.
    pub fn catalog(&self) -> RwLockReadGuard<'a, Catalog> {
        self.catalog.read()
    }

    pub fn set_of(&self, indexes: impl IntoIterator<Item = usize>) -> RowSet {
        let mut rows = RowSet::with_capacity(self.len());
        rows.extend(indexes.into_iter().filter(|index| *index < self.len()));
        rows
    }

    pub fn span(&self, range: Range<usize>) -> RowSet {
        let mut rows = RowSet::with_capacity(self.len());
        rows.insert_range(range.start.min(self.len())..range.end.min(self.len()));
        rows
    }

    pub fn all_rows(&self) -> RowSet {
        self.span(0..self.len())
    }

    pub fn rows(&self) -> impl Iterator<Item = (usize, &Row)> {
        self.blocks.iter().flat_map(|block| block.range().zip(&block.rows))
    }

    pub fn rows_in(&self, set: &RowSet) -> impl Iterator<Item = (usize, &Row)> {
        self.rows().filter(|(index, _)| set.contains(*index))
    }

    /// The next rows, up to the one that takes their text to `bytes`.
    pub fn take_bytes<'r>(&self, mut rows: impl Iterator<Item = (usize, &'r Row)>, mut bytes: usize) -> RowSet {
        self.set_of(std::iter::from_fn(|| {
            let (index, row) = (bytes > 0).then(|| rows.next())??;
            bytes = bytes.saturating_sub(row.text_bytes as usize);
            Some(index)
        }))
    }

    pub fn filter(&self, set: &RowSet, keep: impl Fn(&Row) -> bool) -> RowSet {
        let mut kept = RowSet::with_capacity(self.len());
        self.rows_in(set).filter(|(_, row)| keep(row)).for_each(|(index, _)| kept.insert(index));
        kept
    }

    /// Reads the wanted rows on several threads, and gives what `read` made of each, in queue order. `Scratch` is
    /// a thread's working memory.
    pub fn scan<Scratch: Default, T: Send>(
        &self,
        wanted: &RowSet,
        depth: Depth,
        read: impl Fn(&Record, &mut Scratch) -> T + Sync,
    ) -> Vec<T> {
        let blocks: Vec<_> = self.blocks.iter().filter(|block| wanted.contains_any_in_range(block.range())).collect();
        let next = AtomicUsize::new(0);
        let work = || {
            let (mut opener, mut scratch, mut done) = (Opener::default(), Scratch::default(), Vec::new());
            while let Some(block) = blocks.get(next.fetch_add(1, Relaxed)) {
                let text = (depth == Depth::Text).then(|| opener.open(block));
                let catalog = self.catalog();
                let mut results = Vec::with_capacity(wanted.count_ones(block.range()));
                results.extend(records(block, text, wanted, &catalog).map(|record| read(&record, &mut scratch)));
                done.push((block.first, results));
            }
            done
        };
        let mut done = thread::scope(|scope| {
            let threads = THREADS.min(blocks.len() / BLOCKS_PER_THREAD);
            // Where a thread cannot be started, this one does its share.
            let helpers: Vec<_> = (1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, work)).collect();
            let mut done = work();
            for helper in helpers {
                done.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            done
        });
        done.sort_unstable_by_key(|(first, _)| *first);
        let mut results = Vec::with_capacity(wanted.count_ones(..));
        done.into_iter().for_each(|(_, part)| results.extend(part));
        results
    }

    /// A scan of the text that needs no working memory.
    pub fn read<T: Send>(&self, wanted: &RowSet, read: impl Fn(&Record) -> T + Sync) -> Vec<T> {
        self.scan(wanted, Depth::Text, |record, ()| read(record))
    }
}

fn records<'a>(
    block: &'a Block,
    text: Option<&'a [u8]>,
    wanted: &RowSet,
    catalog: &'a Catalog,
) -> impl Iterator<Item = Record<'a>> {
    let mut end = 0;
    block.range().zip(&block.rows).filter_map(move |(index, row)| {
        let start = end;
        end += row.text_bytes as usize;
        wanted.contains(index).then(|| {
            let message = text.map(|text| MaskedView::read(&text[start..end]).expect("we wrote this message").0);
            Record { index, row, catalog, message }
        })
    })
}
