use std::collections::hash_map::Entry;

use dlqw_domain::{message::MessageHash, plan::Item};

/// The items that a read is looking for. Identical messages are counted: each one found takes the earliest item.
pub(crate) struct Wanted {
    first: foldhash::HashMap<MessageHash, u32>,
    /// For an item's number, the next with the same hash.
    following: foldhash::HashMap<u32, u32>,
}

impl Wanted {
    /// The numbers rise, and count from 1.
    pub fn new(items: &[Item], numbers: &[u32]) -> Self {
        let mut wanted = Self { first: Default::default(), following: Default::default() };
        wanted.first.reserve(numbers.len());
        for &number in numbers.iter().rev() {
            if let Some(later) = wanted.first.insert(items[number as usize - 1].hash, number) {
                wanted.following.insert(number, later);
            }
        }
        wanted
    }

    pub fn take(&mut self, hash: MessageHash) -> Option<u32> {
        let Entry::Occupied(mut first) = self.first.entry(hash) else { return None };
        Some(match self.following.remove(first.get()) {
            Some(later) => first.insert(later),
            None => first.remove(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.first.is_empty()
    }

    pub fn numbers(&self) -> Vec<u32> {
        let mut numbers: Vec<_> = self.first.values().chain(self.following.values()).copied().collect();
        numbers.sort_unstable();
        numbers
    }
}
