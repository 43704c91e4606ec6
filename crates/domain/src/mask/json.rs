//! Masks JSON token by token, so that numbers keep their digits, keys their order, and depth costs no stack.

use std::borrow::Cow;

use super::{MASKED, Masker, push_quoted};

impl Masker {
    /// Appends the compact, masked form of a JSON object or array. Anything else appends nothing and gives `false`:
    /// without keys there is no telling what is secret.
    pub fn json(&mut self, json: &str, out: &mut String) -> bool {
        let has_keys = json.trim_start().starts_with(['{', '[']);
        if !has_keys || serde_json::from_str::<serde::de::IgnoredAny>(json).is_err() {
            return false;
        }
        let bytes = json.as_bytes();
        let mut at = 0;
        // Lists of settings spell a key as a value: {"name": "password", "value": "..."}.
        let (mut under_name, mut names_a_secret) = (false, false);
        while at < bytes.len() {
            if bytes[at] != b'"' {
                names_a_secret &= bytes[at] != b'}';
                if !bytes[at].is_ascii_whitespace() {
                    out.push(char::from(bytes[at]));
                }
                at += 1;
                continue;
            }
            let (end, escaped) = string_end(bytes, at);
            let text = if escaped {
                serde_json::from_str::<String>(&json[at..end]).ok().map(Cow::Owned)
            } else {
                Some(Cow::Borrowed(&json[at + 1..end - 1]))
            };
            at = skip_space(bytes, end);
            let shown = text.as_deref().unwrap_or(MASKED);
            if bytes.get(at) != Some(&b':') {
                names_a_secret |= under_name && self.is_sensitive(shown);
                push_quoted(out, &self.text(shown));
                continue;
            }
            push_quoted(out, shown);
            under_name = shown.eq_ignore_ascii_case("name") || shown.eq_ignore_ascii_case("key");
            if text.is_none() || self.is_sensitive(shown) || (names_a_secret && shown.eq_ignore_ascii_case("value")) {
                out.push(':');
                push_quoted(out, MASKED);
                at = value_end(bytes, at + 1);
            }
        }
        true
    }
}

fn skip_space(bytes: &[u8], from: usize) -> usize {
    bytes.len() - bytes[from..].trim_ascii_start().len()
}

/// Just past the string that opens at `start`, and whether it holds an escape.
fn string_end(bytes: &[u8], start: usize) -> (usize, bool) {
    let (mut at, mut escaped) = (start + 1, false);
    while let Some(offset) = memchr::memchr2(b'"', b'\\', &bytes[at..]) {
        if bytes[at + offset] == b'"' {
            return (at + offset + 1, escaped);
        }
        (at, escaped) = (at + offset + 2, true);
    }
    (bytes.len(), escaped)
}

/// The comma or bracket that ends the value starting at `at`.
fn value_end(bytes: &[u8], mut at: usize) -> usize {
    let mut depth = 0_usize;
    while at < bytes.len() {
        match bytes[at] {
            b'"' => at = string_end(bytes, at).0 - 1,
            b'{' | b'[' => depth += 1,
            b',' | b'}' | b']' if depth == 0 => break,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    at
}
