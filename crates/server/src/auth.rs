//! Who is calling: by API token, or by session cookie with its CSRF token.

use axum::{
    extract::FromRequestParts,
    http::{Method, header, request::Parts},
};
use dlqw_api::{CSRF_HEADER, Problem, ProblemKind};
use dlqw_app::{Actor, App};
use serde::{Deserialize, Serialize};
use tower_sessions::Session;

use crate::{answer::Failure, sessions};

const LOGIN_KEY: &str = "login";

#[derive(Serialize, Deserialize)]
struct Login {
    user: String,
    epoch: i32,
    csrf_token: String,
}

#[derive(Clone)]
enum Credential {
    Token(String),
    Session(Session),
}

#[derive(Clone)]
pub struct Caller {
    pub actor: Actor,
    credential: Credential,
    /// Only a browser has one.
    pub csrf_token: Option<String>,
}

impl std::ops::Deref for Caller {
    type Target = Actor;

    fn deref(&self) -> &Actor {
        &self.actor
    }
}

impl Caller {
    /// Ends the session that the browser came with, so that nobody who planted its id shares the new one.
    pub async fn begin_session(session: &Session, actor: Actor) -> Result<Self, Failure> {
        let login = Login { user: actor.name.clone(), epoch: actor.epoch, csrf_token: App::new_secret() };
        session.cycle_id().await.map_err(sessions::failure)?;
        session.insert(LOGIN_KEY, &login).await.map_err(sessions::failure)?;
        Ok(Self { actor, credential: Credential::Session(session.clone()), csrf_token: Some(login.csrf_token) })
    }

    /// Whether the same request would now be made with the same access.
    pub async fn is_unchanged(&self, app: &App) -> Result<bool, Problem> {
        let now = match &self.credential {
            Credential::Token(secret) => app.token_actor(secret).await?,
            Credential::Session(session) => {
                let id = session.id().map(|id| id.to_string()).unwrap_or_default();
                let is_open = app.store.session(&id).await?.is_some();
                app.session_actor(&self.name, self.epoch).await?.filter(|_| is_open)
            }
        };
        Ok(now.as_ref() == Some(&self.actor))
    }
}

impl FromRequestParts<App> for Caller {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        let stranger = |why: &str| Failure(Problem::new(ProblemKind::Unauthenticated, why));
        let authorization = parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        // Any other scheme is a reverse proxy's own.
        if let Some((_, token)) = authorization
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        {
            let actor = app.token_actor(token.trim()).await?;
            return Ok(Self {
                actor: actor.ok_or_else(|| stranger("This API token is unknown, revoked or expired."))?,
                credential: Credential::Token(token.trim().into()),
                csrf_token: None,
            });
        }

        let session = parts.extensions.get::<Session>().ok_or_else(|| stranger("Sign in first."))?;
        let login: Option<Login> = session.get(LOGIN_KEY).await.map_err(sessions::failure)?;
        let login = login.ok_or_else(|| stranger("Sign in first."))?;
        let given = parts.headers.get(CSRF_HEADER).map_or(&[][..], |token| token.as_bytes());
        // Hashes are compared in constant time.
        if parts.method != Method::GET && blake3::hash(given) != blake3::hash(login.csrf_token.as_bytes()) {
            return Err(
                Problem::new(ProblemKind::Forbidden, "The CSRF token is missing or wrong. Reload the page.").into()
            );
        }
        let actor = app.session_actor(&login.user, login.epoch).await?.ok_or_else(|| stranger("Sign in first."))?;
        Ok(Self { actor, credential: Credential::Session(session.clone()), csrf_token: Some(login.csrf_token) })
    }
}
