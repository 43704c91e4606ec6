//! A plan: a frozen list of messages, one action and its settings.

mod finding;
mod item;
mod settings;
mod state;

pub use finding::{Finding, FindingCode, Severity};
pub use item::{Failure, Item, ItemIds, Manifest, Outcome, PlanCause, PlanTarget, Tally};
pub use settings::{Action, Override, Rate, Settings};
pub use state::{PlanState, Step};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{DateTime, cause::Fingerprint, id::DryRunId};

/// A message that has been replayed this often is in a loop.
pub const LOOP_LIMIT: u32 = 3;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DryRun {
    pub id: DryRunId,
    pub at: DateTime,
    pub by: String,
    /// How many of the plan's messages are still in the queue.
    pub found: u64,
    pub estimated_seconds: u64,
    /// Blockers first.
    pub findings: Vec<Finding>,
}

impl DryRun {
    pub fn is_blocked(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Blocker)
    }
}

crate::word_enum! {
    pub enum Verdict {
        /// The consumer acknowledged them and none came back.
        Passed,
        FailedAgain,
        /// Nothing showed whether they worked.
        NoVerdict,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Canary {
    pub verdict: Verdict,
    pub sent: u64,
    pub failed_causes: Vec<Fingerprint>,
    pub explanation: String,
}
