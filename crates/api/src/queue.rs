use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

dlqw_domain::word_enum! {
    pub enum QueueRole {
        DeadLetter,
        /// Holds messages for a while, then sends them back to be tried again.
        RetryDelay,
        Other,
    }
}

dlqw_domain::word_enum! {
    pub enum Confidence { High, Medium, Low }
}

/// A queue whose dead letters arrive here.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Feed {
    pub source: String,
    pub confidence: Confidence,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Queue {
    pub name: String,
    pub role: QueueRole,
    /// `classic`, `quorum` or `stream`.
    pub queue_type: String,
    /// Messages in the queue, held ones included; `null` where the broker cannot say.
    pub depth: Option<u64>,
    pub consumers: Option<u64>,
    pub delivery_limit: Option<u32>,
    pub feeds: Vec<Feed>,
    /// Who is reading it now, in words.
    pub reader: Option<String>,
}

/// `GET /connections/{name}/queues`: dead-letter queues first, the deepest on top.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Discovery {
    pub queues: Vec<Queue>,
}

/// The query of `GET /connections/{name}/queue-options` and of `PUT` (operator) to the same path. Both give the
/// queue's [`QueueOptions`](dlqw_domain::cause::QueueOptions), which apply from its next inspection.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct QueueQuery {
    pub queue: String,
}
