//! Symfony Messenger sends a message to its failure transport with stamps: inside the serialized PHP body by default,
//! or as JSON in `X-Message-Stamp-<class>` headers.

use std::borrow::Cow;

use dlqw_domain::{DateTime, message::Message};

use super::{
    Changes, Conventions, Failure, QueueRole, Route, Shown,
    failure::{Trace, count, owned_text, text},
    raw::{self, has_header},
    symfony_stamps::{self, FAILURE_STAMP, is_stale},
};
use crate::{json::Json, php};

const STAMP_HEADER: &[u8] = b"X-Message-Stamp-";

pub(super) struct Symfony;

fn stamp_headers(message: &Message) -> impl Iterator<Item = &[u8]> {
    message.properties.headers.0.iter().filter_map(|(name, _)| name.strip_prefix(STAMP_HEADER))
}

fn has_failure_stamp(message: &Message) -> bool {
    let holds_it = |bytes: &[u8]| memchr::memmem::find(bytes, FAILURE_STAMP).is_some();
    stamp_headers(message).any(holds_it)
        || (php::is_symfony_envelope(&message.body)
            && (holds_it(&message.body) || php::from_symfony(&message.body).is_some_and(|body| holds_it(&body))))
}

impl Conventions for Symfony {
    fn recognises(&self, message: &Message) -> bool {
        php::is_symfony_envelope(&message.body) || stamp_headers(message).next().is_some()
    }

    fn route(&self, message: &Message) -> Route {
        if !has_failure_stamp(message) {
            return Route::default();
        }
        // The stamp names a transport, not a queue. A redelivered message is keyed by the queue that it came from.
        let is_rejected = crate::death::at_origin(message).is_some_and(|death| death.is_by_consumer());
        Route::moved_from(str::from_utf8(&message.routing_key).ok().filter(|_| !is_rejected))
    }

    fn failure<'a>(&self, shown: &Shown<'a>) -> Failure<'a> {
        let [in_body, message] = shown.body.pick(["stamps", "message"]);
        let stamps = |class: &str| {
            let of_class = |(name, _): &(&str, Json)| name.ends_with(class);
            let from_body = in_body.and_then(|stamps| stamps.members().find(of_class));
            let from_header = || shown.headers.members().find(of_class)?.1.text();
            from_body.map(|(_, list)| Cow::Borrowed(list.raw())).or_else(from_header).unwrap_or_default()
        };
        let (errors, redeliveries) = (stamps("\\ErrorDetailsStamp"), stamps("\\RedeliveryStamp"));
        let error = Json::new(&errors).elements().last();
        let [class, error, flattened] =
            error.map_or([None; 3], |error| error.pick(["exceptionClass", "exceptionMessage", "flattenException"]));
        let trace =
            flattened.and_then(|all| all.pick(["traceAsString", "trace_as_string"]).into_iter().flatten().next());
        let redeliveries = || Json::new(&redeliveries).elements();
        // The last stamp starts again at 0, for the failure transport.
        let retries = redeliveries().filter_map(|stamp| count(stamp.get("retryCount"))).max();
        Failure {
            message_type: text(
                in_body.and(message).and_then(|message| message.get("@class")).or_else(|| shown.headers.get("type")),
            ),
            exception_type: owned_text(class),
            exception_message: owned_text(error),
            trace: Trace::unpacked(owned_text(trace).map(Cow::into_owned)),
            attempts: retries.map(|retries| retries.saturating_add(1)),
            failed_at: redeliveries().last().and_then(|stamp| time(stamp.get("redeliveredAt")?)),
            ..Failure::default()
        }
    }

    fn reset(&self, message: &mut Message, changes: &mut Changes) {
        let headers = &mut message.properties.headers.0;
        let before = headers.len();
        headers.retain(|(name, _)| !name.strip_prefix(STAMP_HEADER).is_some_and(is_stale));
        let mut is_changed = headers.len() < before;
        if php::is_symfony_envelope(&message.body)
            && !has_header(message, "Body-Sign")
            && let Some(body) = php::from_symfony(&message.body).and_then(|body| symfony_stamps::without_stale(&body))
        {
            (message.body, is_changed) = (php::to_symfony(&body).into(), true);
        }
        changes.extend(is_changed.then_some("Symfony's failure and retry stamps are dropped"));
        if has_failure_stamp(message) {
            changes.push(
                "Symfony's failure stamp cannot be taken out of the body, so Symfony would not store a second failure",
            );
        }
    }

    fn has_own_way_back(&self, after_reset: &Message) -> bool {
        !has_failure_stamp(after_reset)
    }

    fn queue<'a>(&self, name: &'a str) -> Option<QueueRole<'a>> {
        let rest = name.strip_prefix("delay_")?;
        let (_, milliseconds) =
            rest.strip_suffix("_retry").or_else(|| rest.strip_suffix("_delay"))?.rsplit_once('_')?;
        milliseconds.parse::<u64>().ok().map(|_| QueueRole::SharedDelay)
    }
}

/// ISO 8601, or PHP's own object. A zone such as `Europe/Paris` is not looked up, so it gives no time.
fn time(value: Json) -> Option<DateTime> {
    let [date, zone] = value.pick(["date", "timezone"]).map(text);
    match date.zip(zone) {
        Some((date, zone)) => format!("{date} {zone}").parse().ok(),
        None => raw::time(&value.text()?),
    }
}
