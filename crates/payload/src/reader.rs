use dlqw_domain::{
    cause::{Cause, QueueOptions, routing_pattern},
    mask::{MaskRules, Masker},
    message::{BodyKind, Message},
};

use crate::{MaskedMessage, death, masked::PARTS, replay};

/// RabbitMQ's own default limit. A larger body is still listed and replayed.
pub const LARGEST_SHOWN_BODY: usize = 16 << 20;

/// Holds the masker and its caches. Keep one for a whole read.
pub struct Reader {
    masker: Masker,
}

impl Reader {
    pub fn new(rules: &MaskRules, _options: &QueueOptions) -> Self {
        Self { masker: Masker::new(rules) }
    }
}

impl MaskedMessage {
    pub fn new(message: &Message, reader: &mut Reader) -> (Self, Cause) {
        let (masker, properties) = (&mut reader.masker, &message.properties);
        let death = death::at_origin(message);
        let (attempts, replay_id) = replay::marks(message);
        let mut parts: [String; PARTS] = Default::default();
        masker.properties(properties, &mut parts[0]);
        masker.headers(&properties.headers, &mut parts[1]);
        let body_kind = match str::from_utf8(&message.body) {
            Ok("") => BodyKind::Empty,
            Ok(text) if masker.json(text, &mut parts[2]) => BodyKind::Json,
            _ => BodyKind::Binary,
        };
        parts[3] = masker.bytes(death::original_routing_key(message)).into();
        for (at, id) in
            [&properties.message_id, &properties.correlation_id, &properties.message_type].iter().enumerate()
        {
            parts[4 + at] = masker.bytes(id.as_deref().unwrap_or_default()).into();
        }
        parts[9] = replay_id.map(|id| format!("{}.{}", id.plan, id.item)).unwrap_or_default();
        let cause = Cause {
            origin: death.as_ref().map(|death| death.queue.to_owned()),
            reason: death.as_ref().map(|death| masker.text(death.reason).into_owned()),
            message_type: Some(parts[6].clone()).filter(|name| !name.is_empty()),
            routing_pattern: routing_pattern(&parts[3]),
            ..Cause::default()
        };
        let mut text = String::new();
        let ends = parts.map(|part| {
            text.extend([&part, "\n"]);
            text.len() as u32 - 1
        });
        let masked = Self {
            text: text.into(),
            ends,
            trace: [0; 2],
            body_kind,
            has_hidden_body: body_kind == BodyKind::Binary,
            size: message.body.len() as u32,
            failed_at: death.and_then(|death| death.time),
            attempts,
            framework: None,
            framework_attempts: None,
        };
        (masked, cause)
    }
}

/// A pasted body, masked, as JSON text.
pub fn preview(rules: &MaskRules, sample: &[u8]) -> String {
    let message = Message { body: sample.to_vec().into(), ..Message::default() };
    let (masked, _) = MaskedMessage::new(&message, &mut Reader::new(rules, &QueueOptions::default()));
    masked.body_json().unwrap_or("null").into()
}

/// JSON texts with nothing masked.
pub struct Revealed {
    pub properties: String,
    pub headers: String,
    pub body: Option<String>,
}

pub fn reveal(message: &Message) -> Revealed {
    let (shown, _) = MaskedMessage::new(message, &mut Reader::new(&MaskRules::default(), &QueueOptions::default()));
    Revealed {
        properties: shown.properties_json().unwrap_or("{}").into(),
        headers: shown.headers_json().unwrap_or("{}").into(),
        body: shown.body_json().map(Into::into),
    }
}
