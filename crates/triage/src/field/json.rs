//! Steps through JSON text without building a tree, so that numbers keep their digits and a million bodies can be
//! looked into in a second. The text has been checked already; if it is not JSON, the steps merely end early.

use std::borrow::Cow;

use dlqw_domain::mask::syntax::value_end;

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
        at = value_end(bytes, start)?;
        json.get(start..at)
    })
}

pub fn entries(object: &str) -> impl Iterator<Item = (Cow<'_, str>, &str)> {
    let mut children = children(object);
    std::iter::from_fn(move || Some((text(children.next()?), children.next()?)))
}
