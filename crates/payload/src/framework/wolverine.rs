//! Wolverine just rejects a message, unless it is set to copy it to its dead-letter queue with `exception-*` headers.

use dlqw_domain::{DateTime, message::Message};

use super::{
    Changes, Conventions, Failure, QueueRole, Route, Shown,
    failure::{Trace, count, text},
    raw::{drop_headers, has_header, header},
};

pub(super) struct Wolverine;

impl Conventions for Wolverine {
    fn recognises(&self, message: &Message) -> bool {
        has_header(message, "wolverine-protocol-version")
    }

    fn route(&self, message: &Message) -> Route {
        if !has_header(message, "exception-type") {
            return Route::default();
        }
        let queue = header(message, "original-destination").and_then(|uri| uri.strip_prefix("rabbitmq://queue/"));
        let failed_at =
            header(message, "failed-at").and_then(|time| DateTime::from_timestamp_millis(time.parse().ok()?));
        Route { failed_at, ..Route::moved_from(queue.map(|queue| queue.trim_end_matches('/'))).keyed_by_origin() }
    }

    fn failure<'a>(&self, shown: &Shown<'a>) -> Failure<'a> {
        let [exception_type, message, trace, attempts] =
            shown.headers.pick(["exception-type", "exception-message", "exception-stack", "attempts"]);
        Failure {
            exception_type: text(exception_type),
            exception_message: text(message),
            trace: Trace::at(trace),
            attempts: count(attempts).filter(|attempts| *attempts > 0),
            ..Failure::default()
        }
    }

    fn reset(&self, message: &mut Message, changes: &mut Changes) {
        if drop_headers(message, &["attempts", "exception-*", "failed-at", "original-destination"]) {
            changes.push("Wolverine's failure headers and attempt count are dropped");
        }
    }

    fn queue<'a>(&self, name: &'a str) -> Option<QueueRole<'a>> {
        (name == "wolverine-dead-letter-queue").then_some(QueueRole::SharedErrors)
    }
}
