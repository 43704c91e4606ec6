//! What admins do with users.

use dlqw_api::{Access, NewUser, Problem, ProblemKind, User};
use dlqw_domain::{
    audit::{AuditAction, AuditEvent},
    role::Role,
};
use dlqw_store::{Account, Change, Proof};

use super::{is_user_name, password};
use crate::{Actor, App, Result, not_found, refused};

pub(super) fn event(actor: &str, action: AuditAction, user: &User) -> AuditEvent {
    let event = AuditEvent::new(actor, action).with("user", &user.name).with("role", user.role);
    event.with("connections", &user.connections).with("disabled", user.disabled.then_some(true))
}

impl App {
    pub async fn users(&self, actor: &Actor) -> Result<Vec<User>> {
        actor.require(Role::Admin)?;
        Ok(self.store.users().await?)
    }

    async fn check_access(&self, access: &mut Access) -> Result<()> {
        let Some(names) = &mut access.connections else { return Ok(()) };
        if access.role == Role::Admin {
            return Err(Problem::invalid("connections", "An admin manages all connections, and cannot be limited."));
        }
        *names = names.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect();
        names.sort();
        names.dedup();
        let known = self.store.connections().await?;
        match names.iter().find(|name| known.iter().all(|known| known.settings.name != **name)) {
            Some(name) => Err(Problem::invalid("connections", format!("There is no connection {name}."))),
            None => Ok(()),
        }
    }

    pub async fn create_user(&self, actor: &Actor, request: NewUser) -> Result<User> {
        actor.require(Role::Admin)?;
        let NewUser { name, password, role, connections } = request;
        let (name, mut access) = (name.trim().to_lowercase(), Access { role, connections, disabled: false });
        if !is_user_name(&name) {
            return Err(Problem::invalid("name", "Expected up to 100 letters, digits and . _ - @ +"));
        }
        self.check_access(&mut access).await?;
        let hash = password::hash(password).await?;
        let mut change = self.store.begin().await?;
        let added = change.add_user(&name, Proof::PasswordHash(&hash), &access).await?;
        let user = added.ok_or_else(|| refused(format!("There is a user {name} already.")))?.user;
        change.commit(event(&actor.name, AuditAction::UserCreated, &user)).await?;
        Ok(user)
    }

    async fn lock_user(&self, name: &str) -> Result<(Change, Account)> {
        let (name, mut change) = (name.trim().to_lowercase(), self.store.begin().await?);
        let account = change.lock_user(&name).await?.ok_or_else(|| not_found(format!("There is no user {name}.")))?;
        Ok((change, account))
    }

    pub async fn set_access(&self, actor: &Actor, name: &str, mut access: Access) -> Result<User> {
        actor.require(Role::Admin)?;
        self.check_access(&mut access).await?;
        let (mut change, Account { user: before, .. }) = self.lock_user(name).await?;
        if before.sso && before.role != access.role {
            return Err(Problem::invalid("role", "This user's role comes from the identity provider's groups."));
        }
        let user = change.set_access(&before.name, &access).await?.user;
        if !change.has_admin().await? {
            return Err(refused(format!("{} is the last admin. Make another one first.", user.name)));
        }
        if user.disabled {
            change.shut_out(&user.name).await?;
        }
        change.commit(event(&actor.name, AuditAction::UserChanged, &user)).await?;
        Ok(user)
    }

    pub async fn reset_password(&self, actor: &Actor, name: &str, password: String) -> Result<()> {
        actor.require(Role::Admin)?;
        let hash = password::hash(password).await?;
        let (mut change, Account { user, .. }) = self.lock_user(name).await?;
        if user.sso {
            return Err(refused(format!("{} signs in through the identity provider, and has no password.", user.name)));
        }
        change.set_password(&user.name, &hash).await?;
        change.shut_out(&user.name).await?;
        Ok(change.commit(actor.did(AuditAction::PasswordReset).with("user", user.name)).await?)
    }

    /// For whoever has the server's own settings. `as_admin` also makes or enables the user, as an admin.
    pub async fn recover_user(&self, name: &str, password: String, as_admin: bool) -> Result<()> {
        let (system, role) = (Actor::system(), Role::Admin);
        match self.reset_password(&system, name, password.clone()).await {
            Ok(()) if as_admin => {
                self.set_access(&system, name, Access { role, connections: None, disabled: false }).await.map(drop)
            }
            Err(problem) if as_admin && problem.kind == ProblemKind::NotFound => self
                .create_user(&system, NewUser { name: name.into(), password, role, connections: None })
                .await
                .map(drop),
            outcome => outcome,
        }
    }

    /// Creates the user `admin` in a database that has no users.
    pub async fn ensure_admin(&self) -> std::result::Result<(), String> {
        if !self.store.users().await.map_err(|error| error.to_string())?.is_empty() {
            return Ok(());
        }
        let password = self.config.admin_password.clone();
        let password = password.ok_or("DLQW_ADMIN_PASSWORD is not set, and the database has no users yet.")?;
        let admin = NewUser { name: "admin".into(), password, role: Role::Admin, connections: None };
        match self.create_user(&Actor::system(), admin).await {
            // A refusal means that another server was quicker.
            Err(problem) if problem.kind != ProblemKind::Refused => {
                Err(format!("DLQW_ADMIN_PASSWORD: {}", problem.message))
            }
            _ => Ok(()),
        }
    }
}
