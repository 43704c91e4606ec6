use dlqw_domain::{
    DateTime,
    cause::Fingerprint,
    id::{DryRunId, InspectionId, PlanId},
    patch::EditPreview,
    plan::{Action, Canary, DryRun, Outcome, PlanCause, PlanState, PlanTarget, Rate, Settings, Tally},
    selection::Selection,
    vault::Shelf,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// `POST /plans` (operator) freezes a selection of a finished inspection into a draft [`Plan`].
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPlan {
    pub action: Action,
    pub inspection: InspectionId,
    #[serde(default)]
    pub selection: Selection,
    #[serde(default)]
    pub settings: Settings,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Approval {
    pub by: String,
    pub at: DateTime,
    pub reason: Option<String>,
    /// It must be run by then.
    pub expires_at: DateTime,
}

/// `GET /plans/{id}`. `GET /plans/{id}/events` streams it as server-sent events, at once and on every change.
///
/// Each of these, for operators, also answers with the plan:
/// `PUT /plans/{id}/settings` with [`Settings`] (only an admin may add an override), and
/// `POST /plans/{id}/dry-run` (which answers when it is done), `/run`, `/pause`, `/resume` and `/cancel`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Plan {
    pub id: PlanId,
    pub state: PlanState,
    /// Why it is in that state, where that is not plain.
    pub reason: Option<String>,
    /// `paused` or `cancelled`, while the worker finishes what is on its way.
    pub stopping: Option<PlanState>,
    /// What a queued or running plan, or a dry run, is waiting for.
    pub waiting_for: Option<String>,
    pub action: Action,
    pub connection: String,
    pub queue: String,
    /// Where its messages are, if in the vault.
    pub shelf: Option<Shelf>,
    /// Its patch's edits, without their values.
    pub edits: Vec<String>,
    /// From the latest dry run: what the patch does to the first few messages, masked.
    pub edit_previews: Vec<EditPreview>,
    pub owner: String,
    pub created_at: DateTime,
    pub started_at: Option<DateTime>,
    pub ended_at: Option<DateTime>,
    pub count: u64,
    #[serde(flatten)]
    pub tally: Tally,
    pub not_attempted: u64,
    pub causes: Vec<PlanCause>,
    pub targets: Vec<PlanTarget>,
    /// What it leaves in the queue, in sentences.
    pub leaves: Vec<String>,
    /// As approved.
    pub settings: Settings,
    /// As it runs now.
    pub rate: Rate,
    pub dry_run: Option<DryRun>,
    /// The owner may not approve it.
    pub needs_second_person: bool,
    pub approval: Option<Approval>,
    pub canary: Option<Canary>,
    /// The plan whose rest this is.
    pub parent: Option<PlanId>,
}

/// `POST /plans/{id}/approve` (operator).
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Approve {
    /// The plan's count, as the approver typed it.
    pub count: u64,
    /// The dry run that the approver saw. If there has been a later one, the approval is refused.
    pub dry_run: Option<DryRunId>,
    pub reason: Option<String>,
}

/// `PUT /plans/{id}/rate` (operator), once the plan has been run.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ChangeRate {
    // Left out, it would read as `null`, which is full speed.
    #[serde(deserialize_with = "Rate::deserialize")]
    pub rate: Rate,
}

/// `POST /plans/{id}/rest` (operator) makes a new draft from a plan that has ended.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PlanRest {
    /// Take the uncertain messages, which may then arrive twice, instead of the failed and not attempted ones.
    pub uncertain: bool,
}

/// The query of `GET /plans`, which gives a [`PlanPage`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PlanQuery {
    pub state: Option<PlanState>,
    /// Only those that wait for approval, or are approved and have not ended.
    pub open: Option<bool>,
    pub owner: Option<String>,
    pub connection: Option<String>,
    pub queue: Option<String>,
    /// The `next` of the page before.
    pub before: Option<PlanId>,
}

/// Newest first, 50 to a page.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PlanPage {
    pub plans: Vec<Plan>,
    pub next: Option<PlanId>,
}

/// The query of `GET /plans/{id}/items`, which gives an [`ItemPage`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ItemQuery {
    pub outcome: Option<Outcome>,
    pub offset: Option<u32>,
    /// 50 by default, 5,000 at most.
    pub limit: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PlanItem {
    /// What follows the dot in its `x-dlq-workbench-replay-id`.
    pub number: u32,
    pub position: u32,
    pub fingerprint: Fingerprint,
    pub target: String,
    pub message_id: Option<String>,
    pub correlation_id: Option<String>,
    pub size: u32,
    pub attempts: u32,
    pub outcome: Outcome,
    /// Why it failed.
    pub why: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ItemPage {
    pub matched: u64,
    pub items: Vec<PlanItem>,
}

/// `GET /status`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Status {
    pub workers_alive: u32,
    /// Who has paused all plans.
    pub all_paused_by: Option<String>,
    /// Cards can be found and made.
    pub has_trello: bool,
}

/// `PUT /status/paused` (operator) holds or frees every plan, and gives the [`Status`].
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PauseAll {
    pub paused: bool,
}
