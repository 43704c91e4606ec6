//! What holds for the masker on any input.

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value as Json, json};

use super::{tests::masked, *};

fn harmless() -> impl Strategy<Value = Json> {
    let leaf =
        prop_oneof![any::<i32>().prop_map(Json::from), "x[a-c\"\\\\{}\\[\\],é\n\u{1} ]{0,8}".prop_map(Json::from)];
    leaf.prop_recursive(3, 20, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Json::from),
            prop::collection::vec(("[a-c\"]{0,3}", inner), 0..4).prop_map(|entries| entries.into_iter().collect()),
        ]
    })
}

fn card() -> impl Strategy<Value = String> {
    ("(4[0-9]|5[1-5])[0-9]{13}", prop::sample::select(vec!["", " ", "-"])).prop_map(|(digits, separator)| {
        let doubled = |digit: u32| [0, 2, 4, 6, 8, 1, 3, 5, 7, 9][digit as usize];
        let values = digits.chars().filter_map(|digit| digit.to_digit(10)).enumerate();
        let sum: u32 = values.map(|(place, digit)| if place % 2 == 0 { doubled(digit) } else { digit }).sum();
        let number = format!("{digits}{}", (10 - sum % 10) % 10);
        [&number[..4], &number[4..8], &number[8..12], &number[12..]].join(separator)
    })
}

fn iban() -> impl Strategy<Value = String> {
    (0..10_u128.pow(18)).prop_map(|account| format!("DE{:02}{account:018}", 98 - (account * 1_000_000 + 131_400) % 97))
}

/// Text around a secret, with two secrets that may stand in it.
fn secrets() -> impl Strategy<Value = (&'static str, String, String)> {
    fn pair(
        template: &'static str,
        secret: impl Strategy<Value = String> + 'static,
    ) -> BoxedStrategy<(&'static str, String, String)> {
        let secret = secret.boxed();
        (Just(template), secret.clone(), secret).boxed()
    }
    const PASSWORD: &str = "[a-zA-Z0-9][a-zA-Z0-9!#$%^*_+/?~|.-]{4,20}[a-z0-9]";
    prop_oneof![
        pair("§", card()),
        pair("§", iban()),
        pair("§", "[a-z]{1,8}([.+_][a-z0-9]{1,6})?@[a-z]{2,8}\\.(com|co\\.uk|de)"),
        pair("§", "eyJ[a-zA-Z0-9]{12,30}1\\.eyJ[a-zA-Z0-9_-]{10,90}\\.[a-zA-Z0-9_-]{20,43}"),
        pair("§", "(sk_live_|ghp_|xoxb-)1[a-zA-Z0-9]{24,40}"),
        pair("Bearer §", "[a-zA-Z0-9_-]{16,60}"),
        pair("password=§", PASSWORD),
        pair("amqp://app:§@broker/", "[a-zA-Z][a-zA-Z0-9!#$%^*_+/?@.-]{4,20}"),
        pair("Host=db;Password=§;Port=1", "[a-z]{2,8}( [a-z0-9]{1,8}){0,3}"),
        pair("{'secret': '§', 'n': 1}", "[a-z0-9 ,:;=\"{}é]{1,20}"),
        pair("<token>§</token>", "[a-z0-9 ,:;=\"é\n]{1,20}"),
    ]
}

/// Pieces that set off the detectors, in any order.
fn hostile_text() -> impl Strategy<Value = String> {
    let pieces = "password|token|pin|value|name|key|=|:|: |=>|://|@|%40|<|>|</|\"|'|\\|;|,|&| |\n|{|}|[|]|(|)|é|日|.|-|a|7|\
                  4111|4111111111111111|DE89|eyJ|sk-|Bearer |Basic |-----BEGIN PRIVATE KEY|--END |\";s:|\";a:|a.bc";
    prop::collection::vec(prop::sample::select(pieces.split('|').collect::<Vec<_>>()), 0..24)
        .prop_map(|all| all.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn harmless_json_is_unchanged(value in harmless()) {
        prop_assert_eq!(masked(&format!("{value:#}")), value.to_string());
    }

    #[test]
    fn a_secret_stays_hidden_however_it_is_wrapped(
        beside in harmless(),
        wrappers in prop::collection::vec(0..4_u8, 0..10),
    ) {
        let mut value = json!({"a": beside, "secret": [beside, "hunter2"], "z": beside});
        for wrapper in wrappers {
            value = match wrapper {
                0 => json!([beside, value]),
                1 => json!({"inner": value}),
                2 => json!(value.to_string()),
                _ => json!({"packed": value.to_string()}),
            };
        }
        let shown = masked(&value.to_string());
        prop_assert!(!shown.contains("hunter2"));
        prop_assert!(serde_json::from_str::<Json>(&shown).is_ok());
    }

    /// Since search and grouping see only the output, they can tell nothing about a masked value.
    #[test]
    fn the_output_is_the_same_whichever_secret_went_in(
        (template, one, other) in secrets(),
        before in "([a-c]{1,6}[,:]? ){0,3}",
        after in "(\n[a-c ]{1,9})?",
    ) {
        let shown = |secret: &str| masked(&json!([format!("{before}{}{after}", template.replace('§', secret))]).to_string());
        prop_assert_eq!(shown(&one), shown(&other));
        prop_assert!(shown(&one).contains(MASKED));
    }

    #[test]
    fn uuids_and_order_ids_stay_searchable(
        uuid in "[0-9]{8}-[0-9]{4}-4[0-9]{3}-[89][0-9]{3}-[0-9]{12}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
        order in "(ORD-|#)?[0-9]{4,12}",
        long_order in card(),
    ) {
        let body = json!({"note": format!("order {order} ({uuid}) failed"), "order_id": long_order}).to_string();
        prop_assert_eq!(masked(&body), body);
    }

    #[test]
    fn it_agrees_with_a_parser_on_what_is_json(text in r#"([\[\]{},:" ]|"a"|-?[01]{1,2}|\.5|[eE]\+?1|true|nul|\\n|\\x){0,9}"#) {
        let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
        prop_assert_eq!(Masker::default().json(&text, &mut String::new()).is_ok(), is_json);
    }

    #[test]
    fn any_text_gives_valid_json(texts in prop::collection::vec(hostile_text(), 20)) {
        let body: Json = texts.iter().map(|text| (text.clone(), json!([text, text]))).collect();
        prop_assert!(serde_json::from_str::<Json>(&masked(&body.to_string())).is_ok());
    }
}
