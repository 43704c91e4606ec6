//! PHP's `serialize` format, read as plain tokens. No object is ever built.

use base64::{Engine, prelude::BASE64_STANDARD};

pub(crate) enum Token<'a> {
    Null,
    Bool(bool),
    /// As written, which may be `INF` or `NAN`.
    Number(&'a str),
    Text(&'a [u8]),
    /// `Class:Case`
    Enum(&'a [u8]),
    /// Points at an earlier value by its number. An alias takes no number of its own.
    Reference {
        to: usize,
        is_alias: bool,
    },
    /// An object that wrote its own bytes.
    Custom {
        class: &'a [u8],
    },
    /// An array, or an object of that class. Keys and values follow in turn, up to a `Close`.
    Open {
        class: Option<&'a [u8]>,
        length: usize,
    },
    Close,
}

pub(crate) struct Tokens<'a> {
    bytes: &'a [u8],
    pub at: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    pub fn is_at_end(&self) -> bool {
        self.at == self.bytes.len()
    }

    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let taken = self.bytes[self.at..].get(..length)?;
        self.at += length;
        Some(taken)
    }

    fn expect(&mut self, wanted: &[u8]) -> Option<()> {
        (self.take(wanted.len())? == wanted).then_some(())
    }

    fn up_to(&mut self, end: u8) -> Option<&'a str> {
        let length = self.bytes[self.at..].iter().take(400).position(|byte| *byte == end)?;
        str::from_utf8(&self.take(length + 1)?[..length]).ok()
    }

    fn count(&mut self, end: u8) -> Option<usize> {
        self.up_to(end)?.parse().ok()
    }

    /// `3:"abc"` and one byte more.
    fn string(&mut self, end: u8) -> Option<&'a [u8]> {
        let length = self.count(b':')?;
        self.expect(b"\"")?;
        let text = self.take(length)?;
        self.expect(&[b'"', end]).map(|()| text)
    }

    fn open(&mut self, class: Option<&'a [u8]>) -> Option<Token<'a>> {
        let length = self.count(b':')?;
        self.expect(b"{").map(|()| Token::Open { class, length })
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let kind = self.take(1)?[0];
        match kind {
            b'}' => return Some(Token::Close),
            b'N' => return self.expect(b";").map(|()| Token::Null),
            _ => self.expect(b":")?,
        }
        Some(match kind {
            b'b' => Token::Bool(self.up_to(b';')? == "1"),
            b'i' | b'd' => Token::Number(self.up_to(b';')?),
            b's' => Token::Text(self.string(b';')?),
            b'E' => Token::Enum(self.string(b';')?),
            b'r' | b'R' => Token::Reference { to: self.count(b';')?, is_alias: kind == b'R' },
            b'a' => self.open(None)?,
            b'O' => {
                let class = self.string(b':')?;
                self.open(Some(class))?
            }
            b'C' => {
                let (class, length) = (self.string(b':')?, self.count(b':')?);
                self.take(length.checked_add(2)?)?;
                Token::Custom { class }
            }
            _ => return None,
        })
    }
}

/// A private or protected property's name comes after its class, between NULs.
pub(crate) fn property_name(key: &[u8]) -> &[u8] {
    key.rsplit(|byte| *byte == 0).next().unwrap_or(key)
}

const ENVELOPE: &[u8] = br#"O:36:\"Symfony"#;
const ENVELOPE_IN_BASE64: &[u8] = b"TzozNjpcIlN5bWZv";

pub(crate) fn is_symfony_envelope(body: &[u8]) -> bool {
    body.starts_with(ENVELOPE) || body.starts_with(ENVELOPE_IN_BASE64)
}

/// Symfony escapes what PHP wrote with backslashes, and puts that in base64 unless it is UTF-8.
pub(crate) fn from_symfony(body: &[u8]) -> Option<Vec<u8>> {
    let decoded = if body.ends_with(b"}") { None } else { Some(BASE64_STANDARD.decode(body).ok()?) };
    let mut escaped = decoded.as_deref().unwrap_or(body);
    let mut serialized = Vec::with_capacity(escaped.len());
    while let Some(at) = memchr::memchr(b'\\', escaped) {
        serialized.extend_from_slice(&escaped[..at]);
        serialized.push(Some(*escaped.get(at + 1)?).filter(|byte| *byte != b'0').unwrap_or(0));
        escaped = &escaped[at + 2..];
    }
    serialized.extend_from_slice(escaped);
    Some(serialized)
}

pub(crate) fn to_symfony(serialized: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(serialized.len() * 9 / 8);
    for byte in serialized {
        match byte {
            0 => escaped.extend(b"\\0"),
            b'"' | b'\'' | b'\\' => escaped.extend([b'\\', *byte]),
            _ => escaped.push(*byte),
        }
    }
    if str::from_utf8(&escaped).is_ok() { escaped } else { BASE64_STANDARD.encode(escaped).into() }
}
