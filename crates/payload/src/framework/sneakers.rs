//! The Maxretry handler of Sneakers and Kicks copies a message to `Q-error` without its properties. From 2.12 those
//! and the error are JSON in the header `retry_info`; before, the body was that JSON, with the payload in base64.

use std::sync::LazyLock;

use base64::{Engine, prelude::BASE64_STANDARD};
use dlqw_domain::message::{Message, Properties, Value};
use memchr::memmem::Finder;

use super::{
    Changes, Conventions, Failure, QueueRole, Route, Shown,
    failure::{Trace, count, owned_text, text},
    raw::{self, body_has_keys, drop_headers, has_header, header, saved_table, short_text, untyped_value},
};
use crate::json::Json;

const INFO: &str = "retry_info";

static MARK: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"num_attempts\""));

pub(super) struct Sneakers;

impl Conventions for Sneakers {
    fn recognises(&self, message: &Message) -> bool {
        header(message, INFO).is_some_and(|info| MARK.find(info.as_bytes()).is_some())
            || body_has_keys(message, &MARK, ["num_attempts", "failed_at", "payload"])
    }

    fn unwrap(&self, wrapped: &Message) -> Option<Message> {
        let (info, body) = match header(wrapped, INFO) {
            Some(info) => (info.to_owned(), wrapped.body.clone()),
            None => from_old_wrapper(Json::of(&wrapped.body)?)?,
        };
        let saved = newest(&info).get("properties").filter(|saved| saved.raw().starts_with('{') && saved.is_sound());
        // The error copy has no other header. One that has died since was sent back by hand, and is whole.
        let is_whole = has_header(wrapped, INFO) && has_header(wrapped, crate::death::HEADER);
        let mut message = Message { body, ..wrapped.clone() };
        if let Some(saved) = saved.filter(|_| !is_whole) {
            message.properties = properties(saved);
            // JSON has lost their types, and the worker counts its attempts from them.
            drop_headers(&mut message, &["x-death", "x-first-death-*", "x-last-death-*"]);
        }
        message.properties.headers.set(INFO, Value::text(info));
        Some(message)
    }

    fn route(&self, message: &Message) -> Route {
        let [saved, failed_at] = newest(header(message, INFO).unwrap_or_default()).pick(["properties", "failed_at"]);
        let deaths = saved.and_then(|saved| saved.get("headers")?.get("x-death"));
        let rejection = deaths.and_then(|deaths| {
            deaths.elements().find(|death| text(death.get("reason")).as_deref() == Some("rejected"))
        });
        let queue = text(rejection.and_then(|death| death.get("queue")));
        let from_exchange = || str::from_utf8(&message.exchange).ok()?.strip_suffix("-error");
        Route {
            failed_at: text(failed_at).and_then(|time| raw::time(&time)),
            ..Route::moved_from(queue.as_deref().or_else(from_exchange))
        }
    }

    fn failure<'a>(&self, shown: &Shown<'a>) -> Failure<'a> {
        let info = text(shown.headers.get(INFO)).unwrap_or_default();
        let [class, message, error, backtrace, attempts] =
            newest(&info).pick(["error_class", "error_message", "error", "backtrace", "num_attempts"]);
        let frames = backtrace.map(|frames| match frames.text() {
            Some(joined) => joined.replace("', ", "'\n"),
            None => frames.elements().filter_map(Json::text).collect::<Vec<_>>().join("\n"),
        });
        Failure {
            exception_type: owned_text(class),
            exception_message: owned_text(message.or(error)).filter(|error| error != "reject"),
            trace: Trace::unpacked(frames),
            attempts: count(attempts),
            ..Failure::default()
        }
    }

    fn reset(&self, message: &mut Message, changes: &mut Changes) {
        if drop_headers(message, &[INFO]) {
            changes.push("the original message is restored from what Sneakers saved, and its attempts start again");
        }
    }

    fn queue<'a>(&self, name: &'a str) -> Option<QueueRole<'a>> {
        name.strip_suffix("-error")
            .map(QueueRole::ErrorsOf)
            .or_else(|| name.strip_suffix("-retry").map(QueueRole::DelayOf))
    }
}

/// After a repeat it is a list, newest first.
fn newest(info: &str) -> Json<'_> {
    let info = Json::new(info);
    info.elements().next().unwrap_or(info)
}

/// The wrapper in the newer form, and the payload.
fn from_old_wrapper(wrapper: Json) -> Option<(String, bytes::Bytes)> {
    let decode = |lines: Option<Json>| BASE64_STANDARD.decode(lines?.text().unwrap_or_default().replace('\n', "")).ok();
    let [payload, saved] = wrapper.pick(["payload", "properties"]);
    let saved = decode(saved).unwrap_or_default();
    let saved = Json::of(&saved).filter(|saved| saved.is_sound()).map_or("null", Json::raw);
    Some((wrapper.edited(&["payload"], &[("properties", saved)]), decode(payload)?.into()))
}

fn properties(saved: Json) -> Properties {
    let [
        content_type,
        content_encoding,
        correlation_id,
        reply_to,
        expiration,
        message_id,
        message_type,
        user_id,
        app_id,
    ] = saved
        .pick([
            "content_type",
            "content_encoding",
            "correlation_id",
            "reply_to",
            "expiration",
            "message_id",
            "type",
            "user_id",
            "app_id",
        ])
        .map(short_text);
    let [headers, delivery_mode, priority, timestamp, cluster_id] =
        saved.pick(["headers", "delivery_mode", "priority", "timestamp", "cluster_id"]);
    let seconds = |time: Json| time.number().or_else(|| raw::time(&time.text()?)?.timestamp().try_into().ok());
    Properties {
        headers: headers.map(|headers| saved_table(headers, 0, untyped_value)).unwrap_or_default(),
        delivery_mode: delivery_mode.and_then(Json::number),
        priority: priority.and_then(Json::number),
        timestamp: timestamp.and_then(seconds),
        cluster_id: short_text(cluster_id),
        content_type,
        content_encoding,
        correlation_id,
        reply_to,
        expiration,
        message_id,
        message_type,
        user_id,
        app_id,
    }
}
