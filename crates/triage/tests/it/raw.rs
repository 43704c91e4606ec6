//! The raw form, written and read back.

use bytes::Bytes;
use dlqw_domain::message::{Message, Properties, Table, Value};
use dlqw_triage::raw::{self, Parser};

use crate::fixture::*;

const FIRST_LINE: &str = r#"{"dlq_workbench_raw":1,"count":1}"#;
const LINE: &str =
    r#"{"exchange":"","routing_key":"k","properties":{"priority":1},"headers":[["n",{"i64":"7"}]],"body":"hunter2"}"#;

fn file(messages: &[Message]) -> Vec<u8> {
    let mut file = raw::header(messages.len() as u64);
    messages.iter().for_each(|message| raw::write_line(message, &mut file));
    file
}

fn read(file: &[u8], piece_bytes: usize) -> Result<Vec<Message>, String> {
    let (mut parser, mut messages) = (Parser::default(), Vec::new());
    for piece in file.chunks(piece_bytes) {
        messages.extend(parser.feed(piece)?);
    }
    messages.extend(parser.finish()?);
    Ok(messages)
}

fn refusal(file: impl AsRef<[u8]>) -> String {
    read(file.as_ref(), 1000).err().expect("the file was accepted")
}

/// Every type of header, with values that a lossy format would change.
fn awkward(random: &mut fastrand::Rng) -> Message {
    let mut bytes = || match random.bool() {
        true => Bytes::from_iter((0..random.usize(..20)).map(|_| random.u8(..))),
        false => format!("\"\\\r\n\u{feff}{}", random.char(..)).into(),
    };
    let [a, b, c, d, e, f, g, h, i, j, exchange, routing_key, body, name, text, binary] = [(); 16].map(|()| bytes());
    let innermost = Value::Unopened(Bytes::from_static(b"A\0\0\0\x01V"));
    let values = [
        Value::Void,
        Value::Bool(random.bool()),
        Value::I8(random.i8(..)),
        Value::U8(random.u8(..)),
        Value::I16(random.i16(..)),
        Value::U16(random.u16(..)),
        Value::I32(random.i32(..)),
        Value::U32(random.u32(..)),
        Value::I64(random.i64(..)),
        Value::Array([random.u32(..), 0xffc0_0001, 0x7f80_0000, 1 << 31].map(Value::F32).into()),
        Value::Array([random.u64(..), u64::MAX, f64::NEG_INFINITY.to_bits(), 1].map(Value::F64).into()),
        Value::Decimal { scale: random.u8(..), digits: random.u32(..) },
        Value::Timestamp(random.u64(..)),
        Value::Text(text),
        Value::Binary(binary),
        (0..32).fold(innermost, |inner, _| Value::Table([("deeper", inner)].into())),
    ];
    let properties = Properties {
        content_type: Some(a),
        content_encoding: Some(b),
        headers: Table(values.into_iter().map(|value| (name.clone(), value)).collect()),
        delivery_mode: Some(random.u8(..)),
        priority: Some(random.u8(..)),
        correlation_id: Some(c),
        reply_to: Some(d),
        expiration: Some(e),
        message_id: Some(f),
        timestamp: Some(random.u64(..)),
        message_type: Some(g),
        user_id: Some(h),
        app_id: Some(i),
        cluster_id: Some(j),
    };
    Message { exchange, routing_key, properties, body }
}

#[test]
fn every_byte_and_type_comes_back_however_the_file_is_cut_into_pieces() {
    let mut random = fastrand::Rng::with_seed(5);
    let messages: Vec<_> = (0..100).map(|_| awkward(&mut random)).chain([Message::default()]).collect();
    for piece_bytes in [1, 777, usize::MAX] {
        assert!(read(&file(&messages), piece_bytes).unwrap() == messages);
    }
    assert!(read(&file(&[]), 1).unwrap().is_empty());
}

