//! Laravel's RabbitMQ driver rejects a failed job, and keeps the exception in the application's own database.

use dlqw_domain::message::Message;

use super::{
    Changes, Conventions, Failure, QueueRole, Shown,
    failure::{after_retries, text},
    raw::{edit_body, table_mut, zero_counter},
};
use crate::{body::php_to_json, json::Json};

pub(super) struct Laravel;

impl Conventions for Laravel {
    fn recognises(&self, message: &Message) -> bool {
        message.properties.headers.get("laravel").is_some_and(|header| header.as_table().is_some())
    }

    fn failure<'a>(&self, shown: &Shown<'a>) -> Failure<'a> {
        let [job, id] = shown.body.pick(["displayName", "uuid"]);
        let attempts = after_retries(shown.headers.get("laravel").and_then(|table| table.get("attempts")));
        Failure { message_type: text(job), message_id: text(id), attempts, ..Failure::default() }
    }

    fn reset(&self, message: &mut Message, changes: &mut Changes) {
        if table_mut(&mut message.properties.headers, "laravel").is_some_and(|table| zero_counter(table, "attempts")) {
            changes.push("Laravel's attempt count starts again");
        }
        if edit_body(message, &[], &[], &[("retryUntil", "null")]) {
            changes.push("Laravel's retryUntil is cleared, since a worker fails a job past it without running it");
        }
        changes.push("the job stays in Laravel's failed-job store too, so queue:retry would run it a second time");
    }

    fn lasting_object(&self) -> Option<&'static [&'static str]> {
        Some(&[])
    }

    fn queue<'a>(&self, name: &'a str) -> Option<QueueRole<'a>> {
        let delay = || name.rsplit_once(".delay.").filter(|(_, milliseconds)| milliseconds.parse::<u64>().is_ok());
        name.strip_suffix(".failed").map(QueueRole::ErrorsOf).or_else(|| Some(QueueRole::DelayOf(delay()?.0)))
    }

    fn open_json(&self, body: &str) -> Option<String> {
        let command = Json::new(body).get("data")?.get("command")?;
        let decoded = php_to_json(command.text()?.as_bytes()).ok()?;
        // What could not be decoded is better searched as the text it is.
        let is_whole = decoded.seen == dlqw_domain::mask::Seen::All && Json::new(&decoded.json).is_sound();
        String::from_utf8(command.replaced_in(body.as_bytes(), &decoded.json)).ok().filter(|_| is_whole)
    }
}
