//! Where a value ends in free text. In doubt it runs on.

use std::ops::Range;

use memchr::memmem;

use super::{byte_at, byte_before, run_end, run_start, within};

fn line_end(bytes: &[u8], start: usize) -> usize {
    memchr::memchr2(b'\n', b'\r', &bytes[start..]).map_or(bytes.len(), |offset| start + offset)
}

/// A value in quotes, escaped or not, or in brackets.
pub(super) fn enclosed(bytes: &[u8], start: usize) -> Option<Range<usize>> {
    if matches!(byte_at(bytes, start), b'{' | b'[' | b'(') {
        return Some(start..word_end(bytes, bracket_end(bytes, start, false)));
    }
    // Python writes b'...' and u'...'.
    let escapes_start = start + usize::from(matches!(byte_at(bytes, start), b'b' | b'u' | b'r'));
    let open = run_end(within(bytes, start, 64), escapes_start, |byte| byte == b'\\');
    matches!(byte_at(bytes, open), b'"' | b'\'' | b'`').then(|| open + 1..quote_end(bytes, open, open - escapes_start))
}

/// Where the text in the quote at `open` ends. The closing quote is escaped just as the opening one is.
fn quote_end(bytes: &[u8], open: usize, escapes: usize) -> usize {
    let mut at = open + 1;
    while let Some(offset) = memchr::memchr(bytes[open], &bytes[at..]) {
        let quote = at + offset;
        let backslashes = quote - run_start(bytes, quote, offset, |byte| byte == b'\\');
        // SQL doubles a quote, and careless text leaves one in the middle of a word.
        let next = byte_at(bytes, quote + 1);
        let is_doubled = next == bytes[open] && byte_at(bytes, quote + 2).is_ascii_alphanumeric();
        if backslashes % (2 * escapes + 2) == escapes && !is_doubled && !next.is_ascii_alphanumeric() {
            return quote - escapes;
        }
        at = quote + 1;
    }
    bytes.len()
}

/// Just past the bracket that matches the one at `open`.
fn bracket_end(bytes: &[u8], open: usize, stops_at_line_end: bool) -> usize {
    let (mut at, mut depth) = (open, 0_usize);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' | b'\'' if !byte_before(bytes, at).is_ascii_alphanumeric() => {
                let escapes = at - run_start(bytes, at, 64, |byte| byte == b'\\');
                at = quote_end(bytes, at, escapes) + escapes;
            }
            b'{' | b'[' | b'(' => depth += 1,
            b'}' | b']' | b')' if depth == 1 => return at + 1,
            b'}' | b']' | b')' => depth -= 1,
            b'\n' if stops_at_line_end => return at,
            _ => {}
        }
        at += 1;
    }
    bytes.len()
}

pub(super) fn is_next_key(bytes: &[u8], start: usize) -> bool {
    key_separator(bytes, start).is_some_and(|at| bytes[at] == b':' || !matches!(byte_at(bytes, at + 1), b'=' | ..=b' '))
}

/// The `=` or `:` after the key that starts here.
fn key_separator(bytes: &[u8], start: usize) -> Option<usize> {
    let near = within(bytes, start, 64);
    let end = run_end(near, start, |byte| byte.is_ascii_alphanumeric() || b"_-.\"'\\".contains(&byte));
    (end > start && matches!(byte_at(near, end), b'=' | b':')).then_some(end)
}

/// Punctuation ends a word only where something else plainly starts.
fn word_end(bytes: &[u8], mut at: usize) -> usize {
    const CLOSERS: &[u8] = b"\"')]}>,;\\";
    loop {
        match byte_at(bytes, at) {
            ..=b' ' => return at.min(bytes.len()),
            b'&' | b';' | b',' if is_next_key(bytes, at + 1) => return at,
            b'(' | b'[' | b'{' => at = bracket_end(bytes, at, true),
            closer if CLOSERS.contains(&closer) => {
                let after = run_end(within(bytes, at, 8), at, |byte| CLOSERS.contains(&byte));
                if byte_at(bytes, after) <= b' ' || (bytes[at..after].contains(&b',') && is_next_key(bytes, after)) {
                    return at;
                }
                at += 1;
            }
            _ => at += 1,
        }
    }
}

