//! Strings by number, packed so that a million of them cost little more than their bytes.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

#[derive(Default)]
pub struct Texts {
    joined: String,
    ends: Vec<usize>,
}

impl Texts {
    pub fn push(&mut self, text: &str) {
        self.joined.push_str(text);
        self.ends.push(self.joined.len());
    }

    pub fn get(&self, index: u32) -> &str {
        let index = index as usize;
        &self.joined[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }

    pub fn memory_bytes(&self) -> usize {
        self.joined.len() + size_of_val(self.ends.as_slice())
    }
}

/// Gives each distinct name a number from 1.
#[derive(Default)]
pub struct Names {
    texts: Texts,
    indexes: HashTable<u32>,
    hasher: RandomState,
}

impl Names {
    pub const MISSING: u32 = 0;

    pub fn add(&mut self, name: Option<&str>) -> u32 {
        let Some(name) = name.filter(|name| !name.is_empty()) else { return Self::MISSING };
        self.find(name).unwrap_or_else(|| {
            let Self { texts, indexes, hasher } = self;
            let index = indexes.len() as u32;
            texts.push(name);
            indexes.insert_unique(hasher.hash_one(name), index, |index| hasher.hash_one(texts.get(*index)));
            index + 1
        })
    }

    pub fn find(&self, name: &str) -> Option<u32> {
        self.indexes.find(self.hasher.hash_one(name), |index| self.texts.get(*index) == name).map(|index| index + 1)
    }

    pub fn get(&self, number: u32) -> Option<&str> {
        number.checked_sub(1).map(|index| self.texts.get(index))
    }

    /// One more than the highest number.
    pub fn number_count(&self) -> usize {
        self.indexes.len() + 1
    }

    pub fn memory_bytes(&self) -> usize {
        self.texts.memory_bytes() + self.indexes.allocation_size()
    }
}
