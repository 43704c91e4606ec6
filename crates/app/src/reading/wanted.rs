use dlqw_domain::{
    message::{Message, MessageHash},
    plan::Item,
};
use hashbrown::{HashTable, hash_table::Entry};

/// The items that a read is looking for. Identical messages are counted: each one found takes the earliest item.
pub(crate) struct Wanted<'a> {
    items: &'a [Item],
    /// For each hash, the earliest item's number.
    first: HashTable<u32>,
    /// For an item's number, the next with the same hash.
    following: foldhash::HashMap<u32, u32>,
    /// For a plan that is frozen by count, the numbers that any message will do for, the last first.
    any: Vec<u32>,
}

/// The hash is keyed, so any part of it spreads well.
fn bucket(hash: MessageHash) -> u64 {
    u128::from_le_bytes(hash.0) as u64
}

impl<'a> Wanted<'a> {
    /// The numbers rise, and count from 1.
    pub fn new(items: &'a [Item], numbers: &[u32]) -> Self {
        let mut wanted = Self { items, first: HashTable::new(), following: Default::default(), any: Vec::new() };
        if items.is_empty() {
            return Self { any: numbers.iter().rev().copied().collect(), ..wanted };
        }
        wanted.first = HashTable::with_capacity(numbers.len());
        let hash_of = |number: &u32| Item::at(items, *number).hash;
        for number in numbers.iter().rev() {
            let hash = hash_of(number);
            match wanted.first.entry(bucket(hash), |it| hash_of(it) == hash, |it| bucket(hash_of(it))) {
                Entry::Occupied(later) => {
                    _ = wanted.following.insert(*number, std::mem::replace(later.into_mut(), *number))
                }
                Entry::Vacant(place) => _ = place.insert(*number),
            }
        }
        wanted
    }

    pub fn take(&mut self, message: &Message, key: &[u8; 32]) -> Option<u32> {
        if self.first.is_empty() {
            return self.any.pop();
        }
        let hash = MessageHash::of(message, key);
        let first = self.first.find_entry(bucket(hash), |number| Item::at(self.items, *number).hash == hash).ok()?;
        Some(match self.following.remove(first.get()) {
            Some(later) => std::mem::replace(first.into_mut(), later),
            None => first.remove().0,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.first.is_empty() && self.any.is_empty()
    }

    pub fn numbers(&self) -> Vec<u32> {
        let mut numbers: Vec<_> = self.first.iter().chain(self.following.values()).chain(&self.any).copied().collect();
        numbers.sort_unstable();
        numbers
    }
}
