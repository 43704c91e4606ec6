//! Consecutive messages: a small fixed row for each, and their masked text compressed together.

use std::ops::Range;

use bytes::{Bytes, BytesMut};
use dlqw_domain::message::MessageHash;
use dlqw_payload::MaskedView;
use zstd::bulk::{Compressor, Decompressor};

/// Larger blocks compress better, but showing one message costs opening its whole block.
const BLOCK_BYTES: usize = 256 << 10;
/// The fastest level that still codes literals, which halves ids in hex.
const COMPRESSION_LEVEL: i32 = 1;

/// Blocks of every size, each allocated by itself, would waste a quarter of their memory.
const LARGEST_SLAB: usize = 8 << 20;

/// Milliseconds since 1970.
pub type Millis = i64;

/// What summaries and filters need, so that they open no text.
#[derive(Clone, Copy)]
pub struct Row {
    pub hash: MessageHash,
    /// Meaningless unless `is_dated`. An `Option` would cost eight more bytes a message.
    time: Millis,
    is_dated: bool,
    pub has_hidden_body: bool,
    pub cause: u32,
    pub routing_key: u32,
    pub size: u32,
    pub attempts: u32,
    pub text_bytes: u32,
}

impl Row {
    pub fn new(message: MaskedView, hash: MessageHash, cause: u32, routing_key: u32) -> Self {
        Self {
            hash,
            time: message.failed_at.map_or(0, |time| time.timestamp_millis()),
            is_dated: message.failed_at.is_some(),
            has_hidden_body: message.has_hidden_body(),
            cause,
            routing_key,
            size: message.size,
            attempts: message.attempts,
            text_bytes: 0,
        }
    }

    pub fn failed_at(&self) -> Option<Millis> {
        self.is_dated.then_some(self.time)
    }
}

pub struct Block {
    /// The index of its first row in the snapshot.
    pub first: usize,
    pub rows: Box<[Row]>,
    text: Bytes,
    is_compressed: bool,
}

impl Block {
    pub fn range(&self) -> Range<usize> {
        self.first..self.first + self.rows.len()
    }

    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.rows) + self.text.len()
    }
}

/// The block that is still being filled.
#[derive(Default)]
pub struct OpenBlock {
    first: usize,
    rows: Vec<Row>,
    text: Vec<u8>,
    compressor: Compressor<'static>,
    compressed: Vec<u8>,
    /// The room that is left for sealed blocks' text.
    slab: BytesMut,
    sealed_bytes: usize,
}

impl OpenBlock {
    /// A message larger than a block gets one to itself, so that its neighbours stay cheap to show.
    pub fn has_room_for(&self, message: MaskedView) -> bool {
        self.text.len() + message.searchable().len() <= BLOCK_BYTES
    }

    pub fn is_full(&self) -> bool {
        self.text.len() >= BLOCK_BYTES
    }

    pub fn push(&mut self, row: Row, message: MaskedView) {
        let start = self.text.len();
        message.write_to(&mut self.text);
        self.rows.push(Row { text_bytes: (self.text.len() - start) as u32, ..row });
    }

    /// A copy for queries to read until the block is sealed.
    pub fn draft(&self) -> Option<Block> {
        (!self.rows.is_empty()).then(|| self.block(Bytes::copy_from_slice(&self.text), false))
    }

    pub fn seal(&mut self) -> Option<Block> {
        if self.rows.is_empty() {
            return None;
        }
        self.compressed.clear();
        self.compressed.reserve(zstd::zstd_safe::compress_bound(self.text.len()));
        let outcome = self.compressor.context_mut().compress(&mut self.compressed, &self.text, COMPRESSION_LEVEL);
        let text = if outcome.is_ok() { &self.compressed } else { &self.text };
        if self.slab.capacity() < text.len() {
            self.slab = BytesMut::with_capacity((self.sealed_bytes / 8).min(LARGEST_SLAB).max(text.len()));
        }
        self.sealed_bytes += text.len();
        self.slab.extend_from_slice(text);
        let text = self.slab.split().freeze();
        let block = self.block(text, outcome.is_ok());
        self.first += self.rows.len();
        self.rows.clear();
        self.text.clear();
        Some(block)
    }

    /// Gives back the working memory of a block that has been sealed.
    pub fn release(&mut self) {
        *self = Self { first: self.first, ..Self::default() };
    }

    fn block(&self, text: Bytes, is_compressed: bool) -> Block {
        Block { first: self.first, rows: self.rows.as_slice().into(), text, is_compressed }
    }
}

/// One thread's working memory for opening blocks.
#[derive(Default)]
pub struct Opener {
    decompressor: Decompressor<'static>,
    text: Vec<u8>,
}

impl Opener {
    /// The stored form of each message in turn.
    pub fn open<'a>(&'a mut self, block: &'a Block) -> &'a [u8] {
        if !block.is_compressed {
            return &block.text;
        }
        self.text.clear();
        self.text.reserve(block.rows.iter().map(|row| row.text_bytes as usize).sum());
        self.decompressor.decompress_to_buffer(&block.text, &mut self.text).expect("we compressed this block");
        &self.text
    }
}
