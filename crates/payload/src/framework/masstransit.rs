//! MassTransit moves a message to `Q_error` with `MT-Fault-*` headers, or to `Q_skipped` if nothing consumes its type.

use dlqw_domain::message::Message;
use percent_encoding::percent_decode_str;

use super::{
    Changes, Conventions, Failure, QueueRole, Route, Shown,
    failure::{Trace, count, text},
    raw::{self, drop_headers, edit_body, has_header, header},
};

const REDELIVERIES: &str = "MT-Redelivery-Count";

pub(super) struct MassTransit;

impl Conventions for MassTransit {
    fn recognises(&self, message: &Message) -> bool {
        let content_type = message.properties.content_type.as_deref().unwrap_or_default();
        has_header(message, "MT-Reason") || content_type.starts_with(b"application/vnd.masstransit")
    }

    fn route(&self, message: &Message) -> Route {
        let Some(reason) = header(message, "MT-Reason") else { return Route::default() };
        let address = header(message, "MT-Fault-InputAddress").and_then(|address| address.split('?').next());
        let from_address =
            address.and_then(|address| percent_decode_str(address.rsplit('/').next()?).decode_utf8().ok());
        // It publishes to an exchange that is named like the error queue.
        let from_exchange = || served_queue(str::from_utf8(&message.exchange).ok()?);
        Route {
            failed_at: header(message, "MT-Fault-Timestamp").and_then(raw::time),
            moved_because: Some(if reason == "dead-letter" { "skipped" } else { "failed" }),
            ..Route::moved_from(from_address.as_deref().or_else(from_exchange))
        }
    }

    fn failure<'a>(&self, shown: &Shown<'a>) -> Failure<'a> {
        let [fault_type, raw_type, exception_type, message, trace, retries, redeliveries] = shown.headers.pick([
            "MT-Fault-MessageType",
            "MT-MessageType",
            "MT-Fault-ExceptionType",
            "MT-Fault-Message",
            "MT-Fault-StackTrace",
            "MT-Fault-RetryCount",
            REDELIVERIES,
        ]);
        let [message_id, correlation_id, urns] = shown.body.pick(["messageId", "correlationId", "messageType"]);
        let from_urn = || {
            let urn = text(urns.and_then(|urns| urns.elements().next()).or(raw_type))?;
            Some(urn.split(';').next()?.trim_start_matches("urn:message:").replace(':', ".").into())
        };
        let tries = |counter| count(counter).unwrap_or(0).saturating_add(1);
        Failure {
            message_type: text(fault_type).or_else(from_urn),
            message_id: text(message_id),
            correlation_id: text(correlation_id),
            exception_type: text(exception_type),
            exception_message: text(message),
            trace: Trace::at(trace),
            // Each redelivery has its own round of retries.
            attempts: exception_type.map(|_| tries(retries).saturating_mul(tries(redeliveries))),
            failed_at: None,
        }
    }

    fn reset(&self, message: &mut Message, changes: &mut Changes) {
        // Despite its name, this is where the sender wants faults to go.
        let fault_address = message.properties.headers.remove("MT-Fault-Address");
        if drop_headers(message, &["MT-Fault-*", "MT-Reason"]) {
            changes.push("MassTransit's fault headers are dropped");
        }
        if let Some(address) = fault_address {
            message.properties.headers.set("MT-Fault-Address", address);
        }
        if drop_headers(message, &[REDELIVERIES]) | edit_body(message, &["headers"], &[REDELIVERIES], &[]) {
            changes.push("MassTransit's redelivery count starts again");
        }
    }

    fn queue<'a>(&self, name: &'a str) -> Option<QueueRole<'a>> {
        served_queue(name).map(QueueRole::ErrorsOf)
    }

    fn is_encrypted(&self, message: &Message) -> bool {
        message.properties.content_type.as_ref().is_some_and(|content_type| content_type.ends_with(b"+aes"))
    }
}

fn served_queue(name: &str) -> Option<&str> {
    name.strip_suffix("_error").or_else(|| name.strip_suffix("_skipped"))
}
