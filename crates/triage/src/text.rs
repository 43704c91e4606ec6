//! Small jobs on text that several queries share.

use std::borrow::Cow;

/// At most `bytes` of the text, with an ellipsis where it was cut.
pub fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]).into() }
}

/// Overwrites `out` with the text in lower case.
pub fn fold_into<'a>(text: &str, out: &'a mut Vec<u8>) -> &'a [u8] {
    /// Short enough that one accent does not send much plain text down the slow path.
    const STRIDE: usize = 64;
    out.clear();
    if text.is_ascii() {
        out.extend(text.bytes().map(|byte| byte.to_ascii_lowercase()));
        return out;
    }
    let mut rest = text;
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(rest.floor_char_boundary(STRIDE));
        if piece.is_ascii() {
            out.extend(piece.bytes().map(|byte| byte.to_ascii_lowercase()));
            continue;
        }
        for letter in piece.chars() {
            match letter {
                _ if letter.is_ascii() => out.push(letter.to_ascii_lowercase() as u8),
                // Sigma has two lower-case forms.
                'ς' => out.extend_from_slice("σ".as_bytes()),
                _ => {
                    let lower = letter.to_lowercase().next().unwrap_or(letter);
                    out.extend_from_slice(lower.encode_utf8(&mut [0; 4]).as_bytes());
                }
            }
        }
    }
    out
}

pub fn fold(text: &str) -> Vec<u8> {
    let mut folded = Vec::new();
    fold_into(text, &mut folded);
    folded
}

/// Whether two names are the same but for letter case and separators.
pub fn same_name(left: &str, right: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|byte| !b"-_".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    letters(left).eq(letters(right))
}

/// The text as a search spells it literally.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
}
