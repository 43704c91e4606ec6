//! The JSON that the decoders write, and the limits that they share.

use std::fmt::{Display, Write};

use dlqw_domain::mask::{self, DEEPEST_NESTING, Seen, syntax::push_quoted};

use super::LARGEST_SHOWN_BODY;

/// One byte of MessagePack can be six of JSON.
const LONGEST_JSON: usize = 2 * LARGEST_SHOWN_BODY;

pub(crate) enum Fault {
    Malformed,
    TooDeep,
    TooLarge,
}

/// Not masked yet.
pub(crate) struct Decoded {
    pub json: String,
    pub seen: Seen,
}

impl Decoded {
    pub(super) fn for_body(length: usize) -> Self {
        Self { json: String::with_capacity(length * 3 / 2), seen: Seen::All }
    }

    /// Call before each value.
    pub(super) fn check(&self, depth: usize) -> Result<(), Fault> {
        if depth > DEEPEST_NESTING {
            Err(Fault::TooDeep)
        } else if self.json.len() > LONGEST_JSON {
            Err(Fault::TooLarge)
        } else {
            Ok(())
        }
    }

    /// A comma, unless the list or object has just opened.
    pub(super) fn separate(&mut self) {
        if !self.json.ends_with(['[', '{']) {
            self.json.push(',');
        }
    }

    pub(super) fn key(&mut self, key: &str) {
        self.separate();
        self.text(key);
        self.json.push(':');
    }

    /// Makes a key of the value written since `start`, whatever its type.
    pub(super) fn end_key(&mut self, start: usize) -> Result<(), Fault> {
        match self.json.as_bytes().get(start) {
            Some(b'"') => {}
            // Quoting a key that holds keys would double their escapes at every level.
            Some(b'[' | b'{') if self.json[start..].contains('\\') => return Err(Fault::Malformed),
            _ => {
                let key = self.json.split_off(start);
                self.text(&key);
            }
        }
        self.json.push(':');
        Ok(())
    }

    pub(super) fn text(&mut self, text: &str) {
        push_quoted(&mut self.json, text);
    }

    pub(super) fn literal(&mut self, value: impl Display) {
        // Writing to a string cannot fail.
        let _ = write!(self.json, "{value}");
    }

    pub(super) fn float<Float: Into<f64> + Copy + std::fmt::Debug>(&mut self, number: Float) {
        if number.into().is_finite() {
            self.literal(format_args!("{number:?}"));
        } else {
            self.literal(format_args!("\"{number:?}\""));
        }
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) {
        match str::from_utf8(bytes) {
            Ok(text) if !super::text::has_control_bytes(text) => self.text(text),
            _ => {
                let shown = mask::binary(bytes);
                if shown.starts_with('[') {
                    self.seen = Seen::Part;
                }
                self.text(&shown);
            }
        }
    }

    /// Writes members in the order of their first appearance, and those that share a name as one list.
    pub(super) fn grouped<Name: AsRef<str>, Item>(
        &mut self,
        members: &[(Name, Item)],
        mut write: impl FnMut(&mut Self, &Item) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let name = |index: usize| members[index].0.as_ref();
        let mut order: Vec<usize> = (0..members.len()).collect();
        order.sort_by_key(|index| name(*index));
        let mut groups: Vec<_> = order.chunk_by(|left, right| name(*left) == name(*right)).collect();
        groups.sort_unstable_by_key(|group| group[0]);
        for group in groups {
            self.key(name(group[0]));
            if let [only] = group {
                write(self, &members[*only].1)?;
                continue;
            }
            self.json.push('[');
            for index in group {
                self.separate();
                write(self, &members[*index].1)?;
            }
            self.json.push(']');
        }
        Ok(())
    }
}

/// How many elements, form fields or protobuf fields are held at once to be grouped by name.
pub(super) const MOST_FIELDS: usize = 500_000;
