//! Turns a body of any format into JSON, so that one masker and one kind of path serve them all.

mod cbor;
mod compression;
mod form;
mod msgpack;
mod packing;
mod php;
mod protobuf;
mod text;
mod writer;
mod xml;

use dlqw_domain::{
    mask::{Masker, Seen, syntax::push_quoted},
    message::{BodyKind, Message, Value},
};

pub(crate) use packing::Packing;
pub(crate) use php::to_json as php_to_json;

use crate::framework::Conventions;
use writer::{Decoded, Fault};

/// RabbitMQ's own default limit. A larger body is still listed and replayed.
pub const LARGEST_SHOWN_BODY: usize = 16 << 20;

const MOST_BATCHED: usize = 10_000;

#[derive(Clone, Copy)]
pub(crate) struct Outcome {
    pub kind: BodyKind,
    pub seen: Seen,
}

impl Outcome {
    fn hidden(kind: BodyKind) -> Self {
        Self { kind, seen: Seen::Part }
    }
}

/// Appends the body as masked JSON, or nothing if it cannot be decoded.
pub(crate) fn mask(message: &Message, conventions: &dyn Conventions, masker: &mut Masker, out: &mut String) -> Outcome {
    if message.body.len() > LARGEST_SHOWN_BODY {
        return Outcome::hidden(BodyKind::TooLarge);
    }
    if conventions.is_encrypted(message) {
        return Outcome::hidden(BodyKind::Encrypted);
    }
    let declared = Declared::by(message, conventions);
    let body = match compression::undo(&message.body, &declared) {
        Ok((body, _)) => body,
        Err(kind) => return Outcome::hidden(kind),
    };
    let mut output = Output { declared, conventions, masker, out };
    let is_batch = message.properties.headers.get("springBatchFormat").and_then(Value::as_str) == Some("lengthHeader4");
    match is_batch.then(|| split_batch(&body)).flatten() {
        Some(parts) => output.batch(&parts),
        None => output.body(&body),
    }
}

/// Spring's batches put a length before each body.
fn split_batch(mut rest: &[u8]) -> Option<Vec<&[u8]>> {
    let mut parts = Vec::new();
    while let Some((length, after)) = rest.split_first_chunk().filter(|_| parts.len() < MOST_BATCHED) {
        let (part, after) = after.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        parts.push(part);
        rest = after;
    }
    (rest.is_empty() && !parts.is_empty()).then_some(parts)
}

/// What the publisher says of the body. It is often missing and sometimes wrong, so the bytes have the last word.
struct Declared<'a> {
    content_type: &'a [u8],
    encoding: &'a [u8],
}

impl<'a> Declared<'a> {
    fn by(message: &'a Message, conventions: &dyn Conventions) -> Self {
        let properties = &message.properties;
        let encoding = conventions.content_encoding(message).or(properties.content_encoding.as_deref());
        Self {
            content_type: properties.content_type.as_deref().unwrap_or_default(),
            encoding: encoding.unwrap_or_default(),
        }
    }

    fn type_has(&self, word: &str) -> bool {
        holds(self.content_type, word)
    }

    /// As `charset` in `text/plain; charset="utf-8"`.
    fn parameter(&self, name: &str) -> Option<&str> {
        parameter(str::from_utf8(self.content_type).ok()?, name)
    }
}

fn holds(text: &[u8], any_case: &str) -> bool {
    text.windows(any_case.len()).any(|window| window.eq_ignore_ascii_case(any_case.as_bytes()))
}

fn parameter<'a>(header: &'a str, name: &str) -> Option<&'a str> {
    let mut parameters = header.split([';', '\n']).filter_map(|parameter| parameter.split_once('='));
    parameters.find(|(key, _)| key.trim().eq_ignore_ascii_case(name)).map(|(_, value)| value.trim().trim_matches('"'))
}

struct Output<'a> {
    declared: Declared<'a>,
    conventions: &'a dyn Conventions,
    masker: &'a mut Masker,
    out: &'a mut String,
}

