//! EasyNetQ wraps a failed message, its properties and the exception in a JSON body of its own.

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use dlqw_domain::message::{Message, Properties, Table, Value};

use super::{
    Changes, Conventions, Failure, QueueRole, Route, Shown,
    failure::text,
    raw::{self, saved_list, saved_table, short_text, untyped_value},
};
use crate::{explain::Exception, json::Json};

/// The header that holds what the wrapper said.
const WRAPPER: &str = "EasyNetQ";

pub(super) struct EasyNetQ;

impl Conventions for EasyNetQ {
    fn recognises(&self, message: &Message) -> bool {
        message.properties.message_type.as_ref().is_some_and(|name| name.starts_with(b"EasyNetQ.SystemMessages.Error"))
    }

    fn unwrap(&self, wrapped: &Message) -> Option<Message> {
        let names = ["Queue", "Exception", "DateTime", "Exchange", "RoutingKey", "Message", "BasicProperties"];
        let wrapper = Json::of(&wrapped.body).filter(|wrapper| wrapper.is_sound())?;
        let [queue, exception, time, exchange, routing_key, body, saved] = wrapper.pick(names);
        let mut properties = saved.map(properties).unwrap_or_default();
        let said = names.into_iter().zip([queue, exception, time, exchange]);
        let said = said.filter_map(|(name, value)| Some((name.into(), Value::text(text(value)?.into_owned()))));
        properties.headers.set(WRAPPER, Value::Table(Table(said.collect())));
        let body = body?.text().unwrap_or_default().into_owned();
        Some(Message {
            exchange: short_text(exchange).unwrap_or_default(),
            routing_key: short_text(routing_key).unwrap_or_default(),
            body: from_base64(&body, &properties).unwrap_or(body.into()),
            properties,
        })
    }

    fn route(&self, message: &Message) -> Route {
        let said = |name| message.properties.headers.get(WRAPPER)?.as_table()?.get(name)?.as_str();
        Route {
            routing_key: Some(message.routing_key.clone()),
            failed_at: said("DateTime").and_then(raw::time),
            ..Route::moved_from(said("Queue"))
        }
    }

    fn failure<'a>(&self, shown: &Shown<'a>) -> Failure<'a> {
        Failure::from_trace(shown.headers.get(WRAPPER).and_then(|said| said.get("Exception")), Exception::in_dotnet)
    }

    fn reset(&self, message: &mut Message, changes: &mut Changes) {
        if message.properties.headers.remove(WRAPPER).is_none() {
            return changes.push("EasyNetQ's error wrapper cannot be read, and is sent as it is");
        }
        changes.push("the original body and properties are taken out of EasyNetQ's error wrapper");
        if memchr::memmem::find(&message.body, "\u{fffd}".as_bytes()).is_some() {
            changes.push("the body is damaged, because EasyNetQ saved binary data as text");
        }
    }

    fn queue<'a>(&self, name: &'a str) -> Option<QueueRole<'a>> {
        (name == "EasyNetQ_Default_Error_Queue").then_some(QueueRole::SharedErrors)
    }
}

/// Nothing marks the opt-in base64 form, so it is believed only where the text cannot be the body itself.
fn from_base64(body: &str, properties: &Properties) -> Option<Bytes> {
    let decoded = BASE64_STANDARD.decode(body).ok()?;
    let is_document =
        matches!(decoded[..], [b'{', .., b'}'] | [b'[', .., b']'] | [b'<', .., b'>'] | [0x1f, 0x8b, 8, ..]);
    let content_type = String::from_utf8_lossy(properties.content_type.as_deref().unwrap_or(b"text"));
    let is_binary = !["text", "json", "xml"].iter().any(|word| content_type.contains(word));
    (is_document || is_binary).then(|| decoded.into())
}

