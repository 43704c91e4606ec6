//! Property tests of the search language and of merging.

use std::sync::LazyLock;

use dlqw_triage::Snapshot;
use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use serde_json::json;

use crate::fixture::*;

const FRUITS: [&str; 3] = ["kiwi", "lime", "plum"];

/// Message `n + 1` holds the number `n`, and the fruits whose bits are set in it.
static BASKETS: LazyLock<Snapshot> = LazyLock::new(|| {
    let fruits = |n: u32| (0..3).filter(|bit| n >> bit & 1 == 1).map(|bit| FRUITS[bit]).collect::<Vec<_>>();
    bodies((0..8).map(|n| json!({"n": n, "fruits": fruits(n)}).to_string()))
});

/// A search, with the baskets that it should match as bits, and how tightly it binds.
#[derive(Debug, Clone)]
struct Model {
    text: String,
    baskets: u8,
    binding: u8,
}

impl Model {
    fn term(text: String, holds: impl Fn(u8) -> bool) -> Self {
        Self { text, baskets: (0..8).filter(|n| holds(*n)).map(|n| 1 << n).sum(), binding: 2 }
    }

    /// In brackets only where precedence needs them.
    fn at(&self, binding: u8) -> String {
        if self.binding < binding { format!("({})", self.text) } else { self.text.clone() }
    }
}

fn expression() -> impl Strategy<Value = Model> {
    let fruit = (0..3_usize, select(&["\"?\"", "$fruits = ?", "$fruits[*]:?", "$fruits~'?'"][..]))
        .prop_map(|(bit, form)| Model::term(form.replace('?', FRUITS[bit]), |n| n >> bit & 1 == 1));
    let number = (0..8_u8, 0..3).prop_map(|(limit, form)| match form {
        0 => Model::term(format!("$n<{limit}"), |n| n < limit),
        1 => Model::term(format!("$n != {limit}"), |n| n != limit),
        _ => Model::term(format!("position > {limit}"), |n| n >= limit),
    });
    prop_oneof![fruit, number].prop_recursive(4, 16, 2, |part| {
        let and = (part.clone(), select(&[" and ", " AND ", "  ", " && "][..]), part.clone());
        let or = (part.clone(), select(&[" or ", " OR ", "\nOr\t"][..]), part.clone());
        prop_oneof![
            and.prop_map(|(a, and, b)| Model {
                text: a.at(1) + and + &b.at(1),
                baskets: a.baskets & b.baskets,
                binding: 1
            }),
            or.prop_map(|(a, or, b)| Model {
                text: a.at(0) + or + &b.at(0),
                baskets: a.baskets | b.baskets,
                binding: 0
            }),
            (select(&["not ", "NOT "][..]), part).prop_map(|(not, a)| Model {
                text: format!("{not}{}", a.at(2)),
                baskets: !a.baskets,
                binding: 2
            }),
        ]
    })
}

/// Pieces of the language in no order.
fn soup() -> impl Strategy<Value = String> {
    const PIECES: &str = r#"( ) " ' “ ” \ $ # [ ] * .. . : = != > ~ and OR NOT not $n #x size failed origin kiwi 1 é
        2027-01-04 10:30 -5m -9223372036854775807s (none) kb"#;
    let piece = (select(PIECES.split_whitespace().collect::<Vec<_>>()), select(&["", " "][..]));
    prop::collection::vec(piece, 0..10).prop_map(|pieces| pieces.into_iter().flat_map(<[_; 2]>::from).collect())
}

fn fits(template: &[&str], words: &[&str]) -> bool {
    match template {
        [] => words.is_empty(),
        ["*", rest @ ..] => (0..=words.len()).any(|skipped| fits(rest, &words[skipped..])),
        [word, rest @ ..] => words.first() == Some(word) && fits(rest, &words[1..]),
    }
}

fn shared_words(left: &[&str], right: &[&str]) -> usize {
    match (left, right) {
        ([a, left @ ..], [b, right @ ..]) if a == b => 1 + shared_words(left, right),
        ([_, shorter @ ..], [_, fewer @ ..]) => shared_words(shorter, right).max(shared_words(left, fewer)),
        _ => 0,
    }
}

fn sentence() -> impl Strategy<Value = Vec<&'static str>> {
    prop::collection::vec(select(&["a", "b", "c", "d"][..]), 1..8)
}

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(config(5000))]

    #[test]
    fn any_search_is_refused_with_a_place_or_means_what_it_is_read_as(text in prop_oneof![9 => soup(), 1 => ".*"]) {
        match BASKETS.summary(&search(&text)) {
            Err(problem) => prop_assert!((1..=text.chars().count() + 1).contains(&problem.search_fault_at().unwrap())),
            Ok(summary) => {
                let spelled = summary.search_read_as.clone().unwrap_or_default();
                prop_assert_eq!(BASKETS.summary(&search(&spelled)), Ok(summary));
            }
        }
    }
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn an_expression_matches_what_its_logic_says(model in expression()) {
        let expected: Vec<u32> = (1..=8).filter(|position| model.baskets >> (position - 1) & 1 == 1).collect();
        prop_assert_eq!(BASKETS.find(&model.text), expected);
    }

    #[test]
    fn any_text_that_a_message_shows_is_found_in_quotes(text in "[^\\x00]{1,30}") {
        let snapshot = bodies([json!({"note": text}).to_string()]);
        let shown: serde_json::Value = serde_json::from_str(snapshot.message(1).unwrap().body.unwrap().get()).unwrap();
        let quoted = format!("\"{}\"", shown["note"].as_str().unwrap().replace('\\', "\\\\").replace('"', "\\\""));
        prop_assert_eq!(snapshot.find(&quoted), [1]);
        prop_assert_eq!(snapshot.find(&format!("$note = {quoted}")), [1]);
    }

    #[test]
    fn two_values_merge_if_they_share_half_their_words_and_both_fit_the_template(left in sentence(), right in sentence()) {
        let snapshot = bodies([&left, &right].map(|words| json!({"note": words.join(" ")}).to_string()));
        let grouping = snapshot.regroup(&["$note"], true);
        let shared = shared_words(&left, &right);
        prop_assert_eq!(grouping.group_count == 1, 2 * shared >= left.len().max(right.len()));
        if let [group] = &grouping.groups[..] {
            let template: Vec<_> = group.values[0].split(' ').collect();
            prop_assert!(fits(&template, &left) && fits(&template, &right), "{:?}", template);
            prop_assert_eq!(template.iter().filter(|word| **word != "*").count(), shared);
        }
    }
}
