//! Which group every row of the snapshot is in, whatever is selected.

use hashbrown::HashTable;

use super::{merge::Merger, split::Split};
use crate::{recent::Footprint, store::View};

/// Each row's key and labels are needed only for a moment, so rows are taken this many at a time.
const WAVE_ROWS: usize = 1 << 15;

/// A variant is one distinct combination of values, numbered as they first appear. A group has the number of its
/// first variant.
#[derive(Default)]
pub struct Partition {
    variant_of_row: Vec<u32>,
    keys: Vec<u64>,
    /// Keys are hashes already.
    variants_by_key: HashTable<u32>,
    /// Empty unless similar variants are merged.
    group_of_variant: Vec<u32>,
    merger: Merger,
}

impl Footprint for Partition {
    fn memory_bytes(&self) -> usize {
        size_of::<u32>() * (self.variant_of_row.len() + self.group_of_variant.len())
            + size_of_val(self.keys.as_slice())
            + self.variants_by_key.allocation_size()
            + self.merger.memory_bytes()
    }
}

impl Partition {
    pub fn catch_up(&mut self, view: &View, split: &Split) {
        while self.variant_of_row.len() < view.len() {
            let wave = view.span(self.variant_of_row.len()..self.variant_of_row.len() + WAVE_ROWS);
            if !split.merges_similar {
                for key in view.scan(&wave, split.depth(), |record, ()| split.key(record)) {
                    self.push(key);
                }
                continue;
            }
            for (key, labels) in view.scan(&wave, split.depth(), |record, ()| split.key_and_labels(record)) {
                if let Some(variant) = self.push(key) {
                    self.group_of_variant.push(self.merger.place(variant, labels));
                }
            }
        }
    }

    /// Gives the variant if it is new.
    fn push(&mut self, key: u64) -> Option<u32> {
        let (known, next) = (self.find(key), self.keys.len() as u32);
        self.variant_of_row.push(known.unwrap_or(next));
        known.is_none().then(|| {
            self.keys.push(key);
            self.variants_by_key.insert_unique(key, next, |variant| self.keys[*variant as usize]);
            next
        })
    }

    fn find(&self, key: u64) -> Option<u32> {
        self.variants_by_key.find(key, |variant| self.keys[*variant as usize] == key).copied()
    }

    pub fn variant_count(&self) -> usize {
        self.keys.len()
    }

    pub fn variant_of(&self, row: usize) -> u32 {
        self.variant_of_row[row]
    }

    pub fn group_of(&self, variant: u32) -> u32 {
        self.group_of_variant.get(variant as usize).copied().unwrap_or(variant)
    }

    pub fn key_of(&self, group: u32) -> String {
        format!("{:016x}", self.keys[group as usize])
    }

    pub fn group_named(&self, key: &str) -> Option<u32> {
        self.find(u64::from_str_radix(key.trim(), 16).ok()?).map(|variant| self.group_of(variant))
    }

    pub fn template_of(&self, group: u32) -> Option<Vec<String>> {
        self.merger.template_of(group)
    }
}
