//! How a search is read, and where a bad one points.

use dlqw_api::ProblemKind;
use dlqw_triage::Snapshot;

use crate::fixture::*;

fn read_as(text: &str) -> String {
    let summary = Snapshot::default().summary(&search(text)).unwrap_or_else(|problem| panic!("{text}: {problem}"));
    summary.search_read_as.unwrap()
}

const PASTED: [&str; 30] = [
    "ORD-2027-000017",
    "6f1c2a9e-77b0-4c1d-9d55-0e4f5a6b7c8d",
    "https://shop.example/orders?type=refund&page=2#top",
    "Order 17 not found",
    "not found",
    "Not Found",
    "404 NOT FOUND",
    "NOT NULL constraint failed: orders.total",
    "No such file or directory",
    "could not connect to the host and gave up",
    "Connection refused (os error 111)",
    "(reading 'id')",
    "at com.shop.Card.charge(Card.java:17)",
    "'NoneType' object has no attribute 'id'",
    "relation \"orders\" does not exist",
    "could not \"charge\" it",
    "value is not (yet) valid",
    "error: timeout",
    "Payment failed!",
    "$.amount: is missing but it is required",
    "$5.00",
    "#12345",
    "status=500",
    "a < b",
    "\"orderId\":17",
    "{\"id\": 17, \"paid\": false}",
    "C:\\queues\\orders",
    "5\" disk",
    "OR",
    ":-)",
];

#[test]
fn pasted_text_is_text_and_finds_the_message_that_holds_it() {
    let holding = |text: &&str| serde_json::json!({"note": format!("before {text} after")}).to_string();
    let snapshot = bodies(PASTED.iter().map(holding));
    for (position, text) in (1..).zip(PASTED) {
        assert_eq!(read_as(text), serde_json::Value::from(text).to_string());
        assert!(snapshot.find(&format!("  {text}\n")).contains(&position), "{text}");
    }
}

#[test]
fn expressions_are_read_as_people_mean_them() {
    let cases = [
        ("timeout or refused", r#""timeout" OR "refused""#),
        ("jpy And Not refund", r#""jpy" AND NOT "refund""#),
        ("(a or b) and c", r#"("a" OR "b") AND "c""#),
        ("a || b && c", r#""a" OR ("b" AND "c")"#),
        ("timed out OR order not found", r#""timed out" OR "order not found""#),
        ("NOT JPY", r#"NOT "JPY""#),
        ("timeout NOT billing", r#""timeout" AND NOT "billing""#),
        ("not \"timed out\"", r#"NOT "timed out""#),
        ("not(a or b)", r#"NOT ("a" OR "b")"#),
        ("“timed out” retry", r#""timed out" AND "retry""#),
        (r#""say \"hi\" \\ C:\temp""#, r#""say \"hi\" \\ C:\\temp""#),
        ("origin:billing", "origin = billing"),
        ("timeout origin=billing", r#""timeout" AND origin = billing"#),
        ("not reason == expired", "NOT reason == expired"),
        ("$a=1 $b!=2 or #c ~ 'x y'", r#"($a = 1 AND $b != 2) OR #c ~ "x y""#),
        ("$a = 1 order not found", r#"$a = 1 AND "order not found""#),
        ("($a = (none))", "$a = (none)"),
        ("$[\"odd key=\"][0] = 1", "$[\"odd key=\"][0] = 1"),
        ("failed >= 2027-01-04 10:30 UTC timeout", r#"failed >= 2027-01-04 10:30 UTC AND "timeout""#),
        ("size > 2 kB", "size > 2 kB"),
        ("card was reason=declined", r#"("card was" AND reason = declined) OR "card was reason=declined""#),
        ("Message size > max allowed", r#""Message size > max allowed""#),
    ];
    for (text, expected) in cases {
        assert_eq!(read_as(text), expected, "{text}");
    }
}

#[test]
fn a_bad_search_points_at_the_place() {
    // The search, with ▸ where it goes wrong.
    let cases = [
        ("$total >▸", "expected a value"),
        ("$a = ▸and $b = 1", "expected a value"),
        ("$total ▸=> 5", "expected one of"),
        ("$größe = 1 AND▸", "expected text or a comparison"),
        ("a AND ▸OR b", "expected text or a comparison"),
        ("▸($a = 1 or b", "never closed"),
        ("$a = 1▸) or b", "closes nothing"),
        ("▸\"timed out", "never closed"),
        ("$a = ▸'x", "never closed"),
        ("a OR ▸\"\"", "hold nothing"),
        ("▸$items[x] = 1", "brackets hold"),
        ("failed > ▸yesterdy", "expected a time"),
        ("failed > ▸03/04/2027", "expected a time"),
        ("failed > ▸2027-02-30", "expected a time"),
        ("size > ▸big", "expected a size"),
        ("attempts = ▸many", "expected a number"),
        ("$total = ▸9..1", "lower end"),
    ];
    for (marked, explanation) in cases {
        let problem = Snapshot::default().summary(&search(&marked.replace('▸', ""))).unwrap_err();
        let place = marked.chars().position(|letter| letter == '▸').unwrap() + 1;
        assert_eq!((problem.kind, problem.field.as_deref()), (ProblemKind::Invalid, Some("selection.search")));
        assert_eq!(problem.search_fault_at(), Some(place), "{marked}: {problem}");
        assert!(problem.message.contains(explanation), "{marked}: {problem}");
    }
}

#[test]
fn a_blank_search_is_no_search() {
    let summary = bodies(["{}"]).summary(&search(" \n")).unwrap();
    assert_eq!((summary.matched, summary.search_read_as), (1, None));
}
