//! Bytes and numbers, spelled so that people can read them and JSON tools do not change them.

use std::fmt;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{self, MapAccess, Visitor},
};

/// Escapes can double a text, and a line has a limit. Base64 adds a third at most.
const LONGEST_PLAIN: usize = 64 << 20;

/// A string where the bytes are text, else `{"base64": "..."}`.
#[derive(Default)]
pub struct Octets(pub Bytes);

impl Serialize for Octets {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let is_control = |byte: &u8| byte.is_ascii_control() && !b"\t\r\n".contains(byte);
        match str::from_utf8(&self.0) {
            Ok(text) if text.len() <= LONGEST_PLAIN && !self.0.iter().any(is_control) => serializer.serialize_str(text),
            _ => serializer.collect_map([("base64", BASE64_STANDARD.encode(&self.0))]),
        }
    }
}

impl<'de> Deserialize<'de> for Octets {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OctetsVisitor)
    }
}

struct OctetsVisitor;

impl<'de> Visitor<'de> for OctetsVisitor {
    type Value = Octets;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("text or base64")
    }

    fn visit_str<E>(self, text: &str) -> Result<Octets, E> {
        Ok(Octets(Bytes::copy_from_slice(text.as_bytes())))
    }

    fn visit_map<Map: MapAccess<'de>>(self, mut map: Map) -> Result<Octets, Map::Error> {
        let encoded = map.next_entry::<String, String>()?.filter(|(key, _)| key == "base64");
        let bytes = encoded.and_then(|(_, encoded)| BASE64_STANDARD.decode(encoded).ok());
        bytes.map(|bytes| Octets(bytes.into())).ok_or_else(|| de::Error::custom("bad base64"))
    }
}

/// Its shortest exact decimal. A NaN has none, so it is given as its bits.
pub fn spell_float(number: impl fmt::Debug, is_nan: bool, bits: u64) -> String {
    if is_nan { format!("{bits:#x}") } else { format!("{number:?}") }
}

pub fn float_bits<Float: std::str::FromStr, Bits: TryFrom<u64>>(text: &str, bits: fn(Float) -> Bits) -> Option<Bits> {
    match text.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok()?.try_into().ok(),
        None => text.parse().ok().map(bits),
    }
}
