//! JSON's tokens. Working on the text itself lets numbers keep their digits and keys their order.

use std::borrow::Cow;

/// The first quote, backslash or control character from `at` on, eight bytes at a time.
#[inline]
pub(super) fn plain_end(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word;
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(*chunk);
        let found = (below(word, 0x20) | below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5c), 1)) & (ONES << 7);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    while bytes.get(at).is_some_and(|byte| !matches!(byte, b'"' | b'\\' | ..b' ')) {
        at += 1;
    }
    at
}

#[inline]
pub fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while matches!(bytes.get(at), Some(b' ' | b'\n' | b'\r' | b'\t')) {
        at += 1;
    }
    at
}

/// Just past the string that opens at `start`.
#[inline]
pub fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    loop {
        at = plain_end(bytes, at);
        match bytes.get(at)? {
            b'"' => return Some(at + 1),
            b'\\' => at += 2,
            _ => return None,
        }
    }
}

/// Just past the value that starts at `start`. It matches quotes and brackets, and checks nothing else.
pub fn value_end(bytes: &[u8], start: usize) -> Option<usize> {
    match bytes.get(start)? {
        b'"' => return string_end(bytes, start),
        b'{' | b'[' => {}
        _ => {
            let length = bytes[start..].iter().position(|byte| matches!(byte, b',' | b'}' | b']' | ..=b' '));
            return Some(length.map_or(bytes.len(), |length| start + length)).filter(|end| *end > start);
        }
    }
    let (mut at, mut depth) = (start, 0_usize);
    loop {
        match bytes.get(at)? {
            b'"' => at = string_end(bytes, at)? - 1,
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return Some(at + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}

pub(super) fn is_number(token: &[u8]) -> bool {
    fn after_digits(bytes: &[u8]) -> Option<&[u8]> {
        let count = bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| &bytes[count..])
    }
    let unsigned = token.strip_prefix(b"-").unwrap_or(token);
    let mut rest = unsigned.strip_prefix(b"0").or_else(|| after_digits(unsigned));
    if let Some([b'.', fraction @ ..]) = rest {
        rest = after_digits(fraction);
    }
    if let Some([b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..]) = rest {
        rest = after_digits(exponent);
    }
    rest.is_some_and(<[u8]>::is_empty)
}

/// What stands between a string's quotes, as text. Half a surrogate pair becomes U+FFFD.
pub fn unescape(mut escaped: &str) -> Option<Cow<'_, str>> {
    let mut text = String::new();
    while let Some(at) = memchr::memchr(b'\\', escaped.as_bytes()) {
        text.reserve(escaped.len());
        text.push_str(&escaped[..at]);
        let (letter, length) = match escaped.as_bytes().get(at + 1)? {
            b'n' => ('\n', 2),
            b'r' => ('\r', 2),
            b't' => ('\t', 2),
            b'b' => ('\u{8}', 2),
            b'f' => ('\u{c}', 2),
            same @ (b'"' | b'\\' | b'/') => (char::from(*same), 2),
            _ => code_point(&escaped[at..])?,
        };
        text.push(letter);
        escaped = &escaped[at + length..];
    }
    Some(if text.is_empty() { escaped.into() } else { (text + escaped).into() })
}

fn code_point(text: &str) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix("\\u").filter(|digits| !digits.starts_with('+'))?;
        u16::from_str_radix(digits, 16).ok()
    };
    let letter = char::decode_utf16([unit(0)?, unit(6).unwrap_or(0)]).next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
    Some((letter, letter.len_utf16() * 6))
}

pub fn push_quoted(out: &mut String, text: &str) {
    out.reserve(text.len() + 2);
    out.push('"');
    let mut from = 0;
    loop {
        let at = plain_end(text.as_bytes(), from);
        out.push_str(&text[from..at]);
        match text.as_bytes().get(at) {
            None => return out.push('"'),
            Some(b'"') => out.push_str("\\\""),
            Some(b'\\') => out.push_str("\\\\"),
            Some(b'\n') => out.push_str("\\n"),
            Some(b'\r') => out.push_str("\\r"),
            Some(b'\t') => out.push_str("\\t"),
            Some(control) => {
                out.push_str(if *control < 16 { "\\u000" } else { "\\u001" });
                out.extend(char::from_digit(u32::from(control & 15), 16));
            }
        }
        from = at + 1;
    }
}

pub fn quoted(text: &str) -> String {
    let mut out = String::new();
    push_quoted(&mut out, text);
    out
}
