//! Bad input is listed and can be replayed. Work that grew faster than its input would hang these tests.

use dlqw_domain::message::{BodyKind, Message, Value};
use dlqw_payload::{LARGEST_SHOWN_BODY, replay::prepare, reveal};

use crate::{corpus::Corpus, support::*};

#[track_caller]
fn assert_hidden(content_type: &'static str, body: impl AsRef<[u8]>, kind: BodyKind) {
    let message = rejected(typed(content_type, body), "billing");
    let (masked, cause) = read(&message);
    assert_eq!((masked.body_kind, masked.has_hidden_body()), (kind, true));
    assert_eq!(cause.origin.as_deref(), Some("billing"));
    assert!(prepare(message.clone()).message.body == message.body);
}

#[test]
fn the_largest_body_is_shown_and_one_byte_more_is_not() {
    let body = format!(r#"["{}","last"]"#, "x".repeat(LARGEST_SHOWN_BODY - 11));
    assert_eq!(read(&typed("", &body)).0.body_json().map(str::len), Some(LARGEST_SHOWN_BODY));
    assert_hidden("", body + " ", BodyKind::TooLarge);
}

#[test]
fn bombs_are_not_opened() {
    assert_hidden("", zstd(&vec![b' '; 1 << 20]), BodyKind::TooLarge);
    assert_hidden("", gzip(&gzip(&vec![b' '; 1 << 20]).repeat(64)), BodyKind::TooLarge);
    // A 128 MiB window, then blocks of four bytes that each stand for 128 KiB.
    let zstd = [b"\x28\xb5\x2f\xfd\x00\x88".to_vec(), b"\x02\x00\x10x".repeat(100_000)].concat();
    assert_hidden("", zstd, BodyKind::TooLarge);
    assert_hidden("", gzip(&gzip(&gzip(b"{}"))), BodyKind::Compressed);
    assert_hidden("msgpack", b"\xdd\xff\xff\xff\xff\x01", BodyKind::Binary);

    let laughs = r#"<!DOCTYPE a [<!ENTITY b "lol"><!ENTITY c "&b;&b;&b;">]><a>&c;</a>"#;
    assert_eq!(read(&typed("", laughs)).0.body_json(), Some(r#"{"a":"&c;"}"#));
}

#[test]
fn ten_thousand_levels_cost_no_stack() {
    let nested = |open: &str, middle: &str, close: &str| [&open.repeat(10_000), middle, &close.repeat(10_000)].concat();
    assert_hidden("", nested("{\"a\":", "1", "}"), BodyKind::Json);
    assert_hidden("", nested("<a>", "", "</a>"), BodyKind::TooDeep);
    assert_hidden("", nested("a:1:{i:0;", "N;", "}"), BodyKind::TooDeep);
    assert_hidden("msgpack", [0x91].repeat(10_000), BodyKind::TooDeep);
    assert_hidden("cbor", [0xc1].repeat(10_000), BodyKind::TooDeep);
    // Each map is the key of the one around it.
    assert_hidden("msgpack", [[0x81].repeat(90), [0x01].repeat(91)].concat(), BodyKind::Binary);
    let protobuf = (0..60).fold(vec![8, 1], |inner, _| [vec![0x12, inner.len() as u8], inner].concat());
    assert_hidden("protobuf", protobuf, BodyKind::TooDeep);
}

#[test]
fn text_that_sets_off_a_detector_at_every_step_is_got_through() {
    let pieces = [
        "password=",
        "token: ",
        "pin='",
        "pin=(",
        "pin:\n ",
        "a://b:",
        "a@",
        "a:a@",
        "%40",
        "<pin>",
        "a<pin>",
        "eyJ",
        "4111 ",
        "DE89 ",
        "Bearer ",
        "-----BEGIN PRIVATE KEY",
        "\"pin\";s:",
        "\\",
        "a.",
    ];
    for piece in pieces {
        let text = piece.repeat(200_000 / piece.len());
        let headers = [("MT-Reason", "fault"), ("MT-Fault-Message", &text)];
        assert!(read(&with_text_headers("", &headers)).1.title().len() < 1000);
    }
}

#[test]
fn damaged_messages_give_valid_json() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut damaged = |bytes: &[u8]| {
        let mut bytes = bytes.to_vec();
        let at = random.usize(..=bytes.len());
        match random.u8(..4) {
            0 => bytes.truncate(at),
            1 => bytes.insert(at, random.u8(..)),
            2 => drop(
                bytes.splice(at..at, random.choice(["\"", "\\", "é", "}", "[", ":", ",", "\n\n"]).unwrap().bytes()),
            ),
            _ => {}
        }
        bytes.into()
    };
    for (_, mut message) in Corpus::new(2).take(3000) {
        for (_, value) in &mut message.properties.headers.0 {
            if let Value::Text(text) = value {
                *text = damaged(text);
            }
        }
        let message = Message { body: damaged(&message.body), ..message };
        let (masked, revealed) = (read(&message).0, reveal(&message));
        for json in [masked.headers_json(), masked.body_json(), revealed.body.as_deref()].into_iter().flatten() {
            assert!(serde_json::from_str::<serde::de::IgnoredAny>(json).is_ok(), "{json}");
        }
        assert!(prepare(message).message.routing_key.len() <= 255);
    }
}
