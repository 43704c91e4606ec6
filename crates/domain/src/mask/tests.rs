use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value as Json, json};

use super::*;
use crate::message::{Table, Value};

fn masked(json: &str) -> Option<String> {
    let mut out = String::new();
    Masker::default().json(json, &mut out).then_some(out)
}

#[test]
fn keys_match_across_case_and_separators_but_not_inside_other_words() {
    let mut masker = Masker::default();
    for key in ["Password", "API-KEY", "x_api_key", "cardNumber", "userPINCode", "auth", "E-Mail", "refresh_token"] {
        assert!(masker.is_sensitive(key), "{key}");
    }
    for key in ["author", "shipping", "company", "order_id", "passenger", "routing-keys", "dashboard_notes"] {
        assert!(!masker.is_sensitive(key), "{key}");
    }
}

#[test]
fn digits_order_and_repeated_keys_survive() {
    let body = r#"{ "z": 9007199254740993, "a": [1.10, 1e400], "z": "caf\u00e9", "pass\u0077ord": {"a": ["}"]}, "b": 1 }"#;
    let expected = r#"{"z":9007199254740993,"a":[1.10,1e400],"z":"café","password":"[masked]","b":1}"#;
    assert_eq!(masked(body).unwrap(), expected);
}

#[test]
fn what_has_no_keys_or_does_not_parse_is_not_shown() {
    for body in ["", "4111111111111111", r#""hunter2""#, r#"{"password": "hunter2""#, "{} hunter2"] {
        assert_eq!(masked(body), None, "{body}");
    }
}

#[test]
fn keys_inside_strings_are_found() {
    let cases = [
        ("login failed, password=hunter2 user=7", "login failed, password=[masked]"),
        ("{'api_key': 'hunter2'}", "{'api_key':[masked]"),
        (r#"{"a": 1, "token": "hunter2"#, r#"{"a": 1, "token":[masked]"#),
        ("<a><Secret>hunter2</Secret></a>", "<a><Secret>[masked]"),
        ("cannot reach postgres://app:hun/ter2@db/orders", "cannot reach postgres://[masked]"),
        ("https://example.com:8443/a?page=2 at 10:30", "https://example.com:8443/a?page=2 at 10:30"),
    ];
    for (text, expected) in cases {
        assert_eq!(Masker::default().text(text), expected);
    }
    let settings = masked(r#"[{"name":"token","value":"hunter2"},{"name":"size","value":"L"}]"#).unwrap();
    assert_eq!(settings, r#"[{"name":"token","value":"[masked]"},{"name":"size","value":"L"}]"#);
}

#[test]
fn deep_nesting_costs_no_stack() {
    let body = format!(r#"{}{{"pin":1234}}{}"#, "[".repeat(100_000), "]".repeat(100_000));
    assert_eq!(masked(&body).unwrap(), body.replace("1234", r#""[masked]""#));
}

#[test]
fn headers_are_masked_at_any_depth() {
    let inner = Table::from([("Authorization", Value::text("Bearer hunter2")), ("n", Value::I64(i64::MAX))]);
    let headers = Table::from([
        ("hops", Value::Array(vec![Value::Table(inner), Value::Void])),
        ("blob", Value::Binary(vec![0xff; 30].into())),
    ]);
    let mut out = String::new();
    Masker::default().headers(&headers, &mut out);
    assert_eq!(out, r#"{"hops":[{"Authorization":"[masked]","n":9223372036854775807},null],"blob":"[30 bytes]"}"#);
}

fn harmless() -> impl Strategy<Value = Json> {
    let leaf = prop_oneof![any::<i64>().prop_map(Json::from), "[a-c\"\\\\{}\\[\\],é\n ]{0,8}".prop_map(Json::from)];
    leaf.prop_recursive(3, 20, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Json::from),
            prop::collection::vec(("[a-c\"]{0,3}", inner), 0..4).prop_map(|entries| entries.into_iter().collect()),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn harmless_json_is_unchanged(value in harmless()) {
        let value = json!([value]);
        prop_assert_eq!(masked(&format!("{value:#}")), Some(value.to_string()));
    }

    #[test]
    fn a_secret_stays_hidden_however_it_is_wrapped(
        beside in harmless(),
        wrappers in prop::collection::vec(0..3_u8, 0..12),
    ) {
        let mut value = json!({"a": beside, "secret": [beside, "hunter2"], "z": beside});
        for wrapper in wrappers {
            value = match wrapper {
                0 => json!([beside, value]),
                1 => json!({"inner": value}),
                _ => json!({"packed": value.to_string()}),
            };
        }
        let shown = masked(&value.to_string()).unwrap();
        prop_assert!(!shown.contains("hunter2"));
        prop_assert!(serde_json::from_str::<Json>(&shown).is_ok());
    }
}
