use dlqw_api::{Problem, ProblemKind, User};
use dlqw_domain::{
    audit::{AuditAction, AuditEvent},
    role::Role,
};

use crate::Result;

/// What the audit trail calls the workbench itself. No user can have such a name.
pub(crate) const SYSTEM: &str = "(system)";

/// Someone who has proved who they are. Only this crate can make one.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Actor {
    pub name: String,
    pub role: Role,
}

impl Actor {
    pub(crate) fn of(user: User) -> Self {
        Self { name: user.name, role: user.role }
    }

    pub(crate) fn require(&self, role: Role) -> Result<()> {
        if self.role >= role {
            return Ok(());
        }
        Err(Problem::new(ProblemKind::Forbidden, format!("This needs the {role} role, and yours is {}.", self.role)))
    }

    pub(crate) fn did(&self, action: AuditAction) -> AuditEvent {
        AuditEvent::new(&self.name, action)
    }
}
