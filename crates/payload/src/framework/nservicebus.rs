//! NServiceBus moves a message to a shared `error` queue, with `NServiceBus.ExceptionInfo.*` headers.

use chrono::NaiveDateTime;
use dlqw_domain::message::Message;

use super::{
    Changes, Conventions, Failure, QueueRole, Route, Shown,
    failure::{Trace, dotnet_type, text},
    raw::{drop_headers, has_header, header},
};

const FAILED_QUEUE: &str = "NServiceBus.FailedQ";
const FAILED_AT: &str = "NServiceBus.TimeOfFailure";

pub(super) struct NServiceBus;

impl Conventions for NServiceBus {
    fn recognises(&self, message: &Message) -> bool {
        has_header(message, FAILED_QUEUE)
    }

    fn route(&self, message: &Message) -> Route {
        let parse = |time| NaiveDateTime::parse_from_str(time, "%Y-%m-%d %H:%M:%S:%6f Z").ok();
        let failed_at = header(message, FAILED_AT).and_then(parse).map(|time| time.and_utc());
        Route { failed_at, ..Route::moved_from(header(message, FAILED_QUEUE)).keyed_by_origin() }
    }

    fn failure<'a>(&self, shown: &Shown<'a>) -> Failure<'a> {
        let [message_types, message_id, correlation_id, exception_type, message, trace] = shown.headers.pick([
            "NServiceBus.EnclosedMessageTypes",
            "NServiceBus.MessageId",
            "NServiceBus.CorrelationId",
            "NServiceBus.ExceptionInfo.ExceptionType",
            "NServiceBus.ExceptionInfo.Message",
            "NServiceBus.ExceptionInfo.StackTrace",
        ]);
        // Its retry counters are taken off on the way to the error queue.
        Failure {
            message_type: dotnet_type(message_types),
            message_id: text(message_id),
            correlation_id: text(correlation_id),
            exception_type: text(exception_type),
            exception_message: text(message),
            trace: Trace::at(trace),
            ..Failure::default()
        }
    }

    fn reset(&self, message: &mut Message, changes: &mut Changes) {
        let stale =
            [FAILED_QUEUE, FAILED_AT, "NServiceBus.ExceptionInfo.*", "NServiceBus.Retries*", "NServiceBus.FLRetries"];
        if drop_headers(message, &stale) {
            changes.push("NServiceBus's failure and retry headers are dropped");
        }
    }

    fn queue<'a>(&self, name: &'a str) -> Option<QueueRole<'a>> {
        match name {
            "error" => Some(QueueRole::SharedErrors),
            _ => (name.starts_with("nsb.") && name.contains("delay-level-")).then_some(QueueRole::SharedDelay),
        }
    }
}
