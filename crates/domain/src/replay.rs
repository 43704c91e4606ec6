//! The two headers that a replay adds.

use crate::{
    id::PlanId,
    message::{Message, Value},
};

pub const REPLAY_ID_HEADER: &str = "x-dlq-workbench-replay-id";
pub const ATTEMPTS_HEADER: &str = "x-dlq-workbench-attempts";

/// Names one send: the plan, a dot, and the item's number in it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ReplayId {
    pub plan: PlanId,
    pub item: u32,
}

impl ReplayId {
    pub fn of(message: &Message) -> Option<Self> {
        let (plan, item) = message.properties.headers.get(REPLAY_ID_HEADER)?.as_str()?.split_once('.')?;
        Some(Self { plan: plan.parse().ok()?, item: item.parse().ok()? })
    }
}

/// How often we have replayed this message.
pub fn attempts(message: &Message) -> u32 {
    let Some(header) = message.properties.headers.get(ATTEMPTS_HEADER) else { return 0 };
    // Some frameworks turn every header into text when they pass a message on.
    let number = header.as_integer().or_else(|| header.as_str()?.parse().ok()).unwrap_or(0);
    number.clamp(0, i32::MAX.into()) as u32
}

pub fn mark(message: &mut Message, plan: &impl std::fmt::Display, item: u32) {
    let attempt = i64::from(attempts(message)) + 1;
    let headers = &mut message.properties.headers;
    headers.set(REPLAY_ID_HEADER, Value::text(format!("{plan}.{item}")));
    headers.set(ATTEMPTS_HEADER, Value::I64(attempt));
}
