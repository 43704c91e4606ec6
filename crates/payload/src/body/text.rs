//! Text in its declared charset.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::Declared;

pub(super) fn decode<'a>(body: &'a [u8], declared: &Declared) -> Option<Cow<'a, str>> {
    let (encoding, text) = detect(body, declared);
    if encoding == UTF_8 {
        return simdutf8::basic::from_utf8(text).ok().map(Cow::Borrowed);
    }
    encoding.decode_without_bom_handling_and_without_replacement(text)
}

/// `None` if the charset lacks one of the letters.
pub(super) fn encode(text: &str, encoding: &'static Encoding) -> Option<Vec<u8>> {
    if encoding == UTF_16LE || encoding == UTF_16BE {
        let bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        return Some(text.encode_utf16().flat_map(bytes).collect());
    }
    let (bytes, _, is_lossy) = encoding.encode(text);
    (!is_lossy).then(|| bytes.into_owned())
}

/// The charset, and the body after any byte-order mark.
pub(super) fn detect<'a>(body: &'a [u8], declared: &Declared) -> (&'static Encoding, &'a [u8]) {
    let (encoding, text) = match body {
        [0xef, 0xbb, 0xbf, text @ ..] => (UTF_8, text),
        // Any binary data may start like a byte-order mark, so an ASCII letter must follow.
        [0xff, 0xfe, _, 0, ..] => (UTF_16LE, &body[2..]),
        [0xfe, 0xff, 0, ..] => (UTF_16BE, &body[2..]),
        _ => match charset(body, declared) {
            Some(encoding) => {
                Encoding::for_bom(body).map_or((encoding, body), |(marked, length)| (marked, &body[length..]))
            }
            None => (UTF_8, body),
        },
    };
    // Read as UTF-16, mislabelled ASCII would turn into ideographs that no detector knows, and be shown.
    let is_mislabelled =
        (encoding == UTF_16LE || encoding == UTF_16BE) && text.len() == body.len() && !body.contains(&0);
    (if is_mislabelled { UTF_8 } else { encoding }, text)
}

fn charset(body: &[u8], declared: &Declared) -> Option<&'static Encoding> {
    // Celery and Spring put the charset in the content encoding, Spring after any `gzip:`.
    let from_encoding =
        || declared.encoding.rsplit(|byte| b":,".contains(byte)).next().filter(|label| !label.is_empty());
    let label = declared.parameter("charset").map(str::as_bytes).or_else(from_encoding);
    label
        .and_then(Encoding::for_label_no_replacement)
        .or_else(|| Encoding::for_label_no_replacement(xml_charset(body)?))
}

fn xml_charset(body: &[u8]) -> Option<&[u8]> {
    let declaration = body.strip_prefix(b"<?xml ")?.get(..100).unwrap_or(body);
    let mut pieces = declaration.split(|byte| b"\"'".contains(byte));
    pieces.find(|piece| piece.ends_with(b"encoding=")).and_then(|_| pieces.next())
}

/// Tabs, line ends and a terminal's colour codes are still text.
pub(super) fn has_control_bytes(text: &str) -> bool {
    text.bytes().fold(false, |found, byte| found | ((byte < b' ') & !matches!(byte, b'\t' | b'\n' | b'\r' | 0x1b)))
}
