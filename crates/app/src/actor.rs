use dlqw_api::{Problem, ProblemKind};
use dlqw_domain::{
    audit::{AuditAction, AuditEvent},
    role::Role,
};
use dlqw_store::Account;

use crate::Result;

/// What the audit trail calls the workbench itself. No user can have such a name.
pub(crate) const SYSTEM: &str = "(system)";

/// Someone who has proved who they are. Only this crate can make one.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Actor {
    pub name: String,
    pub role: Role,
    /// The only connections that they may see. To them, nothing else exists.
    pub connections: Option<Vec<String>>,
    pub sso: bool,
    /// Their sign-ins last while this stays the same.
    pub epoch: i32,
}

impl Actor {
    pub(crate) fn of(Account { user, epoch, .. }: Account) -> Self {
        Self { name: user.name, role: user.role, connections: user.connections, sso: user.sso, epoch }
    }

    pub(crate) fn system() -> Self {
        Self { name: SYSTEM.into(), role: Role::Admin, connections: None, sso: false, epoch: 0 }
    }

    pub(crate) fn require(&self, role: Role) -> Result<()> {
        if self.role >= role {
            return Ok(());
        }
        Err(Problem::new(ProblemKind::Forbidden, format!("This needs the {role} role, and yours is {}.", self.role)))
    }

    pub(crate) fn sees(&self, connection: &str) -> bool {
        self.connections.as_ref().is_none_or(|names| names.iter().any(|name| name == connection))
    }

    pub(crate) fn did(&self, action: AuditAction) -> AuditEvent {
        AuditEvent::new(&self.name, action)
    }
}
