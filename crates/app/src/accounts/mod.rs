//! Signing in, and who a session or a token stands for.

mod password;
mod sso;
mod tokens;
mod users;

pub use sso::SsoFlow;

use std::net::IpAddr;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use dlqw_api::{ChangePassword, Problem, ProblemKind, SignIn};
use dlqw_domain::audit::{AuditAction, AuditEvent};
use dlqw_store::{Account, Change, random};

use crate::{Actor, App, Result, refused};

fn is_user_name(name: &str) -> bool {
    (1..=100).contains(&name.len()) && name.chars().all(|letter| letter.is_alphanumeric() || "._-@+".contains(letter))
}

fn enabled(account: Option<Account>) -> Option<Actor> {
    account.filter(|account| !account.user.disabled).map(Actor::of)
}

impl App {
    pub fn new_secret() -> String {
        BASE64_URL_SAFE_NO_PAD.encode(random::<32>())
    }

    pub async fn sign_in(&self, request: SignIn, address: IpAddr) -> Result<Actor> {
        let wrong = || Problem::new(ProblemKind::Unauthenticated, "The user name or the password is wrong.");
        let (actor, change) = self.check_password(request, address).await?.ok_or_else(wrong)?;
        change.commit(actor.did(AuditAction::SignedIn).with("address", address)).await?;
        Ok(actor)
    }

    /// The attempt counts against the throttle unless the change is committed.
    async fn check_password(&self, request: SignIn, address: IpAddr) -> Result<Option<(Actor, Change)>> {
        let name = request.user.trim().to_lowercase();
        let Some(attempt) = self.store.begin_sign_in(&name, &address.to_string()).await? else {
            return Err(Problem::new(ProblemKind::Throttled, "Too many wrong passwords. Try again in a minute."));
        };
        let account = if is_user_name(&name) { self.store.account(&name).await? } else { None };
        // What was typed for an unknown name may be a password.
        let who = if account.is_some() { &name } else { "(unknown)" };
        let hash = account.as_ref().and_then(|account| account.password_hash.clone());
        if let (true, Some(actor)) = (password::is_right(request.password, hash).await?, enabled(account)) {
            let mut change = self.store.begin().await?;
            change.forgive_sign_in(attempt).await?;
            return Ok(Some((actor, change)));
        }
        self.store.audit(AuditEvent::new(who, AuditAction::SignInFailed).with("address", address)).await?;
        Ok(None)
    }

    /// Ends all the user's sign-ins, and gives the actor with whom to begin a new one.
    pub async fn change_password(&self, actor: &Actor, request: ChangePassword, address: IpAddr) -> Result<Actor> {
        if actor.sso {
            return Err(refused("You sign in through the identity provider, so change your password there."));
        }
        let hash = password::hash(request.password).await?;
        let checked = self.check_password(SignIn { user: actor.name.clone(), password: request.current }, address);
        let (_, mut change) = checked.await?.ok_or_else(|| Problem::invalid("current", "This password is wrong."))?;
        let account = change.set_password(&actor.name, &hash).await?;
        change.commit(actor.did(AuditAction::PasswordChanged)).await?;
        Ok(Actor::of(account))
    }

    pub async fn sign_out(&self, actor: &Actor) -> Result<()> {
        Ok(self.store.audit(actor.did(AuditAction::SignedOut)).await?)
    }

    /// The name and the epoch come from a session that a sign-in began.
    pub async fn session_actor(&self, name: &str, epoch: i32) -> Result<Option<Actor>> {
        Ok(enabled(self.store.account(name).await?).filter(|actor| actor.epoch == epoch))
    }

    pub async fn token_actor(&self, secret: &str) -> Result<Option<Actor>> {
        Ok(enabled(self.store.token_owner(secret).await?))
    }
}
