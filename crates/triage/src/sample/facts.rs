//! Every field of one message, named as a search would name it.

use dlqw_domain::mask::MASKED;

use crate::{
    field::{Known, json, property},
    store::{Facet, Record},
};

const MOST_FACTS: usize = 400;
const MOST_ELEMENTS: usize = 20;
const DEEPEST: usize = 8;
const LONGEST_VALUE: usize = 80;
const LONGEST_FIELD: usize = 200;

#[derive(Default)]
pub struct Facts {
    /// Without repeats. Each field is listed once without a value, and once with each value that is worth showing.
    pub list: Vec<(String, Option<String>)>,
    /// Some fields were not looked at, so one that is not listed may still be there.
    pub is_partial: bool,
}

impl Facts {
    pub fn of(record: &Record) -> Self {
        let message = record.message();
        let mut facts = Self { is_partial: record.row.has_hidden_body, ..Self::default() };
        if let Some(key) = record.catalog.value(Facet::RoutingKey, record.row) {
            facts.note(Known::RoutingKey.name(), Some(key));
        }
        facts.add("#", message.properties_json().unwrap_or_default(), 0);
        for (name, value) in json::entries(message.headers_json().unwrap_or_default()) {
            if !is_death_record(&name) {
                facts.add_entry(if property(record, &name).is_some() { "#headers" } else { "#" }, &name, value, 1);
            }
        }
        facts.add("$", message.body_json().unwrap_or_default(), 0);
        facts.list.sort_unstable();
        facts.list.dedup();
        facts
    }

    pub fn note(&mut self, field: &str, value: Option<&str>) {
        self.list.push((field.into(), None));
        if let Some(value) = value.filter(|value| value.len() <= LONGEST_VALUE && !value.contains(MASKED)) {
            self.list.push((field.into(), Some(value.into())));
        }
    }

    fn add(&mut self, field: &str, json: &str, depth: usize) {
        if depth > DEEPEST || field.len() > LONGEST_FIELD || self.list.len() >= MOST_FACTS {
            self.is_partial = true;
            return;
        }
        if let Some(packed) = json::unpack(json) {
            return self.add(field, &packed, depth + 1);
        }
        let is_container = json.starts_with(['{', '[']) && json.len() > 2;
        if !is_root(field) {
            self.note(field, (!is_container).then(|| json::text(json)).as_deref());
        }
        if json.starts_with('{') {
            json::entries(json).for_each(|(key, value)| self.add_entry(field, &key, value, depth + 1));
        } else if json.starts_with('[') {
            let (field, mut elements) = (format!("{field}[*]"), json::children(json));
            elements.by_ref().take(MOST_ELEMENTS).for_each(|element| self.add(&field, element, depth + 1));
            self.is_partial |= elements.next().is_some();
        }
    }

    fn add_entry(&mut self, parent: &str, key: &str, json: &str, depth: usize) {
        let is_plain = |part: &str| {
            !part.is_empty() && part.chars().all(|letter| letter.is_alphanumeric() || "_-@".contains(letter))
        };
        let field = match ['"', '\''].into_iter().find(|quote| !key.contains(*quote)) {
            _ if key.split('.').all(is_plain) => format!("{parent}{}{key}", if is_root(parent) { "" } else { "." }),
            Some(quote) => format!("{parent}[{quote}{key}{quote}]"),
            // No path can name it.
            None => return,
        };
        self.add(&field, json, depth);
    }
}

fn is_root(field: &str) -> bool {
    field.len() == 1
}

/// These only repeat the origin and the reason.
fn is_death_record(header: &str) -> bool {
    ["x-death", "x-first-death-", "x-last-death-"].iter().any(|prefix| header.starts_with(prefix))
}
