//! Rascal writes a `rascal` table when it republishes or forwards a message, but not when it just rejects one.

use dlqw_domain::message::{Message, Table, Value};

use super::{
    Changes, Conventions, Failure, Route, Shown,
    failure::{count, text},
    raw::table_mut,
};

pub(super) struct Rascal;

fn table(message: &Message) -> Option<&Table> {
    message.properties.headers.get("rascal")?.as_table()
}

fn origin(message: &Message) -> Option<&str> {
    table(message)?.get("originalQueue")?.as_str()
}

impl Conventions for Rascal {
    fn recognises(&self, message: &Message) -> bool {
        table(message).is_some()
    }

    fn route(&self, message: &Message) -> Route {
        let recovery = || table(message)?.get("recovery")?.as_table()?.get(origin(message)?)?.as_table();
        let is_forwarded = recovery().is_some_and(|recovery| recovery.get("forwarded").is_some());
        // After its last forward to a retry queue, a message is rejected like any other.
        let is_rejected = crate::death::at_origin(message).is_some_and(|death| death.is_by_consumer());
        Route {
            origin: origin(message).map(str::to_owned),
            routing_key: table(message).and_then(|table| table.get("originalRoutingKey")?.as_bytes().cloned()),
            failed_at: None,
            moved_because: (is_forwarded && !is_rejected).then_some("failed"),
        }
    }

    fn failure<'a>(&self, shown: &Shown<'a>) -> Failure<'a> {
        let Some(table) = shown.headers.get("rascal") else { return Failure::default() };
        let [error, recovery, queue] = table.pick(["error", "recovery", "originalQueue"]);
        let [code, message] = error.map_or([None; 2], |error| error.pick(["code", "message"]));
        let counters = recovery.zip(text(queue)).and_then(|(recovery, queue)| recovery.get(&queue));
        let [republished, forwarded] =
            counters.map_or([None; 2], |all| all.pick(["republished", "forwarded"]).map(count));
        // A forward is the end of an attempt, and a republish the start of another.
        let attempts = republished.map(|count| count.saturating_add(1)).max(forwarded);
        Failure { exception_type: text(code), exception_message: text(message), attempts, ..Failure::default() }
    }

    fn reset(&self, message: &mut Message, changes: &mut Changes) {
        let queue = origin(message).map(str::to_owned);
        let Some(table) = table_mut(&mut message.properties.headers, "rascal") else { return };
        // With `immediateNack` left in it, the message could be rejected without being handled.
        let recovery = table_mut(table, "recovery").zip(queue).and_then(|(recovery, queue)| recovery.remove(&queue));
        if recovery.is_some() | table.remove("error").is_some() {
            changes.push("Rascal's error and recovery counters are dropped");
        }
    }

    fn is_encrypted(&self, message: &Message) -> bool {
        matches!(table(message).and_then(|table| table.get("encryption")), Some(Value::Table(_)))
    }
}
