use std::collections::hash_map::Entry;

use dlqw_domain::{
    message::{Message, MessageHash},
    plan::Item,
};

/// The items that a read is looking for. Identical messages are counted: each one found takes the earliest item.
pub(crate) struct Wanted {
    first: foldhash::HashMap<MessageHash, u32>,
    /// For an item's number, the next with the same hash.
    following: foldhash::HashMap<u32, u32>,
    /// For a plan that is frozen by count, the numbers that any message will do for, the last first.
    any: Vec<u32>,
}

impl Wanted {
    /// The numbers rise, and count from 1.
    pub fn new(items: &[Item], numbers: &[u32]) -> Self {
        let mut wanted = Self { first: Default::default(), following: Default::default(), any: Vec::new() };
        if items.is_empty() {
            return Self { any: numbers.iter().rev().copied().collect(), ..wanted };
        }
        wanted.first.reserve(numbers.len());
        for &number in numbers.iter().rev() {
            if let Some(later) = wanted.first.insert(items[number as usize - 1].hash, number) {
                wanted.following.insert(number, later);
            }
        }
        wanted
    }

    pub fn take(&mut self, message: &Message, key: &[u8; 32]) -> Option<u32> {
        if self.first.is_empty() {
            return self.any.pop();
        }
        let Entry::Occupied(mut first) = self.first.entry(MessageHash::of(message, key)) else { return None };
        Some(match self.following.remove(first.get()) {
            Some(later) => first.insert(later),
            None => first.remove(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.first.is_empty() && self.any.is_empty()
    }

    pub fn numbers(&self) -> Vec<u32> {
        let mut numbers: Vec<_> =
            self.first.values().chain(self.following.values()).chain(&self.any).copied().collect();
        numbers.sort_unstable();
        numbers
    }
}
