use serde::{Deserialize, Serialize};

use super::{Message, Table, Value};

/// A message's identity. It is keyed, so a stored hash confirms no guess at a payload.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct MessageHash(pub [u8; 16]);

impl MessageHash {
    /// Covers the routing key, properties, headers and body. The broker layer has taken out its delivery counters.
    pub fn of(message: &Message, key: &[u8; 32]) -> Self {
        // One buffer and one call, which is faster than many short ones.
        let mut canonical = Vec::with_capacity(message.body.len() + 1024);
        put_bytes(&mut canonical, 0, &message.routing_key);
        for (name, value) in message.properties.named() {
            put_bytes(&mut canonical, 1, name.as_bytes());
            put_value(&mut canonical, &value);
        }
        put_table(&mut canonical, &message.properties.headers);
        canonical.extend_from_slice(&message.body);
        // A keyed pseudorandom function that is over twice as fast as BLAKE3 on the usual kilobyte or two.
        let key = key.first_chunk().expect("half of the key is there");
        Self(siphasher::sip128::SipHasher24::new_with_key(key).hash(&canonical).as_bytes())
    }
}

fn put_number(out: &mut Vec<u8>, kind: u8, number: u64) {
    out.push(kind);
    out.extend_from_slice(&number.to_le_bytes());
}

fn put_bytes(out: &mut Vec<u8>, kind: u8, bytes: &[u8]) {
    out.push(kind);
    out.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
    out.extend_from_slice(bytes);
}

/// In name order, since the broker sorts a table whenever it adds to it.
fn put_table(out: &mut Vec<u8>, table: &Table) {
    let mut entries: Vec<_> = table.0.iter().collect();
    entries.sort_by(|left, right| left.0.cmp(&right.0));
    put_number(out, 2, entries.len() as u64);
    for (name, value) in entries {
        put_bytes(out, 3, name);
        put_value(out, value);
    }
}

fn put_value(out: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Void => out.push(4),
        Value::Bool(flag) => put_number(out, 5, (*flag).into()),
        Value::I8(number) => put_number(out, 6, *number as u64),
        Value::U8(number) => put_number(out, 7, (*number).into()),
        Value::I16(number) => put_number(out, 8, *number as u64),
        Value::U16(number) => put_number(out, 9, (*number).into()),
        Value::I32(number) => put_number(out, 10, *number as u64),
        Value::U32(number) => put_number(out, 11, (*number).into()),
        Value::I64(number) => put_number(out, 12, *number as u64),
        Value::F32(bits) => put_number(out, 13, (*bits).into()),
        Value::F64(bits) => put_number(out, 14, *bits),
        Value::Decimal { scale, digits } => put_number(out, 15, u64::from(*scale) << 32 | u64::from(*digits)),
        Value::Timestamp(seconds) => put_number(out, 16, *seconds),
        Value::Text(bytes) => put_bytes(out, 17, bytes),
        Value::Binary(bytes) => put_bytes(out, 18, bytes),
        Value::Unopened(bytes) => put_bytes(out, 19, bytes),
        Value::Table(table) => put_table(out, table),
        Value::Array(values) => {
            put_number(out, 20, values.len() as u64);
            values.iter().for_each(|value| put_value(out, value));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hash(headers: impl Into<Table>, key: u8) -> MessageHash {
        let mut message = Message { body: "body".into(), ..Default::default() };
        message.properties.headers = headers.into();
        MessageHash::of(&message, &[key; 32])
    }

    #[test]
    fn header_order_does_not_count_but_types_and_the_key_do() {
        let base = hash([("a", Value::I32(1)), ("b", Value::Void)], 0);
        assert_eq!(base, hash([("b", Value::Void), ("a", Value::I32(1))], 0));
        assert_ne!(base, hash([("a", Value::I64(1)), ("b", Value::Void)], 0));
        assert_ne!(base, hash([("a", Value::I32(1)), ("b", Value::Void)], 1));
    }
}
