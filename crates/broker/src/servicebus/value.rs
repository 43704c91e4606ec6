//! AMQP 1.0 has types that a header's [`Value`] lacks. Such a value is shown as text or a number, and the name of its
//! type is kept beside it, so that a replay sends what was read.

use chrono::{SecondsFormat, TimeDelta};
use dlqw_domain::{
    DateTime,
    message::{Table, Value, envelope::TIMESPAN},
};
use serde_amqp::{
    Value as Amqp,
    described::Described,
    descriptor::Descriptor,
    primitives::{Symbol, Timestamp, Uuid},
};

/// .NET's own types, as its SDK describes them.
const VENDOR: &str = "com.microsoft:";
const URI: &str = "uri";
const DATE_TIME_OFFSET: &str = "datetime-offset";
/// A binary that holds any other value in AMQP's encoding.
const ENCODED: &str = "encoded";

const TICKS_A_SECOND: i64 = 10_000_000;
/// Ticks count from the year 1.
const SECONDS_BEFORE_1970: i64 = 62_135_596_800;

pub fn time_text(time: &Timestamp) -> Option<String> {
    DateTime::from_timestamp_millis(time.milliseconds()).and_then(text_of)
}

/// Only a year of four digits can be read back.
fn text_of(time: DateTime) -> Option<String> {
    Some(time.to_rfc3339_opts(SecondsFormat::AutoSi, true)).filter(|text| !text.starts_with(['+', '-']))
}

pub fn shown(value: Amqp) -> (Value, Option<&'static str>) {
    let plain = match value {
        Amqp::Null => Value::Void,
        Amqp::Bool(flag) => Value::Bool(flag),
        Amqp::Byte(number) => Value::I8(number),
        Amqp::Ubyte(number) => Value::U8(number),
        Amqp::Short(number) => Value::I16(number),
        Amqp::Ushort(number) => Value::U16(number),
        Amqp::Int(number) => Value::I32(number),
        Amqp::Uint(number) => Value::U32(number),
        Amqp::Long(number) => Value::I64(number),
        Amqp::Float(number) => Value::F32(number.to_bits()),
        Amqp::Double(number) => Value::F64(number.to_bits()),
        Amqp::String(text) => Value::text(text),
        Amqp::Binary(bytes) => Value::Binary(bytes.into_vec().into()),
        other => {
            let encoded = || (Value::Binary(serde_amqp::to_vec(&other).unwrap_or_default().into()), ENCODED);
            let (value, kind) = translated(&other).unwrap_or_else(encoded);
            return (value, Some(kind));
        }
    };
    (plain, None)
}

