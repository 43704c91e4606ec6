//! The same grouping for messages that stream past and are never in a snapshot, as those of a dump.

use std::cmp::Reverse;

use dlqw_domain::{
    cause::NONE,
    mask::{JsonPath, Step},
};

use super::{frame::Spelling, merge::Merger, split::extend_label};
use crate::field::{Visit, visit_part};

/// Nobody picks from more, and each costs memory.
const MOST_VARIANTS: usize = 100_000;

/// A message, as JSON texts.
pub trait Categorized {
    fn property(&self, name: &str) -> Option<String>;
    fn headers(&self) -> String;
    fn body(&self) -> Option<&str>;
}

pub struct Categories {
    /// Each path, and whether it leads into the body.
    fields: Vec<(JsonPath, bool)>,
    /// A variant is one distinct combination of labels. Each has its number, as they first appear, and its count.
    variants: foldhash::HashMap<Vec<String>, (u32, u64)>,
}

pub struct Category {
    pub labels: Vec<String>,
    pub count: u64,
    pub variants: Vec<u32>,
}

impl Categories {
    /// Each field is `#Name` or `$path`. On failure, says what is wrong in a sentence.
    pub fn new(by: &[String]) -> Result<Self, String> {
        let parse = |name: &String| match name.trim().split_at_checked(1) {
            Some((sign @ ("#" | "$"), rest)) if !rest.is_empty() => {
                format!("${rest}").parse().map(|path| (path, sign == "$")).map_err(|why| format!("{name}: {why}."))
            }
            _ => Err(format!(
                "expected #Property or $body.path, not \"{name}\". Put the list in single quotes, or the shell will change it."
            )),
        };
        Ok(Self { fields: by.iter().map(parse).collect::<Result<_, _>>()?, variants: Default::default() })
    }

    /// Counts the message, and gives its variant.
    pub fn add(&mut self, message: &impl Categorized) -> Result<u32, &'static str> {
        let label_of = |(path, is_in_body): &(JsonPath, bool)| {
            let mut label = None;
            let visit: Visit = &mut |value| extend_label(&mut label, &value.text());
            match path.steps() {
                _ if *is_in_body => visit_part(message.body(), "body", path, visit),
                [Step::Key(name)] if let Some(json) = message.property(name) => {
                    extend_label(&mut label, &crate::field::json::text(&json));
                }
                _ => visit_part(Some(&message.headers()), "headers", path, visit),
            }
            label.unwrap_or_else(|| NONE.into())
        };
        let (labels, known) = (Vec::from_iter(self.fields.iter().map(label_of)), self.variants.len());
        if known == MOST_VARIANTS && !self.variants.contains_key(&labels) {
            return Err("there are over 100,000 categories; categorize by fields that have fewer values");
        }
        let (variant, count) = self.variants.entry(labels).or_insert((known as u32, 0));
        *count += 1;
        Ok(*variant)
    }

    /// The largest first.
    pub fn finish(self, merges_similar: bool) -> Vec<Category> {
        let as_category = |(labels, (variant, count))| Category { labels, count, variants: vec![variant] };
        let mut categories = Vec::from_iter(self.variants.into_iter().map(as_category));
        categories.sort_unstable_by_key(|category| (Reverse(category.count), category.variants[0]));
        if merges_similar { merged(categories) } else { categories }
    }
}

/// All are known beforehand, so the commonest and then the longest values start the templates.
fn merged(mut exact: Vec<Category>) -> Vec<Category> {
    let words = |category: &Category| category.labels.iter().flat_map(|label| label.split_whitespace()).count();
    exact.sort_by_cached_key(|category| Reverse((category.count, words(category))));
    let (mut merger, mut groups) = (Merger::new(Spelling::AllButSpaces), Vec::<Category>::new());
    for category in exact {
        let group = merger.place(groups.len() as u32, category.labels.clone());
        match groups.get_mut(group as usize) {
            Some(joined) => {
                joined.count += category.count;
                joined.variants.extend(category.variants);
            }
            None => groups.push(category),
        }
    }
    for (group, category) in (0..).zip(&mut groups).filter(|(_, category)| category.variants.len() > 1) {
        category.labels = merger.template_of(group).unwrap_or_default();
    }
    groups.sort_by_key(|category| Reverse(category.count));
    groups
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    impl Categorized for &str {
        fn property(&self, name: &str) -> Option<String> {
            (name == "Subject").then(|| serde_json::json!(self).to_string())
        }

        fn headers(&self) -> String {
            "{}".into()
        }

        fn body(&self) -> Option<&str> {
            None
        }
    }

    fn merge(subjects: &[&str]) -> Vec<Category> {
        let mut categories = Categories::new(&["#Subject".into()]).unwrap();
        subjects.iter().for_each(|subject| _ = categories.add(subject).unwrap());
        categories.finish(true)
    }

    #[test]
    fn values_merge_by_whole_words() {
        let found = merge(&["id=17", "Order 17 not found", "id=18", "Customer 9 not found", "Order 17 not found", ""]);
        let found = Vec::from_iter(found.iter().map(|it| (it.labels[0].as_str(), it.count)));
        assert_eq!(found, [("* not found", 3), ("id=17", 1), ("id=18", 1), ("", 1)]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn merging_puts_each_message_in_one_category(subjects in prop::collection::vec("[abé= ]{0,12}", 0..40)) {
            let found = merge(&Vec::from_iter(subjects.iter().map(String::as_str)));
            prop_assert_eq!(found.iter().map(|it| it.count).sum::<u64>(), subjects.len() as u64);
            let mut variants = Vec::from_iter(found.into_iter().flat_map(|it| it.variants));
            variants.sort_unstable();
            let distinct = std::collections::HashSet::<_>::from_iter(&subjects).len() as u32;
            prop_assert_eq!(variants, Vec::from_iter(0..distinct));
        }
    }
}
