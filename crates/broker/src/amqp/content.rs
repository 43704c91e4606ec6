//! The properties in a content header, and whole messages in the same encoding.

use bytes::Bytes;
use dlqw_domain::message::{Message, Properties, Table};

use super::wire::{Fields, Out};

/// The vault's format: a version byte, the exchange and routing key, the properties as AMQP has them, and the body.
/// `None` if a name is over 255 bytes long.
pub fn encode_message(message: &Message) -> Option<Vec<u8>> {
    let mut out = Out { bytes: Vec::with_capacity(message.body.len() + 1024), overflowed: false };
    write_properties(out.u8(1).short(&message.exchange).short(&message.routing_key), &message.properties);
    out.raw(&message.body);
    (!out.overflowed).then_some(out.bytes)
}

pub fn decode_message(bytes: Bytes) -> Option<Message> {
    let mut fields = Fields(bytes);
    fields.u8().filter(|version| *version == 1)?;
    let (exchange, routing_key, properties) = (fields.short()?, fields.short()?, read_properties(&mut fields)?);
    Some(Message { exchange, routing_key, properties, body: fields.0 })
}

pub fn read_properties(fields: &mut Fields) -> Option<Properties> {
    let mut flagged = Flagged { flags: fields.u16()?, fields };
    Some(Properties {
        content_type: flagged.next(Fields::short)?,
        content_encoding: flagged.next(Fields::short)?,
        headers: flagged.next(Fields::table)?.unwrap_or_default(),
        delivery_mode: flagged.next(Fields::u8)?,
        priority: flagged.next(Fields::u8)?,
        correlation_id: flagged.next(Fields::short)?,
        reply_to: flagged.next(Fields::short)?,
        expiration: flagged.next(Fields::short)?,
        message_id: flagged.next(Fields::short)?,
        timestamp: flagged.next(Fields::u64)?,
        message_type: flagged.next(Fields::short)?,
        user_id: flagged.next(Fields::short)?,
        app_id: flagged.next(Fields::short)?,
        cluster_id: flagged.next(Fields::short)?,
    })
}

struct Flagged<'a> {
    flags: u16,
    fields: &'a mut Fields,
}

impl Flagged<'_> {
    /// The outer `None` is malformed input, the inner one an absent property.
    fn next<T>(&mut self, read: fn(&mut Fields) -> Option<T>) -> Option<Option<T>> {
        let is_present = self.flags & 0x8000 != 0;
        self.flags <<= 1;
        if is_present { read(self.fields).map(Some) } else { Some(None) }
    }
}

enum Property<'a> {
    Short(&'a Bytes),
    Headers(&'a Table),
    Octet(u8),
    Time(u64),
}

pub fn write_properties(out: &mut Out, properties: &Properties) {
    fn short(property: &Option<Bytes>) -> Option<Property<'_>> {
        property.as_ref().map(Property::Short)
    }
    let all = [
        short(&properties.content_type),
        short(&properties.content_encoding),
        (!properties.headers.0.is_empty()).then_some(Property::Headers(&properties.headers)),
        properties.delivery_mode.map(Property::Octet),
        properties.priority.map(Property::Octet),
        short(&properties.correlation_id),
        short(&properties.reply_to),
        short(&properties.expiration),
        short(&properties.message_id),
        properties.timestamp.map(Property::Time),
        short(&properties.message_type),
        short(&properties.user_id),
        short(&properties.app_id),
        short(&properties.cluster_id),
    ];
    out.u16(all.iter().fold(0, |flags, property| flags << 1 | u16::from(property.is_some())) << 2);
    for property in all.into_iter().flatten() {
        match property {
            Property::Short(text) => out.short(text),
            Property::Headers(table) => out.table(table),
            Property::Octet(number) => out.u8(number),
            Property::Time(seconds) => out.u64(seconds),
        };
    }
}
