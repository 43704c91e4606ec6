//! Finds secrets in free text. One cheap pass looks for their signs, and only there does a detector look closer.

mod account;
mod assignment;
mod credential;
mod escape;
mod signs;
mod value;

use std::ops::Range;

pub(super) use account::is_card_number;

use super::{MASKED, keys::Keys};
use signs::{Sign, Signs};

/// A secret's last word may open another, as in `auth=Bearer abc`, so the scan resumes this far back.
const OVERLAP: usize = 32;

/// A URL in a URL is escaped twice.
const MOST_ESCAPE_LAYERS: u8 = 2;

/// The text with its secrets masked, if it has any.
#[inline]
pub(super) fn mask(keys: &mut Keys, text: &str, finds_cards: bool) -> Option<String> {
    // Most strings have no sign at all.
    let mut signs = Signs::new(text.as_bytes());
    signs.has_more().then_some(())?;
    let spans = merged(text, secrets(keys, text, signs, finds_cards, MOST_ESCAPE_LAYERS));
    spans.first()?;
    let (mut masked, mut done) = (String::with_capacity(text.len() + MASKED.len()), 0);
    for span in spans {
        masked.extend([&text[done..span.start], MASKED]);
        done = span.end;
    }
    Some(masked + &text[done..])
}

pub(super) fn secret_spans(keys: &mut Keys, text: &str) -> Vec<Range<usize>> {
    merged(text, secrets(keys, text, Signs::new(text.as_bytes()), true, MOST_ESCAPE_LAYERS))
}

/// In order, apart, and on whole letters.
fn merged(text: &str, mut spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    spans.iter_mut().for_each(|span| *span = text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end));
    spans.sort_unstable_by_key(|span| span.start);
    spans.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    spans
}

/// They may overlap.
fn secrets(keys: &mut Keys, text: &str, mut signs: Signs, finds_cards: bool, layers: u8) -> Vec<Range<usize>> {
    let (mut spans, mut done, mut has_escapes) = (Vec::new(), 0, false);
    while let Some((sign, at)) = signs.next() {
        has_escapes |= matches!(sign, Sign::Escape) && escape::escape(&text.as_bytes()[at..]).is_some();
        // The `@` after a URL's password starts a host, not an e-mail address.
        if at == done && matches!(sign, Sign::At) {
            continue;
        }
        if let Some(span) = detect(keys, text, sign, at, finds_cards).filter(|span| span.end > done.max(span.start)) {
            done = span.end;
            signs.skip_to(done.saturating_sub(OVERLAP));
            spans.push(span);
        }
    }
    if has_escapes && layers > 0 {
        let plain = escape::Unescaped::new(text);
        let hidden = secrets(keys, &plain.text, Signs::new(plain.text.as_bytes()), finds_cards, layers - 1);
        spans.extend(hidden.iter().map(|span| plain.original_offset(span.start)..plain.original_offset(span.end)));
    }
    spans
}

fn detect(keys: &mut Keys, text: &str, sign: Sign, at: usize, finds_cards: bool) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    match sign {
        Sign::Separator if bytes[at..].starts_with(b"://") => credential::url_password(bytes, at + 3),
        Sign::Separator if bytes[at] == b'>' => assignment::element(keys, text, at),
        Sign::Separator => assignment::value(keys, text, at),
        Sign::Password => assignment::spoken_password(bytes, at),
        Sign::At => credential::login(bytes, at),
        Sign::Escape => None,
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
