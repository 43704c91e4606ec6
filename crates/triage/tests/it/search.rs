//! What a search matches.

use dlqw_domain::message::Message;

use crate::fixture::*;

#[test]
fn text_is_found_in_every_part_in_any_case_and_script() {
    let mut with_property = dead("{}");
    with_property.properties.app_id = Some("Checkout".into());
    let snapshot = snapshot([
        dead(r#"{"city": "MÜNCHEN", "street": "ΟΔΟΣ", "name": "Ren\u00e9e"}"#),
        dead("{}").header("Tenant", "Acme"),
        with_property,
        Message { routing_key: "invoice.Sent".into(), ..dead("{}") },
        dead("{\n  \"id\": 17,\n  \"log\": \"first\\nsecond\"\n}"),
    ]);
    assert_finds(
        &snapshot,
        &[
            ("münchen", &[1]),
            ("οδος", &[1]),
            ("RENÉE", &[1]),
            ("acme", &[2]),
            ("CHECKOUT", &[3]),
            ("invoice.sent", &[4]),
            ("\"id\": 17,\n  \"log\"", &[5]),
            ("first\r\nsecond", &[5]),
            ("nowhere", &[]),
        ],
    );
}

#[test]
fn values_compare_as_what_they_are() {
    let snapshot = bodies([
        r#"{"n": 9, "id": 9007199254740993, "code": "007", "at": "2027-01-04T10:00:00+02:00", "s": "Apple pie"}"#,
        r#"{"n": 10.0, "id": 9007199254740992, "code": "7", "at": "2027-01-05 00:00:00", "s": "a*"}"#,
        r#"{"n": "100", "code": null, "at": "soon", "s": "(none)"}"#,
        r#"{"n": "many", "paid": true}"#,
    ]);
    assert_finds(
        &snapshot,
        &[
            ("$n > 9", &[2, 3]),
            ("$n <= 9", &[1]),
            ("$n = 10", &[2]),
            ("$n = 9..10", &[1, 2]),
            ("$n != 10", &[1, 3, 4]),
            ("$id = 9007199254740993", &[1]),
            ("$id < 9007199254740993", &[2]),
            ("$code = 7", &[2]),
            ("$code = null", &[3]),
            ("$code = (none)", &[4]),
            ("$code != (none)", &[1, 2, 3]),
            ("$paid = *", &[4]),
            ("$paid = TRUE", &[4]),
            ("$at = 2027-01-04", &[1]),
            ("$at < 2027-01-04T08:01Z", &[1]),
            ("$at > 2027-01-04", &[2]),
            ("$s = apple", &[]),
            ("$s ~ PIE", &[1]),
            ("$s !~ pie", &[2, 3, 4]),
            ("$s = a*", &[1, 2]),
            ("$s = *p*p*p*", &[1]),
            ("$s = \"a*\"", &[2]),
            ("$s = \"(none)\"", &[3]),
            ("$s > ab", &[1]),
        ],
    );
}

#[test]
fn paths_reach_into_arrays_packed_json_and_odd_keys() {
    let snapshot = bodies([
        r#"{"items": [{"sku": "A"}, {"sku": "B", "tags": ["x", "y"]}], "note": "}\"items\":["}"#,
        r#"{"items": [{"sku": "B"}], "a.b": 1, "odd key": 2}"#,
        r#"{"payload": "{\"order\": {\"id\": 17}}", "a": {"b": 1}}"#,
        r#"{"ID": 1, "id": 2, "body": {"id": 3}}"#,
        r#"[{"id": 4}]"#,
    ]);
    assert_finds(
        &snapshot,
        &[
            ("$items[0].sku = B", &[2]),
            ("$items[*].sku = B", &[1, 2]),
            ("$.items.sku = A", &[1]),
            ("$items.tags = y", &[1]),
            ("$body.items.sku = A", &[1]),
            ("$payload.order.id = 17", &[3]),
            ("$a.b = 1", &[2, 3]),
            ("$[\"odd key\"] = 2", &[2]),
            ("$*.id = 3", &[4]),
            ("$id = 1", &[]),
            ("$ID = 1", &[4]),
            ("$ITEMS.SKU = a", &[1]),
            ("$body.id = 2", &[]),
            ("$id = 4", &[5]),
        ],
    );
}

#[test]
fn properties_headers_and_known_fields_have_names() {
    let mut first = dead("{}").header("NServiceBus.Retries", "3").header("type", "header");
    first.properties.content_type = Some("application/json".into());
    first.properties.message_type = Some("OrderPlaced".into());
    first.properties.message_id = Some("m-1".into());
    let second = dead("x".repeat(2001)).died("email", TEN_O_CLOCK).exception("com.shop.Bounced", "Mailbox 17 is full");
    let snapshot = snapshot([first, second, stray("{}")]);
    assert_finds(
        &snapshot,
        &[
            ("#ContentType = application/json", &[1]),
            ("#nservicebus.retries >= 3", &[1]),
            ("#type = OrderPlaced", &[1]),
            ("#headers.type = header", &[1]),
            ("#x-death[0].queue = email", &[2]),
            ("#routing-key = order.*", &[1, 2, 3]),
            ("Origin = EMAIL", &[2]),
            ("origin = (none)", &[3]),
            ("type = orderplaced", &[1]),
            ("messageId = m-1", &[1]),
            ("exception = *Bounced", &[2]),
            ("error ~ \"17 is full\"", &[2]),
            ("size > 2kB", &[2]),
            ("position = 2..3 and attempts = 0", &[2, 3]),
            ("body_kind = text", &[2]),
        ],
    );
}

#[test]
fn a_time_stands_for_its_whole_day_minute_or_second() {
    let now = chrono::Utc::now().timestamp() as u64;
    let fixed = [-36_001, 0, 59, 60].map(|offset| TEN_O_CLOCK.saturating_add_signed(offset));
    let dated = |times: &[u64]| snapshot(times.iter().map(|time| dead("{}").died("q", *time)).chain([stray("{}")]));
    assert_finds(
        &dated(&fixed),
        &[
            ("failed = 2027-01-04", &[2, 3, 4]),
            ("failed = 2027/1/3", &[1]),
            ("failed <= 2027-01-04", &[1, 2, 3, 4]),
            ("failed = 2027-01-04 10:00", &[2, 3]),
            ("failed > 2027-01-04t10:00z", &[4]),
            ("failed = \"2027-01-04 10:00:59 UTC\"", &[3]),
            ("failed >= 2027-01-04T12:00:59+02:00", &[3, 4]),
            ("failed = 2027-01-04 05:01 -0500", &[4]),
            ("failed = 2027-01-03 23:59..2027-01-04 10:00", &[1, 2, 3]),
            ("failed = (none)", &[5]),
        ],
    );
    let recent = dated(&[now - 3 * 86_400, now - 7200, now - 60]);
    assert_finds(&recent, &[("failed > -1h", &[3]), ("failed < now-2d", &[1]), ("failed >= Yesterday", &[2, 3])]);
}

#[test]
fn a_body_that_cannot_be_read_is_counted_and_matches_neither_way() {
    let snapshot = snapshot([dead(r#"{"a": "kiwi"}"#), dead("{}"), dead(BINARY), dead(BINARY).header("fruit", "kiwi")]);
    let cases: [(&str, &[u32], u64); 7] = [
        ("kiwi", &[1, 4], 1),
        ("NOT kiwi", &[2], 1),
        ("$a = (none)", &[2], 2),
        ("$a != kiwi", &[2], 2),
        ("#fruit != kiwi", &[1, 2, 3], 0),
        ("$a = kiwi or #fruit = kiwi", &[1, 4], 1),
        ("$a = kiwi and origin = email", &[], 0),
    ];
    for (text, positions, unsearched) in cases {
        assert_eq!(snapshot.find(text), positions, "{text}");
        assert_eq!(snapshot.summary(&search(text)).unwrap().unsearched, unsearched, "{text}");
    }
}

#[test]
fn no_query_tells_two_secrets_apart() {
    let holding = |secret: &str| dead(format!(r#"{{"password": "{secret}"}}"#)).header("Authorization", secret);
    let snapshot = snapshot(["hunter2", "hunter2", "hunter2", "swordfi", "swordfi"].map(holding));
    for text in ["hunter", "$password = hunter2", "$password = h*", "$password > i", "#authorization ~ hunt"] {
        assert!([0, 5].contains(&snapshot.find(text).len()), "{text}");
    }
    assert_eq!(rows(&snapshot.regroup(&["$password", "#Authorization"], false)), ["5 [masked] | [masked]"]);
    assert_eq!(snapshot.contrast(&search("position <= 3")).unwrap().distinctions, []);
    assert!(!format!("{:?}", snapshot.fields(&everything())).contains("hunter"));
}
