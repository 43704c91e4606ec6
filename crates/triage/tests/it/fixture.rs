//! Dead letters and snapshots in one line.

use dlqw_api::{GroupQuery, Grouping, MessageQuery, Summary};
use dlqw_domain::{
    message::{Message, Value},
    selection::Selection,
};
use dlqw_triage::{Intake, Snapshot};

pub const KEY: [u8; 32] = [7; 32];
/// 2027-01-04 10:00 UTC.
pub const TEN_O_CLOCK: u64 = 1_799_056_800;
/// No decoder takes this, and it is no text.
pub const BINARY: &[u8] = b"\xff\xff\xff\x00\xfe\x07\x07";

/// Rejected in `billing` at ten o'clock.
pub fn dead(body: impl AsRef<[u8]>) -> Message {
    stray(body).died("billing", TEN_O_CLOCK)
}

/// Published straight to the dead-letter queue, so without an origin or a time.
pub fn stray(body: impl AsRef<[u8]>) -> Message {
    Message { body: body.as_ref().to_vec().into(), routing_key: "order.placed".into(), ..Default::default() }
}

pub trait Letter {
    fn died(self, queue: &str, seconds: u64) -> Self;
    fn header(self, name: &str, value: &str) -> Self;
    /// As Spring AMQP reports it.
    fn exception(self, kind: &str, text: &str) -> Self;
}

impl Letter for Message {
    fn died(mut self, queue: &str, seconds: u64) -> Self {
        let (queue, time) = (Value::text(queue.to_owned()), Value::Timestamp(seconds));
        let entry = [("queue", queue), ("reason", Value::text("rejected")), ("time", time), ("count", Value::I64(1))];
        self.properties.headers.set("x-death", Value::Array(vec![Value::Table(entry.into())]));
        self
    }

    fn header(mut self, name: &str, value: &str) -> Self {
        self.properties.headers.0.push((name.to_owned().into(), Value::text(value.to_owned())));
        self
    }

    fn exception(self, kind: &str, text: &str) -> Self {
        let trace = format!("{kind}: {text}\n\tat com.shop.Handler.handle(Handler.java:57)\n");
        self.header("x-original-exchange", "orders")
            .header("x-exception-message", text)
            .header("x-exception-stacktrace", &trace)
    }
}

pub fn intake() -> Intake {
    Intake::new(&Default::default(), &Default::default(), KEY)
}

pub fn snapshot(messages: impl IntoIterator<Item = Message>) -> Snapshot {
    let (snapshot, mut intake) = (Snapshot::default(), intake());
    intake.add(&snapshot, &messages.into_iter().collect::<Vec<_>>());
    intake.finish(&snapshot);
    snapshot
}

pub fn bodies<Body: AsRef<[u8]>>(bodies: impl IntoIterator<Item = Body>) -> Snapshot {
    snapshot(bodies.into_iter().map(dead))
}

pub fn everything() -> Selection {
    Selection::default()
}

pub fn search(text: &str) -> Selection {
    Selection { search: Some(text.into()), ..everything() }
}

pub fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_string()).collect()
}

pub trait Queries {
    fn all(&self) -> Summary;
    fn positions(&self, selection: &Selection) -> Vec<u32>;
    fn find(&self, text: &str) -> Vec<u32>;
    fn regroup(&self, by: &[&str], merge_similar: bool) -> Grouping;
}

impl Queries for Snapshot {
    fn all(&self) -> Summary {
        self.summary(&everything()).unwrap()
    }

    fn positions(&self, selection: &Selection) -> Vec<u32> {
        let query = MessageQuery { selection: selection.clone(), limit: Some(5000), ..Default::default() };
        let page = self.page(&query).unwrap_or_else(|problem| panic!("{selection:?}: {problem}"));
        page.messages.iter().map(|message| message.position).collect()
    }

    fn find(&self, text: &str) -> Vec<u32> {
        self.positions(&search(text))
    }

    fn regroup(&self, by: &[&str], merge_similar: bool) -> Grouping {
        self.groups(&GroupQuery { selection: everything(), by: names(by), merge_similar }).unwrap()
    }
}

/// Each group as `count value | value`.
pub fn rows(grouping: &Grouping) -> Vec<String> {
    grouping.groups.iter().map(|group| format!("{} {}", group.count, group.values.join(" | "))).collect()
}

#[track_caller]
pub fn assert_finds(snapshot: &Snapshot, cases: &[(&str, &[u32])]) {
    for (text, expected) in cases {
        assert_eq!(snapshot.find(text), *expected, "{text}");
    }
}
