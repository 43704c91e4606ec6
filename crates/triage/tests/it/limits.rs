//! Input at and past the stated limits.

use dlqw_api::MessageQuery;
use dlqw_domain::message::Message;
use dlqw_triage::Snapshot;

use crate::fixture::*;

#[test]
fn a_16_mib_body_is_listed_searched_grouped_and_planned() {
    let body = format!(r#"{{"filler":"{}","last":"needle"}}"#, "a b ".repeat((4 << 20) - 8));
    let snapshot = bodies(["{}", &body, "{}"]);
    assert_eq!(snapshot.find("needle and $last = needle"), [2]);
    assert_eq!(snapshot.regroup(&["$filler"], true).group_count, 2);
    assert_eq!(snapshot.freeze(&everything(), false).unwrap().1.len(), 3);
    assert!(snapshot.memory_bytes() < 1 << 20);

    let page = |with_content| snapshot.page(&MessageQuery { with_content, ..Default::default() }).unwrap().messages;
    assert_eq!(page(false).iter().filter(|message| message.preview.len() < 300).count(), 3);
    assert_eq!(page(true).len(), 2);
}

#[test]
fn deep_nesting_costs_no_stack() {
    let nested = |depth: usize| format!("{}1{}", "[".repeat(depth), "]".repeat(depth));
    let snapshot = bodies([nested(100), nested(10_000), format!(r#"{{"a":"{}"}}"#, nested(10_000))]);
    assert_eq!(snapshot.regroup(&["$a", "$[0]"], true).matched, 3);
    assert_eq!(snapshot.find("$a = 2"), [] as [u32; 0]);
    assert!(snapshot.fields(&everything()).is_ok());
    assert_eq!(snapshot.find("$[0] = 1"), [1]);
}

#[test]
fn endless_causes_and_groups_are_counted_in_full_and_listed_in_part() {
    let count = 25_000;
    let message = |number: u64| {
        let body = format!(r#"{{"id":"{number}"}}"#);
        Message { routing_key: number.to_string().into(), ..dead(body).died(&format!("q{number}"), TEN_O_CLOCK) }
    };
    let snapshot = snapshot((0..count).map(message).chain([message(count - 1)]));
    let summary = snapshot.all();
    assert_eq!((summary.cause_count, summary.causes.len(), summary.routing_keys.len()), (count, 1000, 50));
    assert_eq!((summary.causes[0].origin.as_deref(), summary.causes[0].count), (Some("q24999"), 2));
    let grouping = snapshot.regroup(&["$id"], true);
    assert_eq!((grouping.group_count, grouping.groups.len()), (count, 1000));
    assert_eq!(rows(&grouping)[..2], ["2 24999", "1 0"]);
}

#[test]
fn searches_and_pages_past_their_limits_are_refused() {
    let snapshot = Snapshot::default();
    let terms = |count: usize| vec!["a"; count].join(" OR ");
    let nested = |depth: usize| format!("{}$a = 1{}", "(".repeat(depth), ")".repeat(depth));
    let cases = [
        ("a".repeat(10_000), "a".repeat(10_001), "10,000 characters"),
        (terms(64), terms(65), "64 texts"),
        (nested(32), nested(4000), "32 deep"),
        ("NOT ".repeat(32) + "a", "NOT ".repeat(2000) + "a", "32 deep"),
    ];
    for (within, past, limit) in cases {
        assert!(snapshot.summary(&search(&within)).is_ok());
        assert!(snapshot.summary(&search(&past)).unwrap_err().message.contains(limit));
    }
    let problem = snapshot.page(&MessageQuery { limit: Some(5001), ..Default::default() }).unwrap_err();
    assert_eq!(problem.field.as_deref(), Some("limit"));
}
