//! Matches sixteen patterns of four bytes at once, with one table look-up and one shift for each byte of text.
//!
//! A `u64` has four lanes of sixteen bits. In a byte's table entry, bit `p` of lane `n` is clear if pattern `p` allows
//! that byte in place `n`. Shifting the state by a lane and or-ing in the entry leaves a clear bit in the top lane just
//! where all four places matched.

use super::credential::KEY_PREFIXES;

#[derive(Clone, Copy)]
pub(super) enum Sign {
    Separator,
    At,
    Escape,
    Card,
    Iban,
    Scheme,
    Armor,
    Password,
    Prefix,
}

#[derive(Clone, Copy)]
enum Allow {
    Any,
    OneOf(&'static str),
    AnyCase(u8),
    Letter,
    Digit,
    Boundary,
}

use Allow::*;

/// Each with the place at which its detector starts.
const PATTERNS: [(Sign, usize, [Allow; 4]); 9] = [
    (Sign::Separator, 3, [Any, Any, Any, OneOf(":=>")]),
    (Sign::At, 3, [Any, Any, Any, OneOf("@")]),
    (Sign::Escape, 3, [Any, Any, Any, OneOf("%&\\")]),
    (Sign::Card, 1, [Boundary, OneOf("23456"), Digit, Digit]),
    (Sign::Iban, 1, [Boundary, Letter, Letter, Digit]),
    (Sign::Scheme, 0, [AnyCase(b'b'), AnyCase(b'e'), AnyCase(b'a'), AnyCase(b'r')]),
    (Sign::Scheme, 0, [AnyCase(b'b'), AnyCase(b'a'), AnyCase(b's'), AnyCase(b'i')]),
    (Sign::Armor, 0, [OneOf("B"), OneOf("E"), OneOf("G"), OneOf("I")]),
    (Sign::Password, 0, [AnyCase(b'p'), AnyCase(b'a'), AnyCase(b's'), AnyCase(b's')]),
];

/// The prefixes of API keys share the patterns that are left.
const PREFIX_PATTERNS: usize = 16 - PATTERNS.len();

static TABLE: [u64; 256] = {
    let mut table = [u64::MAX; 256];
    let mut cell = 0;
    while cell < 256 * 4 {
        let (byte, place) = ((cell / 4) as u8, cell % 4);
        let mut index = 0;
        while index < PATTERNS.len() {
            table[cell / 4] &= !((allows(PATTERNS[index].2[place], byte) as u64) << (place * 16 + index));
            index += 1;
        }
        index = 0;
        while index < KEY_PREFIXES.len() {
            let prefix = KEY_PREFIXES[index].0.as_bytes();
            let pattern = PATTERNS.len() + index * PREFIX_PATTERNS / KEY_PREFIXES.len();
            table[cell / 4] &= !(((place >= prefix.len() || prefix[place] == byte) as u64) << (place * 16 + pattern));
            index += 1;
        }
        cell += 1;
    }
    table
};

const fn allows(allow: Allow, byte: u8) -> bool {
    match allow {
        Any => true,
        AnyCase(letter) => byte.to_ascii_lowercase() == letter,
        Letter => byte.is_ascii_alphabetic(),
        Digit => byte.is_ascii_digit(),
        Boundary => !byte.is_ascii_alphanumeric(),
        OneOf(set) => {
            let mut index = 0;
            while index < set.len() && set.as_bytes()[index] != byte {
                index += 1;
            }
            index < set.len()
        }
    }
}

const TOP_LANE: u64 = 0xffff << 48;

/// As if spaces came before the text.
static START: u64 = TABLE[b' ' as usize] << 32 | TABLE[b' ' as usize] << 16 | TABLE[b' ' as usize];

pub(super) struct Signs<'a> {
    bytes: &'a [u8],
    read: usize,
    state: u64,
    /// The patterns that end at the last byte read and have not been given yet.
    matched: u16,
}

impl<'a> Signs<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, read: 0, state: START, matched: 0 }
    }

    /// Reads on to the next sign.
    #[inline]
    pub fn has_more(&mut self) -> bool {
        let mut state = self.state;
        let ends_a_pattern = |byte: &u8| {
            state = state << 16 | TABLE[usize::from(*byte)];
            state < TOP_LANE
        };
        if self.matched == 0
            && let Some(offset) = self.bytes[self.read..].iter().position(ends_a_pattern)
        {
            (self.read, self.state, self.matched) = (self.read + offset + 1, state, !(state >> 48) as u16);
        }
        self.matched != 0
    }

    pub fn skip_to(&mut self, at: usize) {
        if at > self.read {
            *self = Self { read: at, state: u64::MAX, matched: 0, ..*self };
        }
    }
}

impl Iterator for Signs<'_> {
    type Item = (Sign, usize);

    #[inline]
    fn next(&mut self) -> Option<(Sign, usize)> {
        self.has_more().then_some(())?;
        let pattern = PATTERNS.get(self.matched.trailing_zeros() as usize);
        self.matched &= self.matched - 1;
        let (sign, place) = pattern.map_or((Sign::Prefix, 0), |(sign, place, _)| (*sign, *place));
        Some((sign, (self.read + place).saturating_sub(4)))
    }
}
