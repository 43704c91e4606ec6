//! One message as one line.

use bytes::Bytes;
use dlqw_domain::message::{Message, Properties, Table, Value};
use serde::{Deserialize, Serialize};

use super::scalar::{Octets, float_bits, spell_float};

/// AMQP's limit on names, keys and properties.
const LONGEST_SHORT: usize = 255;
/// The broker layer opens headers this deep, and keeps what is deeper in its encoding.
const DEEPEST: u8 = 32;

/// Why AMQP cannot carry a message.
type Checked<T> = Result<T, &'static str>;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Line {
    exchange: Octets,
    routing_key: Octets,
    properties: LineProperties,
    headers: Entries,
    body: Octets,
}

/// Pairs rather than an object, since names may repeat, need not be text, and have an order.
type Entries = Vec<(Octets, Typed)>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Typed {
    Void,
    Bool(bool),
    I8(i8),
    U8(u8),
    I16(i16),
    U16(u16),
    I32(i32),
    U32(u32),
    /// In quotes, as are floats, or a tool that reads JSON numbers as floats would round them.
    I64(String),
    F32(String),
    F64(String),
    Decimal {
        scale: u8,
        digits: u32,
    },
    Timestamp(u64),
    Text(Octets),
    Binary(Octets),
    Array(Vec<Typed>),
    Table(Entries),
    Unopened(Octets),
}

/// Declares the properties once for the line's form and for both conversions.
macro_rules! line_properties {
    (text: $($text:ident),*; numbers: $($number:ident: $kind:ty),*) => {
        #[derive(Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        struct LineProperties {
            $(#[serde(skip_serializing_if = "Option::is_none")] $text: Option<Octets>,)*
            $(#[serde(skip_serializing_if = "Option::is_none")] $number: Option<$kind>,)*
        }

        impl LineProperties {
            fn of(properties: &Properties) -> Self {
                Self { $($text: properties.$text.clone().map(Octets),)* $($number: properties.$number,)* }
            }

            fn with_headers(self, headers: Table) -> Checked<Properties> {
                let checked = |text| short(text, "a property is longer than 255 bytes");
                Ok(Properties { headers, $($text: self.$text.map(checked).transpose()?,)* $($number: self.$number,)* })
            }
        }
    };
}

line_properties! {
    text: message_id, correlation_id, message_type, content_type, content_encoding, reply_to, expiration, user_id,
        app_id, cluster_id;
    numbers: timestamp: u64, delivery_mode: u8, priority: u8
}

impl From<&Message> for Line {
    fn from(message: &Message) -> Self {
        Self {
            exchange: Octets(message.exchange.clone()),
            routing_key: Octets(message.routing_key.clone()),
            properties: LineProperties::of(&message.properties),
            headers: entries(&message.properties.headers),
            body: Octets(message.body.clone()),
        }
    }
}

impl Line {
    pub fn into_message(self) -> Checked<Message> {
        Ok(Message {
            exchange: short(self.exchange, "the exchange is longer than 255 bytes")?,
            routing_key: short(self.routing_key, "the routing key is longer than 255 bytes")?,
            properties: self.properties.with_headers(table(self.headers, 0)?)?,
            body: self.body.0,
        })
    }
}

fn short(text: Octets, fault: &'static str) -> Checked<Bytes> {
    if text.0.len() <= LONGEST_SHORT { Ok(text.0) } else { Err(fault) }
}

fn entries(table: &Table) -> Entries {
    table.0.iter().map(|(name, value)| (Octets(name.clone()), Typed::from(value))).collect()
}

fn table(entries: Entries, depth: u8) -> Checked<Table> {
    let entry = |(name, value): (Octets, Typed)| {
        Ok((short(name, "a header's name is longer than 255 bytes")?, value.into_value(depth)?))
    };
    entries.into_iter().map(entry).collect::<Checked<_>>().map(Table)
}

impl From<&Value> for Typed {
    fn from(value: &Value) -> Self {
        match *value {
            Value::Void => Self::Void,
            Value::Bool(flag) => Self::Bool(flag),
            Value::I8(number) => Self::I8(number),
            Value::U8(number) => Self::U8(number),
            Value::I16(number) => Self::I16(number),
            Value::U16(number) => Self::U16(number),
            Value::I32(number) => Self::I32(number),
            Value::U32(number) => Self::U32(number),
            Value::I64(number) => Self::I64(number.to_string()),
            Value::F32(bits) => {
                Self::F32(spell_float(f32::from_bits(bits), f32::from_bits(bits).is_nan(), bits.into()))
            }
            Value::F64(bits) => Self::F64(spell_float(f64::from_bits(bits), f64::from_bits(bits).is_nan(), bits)),
            Value::Decimal { scale, digits } => Self::Decimal { scale, digits },
            Value::Timestamp(seconds) => Self::Timestamp(seconds),
            Value::Text(ref bytes) => Self::Text(Octets(bytes.clone())),
            Value::Binary(ref bytes) => Self::Binary(Octets(bytes.clone())),
            Value::Array(ref values) => Self::Array(values.iter().map(Self::from).collect()),
            Value::Table(ref table) => Self::Table(entries(table)),
            Value::Unopened(ref bytes) => Self::Unopened(Octets(bytes.clone())),
        }
    }
}

impl Typed {
    fn into_value(self, depth: u8) -> Checked<Value> {
        const BAD_NUMBER: &str = "a header's number is not one of its type";
        Ok(match self {
            Self::Void => Value::Void,
            Self::Bool(flag) => Value::Bool(flag),
            Self::I8(number) => Value::I8(number),
            Self::U8(number) => Value::U8(number),
            Self::I16(number) => Value::I16(number),
            Self::U16(number) => Value::U16(number),
            Self::I32(number) => Value::I32(number),
            Self::U32(number) => Value::U32(number),
            Self::I64(text) => Value::I64(text.parse().map_err(|_| BAD_NUMBER)?),
            Self::F32(text) => Value::F32(float_bits(&text, f32::to_bits).ok_or(BAD_NUMBER)?),
            Self::F64(text) => Value::F64(float_bits(&text, f64::to_bits).ok_or(BAD_NUMBER)?),
            Self::Decimal { scale, digits } => Value::Decimal { scale, digits },
            Self::Timestamp(seconds) => Value::Timestamp(seconds),
            Self::Text(text) => Value::Text(text.0),
            Self::Binary(bytes) => Value::Binary(bytes.0),
            Self::Array(_) | Self::Table(_) if depth == DEEPEST => return Err("a header is nested more than 32 deep"),
            Self::Array(values) => {
                Value::Array(values.into_iter().map(|value| value.into_value(depth + 1)).collect::<Checked<_>>()?)
            }
            Self::Table(entries) => Value::Table(table(entries, depth + 1)?),
            Self::Unopened(encoded) if depth == DEEPEST && is_one_container(&encoded.0) => Value::Unopened(encoded.0),
            Self::Unopened(_) => return Err("an unopened header has been changed or moved"),
        })
    }
}

/// These bytes go to the broker as they are, so a wrong length would spoil the headers around them.
fn is_one_container(encoded: &[u8]) -> bool {
    let [b'A' | b'F', a, b, c, d, content @ ..] = encoded else { return false };
    u32::from_be_bytes([*a, *b, *c, *d]) as usize == content.len()
}
