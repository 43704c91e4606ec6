//! Celery rejects a task to the user's dead-letter exchange, and says nothing of why. Protocol 2 describes the task in
//! headers, protocol 1 in the body.

use std::sync::LazyLock;

use dlqw_domain::message::{Message, Value};
use memchr::memmem::Finder;

use super::{
    Changes, Conventions, Failure, QueueRole, Shown,
    failure::{after_retries, text},
    raw::{body_has_keys, body_object, edit_body, has_header, header, zero_counter},
};

static MARK: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"kwargs\""));

pub(super) struct Celery;

fn is_protocol_2(message: &Message) -> bool {
    has_header(message, "task") && has_header(message, "id")
}

impl Conventions for Celery {
    fn recognises(&self, message: &Message) -> bool {
        is_protocol_2(message) || body_has_keys(message, &MARK, ["task", "id", "kwargs"])
    }

    fn failure<'a>(&self, shown: &Shown<'a>) -> Failure<'a> {
        let fields = ["task", "id", "retries"];
        let in_headers = Some(shown.headers.pick(fields)).filter(|[task, ..]| task.is_some());
        let [task, id, retries] = in_headers.unwrap_or_else(|| shown.body.pick(fields));
        Failure {
            message_type: text(task),
            message_id: text(id),
            attempts: after_retries(retries),
            ..Failure::default()
        }
    }

    fn reset(&self, message: &mut Message, changes: &mut Changes) {
        let (had_retries, had_expiry) = if is_protocol_2(message) {
            let has_expiry = header(message, "expires").is_some();
            if has_expiry {
                message.properties.headers.set("expires", Value::Void);
            }
            (zero_counter(&mut message.properties.headers, "retries"), has_expiry)
        } else {
            let has_retries = body_object(message, &[]).is_some_and(|body| body.get("retries").is_some());
            let had_retries = has_retries && edit_body(message, &[], &[], &[("retries", "0")]);
            (had_retries, edit_body(message, &[], &[], &[("expires", "null")]))
        };
        changes.extend(had_retries.then_some("Celery's retry count starts again"));
        changes.extend(had_expiry.then_some("Celery's expiry time is cleared, since a worker discards a task past it"));
    }

    fn queue<'a>(&self, name: &'a str) -> Option<QueueRole<'a>> {
        name.strip_prefix("celery_delayed_")?.parse::<u8>().ok().map(|_| QueueRole::SharedDelay)
    }

    fn content_encoding<'a>(&self, message: &'a Message) -> Option<&'a [u8]> {
        header(message, "compression").map(str::as_bytes)
    }
}