fn translated(value: &Amqp) -> Option<(Value, &'static str)> {
    Some(match value {
        Amqp::Ulong(number) => {
            (i64::try_from(*number).map_or_else(|_| Value::text(number.to_string()), Value::I64), "ulong")
        }
        Amqp::Char(letter) => (Value::text(letter.to_string()), "char"),
        Amqp::Symbol(symbol) => (Value::text(symbol.0.clone()), "symbol"),
        Amqp::Timestamp(time) => (Value::text(time_text(time)?), "timestamp"),
        Amqp::Uuid(uuid) => {
            let hex = format!("{:032x}", u128::from_be_bytes(*uuid.as_inner()));
            (Value::text([&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")), "uuid")
        }
        Amqp::Described(described) => {
            let Descriptor::Name(name) = &described.descriptor else { return None };
            match (name.0.strip_prefix(VENDOR)?, &described.value) {
                (URI, Amqp::String(text)) => (Value::text(text.clone()), URI),
                (TIMESPAN, Amqp::Long(ticks)) => (Value::I64(*ticks), TIMESPAN),
                (DATE_TIME_OFFSET, Amqp::Long(ticks @ 0..)) => {
                    let nanoseconds = (ticks % TICKS_A_SECOND * 100) as u32;
                    let time = DateTime::from_timestamp(ticks / TICKS_A_SECOND - SECONDS_BEFORE_1970, nanoseconds)?;
                    (Value::text(text_of(time)?), DATE_TIME_OFFSET)
                }
                _ => return None,
            }
        }
        _ => return None,
    })
}

/// A value that an edit has made unfit for its type is sent as what it is now. `None` if Service Bus has no such type.
pub fn restored(value: &Value, kind: Option<&str>) -> Option<Amqp> {
    kind.and_then(|kind| of_kind(value, kind)).or_else(|| {
        Some(match value {
            Value::Void => Amqp::Null,
            Value::Bool(flag) => Amqp::Bool(*flag),
            Value::I8(number) => Amqp::Byte(*number),
            Value::U8(number) => Amqp::Ubyte(*number),
            Value::I16(number) => Amqp::Short(*number),
            Value::U16(number) => Amqp::Ushort(*number),
            Value::I32(number) => Amqp::Int(*number),
            Value::U32(number) => Amqp::Uint(*number),
            Value::I64(number) => Amqp::Long(*number),
            Value::F32(bits) => Amqp::Float(f32::from_bits(*bits).into()),
            Value::F64(bits) => Amqp::Double(f64::from_bits(*bits).into()),
            Value::Timestamp(seconds) => Amqp::Timestamp(i64::try_from(*seconds).ok()?.checked_mul(1000)?.into()),
            Value::Text(bytes) if str::from_utf8(bytes).is_ok() => Amqp::String(value.as_str()?.into()),
            Value::Text(bytes) | Value::Binary(bytes) => Amqp::Binary(bytes.to_vec().into()),
            Value::Decimal { .. } | Value::Array(_) | Value::Table(_) | Value::Unopened(_) => return None,
        })
    })
}

fn of_kind(value: &Value, kind: &str) -> Option<Amqp> {
    let dotnet = |value| {
        let descriptor = Descriptor::Name(Symbol(format!("{VENDOR}{kind}")));
        Amqp::Described(Box::new(Described { descriptor, value }))
    };
    let time = || Some(chrono::DateTime::parse_from_rfc3339(value.as_str()?).ok()?.to_utc());
    Some(match kind {
        "ulong" => {
            Amqp::Ulong(value.as_integer().map_or_else(|| value.as_str()?.parse().ok(), |it| it.try_into().ok())?)
        }
        "char" => Amqp::Char(value.as_str()?.parse().ok()?),
        "symbol" => Amqp::Symbol(Symbol(value.as_str()?.into())),
        "timestamp" => Amqp::Timestamp(time()?.timestamp_millis().into()),
        "uuid" => {
            let hex = Some(value.as_str()?.replace('-', "")).filter(|hex| hex.len() == 32)?;
            Amqp::Uuid(Uuid::from(u128::from_str_radix(&hex, 16).ok()?.to_be_bytes()))
        }
        URI => dotnet(Amqp::String(value.as_str()?.into())),
        TIMESPAN => dotnet(Amqp::Long(value.as_integer()?)),
        DATE_TIME_OFFSET => {
            let since = time()? - DateTime::UNIX_EPOCH + TimeDelta::seconds(SECONDS_BEFORE_1970);
            dotnet(Amqp::Long(since.num_seconds() * TICKS_A_SECOND + i64::from(since.subsec_nanos() / 100)))
        }
        ENCODED => serde_amqp::from_slice(value.as_bytes()?).ok()?,
        _ => return None,
    })
}

/// The values, and the types of those that need theirs named.
pub fn shown_map(entries: impl IntoIterator<Item = (String, Amqp)>) -> (Table, Table) {
    let (mut values, mut kinds) = (Table::default(), Table::default());
    for (name, value) in entries {
        let (name, (value, kind)) = (bytes::Bytes::from(name), shown(value));
        kinds.0.extend(kind.map(|kind| (name.clone(), Value::text(kind))));
        values.0.push((name, value));
    }
    (values, kinds)
}

/// Leaves out what Service Bus has no type for.
pub fn restored_map<'a>(values: &'a Table, kinds: Option<&'a Value>) -> impl Iterator<Item = (String, Amqp)> + 'a {
    values.0.iter().filter_map(move |(name, value)| {
        let name = str::from_utf8(name).ok()?;
        let kind = kinds.and_then(|kinds| kinds.as_table()?.get(name)?.as_str());
        Some((name.to_owned(), restored(value, kind)?))
    })
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn any_value() -> impl Strategy<Value = Amqp> {
        let described = |name: &str, value| {
            let descriptor = Descriptor::Name(Symbol(name.into()));
            Amqp::Described(Box::new(Described { descriptor, value }))
        };
        let long = || prop_oneof![any::<i64>(), 0..3_155_378_975_999_999_999_i64, -(1_i64 << 48)..1 << 48];
        prop_oneof![
            any::<u64>().prop_map(Amqp::Ulong),
            any::<char>().prop_map(Amqp::Char),
            any::<f64>().prop_map(|number| Amqp::Double(number.into())),
            any::<[u8; 16]>().prop_map(|bytes| Amqp::Uuid(bytes.into())),
            any::<[u8; 16]>().prop_map(|bytes| Amqp::Decimal128(bytes.into())),
            any::<Vec<u8>>().prop_map(|bytes| Amqp::Binary(bytes.into())),
            any::<String>().prop_map(Amqp::String),
            any::<String>().prop_map(|text| Amqp::Symbol(Symbol(text))),
            any::<String>().prop_map(move |text| described("com.microsoft:uri", Amqp::String(text))),
            long().prop_map(|time| Amqp::Timestamp(time.into())),
            long().prop_map(move |ticks| described("com.microsoft:timespan", Amqp::Long(ticks))),
            long().prop_map(move |ticks| described("com.microsoft:datetime-offset", Amqp::Long(ticks))),
            long().prop_map(move |number| described("shop:money", Amqp::Long(number))),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn every_value_comes_back_with_its_type(value in any_value()) {
            let (shown, kind) = shown(value.clone());
            prop_assert_eq!(restored(&shown, kind), Some(value));
        }
    }

    #[test]
    fn an_edited_value_that_no_longer_fits_its_type_is_sent_as_it_is() {
        assert_eq!(restored(&Value::text("none"), Some("uuid")), Some(Amqp::String("none".into())));
    }
}