impl Output<'_> {
    fn batch(&mut self, parts: &[&[u8]]) -> Outcome {
        let mut all = Outcome { kind: BodyKind::Empty, seen: Seen::All };
        for (index, part) in parts.iter().enumerate() {
            self.out.push(if index == 0 { '[' } else { ',' });
            let start = self.out.len();
            let one = self.body(part);
            if self.out.len() == start {
                push_quoted(self.out, &format!("[{} bytes]", part.len()));
            }
            if all.seen == Seen::All {
                all = one;
            }
        }
        self.out.push(']');
        all
    }

    fn body(&mut self, body: &[u8]) -> Outcome {
        match body {
            [] => Outcome { kind: BodyKind::Empty, seen: Seen::All },
            [0xac, 0xed, 0, ..] => Outcome::hidden(BodyKind::JavaObject),
            [0x80, 2..=5, .., b'.'] => Outcome::hidden(BodyKind::Pickle),
            [b'{', b'"', ..] => self.undeclared(body),
            _ if self.declared.type_has("python-serialize") => Outcome::hidden(BodyKind::Pickle),
            _ => self.declared_format(body).unwrap_or_else(|| self.undeclared(body)),
        }
    }

    fn declared_format(&mut self, body: &[u8]) -> Option<Outcome> {
        if self.declared.type_has("msgpack") || self.declared.type_has("messagepack") {
            self.decoded(BodyKind::MessagePack, msgpack::to_json(body))
        } else if self.declared.type_has("cbor") {
            self.decoded(BodyKind::Cbor, cbor::to_json(body))
        } else if self.declared.type_has("proto") {
            self.decoded(BodyKind::Protobuf, protobuf::to_json(body))
        } else if self.declared.type_has("multipart/") {
            self.decoded(BodyKind::Form, form::multipart_to_json(body, self.declared.parameter("boundary")?))
        } else if crate::php::is_symfony_envelope(body) {
            self.decoded(BodyKind::Php, php::to_json(&crate::php::from_symfony(body)?))
        } else if let [b'O' | b'a', b':', b'0'..=b'9', ..] = body {
            self.decoded(BodyKind::Php, php::to_json(body))
        } else {
            None
        }
    }

    fn undeclared(&mut self, body: &[u8]) -> Outcome {
        match text::decode(body, &self.declared) {
            Some(text) => self.text(&text).or_else(|| self.binary(body)),
            // JSON with a stray byte is shown up to that byte.
            None if body.starts_with(b"{\"") => {
                let sound = body.utf8_chunks().next().map_or("", |chunk| chunk.valid());
                Some(self.broken_json(sound))
            }
            None => self.binary(body),
        }
        .unwrap_or(Outcome::hidden(BodyKind::Binary))
    }

    /// Only a map or a list that takes up the whole body is believed.
    fn binary(&mut self, body: &[u8]) -> Option<Outcome> {
        let first = *body.first()?;
        if matches!(first, 0x81..=0x9f | 0xdc..=0xdf)
            && let Some(outcome) = self.decoded(BodyKind::MessagePack, msgpack::to_json(body))
        {
            return Some(outcome);
        }
        if matches!(first, 0x81..=0xbf | 0xd9)
            && let Some(outcome) = self.decoded(BodyKind::Cbor, cbor::to_json(body))
        {
            return Some(outcome);
        }
        // The first field of a protobuf message has a low number.
        (first < 0x40).then(|| self.decoded(BodyKind::Protobuf, protobuf::to_json(body)))?
    }

    /// Gives `None` if the text is really binary data.
    fn text(&mut self, text: &str) -> Option<Outcome> {
        let start = self.out.len();
        let first = text.trim_ascii_start().bytes().next();
        if matches!(first, Some(b'{' | b'[' | b'"')) || self.declared.type_has("json") {
            let opened = self.conventions.open_json(text);
            if let Ok(seen) = self.masker.json(opened.as_deref().unwrap_or(text), self.out) {
                return Some(Outcome { kind: BodyKind::Json, seen });
            }
            let has_structure = ["{\"", "[{", "[[", "[\""].iter().any(|opening| self.out[start..].starts_with(opening));
            self.out.truncate(start);
            if has_structure
                || (first == Some(b'{') && text.trim_ascii_start()[1..].trim_ascii_start().starts_with('"'))
            {
                return Some(self.broken_json(text));
            }
        }
        if text::has_control_bytes(text) {
            return None;
        }
        let structured = if first == Some(b'<') {
            self.decoded(BodyKind::Xml, xml::to_json(text))
        } else if self.declared.type_has("urlencoded") || form::looks_like_one(text) {
            self.decoded(BodyKind::Form, form::to_json(text))
        } else {
            None
        };
        structured.or_else(|| {
            push_quoted(self.out, &self.masker.text(text));
            let is_meant_as_json = first == Some(b'{') || self.declared.type_has("json");
            Some(Outcome {
                kind: if is_meant_as_json { BodyKind::BrokenJson } else { BodyKind::Text },
                seen: Seen::All,
            })
        })
    }

    /// Past the break there is no telling which key a value stands under, so the rest is not shown.
    fn broken_json(&mut self, text: &str) -> Outcome {
        let mut sound = String::new();
        let _broken = self.masker.json(text, &mut sound);
        push_quoted(self.out, &(sound + " [breaks here]"));
        Outcome::hidden(BodyKind::BrokenJson)
    }

    /// Gives `None` if the body is not in that format after all.
    fn decoded(&mut self, kind: BodyKind, decoded: Result<Decoded, Fault>) -> Option<Outcome> {
        let decoded = match decoded {
            Ok(decoded) => decoded,
            Err(Fault::Malformed) => return None,
            Err(Fault::TooDeep) => return Some(Outcome::hidden(BodyKind::TooDeep)),
            Err(Fault::TooLarge) => return Some(Outcome::hidden(BodyKind::TooLarge)),
        };
        let start = self.out.len();
        match self.masker.json(&decoded.json, self.out) {
            Ok(Seen::All) => Some(Outcome { kind, seen: decoded.seen }),
            Ok(seen) => Some(Outcome { kind, seen }),
            Err(_) => {
                self.out.truncate(start);
                None
            }
        }
    }
}
