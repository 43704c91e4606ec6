//! The only form of a message that is grouped, searched or shown.

use std::{borrow::Cow, ops::Deref};

use bytes::{Buf, BufMut};
use dlqw_domain::{DateTime, message::BodyKind, replay::ReplayId};

use crate::{Framework, json::Json};

/// In the order of the text.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    Properties,
    Headers,
    Body,
    RoutingKey,
    MessageId,
    CorrelationId,
    MessageType,
    ExceptionType,
    ExceptionMessage,
    /// As JSON, and only if no other part holds it as one string.
    Trace,
    ReplayId,
}

pub(crate) const PARTS: usize = Part::ReplayId as usize + 1;

/// Its parts share one text, a line each, so that a search is one scan.
#[derive(Clone, Copy)]
pub struct MaskedMessage<Text = Box<str>> {
    pub(crate) text: Text,
    pub(crate) ends: [u32; PARTS],
    /// Where the headers or the body hold the stack trace, as JSON. It is too long to keep twice.
    pub(crate) trace: [u32; 2],
    pub body_kind: BodyKind,
    /// Some or all of the body could not be decoded, so a search cannot see it.
    pub(crate) has_hidden_body: bool,
    /// The body's length in bytes, as the broker holds it.
    pub size: u32,
    pub failed_at: Option<DateTime>,
    /// How often we have replayed it.
    pub attempts: u32,
    pub framework: Option<Framework>,
    /// How often its framework has tried it.
    pub framework_attempts: Option<u32>,
}

/// A masked message that borrows its text from stored bytes.
pub type MaskedView<'a> = MaskedMessage<&'a str>;

impl<Text: Deref<Target = str>> MaskedMessage<Text> {
    fn part(&self, part: Part) -> Option<&str> {
        let start = (part as usize).checked_sub(1).map_or(0, |before| self.ends[before] + 1);
        self.text.get(start as usize..self.ends[part as usize] as usize).filter(|text| !text.is_empty())
    }

    /// Every part, a line each.
    pub fn searchable(&self) -> &str {
        &self.text
    }

    pub fn routing_key(&self) -> &str {
        self.part(Part::RoutingKey).unwrap_or_default()
    }

    pub fn message_id(&self) -> Option<&str> {
        self.part(Part::MessageId)
    }

    pub fn correlation_id(&self) -> Option<&str> {
        self.part(Part::CorrelationId)
    }

    pub fn message_type(&self) -> Option<&str> {
        self.part(Part::MessageType)
    }

    pub fn exception_type(&self) -> Option<&str> {
        self.part(Part::ExceptionType)
    }

    pub fn exception_message(&self) -> Option<&str> {
        self.part(Part::ExceptionMessage)
    }

    pub fn stack_trace(&self) -> Option<Cow<'_, str>> {
        let json = self.text.get(self.trace[0] as usize..self.trace[1] as usize)?;
        Json::new(json).text()
    }

    pub fn properties_json(&self) -> Option<&str> {
        self.part(Part::Properties)
    }

    pub fn headers_json(&self) -> Option<&str> {
        self.part(Part::Headers)
    }

    /// Compact JSON, whatever the body's own format. Plain text is a JSON string.
    pub fn body_json(&self) -> Option<&str> {
        self.part(Part::Body)
    }

    /// Whether a search cannot see all of the body.
    pub fn has_hidden_body(&self) -> bool {
        self.has_hidden_body
    }

    /// The replay that last sent it.
    pub fn replay_id(&self) -> Option<ReplayId> {
        crate::replay::replay_id(self.part(Part::ReplayId)?)
    }

    pub fn view(&self) -> MaskedView<'_> {
        let Self { ends, trace, body_kind, has_hidden_body, size, failed_at, attempts, framework, .. } = *self;
        let (text, framework_attempts) = (&*self.text, self.framework_attempts);
        MaskedView {
            text,
            ends,
            trace,
            body_kind,
            has_hidden_body,
            size,
            failed_at,
            attempts,
            framework,
            framework_attempts,
        }
    }

    /// Appends a head of [`MaskedView::HEAD`] bytes, then the searchable text. The form is for memory, not for disk.
    pub fn write_to(&self, out: &mut Vec<u8>) {
        // Lengths repeat from message to message, so they compress better than offsets.
        let lengths: [u32; PARTS] =
            std::array::from_fn(|part| self.ends[part] - part.checked_sub(1).map_or(0, |before| self.ends[before]));
        let trace = [self.trace[0], self.trace[1] - self.trace[0]];
        let counts = [self.size, self.attempts, self.framework_attempts.unwrap_or(u32::MAX)];
        lengths.iter().chain(&trace).chain(&counts).for_each(|number| out.put_u32_le(*number));
        out.put_i64_le(self.failed_at.map_or(i64::MIN, |time| time.timestamp_millis()));
        out.put_u8(self.body_kind as u8);
        out.put_u8(self.has_hidden_body.into());
        out.put_u8(self.framework.map_or(u8::MAX, |framework| framework as u8));
        out.put_slice(self.text.as_bytes());
    }
}

impl<'a> MaskedView<'a> {
    pub const HEAD: usize = (PARTS + 5) * 4 + 8 + 3;

    /// Reads the message that [`MaskedMessage::write_to`] put at the start of `bytes`, and gives what follows it.
    pub fn read(bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let (mut head, rest) = bytes.split_at_checked(Self::HEAD)?;
        let mut end = 0_u32;
        let ends: [u32; PARTS] = std::array::from_fn(|_| {
            end = end.saturating_add(head.get_u32_le());
            end
        });
        let trace_start = head.get_u32_le();
        let (text, rest) = rest.split_at_checked(ends[PARTS - 1] as usize + 1)?;
        let view = Self {
            text: simdutf8::basic::from_utf8(text).ok()?,
            ends,
            trace: [trace_start, trace_start.saturating_add(head.get_u32_le())],
            size: head.get_u32_le(),
            attempts: head.get_u32_le(),
            framework_attempts: Some(head.get_u32_le()).filter(|count| *count != u32::MAX),
            failed_at: DateTime::from_timestamp_millis(head.get_i64_le()),
            body_kind: *BodyKind::ALL.get(usize::from(head.get_u8()))?,
            has_hidden_body: head.get_u8() != 0,
            framework: Framework::ALL.get(usize::from(head.get_u8())).copied(),
        };
        Some((view, rest))
    }
}
