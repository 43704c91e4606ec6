//! One message as an element of the dump. Times and durations are spelled as .NET writes them.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::TimeDelta;
use dlqw_domain::{
    DateTime,
    message::{
        Message, Table, Value,
        envelope::{self, Envelope},
    },
};
use dlqw_payload::death;
use dlqw_triage::Categorized;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

const TICKS_A_MILLISECOND: i128 = 10_000;
const BINARY_TYPES: [&str; 12] = [
    "octet-stream",
    "protobuf",
    "avro",
    "msgpack",
    "cbor",
    "bson",
    "zip",
    "pdf",
    "image/",
    "audio/",
    "video/",
    "binary",
];

pub struct Record<'a> {
    message: &'a Message,
    pub enqueued_at: Option<DateTime>,
    position: u64,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Json<'a> {
    Null,
    Bool(bool),
    Text(Cow<'a, str>),
    Integer(i64),
    Single(f32),
    Double(f64),
    /// With its digits and the order of its keys.
    Raw(&'a RawValue),
    List(Vec<Json<'a>>),
    Object(#[serde(serialize_with = "as_map")] Vec<(Cow<'a, str>, Json<'a>)>),
}

fn as_map<S: Serializer>(entries: &[(Cow<str>, Json)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(entries.iter().map(|(name, value)| (name, value)))
}

impl<'a> Json<'a> {
    fn base64(bytes: &[u8]) -> Self {
        Self::Text(BASE64_STANDARD.encode(bytes).into())
    }

    fn text_or_base64(bytes: &'a [u8]) -> Self {
        str::from_utf8(bytes).map_or_else(|_| Self::base64(bytes), |text| Self::Text(text.into()))
    }

    fn time(time: DateTime) -> Self {
        let ticks = time.timestamp_subsec_nanos() / 100;
        let fraction = format!(".{ticks:07}");
        Self::Text(
            format!("{}{}+00:00", time.format("%FT%T"), fraction.trim_end_matches('0').trim_end_matches('.')).into(),
        )
    }

    fn duration(ticks: i128) -> Self {
        let (sign, seconds, fraction) =
            (if ticks < 0 { "-" } else { "" }, ticks.abs() / 10_000_000, ticks.abs() % 10_000_000);
        let days = if seconds >= 86_400 { format!("{}.", seconds / 86_400) } else { String::new() };
        let fraction = if fraction > 0 { format!(".{fraction:07}") } else { String::new() };
        let (hours, minutes) = (seconds / 3600 % 24, seconds / 60 % 60);
        Self::Text(format!("{sign}{days}{hours:02}:{minutes:02}:{:02}{fraction}", seconds % 60).into())
    }

    fn header(value: &'a Value) -> Self {
        match value {
            Value::Void => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::F32(bits) if f32::from_bits(*bits).is_finite() => Self::Single(f32::from_bits(*bits)),
            Value::F64(bits) if f64::from_bits(*bits).is_finite() => Self::Double(f64::from_bits(*bits)),
            // JSON has no number for these.
            Value::F32(bits) => Self::Text(f32::from_bits(*bits).to_string().into()),
            Value::F64(bits) => Self::Text(f64::from_bits(*bits).to_string().into()),
            Value::Decimal { scale, digits } => Self::Double(format!("{digits}e-{scale}").parse().unwrap_or_default()),
            Value::Timestamp(seconds) => {
                from_seconds(*seconds).map_or(Self::Text(seconds.to_string().into()), Self::time)
            }
            Value::Text(bytes) => Self::text_or_base64(bytes),
            Value::Binary(bytes) | Value::Unopened(bytes) => Self::base64(bytes),
            Value::Array(values) => Self::List(values.iter().map(Self::header).collect()),
            Value::Table(Table(entries)) => Self::Object(
                entries.iter().map(|(name, value)| (String::from_utf8_lossy(name), Self::header(value))).collect(),
            ),
            integer => integer.as_integer().map_or(Self::Null, Self::Integer),
        }
    }

    fn to_text(&self) -> String {
        serde_json::to_string(self).expect("every key is text")
    }
}

/// Some clients send milliseconds, which would read as a year with five digits.
fn from_seconds(seconds: u64) -> Option<DateTime> {
    DateTime::from_timestamp(seconds as i64, 0).filter(|_| seconds < 1 << 34)
}

impl<'a> Record<'a> {
    /// `position` counts from 1, and stands in for the sequence number that RabbitMQ lacks.
    pub fn of(message: &'a Message, position: u64) -> Self {
        let enqueued_at = Envelope::or_empty(message).time(envelope::ENQUEUED_AT);
        let died_at = || death::at_origin(message)?.time;
        let enqueued_at = enqueued_at.or_else(died_at).or_else(|| from_seconds(message.properties.timestamp?));
        Self { message, enqueued_at, position }
    }

    /// Indented as an element of an array, from the line break before it.
    pub fn to_json(&self) -> Vec<u8> {
        let fields = self.fields(self.shown_body(), self.application_properties());
        let object = Json::Object(fields.into_iter().map(|(name, value)| (name.into(), value)).collect());
        let mut json = Vec::with_capacity(self.message.body.len() + 1024);
        serde_json::to_writer_pretty(&mut json, &[object]).expect("every key is text");
        json.truncate(json.len() - "\n]".len());
        json.remove(0);
        json
    }

    fn fields(&self, body: Json<'a>, application_properties: Json<'a>) -> [(&'static str, Json<'a>); 17] {
        let Message { properties, routing_key, .. } = self.message;
        let (envelope, death) = (Envelope::or_empty(self.message), death::at_origin(self.message));
        let text = |bytes: Option<&'a [u8]>| bytes.map_or(Json::Null, Json::text_or_base64);
        let property = |name, usual| text(envelope.property(name, usual));
        let enveloped = |name| text(envelope.text(name).map(str::as_bytes));
        let header = |name| properties.headers.get(name).map(Json::header);
        let subject = match Envelope::of(self.message) {
            Some(_) => enveloped(envelope::SUBJECT),
            None => {
                let key = death.as_ref().and_then(|death| death.routing_key).unwrap_or(routing_key);
                text(Some(&key[..]).filter(|key| !key.is_empty()))
            }
        };
        let reason = header(envelope::REASON_HEADER).unwrap_or(text(death.map(|death| death.reason.as_bytes())));
        let lifetime = properties.expiration.as_ref().and_then(|text| str::from_utf8(text).ok()?.parse::<i64>().ok());
        let by_lifetime = || self.enqueued_at?.checked_add_signed(TimeDelta::try_milliseconds(lifetime?)?);
        let number = envelope.text(envelope::SEQUENCE_NUMBER).and_then(|number| number.parse().ok());
        [
            ("messageId", property("message_id", &properties.message_id)),
            ("correlationId", property("correlation_id", &properties.correlation_id)),
            ("subject", subject),
            ("contentType", property("content_type", &properties.content_type)),
            ("body", body),
            ("deadLetterReason", reason),
            ("deadLetterErrorDescription", header(envelope::DESCRIPTION_HEADER).unwrap_or(Json::Null)),
            ("enqueuedTime", self.enqueued_at.map_or(Json::Null, Json::time)),
            ("expiresAt", envelope.time(envelope::EXPIRES_AT).or_else(by_lifetime).map_or(Json::Null, Json::time)),
            ("sequenceNumber", Json::Integer(number.unwrap_or(self.position as i64))),
            ("sessionId", enveloped(envelope::SESSION)),
            ("partitionKey", enveloped(envelope::PARTITION_KEY)),
            ("to", enveloped(envelope::TO)),
            ("replyTo", property("reply_to", &properties.reply_to)),
            ("replyToSessionId", enveloped(envelope::REPLY_TO_SESSION)),
            ("timeToLive", lifetime.map_or(Json::Null, |it| Json::duration(i128::from(it) * TICKS_A_MILLISECOND))),
            ("applicationProperties", application_properties),
        ]
    }

    fn json_body(&self) -> Option<&'a RawValue> {
        serde_json::from_str(str::from_utf8(&self.message.body).ok()?.trim_start_matches('\u{feff}')).ok()
    }

    /// A body that is not what its content type says is still written, as the next thing that it can be.
    fn shown_body(&self) -> Json<'a> {
        let Message { body, properties, .. } = self.message;
        let content_type =
            String::from_utf8_lossy(properties.content_type.as_deref().unwrap_or_default()).to_lowercase();
        let media_type = content_type.split(';').next().unwrap_or_default().trim();
        let is_json = media_type.contains("json");
        match () {
            _ if !is_json && (media_type.starts_with("text/") || media_type.ends_with("xml")) => {
                Json::text_or_base64(body)
            }
            _ if !is_json && BINARY_TYPES.iter().any(|sign| media_type.contains(sign)) => Json::base64(body),
            _ if let Some(json) = self.json_body() => Json::Raw(json),
            // Short binary data is often valid UTF-8 by chance.
            _ if body.iter().any(|byte| matches!(byte, 0..=8 | 14..=26 | 28..=31)) => Json::base64(body),
            _ => Json::text_or_base64(body),
        }
    }

    fn application_properties(&self) -> Json<'a> {
        let types = Envelope::or_empty(self.message).get(envelope::HEADER_TYPES).and_then(Value::as_table);
        let entry = |name: &'a [u8], value: &'a Value| {
            let name = String::from_utf8_lossy(name);
            let time = || chrono::DateTime::parse_from_rfc3339(value.as_str()?).ok();
            let value = match (types.and_then(|types| types.get(&name)?.as_str()), value) {
                (Some(envelope::TIMESPAN), Value::I64(ticks)) => Json::duration((*ticks).into()),
                (Some("timestamp" | "datetime-offset"), _) if let Some(time) = time() => Json::time(time.to_utc()),
                _ => Json::header(value),
            };
            (name, value)
        };
        let own = self.message.properties.headers.0.iter().filter(|(name, _)| name != envelope::HEADER);
        Json::Object(own.map(|(name, value)| entry(name, value)).collect())
    }
}

impl Categorized for Record<'_> {
    fn property(&self, name: &str) -> Option<String> {
        let is_meant = |(known, value): &(&str, Json)| known.eq_ignore_ascii_case(name) && !matches!(value, Json::Null);
        self.fields(Json::Null, Json::Null).into_iter().find(is_meant).map(|(_, value)| value.to_text())
    }

    fn headers(&self) -> String {
        self.application_properties().to_text()
    }

    fn body(&self) -> Option<&str> {
        self.json_body().map(RawValue::get)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn message(content_type: &str, body: &[u8]) -> Message {
        let mut message = Message { body: body.to_vec().into(), ..Default::default() };
        message.properties.content_type = Some(content_type.to_owned().into());
        message
    }

    #[test]
    fn a_body_goes_by_its_content_type_and_then_by_what_it_is() {
        let cases: [(&str, &[u8], &str); 10] = [
            (
                "Application/JSON; charset=utf-8",
                b"\xef\xbb\xbf{\"b\":9007199254740993.10,\"a\":1}\n",
                r#"{"b":9007199254740993.10,"a":1}"#,
            ),
            ("application/json", b"{\"cut", r#""{\"cut""#),
            ("application/json", b"\xff", r#""/w==""#),
            ("text/plain", b"12", r#""12""#),
            ("application/soap+xml", b"<a/>", r#""<a/>""#),
            ("application/octet-stream", b"12", r#""MTI=""#),
            ("", b"[1]", "[1]"),
            ("x/y", "é\n".as_bytes(), r#""é\n""#),
            ("", b"\x08\x01", r#""CAE=""#),
            ("", b"", r#""""#),
        ];
        for (content_type, body, expected) in cases {
            assert_eq!(Record::of(&message(content_type, body), 1).shown_body().to_text(), expected);
        }
    }

    #[test]
    fn times_and_durations_are_dotnets() {
        let times =
            [1_705_314_600_000, 1_705_314_600_120].map(|it| Json::time(DateTime::from_timestamp_millis(it).unwrap()));
        assert_eq!(
            Json::List(times.into()).to_text(),
            r#"["2024-01-15T10:30:00+00:00","2024-01-15T10:30:00.12+00:00"]"#
        );
        let durations = [7 * 86_400_000, 3_723_500, -1].map(|it| Json::duration(it * TICKS_A_MILLISECOND));
        assert_eq!(Json::List(durations.into()).to_text(), r#"["7.00:00:00","01:02:03.5000000","-00:00:00.0010000"]"#);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_body_can_be_had_back(body in prop_oneof![any::<Vec<u8>>(), r#"[\[\]{}",:1a\\ \n]{0,8}"#.prop_map(Vec::from)]) {
            let element: serde_json::Value = serde_json::from_slice(&Record::of(&message("", &body), 1).to_json()).unwrap();
            let as_text = element["body"].as_str().is_some_and(|text| {
                text.as_bytes() == body || BASE64_STANDARD.decode(text).is_ok_and(|bytes| bytes == body)
            });
            prop_assert!(as_text || serde_json::from_slice(&body).ok().as_ref() == Some(&element["body"]));
        }
    }
}
