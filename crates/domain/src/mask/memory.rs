//! What was made of each key before. Looking a key up is the masker's commonest act.

const SLOTS: usize = 1024;
const MOST_REMEMBERED: usize = 20_000;
const LONGEST_REMEMBERED: usize = 200;

/// A key of up to 32 bytes, exactly: its length, and words that between them cover it.
type Packed = (usize, [u64; 4]);

pub(super) struct Memory<Fact> {
    /// Short keys, each in the one slot that it may have. A hit needs no pointer and no call.
    recent: Box<[Option<(Packed, Fact)>]>,
    all: foldhash::HashMap<Box<str>, Fact>,
}

impl<Fact: Copy> Default for Memory<Fact> {
    fn default() -> Self {
        Self { recent: vec![None; SLOTS].into(), all: Default::default() }
    }
}

impl<Fact: Copy> Memory<Fact> {
    #[inline]
    pub fn get(&mut self, key: &str) -> Option<Fact> {
        let Some(packed) = pack(key.as_bytes()) else { return self.all.get(key).copied() };
        let mixed = (packed.1[0] ^ packed.1[3].rotate_left(29) ^ packed.0 as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = &mut self.recent[(mixed >> (64 - SLOTS.ilog2())) as usize];
        match slot {
            Some((known, fact)) if *known == packed => Some(*fact),
            _ => Some(slot.insert((packed, *self.all.get(key)?)).1),
        }
    }

    pub fn insert(&mut self, key: &str, fact: Fact) {
        if self.all.len() == MOST_REMEMBERED {
            self.all.clear();
        }
        if key.len() <= LONGEST_REMEMBERED {
            self.all.insert(key.into(), fact);
        }
    }
}

#[inline]
fn pack(key: &[u8]) -> Option<Packed> {
    let word = |at: usize| key[at..].first_chunk().map_or(0, |chunk| u64::from_le_bytes(*chunk));
    let half = |at: usize| key[at..].first_chunk().map_or(0, |chunk| u32::from_le_bytes(*chunk).into());
    let words = match key.len() {
        0 => [0; 4],
        length @ 1..4 => [key[0].into(), key[length / 2].into(), 0, key[length - 1].into()],
        length @ 4..8 => [half(0), 0, 0, half(length - 4)],
        length @ 8..=16 => [word(0), 0, 0, word(length - 8)],
        length @ 17..=32 => [word(0), word(8), word(length - 16), word(length - 8)],
        _ => return None,
    };
    Some((key.len(), words))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_differ_in_any_one_byte_are_told_apart() {
        let mut memory = Memory::default();
        for length in 1..40 {
            let key = "a".repeat(length);
            memory.insert(&key, length);
            for at in 0..length {
                assert_eq!(memory.get(&key), Some(length));
                assert_eq!(memory.get(&[&key[..at], "b", &key[at + 1..]].concat()), None);
            }
        }
    }
}
