//! Reads a raw export in pieces of any size. Errors name the line and quote nothing, since the file is not masked.

use dlqw_domain::{
    message::Message,
    text::{counted, thousands},
};
use serde_json::error::Category;

use super::{Header, VERSION, line::Line};

/// Room for a body of 128 MiB, the most that RabbitMQ has allowed by default.
const LONGEST_LINE: usize = 192 << 20;
/// So that the wrong file is refused before it has all been sent.
const LONGEST_FIRST_LINE: usize = 64 << 10;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// After an error, or without [`Parser::finish`], the messages so far must not be kept.
#[derive(Default)]
pub struct Parser {
    partial_line: Vec<u8>,
    finished_lines: u64,
    /// From the header, once it has been read.
    expected: Option<u64>,
    messages: u64,
}

impl Parser {
    /// The messages whose lines end in this piece.
    pub fn feed(&mut self, mut piece: &[u8]) -> Result<Vec<Message>, String> {
        let mut messages = Vec::new();
        while let Some(end) = memchr::memchr(b'\n', piece) {
            self.extend_line(&piece[..end])?;
            messages.extend(self.end_line()?);
            piece = &piece[end + 1..];
        }
        self.extend_line(piece)?;
        Ok(messages)
    }

    /// Checks that the file is whole, and gives its last message if no line break followed that.
    pub fn finish(&mut self) -> Result<Vec<Message>, String> {
        let last = if self.partial_line.is_empty() { None } else { self.end_line()? };
        match self.expected {
            None => Err("The file is empty.".into()),
            Some(expected) if self.messages < expected => Err(format!(
                "Line {}: the file ends after {} of its {}. If some were removed on purpose, change the count on its \
                 first line.",
                thousands(self.finished_lines),
                thousands(self.messages),
                counted(expected, "message"),
            )),
            Some(_) => Ok(Vec::from_iter(last)),
        }
    }

    fn fault(&self, why: &str) -> String {
        format!("Line {}: {why}.", thousands(self.finished_lines + 1))
    }

    fn extend_line(&mut self, bytes: &[u8]) -> Result<(), String> {
        let longest = if self.expected.is_some() { LONGEST_LINE } else { LONGEST_FIRST_LINE };
        let room = longest - self.partial_line.len();
        if bytes.len() > room && self.expected.is_some() {
            return Err(self.fault(&format!("it is longer than {} MiB", LONGEST_LINE >> 20)));
        }
        self.partial_line.extend_from_slice(&bytes[..bytes.len().min(room)]);
        if bytes.len() > room { Err(self.fault(wrong_file(content(&self.partial_line)))) } else { Ok(()) }
    }

    fn end_line(&mut self) -> Result<Option<Message>, String> {
        let line = content(&self.partial_line);
        let message = match self.expected {
            _ if line.is_empty() => None,
            None => {
                self.expected = Some(count(line).map_err(|why| self.fault(&why))?);
                None
            }
            Some(expected) => {
                let message = message(line).map_err(|why| self.fault(&why))?;
                if self.messages == expected {
                    let promised = counted(expected, "message");
                    return Err(self.fault(&format!("the first line promises {promised}, and this is one more")));
                }
                self.messages += 1;
                Some(message)
            }
        };
        self.partial_line.clear();
        self.finished_lines += 1;
        Ok(message)
    }
}

fn content(line: &[u8]) -> &[u8] {
    line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii()
}

fn count(line: &[u8]) -> Result<u64, String> {
    let header = serde_json::from_slice::<Header>(line).ok().filter(|_| line.starts_with(b"{"));
    match header.ok_or_else(|| wrong_file(line))? {
        Header { dlq_workbench_raw: VERSION, count } => Ok(count),
        Header { dlq_workbench_raw: other, .. } => {
            Err(format!("this is format {other}, and only {VERSION} can be read"))
        }
    }
}

fn wrong_file(first_line: &[u8]) -> &'static str {
    let has = |text: &[u8]| memchr::memmem::find(first_line, text).is_some();
    if has(b"position") && has(b"fingerprint") {
        "this is a masked export, which lacks the masked values; only a raw export can be imported"
    } else if first_line.starts_with(b"\xff\xfe") || first_line.starts_with(b"\xfe\xff") || has(b"\0\"\0") {
        "the file is in UTF-16; save it as UTF-8"
    } else {
        "a raw export begins with a line such as {\"dlq_workbench_raw\":1,\"count\":3}"
    }
}

fn message(line: &[u8]) -> Result<Message, String> {
    let text = str::from_utf8(line).map_err(|_| "it is not UTF-8")?;
    // The library's own message would quote the line.
    let parsed = serde_json::from_str::<Line>(text).map_err(|error| {
        let place = thousands(error.column() as u64);
        match error.classify() {
            Category::Eof => "it ends in the middle of a message".into(),
            _ if count(line).is_ok() => "a second export begins here; import each by itself".into(),
            _ if serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() => {
                format!("a field is missing, unknown or of the wrong type, near byte {place}")
            }
            _ => format!("it is not valid JSON, near byte {place}"),
        }
    })?;
    Ok(parsed.into_message()?)
}
