//! The fields of a regrouping, and what they make of one message.

use std::hash::{DefaultHasher, Hash, Hasher};

use dlqw_api::Problem;
use dlqw_domain::cause::NONE;

use crate::{
    field::Field,
    store::{Depth, Record},
    text::clip,
};

const MOST_FIELDS: usize = 4;
const LABEL_BYTES: usize = 300;
/// Stands for a body field of a message whose body could not be decoded.
pub const UNREADABLE: &str = "(unreadable)";

#[derive(Clone, PartialEq)]
pub struct Split {
    fields: Vec<Field>,
    pub merges_similar: bool,
}

impl Split {
    /// `request_field` is where the request holds `by`.
    pub fn parse(by: &[String], merges_similar: bool, request_field: &str) -> Result<Self, Problem> {
        if !(1..=MOST_FIELDS).contains(&by.len()) {
            return Err(Problem::invalid(request_field, format!("Name 1 to {MOST_FIELDS} fields to group by.")));
        }
        let parse = |(number, name): (usize, &String)| {
            Field::parse(name).map_err(|why| Problem::invalid(request_field, format!("Field {number}: {why}")))
        };
        Ok(Self { fields: (1..).zip(by).map(parse).collect::<Result<_, _>>()?, merges_similar })
    }

    pub fn depth(&self) -> Depth {
        self.fields.iter().map(Field::depth).max().unwrap_or(Depth::Row)
    }

    /// Stands for the message's values, however long they are. It is the same in every inspection.
    pub fn key(&self, record: &Record) -> u64 {
        self.key_and_values(record, |_, _| {})
    }

    /// With a label for each field.
    pub fn key_and_labels(&self, record: &Record) -> (u64, Vec<String>) {
        let mut labels = vec![None::<String>; self.fields.len()];
        let key = self.key_and_values(record, |place, value| extend_label(&mut labels[place], value));
        let missing = |field| if is_unreadable(field, record) { UNREADABLE } else { NONE };
        let labels =
            labels.into_iter().zip(&self.fields).map(|(label, field)| label.unwrap_or_else(|| missing(field).into()));
        (key, labels.collect())
    }

    fn key_and_values(&self, record: &Record, mut visit: impl FnMut(usize, &str)) -> u64 {
        let mut hasher = DefaultHasher::new();
        for (place, field) in self.fields.iter().enumerate() {
            let mut is_missing = true;
            field.visit(record, &mut |value| {
                let text = value.text();
                text.hash(&mut hasher);
                visit(place, &text);
                is_missing = false;
            });
            // Neither byte occurs in text, so no value can pass for the end of a field.
            hasher.write_u8(if is_missing && is_unreadable(field, record) { 0xfd } else { 0xfe });
        }
        hasher.finish()
    }
}

/// A field has several values where its path leads through an array.
pub fn extend_label(label: &mut Option<String>, value: &str) {
    match label {
        None => *label = Some(clip(value, LABEL_BYTES).into()),
        Some(label) if label.len() < LABEL_BYTES => label.extend([", ", &clip(value, LABEL_BYTES - label.len())]),
        Some(label) if !label.ends_with('…') => label.push('…'),
        Some(_) => {}
    }
}

fn is_unreadable(field: &Field, record: &Record) -> bool {
    field.is_in_body() && record.row.has_hidden_body
}
