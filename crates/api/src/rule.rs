use dlqw_domain::{DateTime, id::RuleId, rule::RuleSettings, vault::Reason};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// `POST /rules` gives the [`Rule`], and `POST /rules/preview` a [`RulePreview`]. Both are for operators, or for admins
/// where the connection needs a second person. A queue has one rule at most.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRule {
    pub connection: String,
    pub queue: String,
    #[serde(default)]
    pub settings: RuleSettings,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ReasonCount {
    pub reason: Reason,
    pub count: u64,
}

/// What the rule would do to the queue as it is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RulePreview {
    pub depth: u64,
    pub read: u64,
    pub retried: u64,
    pub parked: Vec<ReasonCount>,
    /// In an active plan, and so left alone.
    pub planned: u64,
}

/// `GET /rules` lists them. `DELETE /rules/{id}` removes one, and parks what it had waiting.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Rule {
    pub id: RuleId,
    pub connection: String,
    pub queue: String,
    pub owner: String,
    pub created_at: DateTime,
    pub settings: RuleSettings,
    pub paused: bool,
    /// Since it was made.
    pub retried: u64,
    pub parked: u64,
    /// In the vault, until their retry is due.
    pub waiting: u64,
    /// What keeps it from working now, as a sentence.
    pub obstacle: Option<String>,
}

/// `PUT /rules/{id}/paused` gives the [`Rule`].
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PauseRule {
    pub paused: bool,
}
