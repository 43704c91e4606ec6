//! The only form of a message that is grouped, searched or shown.

use std::ops::Range;

use dlqw_domain::{
    DateTime,
    cause::{Cause, routing_pattern},
    mask::Masker,
    message::{BodyKind, Message},
    replay::{self, ReplayId},
};

use crate::death;

/// RabbitMQ's own default limit. A larger body is still listed and replayed.
pub const LARGEST_SHOWN_BODY: usize = 16 << 20;

#[derive(Clone, Copy)]
enum Part {
    RoutingKey,
    MessageId,
    CorrelationId,
    Properties,
    Headers,
    Body,
}

/// Its parts share one allocation, a line each, so that a search is one scan.
pub struct MaskedMessage {
    text: Box<str>,
    ends: [u32; 6],
    pub body_kind: BodyKind,
    pub size: u32,
    pub failed_at: Option<DateTime>,
    pub attempts: u32,
    pub replay_id: Option<Box<ReplayId>>,
}

impl MaskedMessage {
    pub fn new(message: &Message, masker: &mut Masker) -> (Self, Cause) {
        let properties = &message.properties;
        let death = death::at_origin(message);
        let routing_key = masker.bytes(death::original_routing_key(message));
        let cause = Cause {
            origin: death.as_ref().map(|death| death.queue.to_owned()),
            reason: death.as_ref().map(|death| masker.text(death.reason).into_owned()),
            message_type: properties.message_type.as_ref().map(|name| masker.bytes(name).into_owned()),
            routing_pattern: routing_pattern(&routing_key),
        };

        let mut text = String::with_capacity(message.body.len().min(1 << 16) + 1024);
        let mut ends = [0; 6];
        let mut end = |part: Part, text: &mut String| {
            ends[part as usize] = text.len() as u32;
            text.push('\n');
        };
        text.push_str(&routing_key);
        end(Part::RoutingKey, &mut text);
        for (part, id) in [(Part::MessageId, &properties.message_id), (Part::CorrelationId, &properties.correlation_id)]
        {
            text.push_str(&masker.bytes(id.as_deref().unwrap_or_default()));
            end(part, &mut text);
        }
        masker.properties(properties, &mut text);
        end(Part::Properties, &mut text);
        masker.headers(&properties.headers, &mut text);
        end(Part::Headers, &mut text);
        let body_kind = mask_body(&message.body, masker, &mut text);
        end(Part::Body, &mut text);

        let masked = Self {
            text: text.as_str().into(),
            ends,
            body_kind,
            size: message.body.len() as u32,
            failed_at: death.and_then(|death| death.time),
            attempts: replay::attempts(message),
            replay_id: ReplayId::of(message).map(Box::new),
        };
        (masked, cause)
    }

    fn range(&self, part: Part) -> Range<usize> {
        let start = (part as usize).checked_sub(1).map_or(0, |before| self.ends[before] + 1);
        start as usize..self.ends[part as usize] as usize
    }

    fn part(&self, part: Part) -> Option<&str> {
        Some(&self.text[self.range(part)]).filter(|text| !text.is_empty())
    }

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

    pub fn properties_json(&self) -> Option<&str> {
        self.part(Part::Properties)
    }

    pub fn headers_json(&self) -> Option<&str> {
        self.part(Part::Headers)
    }

    pub fn body_json(&self) -> Option<&str> {
        self.part(Part::Body)
    }

    pub fn has_hidden_body(&self) -> bool {
        !matches!(self.body_kind, BodyKind::Json | BodyKind::Empty)
    }
}

fn mask_body(body: &[u8], masker: &mut Masker, out: &mut String) -> BodyKind {
    if body.is_empty() {
        return BodyKind::Empty;
    }
    if body.len() > LARGEST_SHOWN_BODY {
        return BodyKind::TooLarge;
    }
    // .NET writes a byte-order mark before its JSON.
    match str::from_utf8(body).map(|text| text.trim_start_matches('\u{feff}')) {
        Ok(text) if masker.json(text, out) => BodyKind::Json,
        Ok(text) if text.trim_start().starts_with(['{', '[']) => BodyKind::BrokenJson,
        Ok(text) if !text.contains('\0') => BodyKind::Text,
        _ => BodyKind::Binary,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_body_is_listed_and_none_leaks() {
        let cases: [(&[u8], _); 6] = [
            (b"", BodyKind::Empty),
            (b"\xef\xbb\xbf{\"token\":\"hunter2\"}", BodyKind::Json),
            (b"{\"token\":\"hunter2", BodyKind::BrokenJson),
            (b"hunter2", BodyKind::Text),
            (b"\xffhunter2", BodyKind::Binary),
            (b"\0hunter2", BodyKind::Binary),
        ];
        for (body, kind) in cases {
            let mut message = Message { body: body.into(), routing_key: "key".into(), ..Default::default() };
            message.properties.correlation_id = Some([0xff, 0x01].as_slice().into());
            let (masked, _) = MaskedMessage::new(&message, &mut Masker::default());
            assert_eq!(masked.body_kind, kind);
            assert_eq!(masked.body_json(), (kind == BodyKind::Json).then_some(r#"{"token":"[masked]"}"#));
            assert_eq!((masked.routing_key(), masked.message_id()), ("key", None));
            assert_eq!(masked.correlation_id(), Some("0xff01"));
            assert!(!masked.searchable().contains("hunter2"));
        }
    }
}
