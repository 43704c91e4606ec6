//! Peeking, which takes no lock and changes nothing.

use std::sync::Arc;

use serde_amqp::Value;
use tokio_util::task::AbortOnDropHandle;

use super::{
    entity::Entity,
    fault::{Fault, NO_MESSAGE, Outcome},
    message::{self, Peeked},
    wire::{Request, Wire, take},
};

/// The most that one peek gives.
pub const LARGEST_PAGE: usize = 250;
/// Messages can be of 100 MB, so a read starts with a few and learns their size.
const FIRST_PAGE: usize = 10;
const PAGE_BYTES: usize = 4 << 20;

type Encoded = Vec<Vec<u8>>;

/// Each message from that sequence number on, in the broker's encoding. A short page is not the end; an empty one is.
async fn encoded_page(wire: &Wire, source: &Entity, from: i64, count: usize) -> Outcome<Encoded> {
    let body = [("from-sequence-number", Value::Long(from)), ("message-count", Value::Int(count as i32))];
    let mut answer = match wire.ask(&source.to_string(), Request::new("com.microsoft:peek-message", body)).await {
        Err(fault) if fault.is(NO_MESSAGE) => Value::Null,
        answer => answer?,
    };
    let Some(Value::List(entries)) = take(&mut answer, "messages") else { return Ok(Vec::new()) };
    let encoded = |mut entry| match take(&mut entry, "message") {
        Some(Value::Binary(bytes)) => Ok(bytes.into_vec()),
        _ => Err(Fault::lost("a peek's answer held something other than messages")),
    };
    entries.into_iter().map(encoded).collect()
}

pub async fn page(wire: &Wire, source: &Entity, from: i64, count: usize) -> Outcome<Vec<Peeked>> {
    decoded(&encoded_page(wire, source, from, count).await?, source, from)
}

fn decoded(page: &[Vec<u8>], source: &Entity, from: i64) -> Outcome<Vec<Peeked>> {
    let undecodable = || Fault::Lost(format!("a message from sequence number {from} on is not valid AMQP"));
    page.iter().map(|encoded| message::decode(encoded, source).ok_or_else(undecodable)).collect()
}

/// A place in a pass over an entity.
pub struct Cursor {
    /// `None` at the end.
    from: Option<i64>,
    /// The next page is asked for while this one is worked on. With the sequence number that it starts from.
    ahead: Option<(i64, AbortOnDropHandle<Outcome<Encoded>>)>,
    page_size: usize,
    pub read: u64,
}

impl Cursor {
    pub fn at_start() -> Self {
        Self { from: Some(0), ahead: None, page_size: FIRST_PAGE, read: 0 }
    }

    pub fn is_at_end(&self) -> bool {
        self.from.is_none()
    }

    pub async fn next(&mut self, wire: &Arc<Wire>, source: &Entity) -> Outcome<Vec<Peeked>> {
        let Some(from) = self.from else { return Ok(Vec::new()) };
        let ahead = match self.ahead.take() {
            Some((start, asking)) => (start == from).then_some(asking.await.map_err(Fault::lost)??),
            None => None,
        };
        let encoded = match ahead {
            Some(encoded) => encoded,
            None => encoded_page(wire, source, from, self.page_size).await?,
        };
        let largest = encoded.iter().map(Vec::len).max().unwrap_or_default();
        self.page_size = (PAGE_BYTES / largest.max(1)).clamp(1, LARGEST_PAGE);
        let last = encoded.last().and_then(|last| message::decode(last, source));
        self.ahead = last.and_then(|last| last.sequence_number.checked_add(1)).map(|start| {
            let (wire, source, count) = (wire.clone(), source.clone(), self.page_size);
            let asking = tokio::spawn(async move { encoded_page(&wire, &source, start, count).await });
            (start, AbortOnDropHandle::new(asking))
        });
        let mut page = decoded(&encoded, source, from)?;
        // The pages of a partitioned entity are not in order, and a read must not go round in circles.
        page.retain(|peeked| peeked.sequence_number >= from);
        self.from = page.iter().map(|peeked| peeked.sequence_number).max().and_then(|last| last.checked_add(1));
        self.read += page.len() as u64;
        Ok(page)
    }
}

/// For credentials that may not ask for the count.
pub async fn count(wire: &Arc<Wire>, source: &Entity) -> Outcome<u64> {
    let mut cursor = Cursor::at_start();
    while !cursor.is_at_end() {
        cursor.next(wire, source).await?;
    }
    Ok(cursor.read)
}
