//! The raw export: JSON lines that keep every byte and header type. `docs/export.md` describes the format.
//!
//! These messages are not masked. They pass through here and never enter a snapshot.

mod line;
mod parser;
mod scalar;

use dlqw_domain::message::Message;
pub use parser::Parser;
use serde::{Deserialize, Serialize};

const VERSION: u64 = 1;

/// The count is what shows that a file was cut short.
#[derive(Serialize, Deserialize)]
struct Header {
    dlq_workbench_raw: u64,
    count: u64,
}

/// The first line of a file of `count` messages.
pub fn header(count: u64) -> Vec<u8> {
    let mut out = Vec::new();
    crate::export::write_json_line(&Header { dlq_workbench_raw: VERSION, count }, &mut out);
    out
}

pub fn write_line(message: &Message, out: &mut Vec<u8>) {
    crate::export::write_json_line(&line::Line::from(message), out);
}
