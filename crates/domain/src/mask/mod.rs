//! Masking by key: whatever stands under a name such as `password` is replaced, at any depth.

mod json;
mod keys;
mod table;
mod text;

pub const MASKED: &str = "[masked]";

/// Remembers which keys are sensitive, since the messages of a queue repeat them.
#[derive(Default)]
pub struct Masker {
    known_keys: foldhash::HashMap<Box<str>, bool>,
    /// How many strings deep the JSON being masked was packed.
    packing: u8,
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
