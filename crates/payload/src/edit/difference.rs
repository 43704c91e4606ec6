//! What differs between two masked messages.

use std::collections::HashMap;

use dlqw_domain::{
    mask::{
        MASKED, Step,
        syntax::{quoted, unescape},
    },
    patch::Difference,
};

use super::instruction::{BodyEdits, Change, Instructions};
use crate::{explain::cut, json::Json};

const MOST_DIFFERENCES: usize = 200;
const LONGEST_VALUE: usize = 2000;

/// As masked JSON.
pub(super) struct Side {
    pub headers: String,
    pub body: String,
}

pub(super) fn between(before: &Side, after: &Side, instructions: &Instructions) -> Vec<Difference> {
    let mut found = Found(Vec::new());
    let set_paths: Vec<&[Step]> = match &instructions.body {
        BodyEdits::Fields(edits) => {
            edits.iter().filter(|(_, change)| matches!(change, Change::Set(_))).map(|(path, _)| path.steps()).collect()
        }
        BodyEdits::Whole(_) => vec![&[]],
        BodyEdits::Text(_) => Vec::new(),
    };
    let [body_before, body_after] = [before, after].map(|side| (!side.body.is_empty()).then(|| Json::new(&side.body)));
    found.compare("$", body_before, body_after, &set_paths);

    for (name, before, after) in paired(Json::new(&before.headers), Json::new(&after.headers)) {
        let is_set =
            |(set, change): &(String, Change)| matches!(change, Change::Set(_)) && set.eq_ignore_ascii_case(&name);
        found.note(&format!("#{name}"), before, after, instructions.headers.iter().any(is_set));
    }
    found.0
}

type Pair<'a> = (String, Option<Json<'a>>, Option<Json<'a>>);

/// Two objects' members by name. The n-th of a repeated name goes with the n-th.
fn paired<'a>(before: Json<'a>, after: Json<'a>) -> Vec<Pair<'a>> {
    let name = |key: &str| unescape(key).unwrap_or_default().into_owned();
    let mut pairs: Vec<Pair> = before.members().map(|(key, value)| (name(key), Some(value), None)).collect();
    let mut waiting = HashMap::<_, Vec<_>>::new();
    pairs.iter().enumerate().rev().for_each(|(index, pair)| waiting.entry(pair.0.clone()).or_default().push(index));
    for (key, value) in after.members() {
        match waiting.get_mut(&name(key)).and_then(Vec::pop) {
            Some(index) => pairs[index].2 = Some(value),
            None => pairs.push((name(key), None, Some(value))),
        }
    }
    pairs
}

struct Found(Vec<Difference>);

impl Found {
    fn note(&mut self, place: &str, before: Option<Json>, after: Option<Json>, is_set: bool) {
        let [before, after] = [before, after].map(|value| value.map(Json::raw));
        let may_differ = before != after || (is_set && after.is_some_and(|value| value.contains(MASKED)));
        if may_differ && self.0.len() < MOST_DIFFERENCES {
            // A long value is shown from a little before its first change.
            let same = before
                .zip(after)
                .map_or(0, |(old, new)| old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count());
            let shorten = |json: &str| match json.len() {
                ..=LONGEST_VALUE => json.to_owned(),
                _ => quoted(&format!(
                    "…{}…",
                    cut(&json[json.floor_char_boundary(same.saturating_sub(100))..], LONGEST_VALUE)
                )),
            };
            self.0.push(Difference { place: place.to_owned(), before: before.map(shorten), after: after.map(shorten) });
        }
    }

    /// `set_paths` is what remains of each path that the patch sets.
    fn compare(&mut self, place: &str, before: Option<Json>, after: Option<Json>, set_paths: &[&[Step]]) {
        let is_same = before.map(Json::raw) == after.map(Json::raw);
        if (is_same && set_paths.is_empty()) || self.0.len() == MOST_DIFFERENCES {
            return;
        }
        let is_set = set_paths.iter().any(|path| path.is_empty());
        let Some((old, new)) = before.zip(after).filter(|_| !is_set) else {
            return self.note(place, before, after, is_set);
        };
        let further = |exact: Step, any: Step| -> Vec<_> {
            set_paths.iter().filter(|path| path[0] == exact || path[0] == any).map(|path| &path[1..]).collect()
        };
        match [old, new].map(|value| value.raw().as_bytes()[0]) {
            [b'{', b'{'] => {
                for (key, before, after) in paired(old, new) {
                    let is_plain =
                        !key.is_empty() && key.chars().all(|letter| letter.is_alphanumeric() || "_-@".contains(letter));
                    let step = match (is_plain, place) {
                        (true, "$") => key.clone(),
                        (true, _) => format!(".{key}"),
                        _ => format!("[{}]", quoted(&key)),
                    };
                    self.compare(&format!("{place}{step}"), before, after, &further(Step::Key(key), Step::AnyKey));
                }
            }
            [b'[', b'['] if old.elements().count() == new.elements().count() => {
                for (index, (old, new)) in old.elements().zip(new.elements()).enumerate() {
                    let set_paths = further(Step::Index(index), Step::AnyIndex);
                    self.compare(&format!("{place}[{index}]"), Some(old), Some(new), &set_paths);
                }
            }
            _ => self.note(place, before, after, !set_paths.is_empty()),
        }
    }
}
