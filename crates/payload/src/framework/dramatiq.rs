//! Dramatiq rejects a message to `Q.XQ`. Its body holds the counters, and the traceback of the attempt before the last.

use std::sync::LazyLock;

use dlqw_domain::message::Message;
use memchr::memmem::Finder;

use super::{
    Changes, Conventions, Failure, QueueRole, Route, Shown,
    failure::{after_retries, text},
    raw::{body_has_keys, edit_body},
};
use crate::{explain::Exception, json::Json};

static MARK: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"actor_name\""));

pub(super) struct Dramatiq;

impl Conventions for Dramatiq {
    fn recognises(&self, message: &Message) -> bool {
        body_has_keys(message, &MARK, ["queue_name", "actor_name", "options"])
    }

    fn route(&self, message: &Message) -> Route {
        let queue = Json::of(&message.body).and_then(|body| text(body.get("queue_name")));
        let origin = queue.map(|queue| queue.strip_suffix(".DQ").unwrap_or(&queue).to_owned());
        Route { origin, ..Route::default() }.keyed_by_origin()
    }

    fn failure<'a>(&self, shown: &Shown<'a>) -> Failure<'a> {
        let [actor, id, options] = shown.body.pick(["actor_name", "message_id", "options"]);
        let [traceback, retries] = options.map_or([None; 2], |options| options.pick(["traceback", "retries"]));
        Failure {
            message_type: text(actor),
            message_id: text(id),
            attempts: after_retries(retries).or(Some(1)),
            ..Failure::from_trace(traceback, Exception::in_python)
        }
    }

    fn reset(&self, message: &mut Message, changes: &mut Changes) {
        if edit_body(message, &["options"], &["retries", "traceback", "requeue_timestamp"], &[]) {
            changes.push("Dramatiq's retry count and traceback are dropped from the body");
        }
    }

    fn lasting_object(&self) -> Option<&'static [&'static str]> {
        Some(&["options"])
    }

    fn queue<'a>(&self, name: &'a str) -> Option<QueueRole<'a>> {
        name.strip_suffix(".XQ").map(QueueRole::ErrorsOf).or_else(|| name.strip_suffix(".DQ").map(QueueRole::DelayOf))
    }
}
