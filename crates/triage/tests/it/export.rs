//! Masked exports.

use dlqw_api::{ExportFormat, MessageView};
use dlqw_domain::{message::Message, selection::Selection};
use dlqw_triage::Snapshot;

use crate::fixture::*;

fn pieces(snapshot: &Snapshot, selection: &Selection, format: ExportFormat) -> (u64, Vec<Vec<u8>>) {
    let mut pieces = Vec::new();
    let count = snapshot.export(selection, format, &mut |piece| {
        pieces.push(piece);
        true
    });
    (count.unwrap(), pieces)
}

fn file(snapshot: &Snapshot, selection: &Selection, format: ExportFormat) -> String {
    String::from_utf8(pieces(snapshot, selection, format).1.concat()).unwrap()
}

#[test]
fn json_has_a_masked_line_for_each_selected_message() {
    let snapshot = bodies(["{}", "{\n\"id\": 9007199254740993, \"password\": \"hunter2\"}", "two\nlines"]);
    let file = file(&snapshot, &search("position > 1"), ExportFormat::Json);
    let body = |line| serde_json::from_str::<MessageView>(line).unwrap().body.unwrap().to_string();
    let expected = [r#"{"id":9007199254740993,"password":"[masked]"}"#, r#""two\nlines""#];
    assert_eq!(file.lines().map(body).collect::<Vec<_>>(), expected);
    assert!(!file.contains("hunter2"));
}

#[test]
fn csv_cells_stay_text() {
    let cases = [
        ("=1+1", r#""'=1+1""#),
        (" \t@SUM(A1)", "\" \t'@SUM(A1)\""),
        ("+1", r#""'+1""#),
        ("-1", r#""'-1""#),
        ("＝1", r#""'＝1""#),
        ("a;=1\n=2", "\"a;'=1\n'=2\""),
        ("x\",=1", r#""x"",=1""#),
        ("a-b=c", r#""a-b=c""#),
    ];
    for (key, cell) in cases {
        let snapshot = snapshot([Message { routing_key: key.into(), ..dead(r#"{"password":"hunter2"}"#) }]);
        let file = file(&snapshot, &everything(), ExportFormat::Csv);
        assert!(file.starts_with("\u{feff}position,fingerprint,title,origin,reason,routing_key,"));
        assert!(file.contains(&format!(r#","billing","rejected",{cell},"#)), "{file}");
        assert!(file.ends_with(",\"{\"\"password\"\":\"\"[masked]\"\"}\"\r\n"), "{file}");
    }
}

#[test]
fn a_large_export_comes_whole_in_small_pieces_and_stops_when_told() {
    let snapshot = bodies((0..1200).map(|number| format!(r#"{{"n":{number},"pad":"{:4000}"}}"#, "")));
    let (count, pieces) = pieces(&snapshot, &everything(), ExportFormat::Json);
    assert!(pieces.iter().all(|piece| piece.len() < 300_000));
    let file = String::from_utf8(pieces.concat()).unwrap();
    let positions = file.lines().map(|line| serde_json::from_str::<MessageView>(line).unwrap().position);
    assert!(count == 1200 && positions.eq(1..=1200));

    let mut calls = 0;
    let taken = snapshot.export(&everything(), ExportFormat::Json, &mut |_| {
        calls += 1;
        calls < 2
    });
    assert_eq!((calls, taken), (2, Ok(pieces[0].iter().filter(|byte| **byte == b'\n').count() as u64)));
}

#[test]
fn a_bad_request_writes_nothing() {
    let unknown = Selection { positions: vec![2], ..everything() };
    let cases = [(search("$a ="), ExportFormat::Csv), (unknown, ExportFormat::Csv), (everything(), ExportFormat::Raw)];
    for (selection, format) in cases {
        assert!(bodies(["{}"]).export(&selection, format, &mut |_| panic!("a piece was written")).is_err());
    }
}
