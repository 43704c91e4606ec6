//! Steps through JSON text without building a tree, so that numbers keep their digits and a million bodies can be
//! looked into in a second. The text has been checked already; if it is not JSON, the steps merely end early.

use std::borrow::Cow;

/// A string's content, or any other value's own text.
pub fn text(json: &str) -> Cow<'_, str> {
    match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(content) if !content.contains('\\') => content.into(),
        Some(content) => serde_json::from_str::<String>(json).map_or(content.into(), Cow::Owned),
        None => json.into(),
    }
}

/// The object or array that a string holds, as it does when a body was encoded twice.
pub fn unpack(json: &str) -> Option<Cow<'_, str>> {
    if !json.starts_with("\"{") && !json.starts_with("\"[") {
        return None;
    }
    Some(text(json)).filter(|packed| serde_json::from_str::<serde::de::IgnoredAny>(packed).is_ok())
}

/// An array's elements, or an object's keys and values in turn.
pub fn children(json: &str) -> impl Iterator<Item = &str> {
    let (bytes, mut at) = (json.as_bytes(), 1);
    std::iter::from_fn(move || {
        while matches!(bytes.get(at)?, b',' | b':' | b' ' | b'\t' | b'\r' | b'\n') {
            at += 1;
        }
        let start = at;
        at = value_end(bytes, start);
        json.get(start..at).filter(|child| !child.is_empty())
    })
}

pub fn entries(object: &str) -> impl Iterator<Item = (Cow<'_, str>, &str)> {
    let mut children = children(object);
    std::iter::from_fn(move || Some((text(children.next()?), children.next()?)))
}

fn value_end(bytes: &[u8], start: usize) -> usize {
    match bytes[start] {
        b'"' => string_end(bytes, start),
        b'{' | b'[' => container_end(bytes, start),
        _ => start + bytes[start..].iter().take_while(|byte| !matches!(byte, b',' | b'}' | b']' | ..=b' ')).count(),
    }
}

fn string_end(bytes: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while let Some(offset) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if bytes[at + offset] == b'"' {
            return at + offset + 1;
        }
        at += offset + 2;
    }
    bytes.len()
}

fn container_end(bytes: &[u8], start: usize) -> usize {
    let (mut at, mut depth) = (start, 0_usize);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => at = string_end(bytes, at) - 1,
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return at + 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    at
}
