//! Signing in, users and API tokens.

use std::{net::IpAddr, sync::LazyLock};

use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use dlqw_api::{CreatedToken, NewToken, NewUser, Problem, ProblemKind, SignIn, Token, User};
use dlqw_domain::{
    audit::{AuditAction, AuditEvent},
    id::TokenId,
    role::Role,
};
use dlqw_store::random;
use tokio::sync::Semaphore;

use crate::{Actor, App, Result, actor::SYSTEM, compute, not_found, refused};

const TOKEN_DAYS: i32 = 90;
const PASSWORD_LENGTHS: std::ops::RangeInclusive<usize> = 12..=1024;

/// Each check takes 19 MB and a core, so a flood of them waits its turn.
static HASHING: Semaphore = Semaphore::const_new(2);
/// Checked for a name that nobody has, so that the time taken does not tell who exists.
static DECOY: LazyLock<String> = LazyLock::new(|| hash_password(&App::new_secret()));

fn hash_password(password: &str) -> String {
    Argon2::default().hash_password(password.as_bytes()).expect("the default parameters are valid").to_string()
}

fn is_user_name(name: &str) -> bool {
    (1..=100).contains(&name.len()) && name.chars().all(|letter| letter.is_alphanumeric() || "._-@+".contains(letter))
}

impl App {
    pub fn new_secret() -> String {
        BASE64_URL_SAFE_NO_PAD.encode(random::<32>())
    }

    pub async fn sign_in(&self, request: SignIn, address: IpAddr) -> Result<Actor> {
        let (name, address) = (request.user.trim().to_lowercase(), address.to_string());
        let Some(attempt) = self.store.begin_sign_in(&name, &address).await? else {
            return Err(Problem::new(ProblemKind::Throttled, "Too many wrong passwords. Try again in a minute."));
        };
        let account = if is_user_name(&name) { self.store.account(&name).await? } else { None };
        let hash = account.as_ref().map(|account| account.password_hash.clone());
        let turn = HASHING.acquire().await;
        let is_right = compute(move || {
            let _turn = turn;
            let hash = hash.as_deref().unwrap_or_else(|| &DECOY);
            Argon2::default().verify_password(request.password.as_bytes(), hash).is_ok()
        });
        match (is_right.await?, account) {
            (true, Some(account)) => {
                let (actor, mut change) = (Actor::of(account.user), self.store.begin().await?);
                change.forgive_sign_in(attempt).await?;
                change.commit(actor.did(AuditAction::SignedIn).with("address", address)).await?;
                Ok(actor)
            }
            (_, account) => {
                // What was typed for an unknown name may be a password.
                let who = account.map_or_else(|| "(unknown)".into(), |account| account.user.name);
                self.store.audit(AuditEvent::new(&who, AuditAction::SignInFailed).with("address", address)).await?;
                Err(Problem::new(ProblemKind::Unauthenticated, "The user name or the password is wrong."))
            }
        }
    }

    pub async fn sign_out(&self, actor: &Actor) -> Result<()> {
        Ok(self.store.audit(actor.did(AuditAction::SignedOut)).await?)
    }

    /// The name comes from a session that `sign_in` began.
    pub async fn session_actor(&self, name: &str) -> Result<Option<Actor>> {
        Ok(self.store.account(name).await?.map(|account| Actor::of(account.user)))
    }

    pub async fn token_actor(&self, secret: &str) -> Result<Option<Actor>> {
        Ok(self.store.token_owner(secret).await?.map(Actor::of))
    }

    pub async fn tokens(&self, actor: &Actor) -> Result<Vec<Token>> {
        Ok(self.store.tokens(&actor.name).await?)
    }

    pub async fn create_token(&self, actor: &Actor, request: NewToken) -> Result<CreatedToken> {
        let name = request.name.trim();
        if !(1..=100).contains(&name.chars().count()) || name.contains(char::is_control) {
            return Err(Problem::invalid("name", "Expected 1 to 100 characters on one line."));
        }
        let (id, secret) = (TokenId::from_random(random()), format!("dlqw_{}", Self::new_secret()));
        let mut change = self.store.begin().await?;
        let token = change.add_token(&id, &actor.name, name, &secret, TOKEN_DAYS).await?;
        change.commit(actor.did(AuditAction::TokenCreated).with("token", id).with("name", name)).await?;
        Ok(CreatedToken { secret, token })
    }

    pub async fn revoke_token(&self, actor: &Actor, id: &TokenId) -> Result<()> {
        let mut change = self.store.begin().await?;
        if !change.remove_token(id, &actor.name).await? {
            return Err(not_found(format!("You have no token {id}.")));
        }
        Ok(change.commit(actor.did(AuditAction::TokenRevoked).with("token", id)).await?)
    }

    pub async fn users(&self, actor: &Actor) -> Result<Vec<User>> {
        actor.require(Role::Admin)?;
        Ok(self.store.users().await?)
    }

    pub async fn create_user(&self, actor: &Actor, request: NewUser) -> Result<User> {
        actor.require(Role::Admin)?;
        let NewUser { name, password, role } = request;
        let name = name.trim().to_lowercase();
        if !is_user_name(&name) {
            return Err(Problem::invalid("name", "Expected up to 100 letters, digits and . _ - @ +"));
        }
        if !PASSWORD_LENGTHS.contains(&password.chars().count()) {
            return Err(Problem::invalid("password", "Expected 12 to 1,024 characters."));
        }
        let hash = compute(move || hash_password(&password)).await?;
        let mut change = self.store.begin().await?;
        let user = change.add_user(&name, &hash, role).await?;
        let user = user.ok_or_else(|| refused(format!("There is a user {name} already.")))?;
        change.commit(actor.did(AuditAction::UserCreated).with("user", name).with("role", role)).await?;
        Ok(user)
    }

    /// Creates the user `admin` in a database that has no users.
    pub async fn ensure_admin(&self) -> std::result::Result<(), String> {
        if !self.store.users().await.map_err(|error| error.to_string())?.is_empty() {
            return Ok(());
        }
        let password = self.config.admin_password.clone();
        let password = password.ok_or("DLQW_ADMIN_PASSWORD is not set, and the database has no users yet.")?;
        let system = Actor { name: SYSTEM.into(), role: Role::Admin };
        match self.create_user(&system, NewUser { name: "admin".into(), password, role: Role::Admin }).await {
            // A refusal means that another server was quicker.
            Err(problem) if problem.kind != ProblemKind::Refused => {
                Err(format!("DLQW_ADMIN_PASSWORD: {}", problem.message))
            }
            _ => Ok(()),
        }
    }
}
