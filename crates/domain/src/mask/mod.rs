//! Masking: by key, whatever stands under a name such as `password`; by value, whatever looks like a secret.

mod json;
mod keys;
mod memory;
mod path;
mod rules;
pub mod syntax;
mod table;
mod text;
mod treatment;

use std::borrow::Cow;

pub use json::{BrokenJson, DEEPEST_NESTING, Seen};
pub use path::{BadPath, JsonPath, Step};
pub use rules::MaskRules;

use json::Walk;
use keys::Keys;
use treatment::{PathRule, Place};

pub const MASKED: &str = "[masked]";

/// Enough for a binary UUID or SHA-1 used as an id.
const LONGEST_BINARY_ID: usize = 20;

/// Remembers what it made of each key, since the messages of a queue repeat them.
#[derive(Default)]
pub struct Masker {
    keys: Keys,
    paths: Vec<PathRule>,
    reveals: bool,
}

impl Masker {
    /// Skips any rule that [`MaskRules::validate`] would refuse.
    pub fn new(rules: &MaskRules) -> Self {
        let paths = PathRule::all(rules);
        Self { keys: Keys::new(rules, paths.iter().filter_map(PathRule::masked_key)), paths, reveals: false }
    }

    /// Writes the same forms, but masks nothing.
    pub fn revealing() -> Self {
        Self { reveals: true, ..Self::default() }
    }

    /// Appends the compact, masked form of a JSON body. If it is broken, that is as far as it was sound.
    pub fn json(&mut self, json: &str, out: &mut String) -> Result<Seen, BrokenJson> {
        Walk::new(&mut self.keys, json, out).document(&Place::root(&self.paths, self.reveals))
    }

    pub fn text<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        self.text_under(keys::Class::Plain, text)
    }

    /// Where free text would be masked, in order.
    pub fn secret_spans(&mut self, text: &str) -> Vec<std::ops::Range<usize>> {
        text::secret_spans(&mut self.keys, text)
    }

    /// Bytes that may not be text at all.
    pub fn bytes<'a>(&mut self, bytes: &'a [u8]) -> Cow<'a, str> {
        self.bytes_under(keys::Class::Plain, bytes)
    }

    fn text_under<'a>(&mut self, key: keys::Class, text: &'a str) -> Cow<'a, str> {
        let place = Place::outside_body(&self.paths, self.reveals, key);
        json::mask_string(&mut self.keys, text, &place, 0).0.map_or(text.into(), Cow::Owned)
    }

    fn bytes_under<'a>(&mut self, key: keys::Class, bytes: &'a [u8]) -> Cow<'a, str> {
        match str::from_utf8(bytes) {
            Ok(text) if memchr::memchr(0, bytes).is_none() => self.text_under(key, text),
            _ if self.reveals => hex(bytes).into(),
            _ => binary(bytes).into(),
        }
    }
}

/// How bytes that are not text are shown: a short id in hex, anything else by its size.
pub fn binary(bytes: &[u8]) -> String {
    // Hex would spell out text that has only a stray byte in it.
    let printable = bytes.iter().filter(|byte| matches!(byte, b' '..=b'~')).count();
    let is_id = bytes.len() <= LONGEST_BINARY_ID && (bytes.len() < 6 || printable * 4 < bytes.len() * 3);
    if is_id { hex(bytes) } else { format!("[{} bytes]", bytes.len()) }
}

pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    "0x".chars().chain(digits.filter_map(|digit| char::from_digit(digit.into(), 16))).collect()
}

#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;
