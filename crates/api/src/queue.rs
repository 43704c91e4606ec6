use dlqw_domain::DateTime;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

dlqw_domain::word_enum! {
    #[derive(Default)]
    pub enum QueueRole {
        DeadLetter,
        /// Holds messages for a while, then sends them back to be tried again.
        RetryDelay,
        #[default]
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

/// From this time on, the queue had this depth.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DepthSample {
    pub at: DateTime,
    pub depth: u64,
}

/// What a dead-letter queue will lose to its TTL or length limit, judged by its depths so far.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Loss {
    /// Whole sentences, for people.
    pub text: String,
    /// Within the hour, or already.
    pub imminent: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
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
    /// Where its own dead letters go. The default exchange has the empty name.
    pub dead_letter_exchange: Option<String>,
    /// Set where its dead letters reach no queue although it has such an exchange: why, in a sentence.
    pub dead_end: Option<String>,
    pub ttl_seconds: Option<u64>,
    /// In messages. A limit in bytes is converted by their mean size.
    pub capacity: Option<u64>,
    /// When full it drops its oldest, rather than refuse the new.
    pub evicts: bool,
    /// A dead-letter queue's depths over the last 24 hours, oldest first. The first may be older; the last is now.
    pub trend: Vec<DepthSample>,
    pub loss: Option<Loss>,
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
