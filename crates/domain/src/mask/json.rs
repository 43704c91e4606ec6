//! Checks, compacts and masks JSON in one pass.

use std::{borrow::Cow, ops::Range};

use super::{
    MASKED,
    keys::{Class, Keys, Role},
    syntax::{is_number, plain_end, push_quoted, skip_space, string_end, unescape, value_end},
    text,
    treatment::{Place, Treatment},
};

/// Whatever is nested deeper is left out.
pub const DEEPEST_NESTING: usize = 100;
/// JSON packed in strings deeper than this is masked whole.
const DEEPEST_PACKING: u8 = 8;
const QUOTED_MASK: &str = "\"[masked]\"";
pub(super) const TOO_DEEP: &str = "\"[nested too deep]\"";

#[derive(Debug, PartialEq)]
pub struct BrokenJson;

/// How much of a document reached the output, masked or not.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Seen {
    All,
    Part,
}

pub(super) struct Walk<'a> {
    keys: &'a mut Keys,
    json: &'a str,
    at: usize,
    out: &'a mut String,
    /// The input from here to `at` is fit to show, and not yet copied. Most of a body goes in a few long copies.
    pending: usize,
    packing: u8,
    seen: Seen,
}

impl<'a> Walk<'a> {
    pub fn new(keys: &'a mut Keys, json: &'a str, out: &'a mut String) -> Self {
        Self { keys, json, at: 0, out, pending: 0, packing: 0, seen: Seen::All }
    }

    pub fn document(mut self, root: &Place) -> Result<Seen, BrokenJson> {
        let is_sound = self.value(root, 0).is_some() && self.peek().is_none();
        self.replace_up_to(self.at);
        if is_sound { Ok(self.seen) } else { Err(BrokenJson) }
    }

    /// Skips the input up to `end`, and gives the output for what stands in its place.
    #[inline]
    fn replace_up_to(&mut self, end: usize) -> &mut String {
        self.out.push_str(&self.json[self.pending..self.at]);
        (self.at, self.pending) = (end, end);
        self.out
    }

    fn written(&self) -> usize {
        self.out.len() + self.at - self.pending
    }

    #[inline]
    fn peek(&mut self) -> Option<u8> {
        let bytes = self.json.as_bytes();
        if *bytes.get(self.at)? <= b' ' {
            self.replace_up_to(skip_space(bytes, self.at));
        }
        bytes.get(self.at).copied()
    }

