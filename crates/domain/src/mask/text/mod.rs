//! Finds secrets in free text. One cheap pass looks for their signs, and only there does a detector look closer.

mod account;
mod assignment;
mod credential;
mod signs;
mod value;

use std::ops::Range;

pub(super) use account::is_card_number;

use super::{MASKED, keys::Keys};
use signs::{Sign, Signs};

/// A secret's last word may open another, as in `auth=Bearer abc`, so the scan resumes this far back.
const OVERLAP: usize = 32;

/// The text with its secrets masked, if it has any.
#[inline]
pub(super) fn mask(keys: &mut Keys, text: &str, finds_cards: bool) -> Option<String> {
    let mut signs = Signs::new(text.as_bytes());
    let mut masked: Option<String> = None;
    let mut done = 0;
    while let Some((sign, at)) = signs.next() {
        // The `@` after a URL's password starts a host, not an e-mail address.
        let span =
            if at == done && matches!(sign, Sign::At) { None } else { detect(keys, text, sign, at, finds_cards) };
        if let Some(span) = span.filter(|span| span.end > done.max(span.start)) {
            let start = text.floor_char_boundary(span.start);
            if start > done || masked.is_none() {
                masked.get_or_insert_with(|| String::with_capacity(text.len())).extend([&text[done..start], MASKED]);
            }
            done = text.ceil_char_boundary(span.end);
            signs.skip_to(done.saturating_sub(OVERLAP));
        }
    }
    masked.map(|masked| masked + &text[done..])
}

fn detect(keys: &mut Keys, text: &str, sign: Sign, at: usize, finds_cards: bool) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    match sign {
        Sign::Separator if bytes[at..].starts_with(b"://") => credential::url_password(bytes, at + 3),
        Sign::Separator if bytes[at] == b'>' => assignment::element(keys, text, at),
        Sign::Separator => assignment::value(keys, text, at),
        Sign::Password => assignment::spoken_password(bytes, at),
        Sign::At => credential::login(bytes, at, 1),
        Sign::EncodedAt => credential::login(bytes, at, 3),
        Sign::Card => account::card(bytes, at).filter(|_| finds_cards),
        Sign::Iban => account::iban(bytes, at),
        Sign::Scheme => credential::authorization(bytes, at),
        Sign::Armor => credential::private_key(bytes, at),
        Sign::Prefix => credential::prefixed_key(bytes, at),
    }
}

/// The end of the run of wanted bytes from `start`.
#[inline]
fn run_end(bytes: &[u8], start: usize, wanted: impl Fn(u8) -> bool) -> usize {
    start + bytes.get(start..).unwrap_or_default().iter().take_while(|byte| wanted(**byte)).count()
}

/// The start of the run of at most `longest` wanted bytes before `end`.
#[inline]
fn run_start(bytes: &[u8], end: usize, longest: usize, wanted: impl Fn(u8) -> bool) -> usize {
    end - bytes[..end].iter().rev().take(longest).take_while(|byte| wanted(**byte)).count()
}

/// The text up to `longest` bytes past `start`. A detector that may find nothing must not look far.
#[inline]
fn within(bytes: &[u8], start: usize, longest: usize) -> &[u8] {
    &bytes[..bytes.len().min(start + longest)]
}

#[inline]
fn byte_before(bytes: &[u8], at: usize) -> u8 {
    at.checked_sub(1).map_or(b' ', |before| bytes[before])
}

#[inline]
fn byte_at(bytes: &[u8], at: usize) -> u8 {
    bytes.get(at).copied().unwrap_or(b'\n')
}

fn has_at(bytes: &[u8], at: usize, any_case: &str) -> bool {
    bytes.get(at..at + any_case.len()).is_some_and(|found| found.eq_ignore_ascii_case(any_case.as_bytes()))
}
