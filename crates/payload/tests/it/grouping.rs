use std::{collections::HashMap, hash::Hash};

use dlqw_payload::{MaskedMessage, Reader};

use crate::{corpus::Corpus, support::*};

fn pairs<Key: Hash + Eq>(keys: impl Iterator<Item = Key>) -> f64 {
    let mut counts = HashMap::new();
    keys.for_each(|key| *counts.entry(key).or_insert(0.0) += 1.0);
    counts.values().map(|count| count * (count - 1.0) / 2.0).sum()
}

#[test]
fn known_causes_are_found() {
    let mut reader = Reader::new(&Default::default(), &Default::default());
    let grouped =
        Corpus::new(3).take(10_000).map(|(known, message)| (known, MaskedMessage::new(&message, &mut reader).1));
    let grouped: Vec<_> = grouped.collect();
    let agreed = pairs(grouped.iter());
    let precision = agreed / pairs(grouped.iter().map(|(_, found)| found));
    let recall = agreed / pairs(grouped.iter().map(|(known, _)| known));
    println!("pairwise precision {precision:.4}, recall {recall:.4}");
    assert!(precision >= 0.98 && recall >= 0.98);
}

#[test]
fn a_fingerprint_does_not_depend_on_what_was_read_before() {
    let mut reader = Reader::new(&Default::default(), &Default::default());
    for (_, message) in Corpus::new(4).take(300) {
        assert_eq!(MaskedMessage::new(&message, &mut reader).1.fingerprint(), read(&message).1.fingerprint());
    }
}

#[test]
fn without_an_error_the_key_and_the_shape_decide() {
    let cause = |body: &str, queue| read(&rejected(typed("", body), queue)).1;
    let order = cause(r#"{"id":1,"total":2}"#, "billing");
    assert_eq!(order.title(), "order.placed rejected in billing: {id, total}");
    assert_eq!(order, cause(r#"{"total":null,"id":"x"}"#, "billing"));
    assert_eq!(cause(r#"{"a-1001":1}"#, "billing"), cause(r#"{"a-1002":1,"b-1003":1}"#, "billing"));
    for other in [
        cause(r#"{"id":1}"#, "billing"),
        cause(r#"{"id":1,"total":"#, "billing"),
        cause(r#"{"id":1,"total":2}"#, "email"),
    ] {
        assert_ne!(order.fingerprint(), other.fingerprint());
    }
}
