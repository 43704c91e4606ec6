use dlqw_domain::{
    cause::{Cause, QueueOptions},
    mask::MaskRules,
    message::{Message, Value},
};
use dlqw_payload::{MaskedMessage, Reader};

pub use crate::corpus::{death, with_text_headers};

pub fn read(message: &Message) -> (MaskedMessage, Cause) {
    MaskedMessage::new(message, &mut Reader::new(&MaskRules::default(), &QueueOptions::default()))
}

pub fn typed(content_type: &'static str, body: impl AsRef<[u8]>) -> Message {
    let mut message = Message { body: body.as_ref().to_vec().into(), ..Message::default() };
    message.properties.content_type = Some(content_type.into());
    message
}

pub fn with(mut message: Message, name: &'static str, value: Value) -> Message {
    message.properties.headers.set(name, value);
    message
}

pub fn rejected(message: Message, queue: &str) -> Message {
    with(message, "x-death", Value::Array(vec![death(queue, "rejected", "order.placed")]))
}

pub fn header_names(message: &Message) -> Vec<&str> {
    message.properties.headers.0.iter().map(|(name, _)| str::from_utf8(name).unwrap()).collect()
}

/// All that a reader found, on one line.
pub fn facts(message: &Message) -> String {
    let (masked, cause) = read(message);
    assert!(!masked.searchable().contains("hunter2") && !cause.title().contains("hunter2"), "{}", masked.searchable());
    let failed_at = masked.failed_at.map(|time| time.format("%F %T").to_string());
    let attempts = masked.framework_attempts.map(|attempts| attempts.to_string());
    let facts = [
        masked.framework.map(|framework| framework.name()),
        cause.origin.as_deref(),
        masked.message_type(),
        masked.message_id(),
        masked.exception_type(),
        masked.exception_message(),
        cause.frame.as_deref(),
        failed_at.as_deref(),
        attempts.as_deref(),
    ];
    facts.map(|fact| fact.unwrap_or("-")).join(" | ")
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    use std::io::Write;
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}