#[test]
fn the_format_stays_as_documented_and_survives_an_editor() {
    let mut message = Message { routing_key: "k".into(), body: "hunter2".into(), ..Default::default() };
    (message.properties.priority, message.properties.headers) = (Some(1), [("n", Value::I64(7))].into());
    let messages = [message];
    assert_eq!(String::from_utf8(file(&messages)).unwrap(), format!("{FIRST_LINE}\n{LINE}\n"));
    for edited in [format!("\u{feff}{FIRST_LINE}\r\n\r\n {LINE} \r\n\r\n"), format!("\u{feff}\n{FIRST_LINE}\n{LINE}")] {
        assert!(read(edited.as_bytes(), 2).unwrap() == messages);
    }
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let whole = file(&[dead("{}"), dead(BINARY)]);
    assert!((0..whole.len() - 1).all(|length| read(&whole[..length], 50).is_err()));
    assert!(refusal(format!("{FIRST_LINE}\n")).starts_with("Line 1: the file ends after 0 of its 1 message."));
}

#[test]
fn a_bad_line_is_named_and_not_quoted() {
    let long = format!("\"{}\"", "x".repeat(256));
    let nested = |depth: usize| format!("{}\"void\"{}", r#"{"array":["#.repeat(depth), "]}".repeat(depth));
    let cases = [
        (LINE.replace("\"body\"", "\"hunter2\""), "missing, unknown or of the wrong type"),
        (LINE.replace(":1}", ":\"hunter2\"}"), "wrong type"),
        (LINE.replace(":1}", ":256}"), "wrong type"),
        (LINE.replace("\"hunter2\"", r#"{"base64":"hunter2!"}"#), "wrong type"),
        (LINE.replace("\"7\"", "\"hunter2\""), "number"),
        (LINE.replace("\"k\"", &long), "routing key is longer"),
        (LINE.replace("\"n\"", &long), "name is longer"),
        (LINE.replace("\"priority\":1", &format!("\"app_id\":{long}")), "property is longer"),
        (LINE.replace("i64", "unopened"), "unopened"),
        (LINE.replace(r#"{"i64":"7"}"#, &nested(33)), "32 deep"),
        (LINE.replace(r#"{"i64":"7"}"#, &nested(10_000)), "wrong type"),
        (LINE.replace(r#"{"i64":"7"}"#, "{}"), "wrong type"),
        (LINE.replace("2\"}", ""), "ends in the middle"),
        ("hunter2".into(), "not valid JSON"),
        (FIRST_LINE.into(), "second export"),
    ];
    for (line, explanation) in cases {
        let error = refusal(format!("{FIRST_LINE}\n\n{line}\n"));
        assert!(error.starts_with("Line 3: ") && error.contains(explanation), "{explanation}: {error}");
        assert!(!error.contains("hunter2"));
    }
    assert!(refusal(format!("{FIRST_LINE}\n{LINE}\n{LINE}")).starts_with("Line 3: the first line promises 1 message"));
}

#[test]
fn the_wrong_kind_of_file_is_told_what_it_is() {
    for format in [dlqw_api::ExportFormat::Json, dlqw_api::ExportFormat::Csv] {
        let check = &mut |piece| refusal(piece).contains("masked export");
        assert_eq!(bodies(["a b ".repeat(30_000)]).export(&everything(), format, check), Ok(1));
    }
    assert!(refusal(FIRST_LINE.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).contains("UTF-16"));
    assert!(refusal(FIRST_LINE.replace(":1,", ":2,")).contains("format 2"));
    assert!(refusal(LINE).starts_with("Line 1: a raw export begins"));
    assert_eq!(refusal("\r\n"), "The file is empty.");
}

#[test]
fn an_endless_line_is_refused_at_its_limit() {
    let megabyte = vec![b'x'; 1 << 20];
    assert!(Parser::default().feed(&megabyte).is_err());
    let mut parser = Parser::default();
    parser.feed(&raw::header(1)).unwrap();
    assert!((0..192).all(|_| parser.feed(&megabyte).is_ok()));
    assert_eq!(parser.feed(b"x").err().unwrap(), "Line 2: it is longer than 192 MiB.");
}
