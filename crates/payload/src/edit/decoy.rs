//! Stand-ins for masked values.
//!
//! A decoy is a numbered tag, a card number and an e-mail address. How much of it shows tells how its place is treated:
//! nothing under a secret key, the tag where values are judged, the card too under an order id, and all where exempt.

use std::collections::HashMap;

use dlqw_domain::mask::MASKED;

use super::{Misfit, UNCOVERS};

const TAG: &str = "zqdecoy";
const TAIL: &str = "z/4111111111111111/a@b.example";

pub(super) fn numbered(number: usize) -> String {
    format!("{TAG}{number}{TAIL}")
}

pub(super) fn for_placeholders(masked: &str) -> String {
    let mut pieces = masked.split(MASKED);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.enumerate().fold(first, |text, (number, piece)| text + numbered(number).as_str() + piece)
}

/// Each decoy that shows, and how many of its bytes.
fn showing(masked: &str) -> impl Iterator<Item = (&str, usize)> {
    masked.split(TAG).skip(1).map(|piece| {
        let (number, tail) = piece.split_at(piece.bytes().take_while(u8::is_ascii_digit).count());
        (number, 1 + tail.bytes().zip(TAIL.bytes()).take_while(|(shown, real)| shown == real).count())
    })
}

/// Takes a stand-in as it is shown before and after an edit.
pub(super) fn check(before: &str, after: &str) -> Result<(), Misfit> {
    // The least of each, so that a forged tag in the message cannot raise the mark.
    let mut least = HashMap::new();
    for (number, length) in showing(before) {
        least.entry(number).and_modify(|known: &mut usize| *known = length.min(*known)).or_insert(length);
    }
    let is_covered = showing(after).all(|(number, length)| least.get(number).is_some_and(|known| length <= *known));
    if is_covered { Ok(()) } else { Err(UNCOVERS) }
}