    #[inline]
    fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    /// Gives the text of a string, for those that name their neighbour.
    fn value(&mut self, place: &Place, depth: usize) -> Option<Cow<'a, str>> {
        match (self.peek()?, place.treatment) {
            (_, Treatment::Mask) => self.leave_out(QUOTED_MASK)?,
            (b'{' | b'[', _) if depth == DEEPEST_NESTING => {
                self.seen = Seen::Part;
                self.leave_out(TOO_DEEP)?;
            }
            (b'{', _) => self.object(place, depth + 1)?,
            (b'[', _) => self.array(place, depth + 1)?,
            (_, Treatment::MaskAround) => self.leave_out(QUOTED_MASK)?,
            (b'"', _) => {
                let (text, end) = self.string()?;
                let (masked, seen) = mask_string(self.keys, &text, place, self.packing);
                if seen == Seen::Part {
                    self.seen = seen;
                }
                self.pass_string(&text, masked, end);
                return Some(text);
            }
            _ => self.literal(place, depth)?,
        }
        Some("".into())
    }

    fn leave_out(&mut self, instead: &str) -> Option<()> {
        let end = value_end(self.json.as_bytes(), self.at)?;
        let value = self.json.get(self.at..end)?;
        if !value.starts_with('"') || value.contains('\\') {
            serde_json::from_str::<serde::de::IgnoredAny>(value).ok()?;
        }
        self.replace_up_to(end).push_str(instead);
        Some(())
    }

    fn literal(&mut self, place: &Place, depth: usize) -> Option<()> {
        // A number that the text breaks off in may be most of a card's.
        let end = value_end(self.json.as_bytes(), self.at).filter(|end| *end < self.json.len() || depth == 0)?;
        let token = &self.json.as_bytes()[self.at..end];
        if !is_number(token) && !matches!(token, b"true" | b"false" | b"null") {
            return None;
        }
        if matches!(place.treatment, Treatment::Judge | Treatment::JudgeCard)
            && text::is_card_number(token.strip_suffix(b".0").unwrap_or(token))
        {
            self.replace_up_to(end).push_str(QUOTED_MASK);
        }
        self.at = end;
        Some(())
    }

    /// The text of the string at `at`, and its end.
    #[inline]
    fn string(&self) -> Option<(Cow<'a, str>, usize)> {
        let bytes = self.json.as_bytes();
        let plain = plain_end(bytes, self.at + 1);
        if *bytes.get(plain)? == b'"' {
            return Some((self.json[self.at + 1..plain].into(), plain + 1));
        }
        let end = string_end(bytes, plain - 1)?;
        Some((unescape(&self.json[self.at + 1..end - 1])?, end))
    }

    /// Escapes are written anew, so that a search finds `é` however the publisher spelled it.
    #[inline]
    fn pass_string(&mut self, text: &str, masked: Option<String>, end: usize) {
        if masked.is_some() || text.len() + 2 != end - self.at {
            push_quoted(self.replace_up_to(end), masked.as_deref().unwrap_or(text));
        }
        self.at = end;
    }

    fn object(&mut self, place: &Place, depth: usize) -> Option<()> {
        self.at += 1;
        if self.take(b'}') {
            return Some(());
        }
        let mut names_a_secret = false;
        let mut values_before_name = Vec::new();
        loop {
            self.peek().filter(|first| *first == b'"')?;
            let (key, end) = self.string()?;
            let verdict = self.keys.verdict(&key);
            let masks = place.treatment != Treatment::Reveal;
            let masked_key = if masks && verdict.needs_masking { text::mask(self.keys, &key, true) } else { None };
            self.pass_string(&key, masked_key, end);
            self.take(b':').then_some(())?;

            let class = if names_a_secret && verdict.role == Role::Value { Class::Secret } else { verdict.class };
            let (inside, start) = (place.member(&key, class), self.written());
            let text = self.value(&inside, depth)?;
            match verdict.role {
                Role::Name if masks && !names_a_secret && self.keys.class_of_value(&text).is_secret() => {
                    names_a_secret = true;
                    self.mask_written(&values_before_name);
                }
                Role::Value if inside.treatment != Treatment::Show => values_before_name.push(start..self.written()),
                _ => {}
            }
            if !self.take(b',') {
                return self.take(b'}').then_some(());
            }
        }
    }

    fn mask_written(&mut self, spans: &[Range<usize>]) {
        let Some(offset) = spans.first().map(|span| span.start) else { return };
        let written = self.replace_up_to(self.at).split_off(offset);
        let mut from = 0;
        for span in spans {
            self.out.extend([&written[from..span.start - offset], QUOTED_MASK]);
            from = span.end - offset;
        }
        self.out.push_str(&written[from..]);
    }

    fn array(&mut self, place: &Place, depth: usize) -> Option<()> {
        self.at += 1;
        if self.take(b']') {
            return Some(());
        }
        let (mut index, mut is_secret) = (0, false);
        loop {
            let text = self.value(&place.element(index, is_secret), depth)?;
            if !self.take(b',') {
                return self.take(b']').then_some(());
            }
            // A pair, as in `["Authorization", "..."]`.
            is_secret = index == 0 && is_name(&text) && self.keys.class_of_value(&text) == Class::Phrase;
            index += 1;
        }
    }
}

fn is_name(text: &str) -> bool {
    (3..=40).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphabetic() || b"-_".contains(&byte))
}

/// The string as it may be shown, if that differs. JSON packed in it stays packed, since that may be why it failed.
#[inline]
pub(super) fn mask_string(keys: &mut Keys, text: &str, place: &Place, packing: u8) -> (Option<String>, Seen) {
    if place.treatment == Treatment::Reveal {
        return (None, Seen::All);
    }
    if let [b'{', .., b'}'] | [b'[', .., b']'] | [b'"', .., b'"'] = text.as_bytes().trim_ascii() {
        if packing == DEEPEST_PACKING {
            return (Some(MASKED.into()), Seen::Part);
        }
        let mut unpacked = String::with_capacity(text.len());
        if let Ok(seen) = (Walk { packing: packing + 1, ..Walk::new(keys, text, &mut unpacked) }).document(place) {
            return (Some(unpacked), seen);
        }
    }
    match place.treatment {
        Treatment::Show => (None, Seen::All),
        treatment => (text::mask(keys, text, treatment != Treatment::JudgeOrderId), Seen::All),
    }
}
