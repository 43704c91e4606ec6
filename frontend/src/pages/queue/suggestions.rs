//! What the search box offers as one types: a facet's value, which becomes a chip, or a comparison.

use dlqw_domain::cause::NONE;

use super::{
    Snapshot,
    filters::{FACETS, SEARCH},
};
use crate::{format::messages, route, ui::has_words};

const SHOWN: usize = 8;
const JOINTS: [&str; 3] = [" and ", " or ", "not "];

#[derive(Clone, PartialEq)]
pub struct Suggestion {
    pub label: String,
    pub about: String,
    /// The filter that it sets, and to what.
    pub filter: &'static str,
    pub value: String,
}

pub fn suggestions(snapshot: Snapshot, typed: &str) -> Vec<Suggestion> {
    // Only the last term of an expression is completed.
    let lowered = typed.to_ascii_lowercase();
    let last_term = JOINTS.iter().filter_map(|joint| Some(lowered.rfind(joint)? + joint.len())).max().unwrap_or(0);
    let (before, term) = typed.split_at(last_term);
    let mut found = if before.is_empty() { facet_values(snapshot, term) } else { Vec::new() };
    found.truncate(SHOWN / 2);
    found.extend(comparisons(snapshot, before, term));
    found.truncate(SHOWN);
    found
}

fn facet_values(snapshot: Snapshot, term: &str) -> Vec<Suggestion> {
    let (mut found, filters) = (Vec::new(), route::filters());
    snapshot.summary.map(|summary| {
        for facet in &FACETS {
            // A value that all matches have would narrow nothing.
            let narrowing = (facet.counted)(summary).iter().filter(|it| it.value != NONE && it.count < summary.matched);
            found.extend(narrowing.filter(|it| !filters.has(facet.name, &it.value)).map(|it| Suggestion {
                label: format!("{}: {}", facet.label, it.value),
                about: messages(it.count),
                filter: facet.name,
                value: it.value.clone(),
            }));
        }
    });
    found.retain(|suggestion| has_words(&suggestion.label, term));
    found
}

/// Only of values that need no quotes.
fn comparisons(snapshot: Snapshot, before: &str, term: &str) -> Vec<Suggestion> {
    let is_word =
        |value: &&String| !value.is_empty() && value.chars().all(|it| it.is_alphanumeric() || "._-".contains(it));
    let offer =
        |label: String| Suggestion { value: format!("{before}{label}"), label, about: "Search".into(), filter: SEARCH };
    let offers = snapshot.hints.map(|hints| {
        let all = hints
            .fields
            .iter()
            .flat_map(|hint| hint.examples.iter().filter(is_word).map(|value| format!("{} = {value}", hint.field)));
        all.filter(|label| label != term && has_words(label, term)).take(SHOWN).map(offer).collect()
    });
    offers.unwrap_or_default()
}