/// A bare value: one word, a number in groups, or in a connection string all up to the semicolon.
pub(super) fn setting_end(bytes: &[u8], start: usize, follows_semicolon: bool) -> usize {
    let mut end = word_end(bytes, start);
    let is_numeric = |word: &[u8]| !word.is_empty() && word.iter().all(|byte| b"0123456789+-()".contains(byte));
    if byte_at(bytes, end) != b' ' {
        return end;
    }
    let stop = run_end(within(bytes, end, 100), end, |byte| !matches!(byte, b';' | b'=' | b'\n' | b'"'));
    let is_last_setting = follows_semicolon && matches!(byte_at(bytes, stop), b'\n' | b'"' | b';');
    if is_last_setting || (byte_at(bytes, stop) == b';' && byte_at(bytes, stop + 1).is_ascii_alphabetic()) {
        return stop;
    }
    if is_numeric(&bytes[start..end]) {
        while byte_at(bytes, end) == b' ' && matches!(byte_at(bytes, end + 1), b'0'..=b'9' | b'(') {
            end = word_end(bytes, end + 1);
        }
    } else if ["bearer", "basic", "token"]
        .iter()
        .any(|scheme| bytes[start..end].eq_ignore_ascii_case(scheme.as_bytes()))
    {
        end = word_end(bytes, end + 1);
    }
    end
}

/// To the end of the line, or to the next `, key:`.
pub(super) fn phrase_end(bytes: &[u8], start: usize) -> usize {
    for offset in memchr::memchr3_iter(b',', b'\n', b'\r', &bytes[start..]) {
        let at = start + offset;
        let key = at + 1 + usize::from(byte_at(bytes, at + 1) == b' ');
        if bytes[at] != b',' || key_separator(bytes, key).is_some_and(|separator| bytes[separator] == b':') {
            return at;
        }
    }
    bytes.len()
}

/// YAML puts a value on the lines below its key, further in.
pub(super) fn indented_block(bytes: &[u8], key: usize, start: usize) -> Option<Range<usize>> {
    let mut end = run_end(within(bytes, start, 2), start, |byte| b"|>+-".contains(&byte));
    matches!(byte_at(bytes, end), b'\n' | b'\r').then_some(())?;
    let indent = key - run_start(bytes, key, 200, |byte| matches!(byte, b' ' | b'-'));
    loop {
        let line = run_end(bytes, end, |byte| matches!(byte, b'\n' | b'\r'));
        let content = run_end(bytes, line, |byte| matches!(byte, b' ' | b'\t'));
        let is_inside = content - line > indent || (content - line == indent && byte_at(bytes, content) == b'-');
        // A stack frame is indented too.
        if !is_inside || bytes[content..].starts_with(b"at ") {
            return Some(start..end);
        }
        end = line_end(bytes, content);
    }
}

/// Whether an ordinary word and a space come next, as in "token: connection refused".
pub(super) fn is_prose(bytes: &[u8], start: usize) -> bool {
    let end = run_end(within(bytes, start, 15), start, |byte| byte.is_ascii_alphabetic());
    let word = &bytes[start..end];
    let is_scheme = ["bearer", "basic", "token"].iter().any(|scheme| word.eq_ignore_ascii_case(scheme.as_bytes()));
    let is_word =
        word.iter().skip(1).all(u8::is_ascii_lowercase) || (word.len() <= 5 && word.iter().all(u8::is_ascii_uppercase));
    !word.is_empty() && is_word && !is_scheme && matches!(bytes[end..], [b' ', ..] | [b':' | b',', b' ', ..])
}

/// Whether a capitalised name of letters alone comes next.
pub(super) fn is_letters(bytes: &[u8], start: usize) -> bool {
    let end = run_end(within(bytes, start, 64), start, |byte| byte.is_ascii_alphabetic());
    byte_at(bytes, start).is_ascii_uppercase() && matches!(byte_at(bytes, end), b'"' | b',' | b':' | b'+' | ..=b' ')
}

pub(super) fn mixes_letters_and_digits(bytes: &[u8], start: usize) -> bool {
    let word = &bytes[start..run_end(within(bytes, start, 64), start, |byte| byte > b' ')];
    word.iter().any(u8::is_ascii_digit) && word.iter().any(u8::is_ascii_alphabetic)
}

/// What follows `s:`, `i:`, `d:`, `a:` or `O:`. A string's length goes too.
pub(super) fn serialized_php(bytes: &[u8], kind: u8, start: usize) -> Range<usize> {
    let digits_end = run_end(bytes, start, |byte| byte.is_ascii_digit());
    let find = |from: usize, needle: &[u8]| Some(from + memmem::find(bytes.get(from..)?, needle)?);
    let end = match kind {
        b's' => {
            let length = str::from_utf8(&bytes[start..digits_end]).ok().and_then(|digits| digits.parse::<u32>().ok());
            find(digits_end + 2 + length.unwrap_or(0) as usize, b"\";").map(|quote| quote + 1)
        }
        b'a' | b'O' => find(start, b"{").map(|open| bracket_end(bytes, open, false)),
        _ => find(start, b";"),
    };
    start..end.unwrap_or(bytes.len())
}
