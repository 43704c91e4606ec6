//! What sets a selection apart, and which fields are suggested.

use dlqw_domain::selection::Selection;
use dlqw_triage::Snapshot;
use serde_json::json;

use crate::fixture::*;

fn billing() -> Selection {
    Selection { origins: names(&["billing"]), ..everything() }
}

/// Every other message is from `billing`. Those are in yen but for one in fifty, and have no address.
fn orders(count: u64) -> Snapshot {
    snapshot((0..count).map(|number| {
        let (is_billing, is_odd_one) = (number % 2 == 0, number % 100 < 2);
        let currency = if is_billing != is_odd_one { "JPY" } else { "EUR" };
        let mut body = json!({"id": number, "currency": currency, "shop": "main", "lane": number % 3});
        if !is_billing {
            body["address"] = json!({"city": "Oslo"});
        }
        dead(body.to_string()).died(if is_billing { "billing" } else { "email" }, TEN_O_CLOCK)
    }))
}

#[test]
fn values_and_gaps_that_are_common_here_and_rare_elsewhere_stand_out() {
    let snapshot = orders(200);
    let contrast = snapshot.contrast(&billing()).unwrap();
    let lines: Vec<_> = contrast.distinctions.iter().map(ToString::to_string).collect();
    assert_eq!(lines, ["$address = (none): 100% here, 0% elsewhere", "$currency = JPY: 98% here, 2% elsewhere"]);
    assert!(!contrast.sampled);
    assert!(contrast.distinctions.iter().all(|distinction| snapshot.find(&distinction.search).len() == 100));
}

#[test]
fn a_sample_is_not_fooled_by_messages_that_take_turns() {
    let contrast = orders(3600).contrast(&billing()).unwrap();
    let fields: Vec<_> = contrast.distinctions.iter().map(|distinction| distinction.field.as_str()).collect();
    assert_eq!((contrast.sampled, fields), (true, vec!["$address", "$currency"]));
    assert!((94..100).contains(&contrast.distinctions[1].percent_here), "{contrast:?}");
}

#[test]
fn nothing_stands_out_in_one_message_in_all_of_them_or_in_unread_bodies() {
    for selection in [search("position = 1"), everything(), search("nowhere")] {
        assert_eq!(orders(10).contrast(&selection).unwrap().distinctions, []);
    }
    let readable = (0..5).map(|_| dead(r#"{"a":1}"#).died("email", TEN_O_CLOCK));
    let snapshot = snapshot((0..5).map(|_| dead(BINARY)).chain(readable));
    assert_eq!(snapshot.contrast(&billing()).unwrap().distinctions, []);
}

#[test]
fn every_suggested_field_can_be_searched_and_grouped_by() {
    let message = |side: &str| {
        let packed = json!({"deep": side}).to_string();
        let body =
            json!({"odd key": side, "a.b": side, "say \"x\"": side, "": side, "list": [{"n": side}], "packed": packed});
        let mut message = dead(body.to_string()).header("type", side).header("Acme.Tenant", side);
        message.properties.message_type = Some("Order".into());
        message
    };
    let snapshot = snapshot(["left", "right", "right"].map(message));
    let hints = snapshot.fields(&everything()).unwrap().fields;
    let splitting: Vec<_> = hints.iter().take_while(|hint| hint.examples == ["right", "left"]).collect();
    assert_eq!(splitting.len(), 8, "{hints:#?}");
    for hint in splitting {
        assert_eq!(snapshot.find(&format!("{} = left", hint.field)), [1], "{hint:?}");
        assert_eq!(rows(&snapshot.regroup(&[&hint.field], false)), ["2 right", "1 left"]);
    }
    assert!(hints.iter().any(|hint| hint.field == "origin"));
}

#[test]
fn the_headers_that_hold_the_exception_only_repeat_the_cause() {
    let failed = |kind| (0..5).map(move |_| dead("{}").exception(kind, "no"));
    let snapshot = snapshot(failed("a.Timeout").chain(failed("a.Refused")));
    assert_eq!(snapshot.contrast(&search("position <= 5")).unwrap().distinctions, []);
}
