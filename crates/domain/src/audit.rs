//! What the audit trail records: names, ids and counts, never a payload, a credential or search text.

use crate::id::PlanId;

crate::word_enum! {
    pub enum AuditAction {
        SignedIn,
        SignInFailed,
        SignedOut,
        TokenCreated,
        TokenRevoked,
        UserCreated,
        UserChanged,
        PasswordChanged,
        PasswordReset,
        ConnectionAdded,
        ConnectionChanged,
        ConnectionDeleted,
        ConnectionTested,
        InspectionOpened,
        InspectionCancelled,
        InspectionEnded,
        MessagesRenewed,
        MessageRevealed,
        MaskingChanged,
        QueueOptionsChanged,
        PlanCreated,
        PlanChanged,
        PlanDryRun,
        PlanApproved,
        PlanExpired,
        PlanQueued,
        PlanStarted,
        CanaryJudged,
        PlanPaused,
        PlanResumed,
        PlanRateChanged,
        PlanHalted,
        PlanHandedBack,
        PlanCancelled,
        PlanInterrupted,
        PlanEnded,
        AllPaused,
        AllResumed,
        MessagesExported,
        MessagesImported,
        MessagesErased,
        RulePreviewed,
        RuleCreated,
        RulePaused,
        RuleResumed,
        RuleDeleted,
        RuleActed,
        NoteChanged,
        TrelloChanged,
        CardCreated,
        ChannelAdded,
        ChannelChanged,
        ChannelDeleted,
        ChannelTested,
        AuditExported,
        RecordsPruned,
        MasterKeyRotated,
    }
}

#[derive(Debug, Clone)]
pub struct AuditEvent {
    pub actor: String,
    pub action: AuditAction,
    pub connection: Option<String>,
    pub queue: Option<String>,
    pub plan: Option<PlanId>,
    pub details: serde_json::Map<String, serde_json::Value>,
}

impl AuditEvent {
    pub fn new(actor: &str, action: AuditAction) -> Self {
        Self { actor: actor.into(), action, connection: None, queue: None, plan: None, details: Default::default() }
    }

    pub fn on_connection(mut self, connection: &str) -> Self {
        self.connection = Some(connection.into());
        self
    }

    pub fn on_queue(mut self, connection: &str, queue: &str) -> Self {
        self.queue = Some(queue.into());
        self.on_connection(connection)
    }

    pub fn with(mut self, name: &str, value: impl serde::Serialize) -> Self {
        let value = serde_json::json!(value);
        if !value.is_null() {
            self.details.insert(name.into(), value);
        }
        self
    }
}
