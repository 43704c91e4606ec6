//! Masked exports, written a little at a time.

use dlqw_api::{ExportFormat, MessageView, Problem};
use dlqw_domain::selection::Selection;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::{Snapshot, field::json, page::show};

const PIECE_BYTES: usize = 256 << 10;
/// How much masked text is opened at once.
const WAVE_BYTES: usize = 4 << 20;

type Column = (&'static str, fn(&MessageView) -> Option<String>);

const COLUMNS: [Column; 19] = [
    ("position", |message| Some(message.position.to_string())),
    ("fingerprint", |message| Some(message.fingerprint.to_string())),
    ("title", |message| Some(message.title.clone())),
    ("origin", |message| message.origin.clone()),
    ("reason", |message| message.reason.clone()),
    ("routing_key", |message| Some(message.routing_key.clone())),
    ("message_id", |message| message.message_id.clone()),
    ("correlation_id", |message| message.correlation_id.clone()),
    ("failed_at", |message| Some(message.failed_at?.to_rfc3339_opts(chrono::SecondsFormat::AutoSi, true))),
    ("attempts", |message| Some(message.attempts.to_string())),
    ("framework", |message| message.framework.clone()),
    ("message_type", |message| message.message_type.clone()),
    ("exception_type", |message| message.exception_type.clone()),
    ("exception_message", |message| message.exception_message.clone()),
    ("size", |message| Some(message.size.to_string())),
    ("body_kind", |message| Some(message.body_kind.to_string())),
    ("properties", |message| content(&message.properties)),
    ("headers", |message| content(&message.headers)),
    ("body", |message| content(&message.body)),
];

fn content(part: &Option<Box<RawValue>>) -> Option<String> {
    Some(json::text(part.as_ref()?.get()).into())
}

impl Snapshot {
    /// Hands the file to `write` in pieces, until it returns `false`, and gives the number of messages in the pieces
    /// that it took. An error comes before the first piece.
    pub fn export(
        &self,
        selection: &Selection,
        format: ExportFormat,
        write: &mut dyn FnMut(Vec<u8>) -> bool,
    ) -> Result<u64, Problem> {
        let (mut piece, write_message): (_, fn(&MessageView, &mut Vec<u8>)) = match format {
            ExportFormat::Json => (Vec::new(), write_json_line),
            ExportFormat::Csv => (csv_heading(&COLUMNS.map(|(name, _)| name)), write_message_row),
            ExportFormat::Raw => return Err(Problem::invalid("format", "An inspection holds only masked messages.")),
        };
        let selected = self.select_known(selection)?;
        let view = &selected.view;
        let (mut rows, mut encoded, mut taken) = (view.rows_in(&selected.rows).peekable(), 0, 0);
        while rows.peek().is_some() {
            let wave = view.take_bytes(&mut rows, WAVE_BYTES);
            for message in view.read(&wave, |record| show(record, true)) {
                write_message(&message, &mut piece);
                encoded += 1;
                if piece.len() >= PIECE_BYTES {
                    if !write(std::mem::take(&mut piece)) {
                        return Ok(taken);
                    }
                    taken = encoded;
                }
            }
        }
        Ok(if piece.is_empty() || write(piece) { encoded } else { taken })
    }
}

pub fn write_json_line(value: &impl Serialize, out: &mut Vec<u8>) {
    serde_json::to_writer(&mut *out, value).expect("every key is text, and memory takes any write");
    out.push(b'\n');
}

/// Excel needs the byte-order mark to read UTF-8.
pub fn csv_heading(columns: &[&str]) -> Vec<u8> {
    format!("\u{feff}{}\r\n", columns.join(",")).into()
}

fn write_message_row(message: &MessageView, out: &mut Vec<u8>) {
    write_csv_row(COLUMNS.map(|(_, cell)| cell(message).unwrap_or_default()), out);
}

pub fn write_csv_row<const N: usize>(cells: [String; N], out: &mut Vec<u8>) {
    out.extend_from_slice(cells.map(|cell| csv_cell(&cell)).join(",").as_bytes());
    out.extend_from_slice(b"\r\n");
}

/// Puts an apostrophe before whatever could start a formula. A spreadsheet that is set to split at semicolons or tabs
/// does not see our quotes, so a cell may also start after one of those, or after a line break.
fn csv_cell(text: &str) -> String {
    let (mut cell, mut may_start_cell) = (String::with_capacity(text.len() * 5 / 4 + 2), true);
    cell.push('"');
    let mut rest = text;
    loop {
        if !may_start_cell {
            let plain = rest.bytes().position(|byte| matches!(byte, b'"' | b';' | b'\t' | b'\r' | b'\n'));
            let run;
            (run, rest) = rest.split_at(plain.unwrap_or(rest.len()));
            cell.push_str(run);
        }
        let Some(letter) = rest.chars().next() else { break };
        rest = &rest[letter.len_utf8()..];
        match letter {
            '=' | '+' | '-' | '@' | '＝' | '＋' | '－' | '＠' if may_start_cell => cell.push('\''),
            '"' => cell.push('"'),
            _ => {}
        }
        cell.push(letter);
        let is_skipped = letter.is_whitespace() || letter.is_control() || letter == '"';
        may_start_cell = matches!(letter, ';' | '\t' | '\r' | '\n') || (may_start_cell && is_skipped);
    }
    cell + "\""
}
