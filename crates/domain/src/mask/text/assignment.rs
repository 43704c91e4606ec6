//! Keys in free text: `password=...`, `"token": ...`, `:pin => ...`, `<secret>...`, and PHP's `"pin";s:4:"..."`.

use std::ops::Range;

use memchr::memmem;

use super::{byte_at, byte_before, has_at, run_end, run_start, value, within};
use crate::mask::keys::{Class, Keys, Role};

const LONGEST_KEY: usize = 64;
const LONGEST_TAG: usize = 256;

fn is_key_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | 0x80..)
}

struct Key {
    span: Range<usize>,
    is_quoted: bool,
}

impl Key {
    fn before(bytes: &[u8], separator: usize) -> Option<Self> {
        let closed = run_start(bytes, separator, 40, |byte| byte == b' ');
        let end = run_start(bytes, closed, 16, |byte| matches!(byte, b'"' | b'\'' | b'\\' | b']'));
        let mut start = run_start(bytes, end, LONGEST_KEY, is_key_byte);
        // Times and ports are by far the commonest.
        if bytes[start..end].iter().all(|byte| !byte.is_ascii_alphabetic() && byte.is_ascii()) {
            return None;
        }
        let is_quoted = end < closed;
        if matches!(byte_before(bytes, start), b' ' | b'.') && start > 0 {
            let is_second_word = ["key", "number", "code", "id", "string"]
                .iter()
                .any(|word| word.len() == end - start && has_at(bytes, start, word));
            let whole =
                || run_start(bytes, start, LONGEST_KEY, |byte| is_key_byte(byte) || matches!(byte, b' ' | b'.'));
            if is_quoted && matches!(byte_before(bytes, whole()), b'"' | b'\'') {
                start = whole();
            } else if is_second_word {
                start = run_start(bytes, start - 1, LONGEST_KEY, is_key_byte);
            }
        }
        Some(Self { span: start..end, is_quoted })
    }

    fn is_plain_word(&self, bytes: &[u8]) -> bool {
        !self.is_quoted && bytes[self.span.clone()].iter().skip(1).all(u8::is_ascii_lowercase)
    }

    fn class(&self, keys: &mut Keys, text: &str) -> Class {
        let verdict = keys.verdict(&text[text.ceil_char_boundary(self.span.start)..self.span.end]);
        if verdict.role == Role::Value && self.follows_a_secret_name(keys, text) {
            return Class::Phrase;
        }
        verdict.class_in_text
    }

    /// As in `name="password" value="..."`.
    fn follows_a_secret_name(&self, keys: &mut Keys, text: &str) -> bool {
        let bytes = text.as_bytes();
        let end = run_start(bytes, self.span.start, 16, |byte| b"\"'\\, ".contains(&byte));
        let start = run_start(bytes, end, LONGEST_KEY, |byte| byte.is_ascii() && is_key_byte(byte));
        let is_a_value = matches!(byte_before(bytes, start), b'"' | b'\'' | b'=');
        is_a_value && start < end && keys.verdict(&text[start..end]).class.is_secret()
    }
}

/// The value after the `:` or `=` at `separator`, if its key is a secret's.
pub(super) fn value(keys: &mut Keys, text: &str, separator: usize) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    if let [.., b'"', b';', kind @ (b's' | b'i' | b'd' | b'a' | b'O')] = bytes[..separator] {
        let is_secret = Key::before(bytes, separator - 2)?.class(keys, text).is_secret();
        return is_secret.then(|| value::serialized_php(bytes, kind, separator + 1));
    }
    let key = Key::before(bytes, separator)?;
    let class = Some(key.class(keys, text)).filter(|class| class.is_secret())?;
    let after = run_end(within(bytes, separator, 3), separator + 1, |byte| matches!(byte, b'=' | b'>'));
    let start = run_end(bytes, after, |byte| matches!(byte, b' ' | b'\t'));
    let lead = byte_before(bytes, key.span.start);
    let is_colon = bytes[separator] == b':';
    // `Auth::check` and `/oauth/token: refused` name code and places.
    if is_colon && (byte_at(bytes, after) == b':' || (lead == b'/' && class == Class::Secret)) {
        return None;
    }
    if let Some(span) = value::enclosed(bytes, start) {
        return Some(span);
    }
    if !is_colon || (key.is_quoted && start == after) {
        let is_empty =
            start > after && !is_colon && byte_before(bytes, separator) != b' ' && value::is_next_key(bytes, start);
        return (!is_empty).then(|| start..value::setting_end(bytes, start, lead == b';'));
    }
    if let Some(span) = value::indented_block(bytes, key.span.start, start) {
        return Some(span);
    }
    // "Could not send email: connection refused" is prose, and `urn:message:Shop.Password:Reset` is a name.
    let is_in_name = start == after && matches!(lead, b'.' | b':');
    match class {
        Class::Phrase if !is_in_name => Some(start..value::phrase_end(bytes, start)),
        _ if is_in_name && value::is_letters(bytes, start) => None,
        _ if start > after && key.is_plain_word(bytes) && value::is_prose(bytes, start) => None,
        _ => Some(start..value::setting_end(bytes, start, false)),
    }
}

/// The content of the element whose tag closes at `close`.
pub(super) fn element(keys: &mut Keys, text: &str, close: usize) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let name_start = run_start(bytes, close, LONGEST_TAG, |byte| !matches!(byte, b'<' | b'>' | b'\n'));
    if byte_before(bytes, name_start) != b'<' || byte_before(bytes, close) == b'/' {
        return None;
    }
    let name_end = run_end(&bytes[..close], name_start, |byte| is_key_byte(byte) || matches!(byte, b':' | b'.'));
    let local_start = run_start(bytes, name_end, name_end - name_start, |byte| byte != b':');
    let mut is_secret = |name: &str| keys.verdict(name).class_in_text.is_secret();
    let mut attributes = text[name_end..close].split(['"', '\'']);
    let is_named_secret = attributes.next().is_some_and(|first| first.ends_with("name=") || first.ends_with("key="))
        && attributes.next().is_some_and(&mut is_secret);
    if !is_named_secret && !is_secret(&text[local_start..name_end]) {
        return None;
    }
    let end_tag = [b"</", &bytes[name_start..name_end]].concat();
    // `List<Token>` and `<Token object at 0x1f>` are not tags, so they count only if an end tag is near.
    let lead = byte_before(bytes, name_start - 1);
    let may_be_code = lead.is_ascii_alphanumeric() || matches!(lead, b'.' | b'+' | b'<') || name_end < close;
    let searched = if may_be_code { within(bytes, close, 512) } else { bytes };
    let end = memmem::find(&searched[close..], &end_tag).map(|offset| close + offset);
    Some(close + 1..end.or((!may_be_code).then_some(bytes.len()))?)
}

/// `password 'hunter2'` and `--password hunter2`.
pub(super) fn spoken_password(bytes: &[u8], at: usize) -> Option<Range<usize>> {
    let phrase = ["password is ", "password was ", "password "].into_iter().find(|phrase| has_at(bytes, at, phrase))?;
    let start = at + phrase.len();
    match byte_at(bytes, start) {
        b'"' | b'\'' => value::enclosed(bytes, start),
        b'=' | b':' => None,
        _ if bytes[..at].ends_with(b"--") || value::mixes_letters_and_digits(bytes, start) => {
            Some(start..value::setting_end(bytes, start, false))
        }
        _ => None,
    }
}
