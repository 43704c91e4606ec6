//! Spring AMQP's `RepublishMessageRecoverer` copies a message with `x-exception-*` headers. It names no queue.

use dlqw_domain::message::Message;

use super::{
    Changes, Conventions, Failure, Route, Shown,
    failure::{after_retries, text},
    raw::{drop_headers, has_header, header},
};
use crate::explain::Exception;

pub(super) const EXCHANGE: &str = "x-original-exchange";
const KEY: &str = "x-original-routingKey";

pub(super) struct SpringAmqp;

impl Conventions for SpringAmqp {
    fn recognises(&self, message: &Message) -> bool {
        has_header(message, EXCHANGE) && (has_header(message, "x-exception-message") || has_header(message, KEY))
    }

    fn route(&self, message: &Message) -> Route {
        // Only the default exchange tells the queue. Any other may feed several.
        let origin = header(message, KEY).filter(|_| header(message, EXCHANGE) == Some(""));
        let routing_key = message.properties.headers.get(KEY).and_then(|key| key.as_bytes().cloned());
        Route { routing_key, ..Route::moved_from(origin) }
    }

    fn failure<'a>(&self, shown: &Shown<'a>) -> Failure<'a> {
        let [trace, message, message_type, retries] =
            shown.headers.pick(["x-exception-stacktrace", "x-exception-message", "__TypeId__", "retry-count"]);
        let mut failure = Failure::from_trace(trace, Exception::in_java);
        if failure.exception_type.is_none() {
            failure.exception_message = text(message).or(failure.exception_message);
        }
        Failure { message_type: text(message_type), attempts: after_retries(retries), ..failure }
    }

    fn reset(&self, message: &mut Message, changes: &mut Changes) {
        if drop_headers(message, &["x-exception-*", EXCHANGE, KEY, "retry-count"]) {
            changes.push("Spring's exception headers and retry count are dropped");
        }
    }
}
