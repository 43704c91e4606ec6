use dlqw_domain::message::BodyKind;

use super::{LONGEST_PART, cut, error_pattern::is_id};
use crate::json::Json;

const MOST_KEYS: usize = 200;

/// A body's top-level keys in name order, such as `{amount, id}`, or else its kind.
pub(crate) fn body_shape(kind: BodyKind, body: Json) -> String {
    // Protobuf leaves out every field that has its default value.
    let has_keys = kind != BodyKind::Protobuf && body.raw().starts_with('{');
    match kind {
        BodyKind::Empty => return "no body".into(),
        _ if has_keys => {}
        _ if body.raw().starts_with('[') => return "[…]".into(),
        _ => return kind.label().into(),
    }
    let mut keys = Vec::with_capacity(32);
    keys.extend(body.members().take(MOST_KEYS).map(|(key, _)| if is_map_key(key) { "*" } else { key }));
    keys.sort_unstable();
    keys.dedup();
    let mut shape = String::with_capacity(LONGEST_PART);
    for key in &keys {
        shape.extend([if shape.is_empty() { "{" } else { ", " }, cut(key, LONGEST_PART)]);
    }
    if shape.len() >= LONGEST_PART {
        // Shapes that differ only past the cut must stay apart.
        let digest = blake3::hash(shape.as_bytes()).to_hex();
        shape = format!("{}… {}", cut(&shape, LONGEST_PART - 16), &digest[..8]);
    }
    if keys.is_empty() { "{}".into() } else { shape + "}" }
}

/// An id used as a key, unlike `address2`.
fn is_map_key(key: &str) -> bool {
    let digits = key.bytes().filter(u8::is_ascii_digit).count();
    digits > 0 && (digits >= 3 || digits == key.len()) && is_id(key)
}
