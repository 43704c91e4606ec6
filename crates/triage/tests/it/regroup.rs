//! Grouping by fields, merging into templates, and selecting groups.

use dlqw_api::{Group, GroupQuery};
use dlqw_domain::selection::{GroupChoice, Selection};
use dlqw_triage::Snapshot;
use serde_json::json;

use crate::fixture::*;

fn choice(by: &[&str], merge_similar: bool, group: &Group) -> GroupChoice {
    GroupChoice { by: names(by), merge_similar, keys: vec![group.key.clone()] }
}

fn picking(groups: impl Into<Vec<GroupChoice>>) -> Selection {
    Selection { groups: groups.into(), ..everything() }
}

fn notes(texts: &[&str]) -> Snapshot {
    bodies(texts.iter().map(|text| json!({"note": text}).to_string()))
}

#[test]
fn missing_unreadable_and_lookalike_values_stay_apart() {
    let texts = [r#"{"a":"x"}"#, "{}", r#"{"a":"(none)"}"#, r#"{"a":null}"#, r#"{"a":["x","y"]}"#, r#"{"a":"x"}"#];
    let snapshot = snapshot(texts.map(dead).into_iter().chain([dead(BINARY)]));
    let grouping = snapshot.regroup(&["$a"], false);
    assert_eq!(rows(&grouping), ["2 x", "1 (none)", "1 (none)", "1 null", "1 x, y", "1 (unreadable)"]);
    let members = |group| snapshot.positions(&picking([choice(&["$a"], false, group)]));
    assert_eq!(grouping.groups.iter().map(members).collect::<Vec<_>>(), [&[1, 6][..], &[2], &[3], &[4], &[5], &[7]]);
}

#[test]
fn several_fields_split_together_and_choices_drill_down() {
    let message = |(tenant, currency)| dead(json!({"currency": currency}).to_string()).header("tenant", tenant);
    let snapshot = snapshot([("a", "bc"), ("ab", "c"), ("a", "bc"), ("a", "c")].map(message));
    assert_eq!(rows(&snapshot.regroup(&[" #Tenant ", "$.currency"], false)), ["2 a | bc", "1 ab | c", "1 a | c"]);

    let tenant = choice(&["#tenant"], false, &snapshot.regroup(&["#tenant"], false).groups[0]);
    let query = GroupQuery { selection: picking([tenant.clone()]), by: names(&["$currency"]), merge_similar: false };
    let within = snapshot.groups(&query).unwrap();
    assert_eq!(rows(&within), ["2 bc", "1 c"]);
    assert_eq!(snapshot.positions(&picking([tenant, choice(&["$currency"], false, &within.groups[1])])), [4]);
}

#[test]
fn long_values_are_cut_for_show_but_not_for_grouping() {
    let long = "word ".repeat(1000);
    let grouping = notes(&[&format!("{long}a"), &format!("{long}b")]).regroup(&["$note"], false);
    assert_eq!(grouping.group_count, 2);
    assert!(grouping.groups.iter().all(|group| group.values[0].len() < 400 && group.values[0].ends_with('…')));
}

#[test]
fn similar_values_merge_into_templates() {
    let cases: [(&[&str], &[&str]); 8] = [
        (&["Order 17 not found", "Disk is full", "Order 93 not found"], &["2 Order * not found", "1 Disk is full"]),
        (&["Order 17 not found", "Customer 9 not found"], &["2 * not found"]),
        (&["id=17", "id=18", "id=17"], &["3 id=*"]),
        (&["order.17.paid", "order.93.paid"], &["2 order.*.paid"]),
        (&["Timed out", "Timed out again", "It Timed out"], &["3 * Timed out *"]),
        (&["Lock lost", "Lock was lost"], &["2 Lock * lost"]),
        (&["User 'ann' is locked.", "User 'bo b' is locked."], &["2 User '*' is locked."]),
        (&["JPY", "USD", "", "none", "JPY"], &["2 JPY", "1 USD", "1 ", "1 none"]),
    ];
    for (texts, expected) in cases {
        assert_eq!(rows(&notes(texts).regroup(&["$note"], true)), expected);
    }
}

#[test]
fn every_field_must_be_alike_to_merge() {
    let message = |(queue, note)| dead(json!({"note": note}).to_string()).died(queue, TEN_O_CLOCK);
    let snapshot = snapshot([("billing", "Order 1"), ("email", "Order 2"), ("billing", "Order 3")].map(message));
    assert_eq!(rows(&snapshot.regroup(&["origin", "$note"], true)), ["2 billing | Order *", "1 email | Order 2"]);
}

#[test]
fn a_template_selects_its_members_and_keeps_them_as_the_snapshot_changes() {
    let note = |text: &str| dead(json!({"note": text}).to_string());
    let (snapshot, mut intake) = (Snapshot::default(), intake());
    // The third fits the pattern `Order * not found`, but is no member.
    let texts = ["Order 1 not found", "Order 2 not found", "Order of a kind that we have not found"];
    intake.add(&snapshot, &texts.map(note));
    let template = snapshot.regroup(&["$note"], true).groups.remove(0);
    let selection = picking([choice(&["$note"], true, &template)]);
    assert_eq!((template.variants, snapshot.positions(&selection)), (2, vec![1, 2]));

    intake.add(&snapshot, &[note("Order 3 not found")]);
    snapshot.depart(&[snapshot.hash_at(1).unwrap()]);
    let (_, items) = snapshot.freeze(&selection, false).unwrap();
    assert_eq!(items.iter().map(|item| item.position).collect::<Vec<_>>(), [2, 4]);

    let alone = GroupQuery { selection: search("order 3"), by: names(&["$note"]), merge_similar: true };
    let alone = snapshot.groups(&alone).unwrap();
    assert_eq!((rows(&alone), &alone.groups[0].key), (names(&["1 Order 3 not found"]), &template.key));
}

#[test]
fn bad_fields_and_keys_are_refused() {
    let snapshot = notes(&["a"]);
    for by in [&[][..], &["currency"], &["$a["], &["#"], &["é"], &["$a"; 5]] {
        let problem = snapshot.groups(&GroupQuery { by: names(by), ..Default::default() }).unwrap_err();
        assert_eq!(problem.field.as_deref(), Some("by"), "{by:?}");
    }
    for keys in [&[][..], &["00ff"], &["a"], &["no key"]] {
        let selection = picking([GroupChoice { by: names(&["$note"]), merge_similar: false, keys: names(keys) }]);
        assert_eq!(snapshot.freeze(&selection, true).unwrap_err().field.as_deref(), Some("selection.groups"));
    }
}
