use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Override;

crate::word_enum! {
    pub enum Severity { Blocker, Warning, Note }
}

crate::word_enum! {
    pub enum FindingCode {
        TargetMissing,
        TargetNotWritable,
        NoConsumers,
        NoRoom,
        Alarm,
        NoWayBack,
        /// The way to the target leads through a topic, which would hand copies to other subscriptions too.
        OtherSubscriptions,
        Gone,
        OutOfReach,
        Loop,
        ReplayedBefore,
        NoId,
        SharedId,
        UncertainBefore,
        Unsendable,
        Changed,
        MayExpire,
        LeftOut,
        Canary,
        /// The patch does not fit some messages.
        Misfit,
        /// What becomes of the messages, and whether that can be undone.
        Fate,
    }
}

/// One thing that a dry run found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub code: FindingCode,
    pub severity: Severity,
    /// How many messages it concerns.
    pub count: u64,
    pub message: String,
    pub fix: Option<String>,
    /// The override that turns this blocker into a warning, if there is one.
    pub lifted_by: Option<Override>,
}

impl Finding {
    pub fn new(severity: Severity, code: FindingCode, count: u64, message: String) -> Self {
        Self { code, severity, count, message, fix: None, lifted_by: None }
    }

    pub fn fix(mut self, fix: impl Into<String>) -> Self {
        self.fix = Some(fix.into());
        self
    }

    pub fn unless_overridden(mut self, by: Override, overrides: &[Override]) -> Self {
        if overrides.contains(&by) {
            self.severity = Severity::Warning;
            self.fix = Some("An admin has overridden this blocker.".into());
        } else {
            self.lifted_by = Some(by);
        }
        self
    }
}
