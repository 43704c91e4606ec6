use dlqw_domain::{
    DateTime,
    cause::Fingerprint,
    id::PlanId,
    plan::{Action, PlanState, Tally},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Note {
    pub text: String,
    pub by: String,
    pub at: DateTime,
}

/// `PUT /connections/{name}/cause-note` (operator) replaces a cause's note. An empty text removes it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewNote {
    pub queue: String,
    pub fingerprint: Fingerprint,
    /// 2,000 characters at most.
    pub text: String,
}

/// A plan that has, or had, messages of a cause.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CausePlan {
    pub id: PlanId,
    pub action: Action,
    pub state: PlanState,
    pub owner: String,
    pub created_at: DateTime,
    /// Its messages of this cause.
    pub of_cause: u64,
    /// All its messages, which the tally is of.
    pub count: u64,
    pub tally: Tally,
}

/// `GET /connections/{name}/causes?queue=` lists one for each cause that has a note, or is in one of the queue's
/// latest 200 plans.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CauseRecord {
    pub fingerprint: Fingerprint,
    pub note: Option<Note>,
    /// Newest first, 10 at most. Those that were never approved are left out.
    pub plans: Vec<CausePlan>,
}
