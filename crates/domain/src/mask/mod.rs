//! Masking by key: whatever stands under a name such as `password` is replaced, at any depth.

mod json;
mod keys;
mod path;
mod rules;
mod table;
mod text;

pub use path::{BadPath, JsonPath, Step};
pub use rules::MaskRules;

pub const MASKED: &str = "[masked]";

/// Remembers which keys are sensitive, since the messages of a queue repeat them.
#[derive(Default)]
pub struct Masker {
    known_keys: foldhash::HashMap<Box<str>, bool>,
    /// How many strings deep the JSON being masked was packed.
    packing: u8,
}

impl Masker {
    pub fn new(rules: &MaskRules) -> Self {
        let exempt = rules.exempt_keys.iter().map(|key| (key.as_str().into(), false));
        let added = rules.mask_keys.iter().map(|key| (key.as_str().into(), true));
        Self { known_keys: exempt.chain(added).collect(), packing: 0 }
    }
}

fn push_quoted(out: &mut String, text: &str) {
    if text.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\')) {
        out.push_str(&serde_json::Value::from(text).to_string());
    } else {
        out.extend(["\"", text, "\""]);
    }
}

#[cfg(test)]
mod tests;
