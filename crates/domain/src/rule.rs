//! A rule: a standing order that retries a queue's new dead letters, and parks the rest.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RuleSettings {
    /// How often each message is retried, 100 at most. 0 parks everything.
    pub retries: u32,
    /// The wait before the first retry. It doubles with each, up to a day.
    pub backoff_seconds: u32,
    /// Retries go to this exchange with their routing key, instead of to their origin.
    pub exchange: Option<String>,
    /// No retries are sent while this queue holds more than `pause_above`.
    pub pause_queue: Option<String>,
    pub pause_above: u32,
    /// Park a message whose body is not valid JSON.
    pub require_json: bool,
    /// Park a message that has this header.
    pub skip_header: Option<String>,
    /// Park a message that this search does not match. It is stored encrypted.
    pub filter: Option<String>,
    /// For consumers that drop headers, attempts are also counted by `message_id`, or else by this field.
    pub id_path: String,
}

impl Default for RuleSettings {
    fn default() -> Self {
        Self {
            retries: 1,
            backoff_seconds: 10,
            exchange: None,
            pause_queue: None,
            pause_above: 1000,
            require_json: false,
            skip_header: None,
            filter: None,
            id_path: "$id".into(),
        }
    }
}

impl RuleSettings {
    /// The wait before a message's next retry, when it has had `attempts`.
    pub fn backoff(&self, attempts: u32) -> u32 {
        self.backoff_seconds.saturating_mul(1 << attempts.min(20)).min(86_400)
    }
}
