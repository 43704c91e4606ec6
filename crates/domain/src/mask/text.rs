//! Keys also hide inside strings: packed JSON, `password=...`, `<token>`, a URL's login.

use std::borrow::Cow;

use super::{MASKED, Masker};

/// JSON packed in strings deeper than this is masked whole.
const DEEPEST_PACKING: u8 = 8;
const LONGEST_KEY: usize = 64;
const LONGEST_LOGIN: usize = 512;
/// Enough for a binary UUID or SHA-1 used as an id.
const LONGEST_BINARY_ID: usize = 20;

impl Masker {
    pub fn text<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        let Some(first_separator) = memchr::memchr3(b':', b'=', b'>', text.as_bytes()) else { return text.into() };
        if self.packing == DEEPEST_PACKING {
            return MASKED.into();
        }
        let mut unpacked = String::new();
        self.packing += 1;
        let is_json = self.json(text, &mut unpacked);
        self.packing -= 1;
        if is_json {
            return unpacked.into();
        }
        // Free text does not say where a value ends, so all that follows it goes too.
        match self.secret_start(text, first_separator) {
            Some(start) => format!("{}{MASKED}", &text[..start]).into(),
            None => text.into(),
        }
    }

    /// Bytes that may not be text at all.
    pub fn bytes<'a>(&mut self, bytes: &'a [u8]) -> Cow<'a, str> {
        match str::from_utf8(bytes) {
            Ok(text) if !text.contains('\0') => self.text(text),
            _ if bytes.len() <= LONGEST_BINARY_ID => {
                bytes.iter().fold("0x".to_owned(), |hex, byte| hex + &format!("{byte:02x}")).into()
            }
            _ => format!("[{} bytes]", bytes.len()).into(),
        }
    }

    fn secret_start(&mut self, text: &str, from: usize) -> Option<usize> {
        let bytes = text.as_bytes();
        memchr::memchr3_iter(b':', b'=', b'>', &bytes[from..]).map(|offset| from + offset).find_map(|at| {
            if let Some(rest) = bytes[at..].strip_prefix(b"://") {
                let word = rest.iter().take(LONGEST_LOGIN).take_while(|byte| !byte.is_ascii_whitespace());
                let mut after_colon = word.skip_while(|byte| !b":/".contains(byte));
                let has_password = after_colon.next() == Some(&b':') && after_colon.any(|byte| *byte == b'@');
                return has_password.then_some(at + 3);
            }
            let before = text[..at].trim_end_matches([' ', '"', '\'', '\\', ']']);
            let is_key_letter = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
            let length = before.bytes().rev().take(LONGEST_KEY).take_while(is_key_letter).count();
            let key = &before[before.len() - length..];
            (key.starts_with(|letter: char| !letter.is_ascii_digit()) && self.is_sensitive(key)).then_some(at + 1)
        })
    }
}
