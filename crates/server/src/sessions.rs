//! Keeps tower-sessions' records in our store.

use async_trait::async_trait;
use dlqw_api::{Problem, ProblemKind};
use dlqw_app::App;
use dlqw_domain::DateTime;
use tower_sessions::{
    Expiry, SessionManagerLayer, SessionStore,
    cookie::SameSite,
    session::{Id, Record},
    session_store::{Error, Result},
};

use crate::answer::Failure;

/// From sign-in: longer than a shift.
const LIFETIME: time::Duration = time::Duration::hours(16);

pub fn layer(app: &App) -> SessionManagerLayer<Sessions> {
    SessionManagerLayer::new(Sessions(app.clone()))
        .with_name("dlqw_session")
        .with_path(Some(app.config.path_prefix.clone()).filter(|prefix| !prefix.is_empty()).unwrap_or("/".into()))
        .with_same_site(SameSite::Strict)
        .with_secure(app.config.secure_cookies)
        .with_expiry(Expiry::OnInactivity(LIFETIME))
}

pub fn failure(error: tower_sessions::session::Error) -> Failure {
    Failure(match error {
        tower_sessions::session::Error::Store(Error::Backend(why)) => {
            Problem::new(ProblemKind::DatabaseUnavailable, why)
        }
        _ => Problem::new(ProblemKind::Unauthenticated, "Sign in again."),
    })
}

#[derive(Clone)]
pub struct Sessions(App);

impl std::fmt::Debug for Sessions {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Sessions")
    }
}

fn backend(error: impl ToString) -> Error {
    Error::Backend(error.to_string())
}

fn row(record: &Record) -> Result<(String, Vec<u8>, DateTime)> {
    let data = serde_json::to_vec(record).map_err(|error| Error::Encode(error.to_string()))?;
    Ok((
        record.id.to_string(),
        data,
        DateTime::from_timestamp(record.expiry_date.unix_timestamp(), 0).unwrap_or_default(),
    ))
}

#[async_trait]
impl SessionStore for Sessions {
    async fn create(&self, record: &mut Record) -> Result<()> {
        let (id, data, expires_at) = row(record)?;
        self.0.store.create_session(&id, &data, expires_at).await.map_err(backend)
    }

    async fn save(&self, record: &Record) -> Result<()> {
        let (id, data, expires_at) = row(record)?;
        self.0.store.update_session(&id, &data, expires_at).await.map_err(backend)
    }

    async fn load(&self, id: &Id) -> Result<Option<Record>> {
        let data = self.0.store.session(&id.to_string()).await.map_err(backend)?;
        Ok(data.and_then(|data| serde_json::from_slice(&data).ok()))
    }

    async fn delete(&self, id: &Id) -> Result<()> {
        self.0.store.delete_session(&id.to_string()).await.map_err(backend)
    }
}
