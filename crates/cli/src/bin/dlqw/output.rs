//! All that is printed passes through here, so that no text from a message or a broker can steer the terminal.

use std::{
    fmt::Write as _,
    io::{self, Write},
};

use anyhow::Result;
use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;

/// Whoever read our output has left, as `head` does.
#[derive(Debug, thiserror::Error)]
#[error("standard output was closed")]
pub struct ClosedPipe;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints the value as JSON, or what `describe` makes of it.
    pub fn show<T: Serialize>(self, value: &T, describe: impl FnOnce(&mut Page, &T)) -> Result<()> {
        if self.json {
            return json_lines([value]);
        }
        let mut page = Page::default();
        describe(&mut page, value);
        print(page.0.as_bytes())
    }

    /// Advice for a person, kept apart from the result.
    pub fn hint(self, text: &str) {
        if !self.json {
            note(text);
        }
    }
}

pub fn json_lines(values: impl IntoIterator<Item = impl Serialize>) -> Result<()> {
    let mut lines = String::new();
    for value in values {
        lines += &harmless_json(&serde_json::to_string(&value)?);
        lines.push('\n');
    }
    print(lines.as_bytes())
}

/// A line on standard error. If that is closed, there is nobody left to tell.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", harmless(text));
}

pub fn complain_in_json(problem: &serde_json::Value) {
    note(&harmless_json(&problem.to_string()));
}

/// The bytes go out as they are, so they must be harmless or bound for a file.
pub fn print(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => ClosedPipe.into(),
        _ => anyhow::Error::new(error).context("cannot write to standard output"),
    })
}

/// Text for people.
#[derive(Default)]
pub struct Page(String);

impl Page {
    pub fn line(&mut self, text: impl AsRef<str>) {
        self.0 += &harmless(text.as_ref());
        self.0.push('\n');
    }

    pub fn gap(&mut self) {
        self.0.push('\n');
    }

    pub fn field(&mut self, name: &str, value: impl AsRef<str>) {
        self.line(format!("{name:<10}{}", value.as_ref()));
    }

    /// A heading that starts with `>` aligns its column to the right. Without rows, `if_empty` is printed instead.
    pub fn table<Row>(&mut self, headings: &[&str], rows: impl IntoIterator<Item = Row>, if_empty: &str)
    where
        Row: IntoIterator<Item = String>,
    {
        let mut table = Table::new();
        table.load_style(presets::NOTHING);
        table.set_header(headings.iter().map(|heading| harmless(heading.trim_start_matches('>'))));
        table.add_rows(rows.into_iter().map(|row| row.into_iter().map(|cell| harmless(&cell))));
        if table.is_empty() {
            return self.line(if_empty);
        }
        for (column, heading) in table.column_iter_mut().zip(headings) {
            column.set_padding((0, 2));
            if heading.starts_with('>') {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        self.0 += &table.trim_fmt();
        self.0.push('\n');
    }
}

/// For a cell that has no value.
pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".into(), |value| value.to_string())
}

/// Control characters, and the marks that reorder or break a line.
fn steers_terminal(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line, with every character that could steer a terminal spelled out.
pub fn harmless(text: &str) -> String {
    replace_steering(text, |safe, character| safe.extend(character.escape_default()))
}

/// The same JSON on one line. Valid JSON has a raw tab or line break only between tokens, and the others only in strings.
fn harmless_json(json: &str) -> String {
    replace_steering(json, |safe, character| {
        if !character.is_ascii_whitespace() {
            write!(safe, "\\u{:04x}", u32::from(character)).expect("a string takes any text");
        }
    })
}

fn replace_steering(text: &str, replace: impl Fn(&mut String, char)) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if steers_terminal(character) { replace(&mut safe, character) } else { safe.push(character) }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "a\u{1b}[2J\r\n\u{7f}\u{9b}\u{202e}é";

    #[test]
    fn text_cannot_steer_the_terminal() {
        assert_eq!(harmless(HOSTILE), r"a\u{1b}[2J\r\n\u{7f}\u{9b}\u{202e}é");
        let mut page = Page::default();
        page.table(&[HOSTILE], [[HOSTILE.to_owned()]], "");
        page.field("Name", HOSTILE);
        assert_eq!(page.0.chars().filter(|&character| steers_terminal(character)).collect::<String>(), "\n\n\n");
    }

    #[test]
    fn json_keeps_its_meaning_on_one_harmless_line() {
        let json = harmless_json(&format!("[\r\n\t{}, 9007199254740993.10]", serde_json::json!(HOSTILE)));
        assert!(!json.contains(steers_terminal) && json.ends_with("9007199254740993.10]"));
        assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap()[0], HOSTILE);
    }

    #[test]
    fn tables_line_up() {
        let mut page = Page::default();
        page.table(&[">COUNT", "QUEUE"], [["7", "orders"], ["1,200,000", "x"]].map(|row| row.map(String::from)), "");
        assert_eq!(page.0, "    COUNT  QUEUE\n        7  orders\n1,200,000  x\n");
    }
}