fn properties(saved: Json) -> Properties {
    let [
        content_type,
        content_encoding,
        correlation_id,
        reply_to,
        message_id,
        message_type,
        user_id,
        app_id,
        cluster_id,
    ] = saved
        .pick([
            "ContentType",
            "ContentEncoding",
            "CorrelationId",
            "ReplyTo",
            "MessageId",
            "Type",
            "UserId",
            "AppId",
            "ClusterId",
        ])
        .map(short_text);
    let [headers, delivery_mode, priority, timestamp, expiration] =
        saved.pick(["Headers", "DeliveryMode", "Priority", "Timestamp", "Expiration"]);
    Properties {
        headers: headers.map(|headers| saved_table(headers, 0, header_value)).unwrap_or_default(),
        // It writes 0 for a number that is absent.
        delivery_mode: delivery_mode.and_then(Json::number).filter(|mode| *mode > 0),
        priority: priority.and_then(Json::number).filter(|priority| *priority > 0),
        timestamp: timestamp.and_then(Json::number).filter(|seconds| *seconds > 0),
        expiration: text(expiration).and_then(|span| milliseconds(&span)).map(|span| span.to_string().into()),
        content_type,
        content_encoding,
        correlation_id,
        reply_to,
        message_id,
        message_type,
        user_id,
        app_id,
        cluster_id,
    }
}

/// From a number of them, or from .NET's `[days.]hh:mm:ss[.fraction]`.
fn milliseconds(span: &str) -> Option<u32> {
    let Some((start, rest)) = span.split_once(':') else { return span.parse().ok() };
    let ((days, hours), (minutes, seconds)) = (start.split_once('.').unwrap_or(("0", start)), rest.split_once(':')?);
    let parts = [(days, 86_400.0), (hours, 3600.0), (minutes, 60.0), (seconds, 1.0)];
    let seconds: Option<f64> = parts.iter().map(|(part, unit)| Some(part.parse::<f64>().ok()? * unit)).sum();
    Some((seconds? * 1000.0).round() as u32)
}

/// Version 8 saves `{"Type": 6, "Value": 17}`. Before that a header was plain JSON, and received text was base64.
fn header_value(saved: Json, depth: usize) -> Option<Value> {
    let bytes = |value: Json| BASE64_STANDARD.decode(&*value.text().unwrap_or_default()).ok().map(Bytes::from);
    let [kind, value, old_bytes] = saved.pick(["Type", "Value", "$value"]);
    let Some(kind) = kind.and_then(Json::number::<u8>) else {
        return match saved.raw().bytes().next()? {
            b'[' => Some(saved_list(saved, depth, header_value)),
            b'{' if old_bytes.is_some() => bytes(old_bytes?).map(Value::Text),
            b'{' => Some(Value::Table(saved_table(saved, depth, header_value))),
            b'"' => bytes(saved)
                .filter(|text| str::from_utf8(text).is_ok())
                .map(Value::Text)
                .or_else(|| untyped_value(saved, depth)),
            _ => untyped_value(saved, depth),
        };
    };
    let Some(value) = value else { return Some(Value::Void) };
    Some(match kind {
        3 => Value::U8(value.number()?),
        4 => Value::I8(value.number()?),
        5 => Value::I16(value.number()?),
        6 => Value::I32(value.number()?),
        7 => Value::U32(value.number()?),
        9 => Value::F32(value.number::<f32>()?.to_bits()),
        10 => Value::F64(value.number::<f64>()?.to_bits()),
        11 => {
            let (whole, fraction) = value.raw().split_once('.').unwrap_or((value.raw(), ""));
            let digits = format!("{whole}{fraction}").parse::<i32>().ok()?;
            Value::Decimal { scale: fraction.len().try_into().ok()?, digits: digits as u32 }
        }
        12 => Value::Timestamp(value.number()?),
        14 => Value::Text(bytes(value)?),
        15 => saved_list(value, depth, header_value),
        16 => Value::Table(saved_table(value, depth, header_value)),
        17 => Value::Binary(bytes(value)?),
        // A flag, a long or a string.
        _ => untyped_value(value, depth)?,
    })
}
