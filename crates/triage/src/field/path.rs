//! Finds the values at a path in JSON text.

use dlqw_domain::mask::Step;

use super::{Value, Visit, json};

/// More than a body can have, with room for JSON packed in its strings. Each level costs stack, and reads its part
/// of the text again.
const DEEPEST: usize = 160;

/// Visits each value at the path, and says whether there was any. An array stands for each of its elements.
pub fn visit_path(json: &str, steps: &[Step], visit: Visit) -> bool {
    Walk { visit, depth: 0 }.descend(json, steps)
}

struct Walk<'a> {
    visit: Visit<'a>,
    depth: usize,
}

impl Walk<'_> {
    fn descend(&mut self, json: &str, steps: &[Step]) -> bool {
        if self.depth == DEEPEST {
            return false;
        }
        self.depth += 1;
        let found = self.follow(json, steps);
        self.depth -= 1;
        found
    }

    fn follow(&mut self, json: &str, steps: &[Step]) -> bool {
        match (json.as_bytes().first(), steps) {
            (Some(b'['), []) if json != "[]" => self.each(json::children(json), steps),
            (_, []) => {
                visit_value(json, self.visit);
                true
            }
            (Some(b'['), [Step::Index(index), rest @ ..]) => self.each(json::children(json).nth(*index), rest),
            (Some(b'['), [Step::AnyIndex | Step::AnyKey, rest @ ..]) => self.each(json::children(json), rest),
            (Some(b'['), [Step::Key(_), ..]) => self.each(json::children(json), steps),
            (Some(b'{'), [Step::AnyKey, rest @ ..]) => self.each(json::entries(json).map(|(_, value)| value), rest),
            (Some(b'{'), [Step::Key(_), ..]) => self.enter(json, steps),
            _ => json::unpack(json).is_some_and(|packed| self.descend(&packed, steps)),
        }
    }

    fn each<'a>(&mut self, values: impl IntoIterator<Item = &'a str>, steps: &[Step]) -> bool {
        values.into_iter().fold(false, |found, value| self.descend(value, steps) | found)
    }

    /// A key in the very case that was typed wins over one in another.
    fn enter(&mut self, object: &str, steps: &[Step]) -> bool {
        let mut other_case = None;
        for (key, value) in json::entries(object) {
            let Some(rest) = after_key(&key, steps, str::eq_ignore_ascii_case) else { continue };
            if after_key(&key, steps, str::eq).is_none() {
                other_case.get_or_insert((value, rest));
            } else if self.descend(value, rest) {
                return true;
            }
        }
        other_case.is_some_and(|(value, rest)| self.descend(value, rest))
    }
}

/// The steps that are left once this key is taken. A key such as `NServiceBus.MessageId` takes several.
fn after_key<'a>(mut key: &str, mut steps: &'a [Step], same: impl Fn(&str, &str) -> bool) -> Option<&'a [Step]> {
    loop {
        let [Step::Key(name), rest @ ..] = steps else { return None };
        let (_, tail) = key.split_at_checked(name.len()).filter(|(head, _)| same(head, name))?;
        if tail.is_empty() {
            return Some(rest);
        }
        (key, steps) = (tail.strip_prefix('.')?, rest);
    }
}

pub fn visit_value(json: &str, visit: Visit) {
    match json.as_bytes().first() {
        Some(b'-' | b'0'..=b'9') => visit(Value::Number(json)),
        _ => visit(Value::Text(&json::text(json))),
    }
}
