use std::time::Duration;

use dlqw_api::{Problem, ProblemKind};

const LONGEST_QUERY: Duration = Duration::from_secs(8);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("The database could not be reached: {0}.")]
    Unavailable(String),
    #[error("The database could not be migrated: {0}.")]
    Migration(String),
    #[error("DLQW_MASTER_KEY is not the key that this database was set up with.")]
    WrongKey,
    #[error("The database holds a damaged or altered {0}.")]
    Damaged(&'static str),
    #[error("A name or text holds the NUL character, which cannot be stored.")]
    Nul,
    #[error("The database refused a statement: {0}.")]
    Refused(String),
}

pub type Result<T> = std::result::Result<T, Error>;

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        match &error {
            sqlx::Error::Database(refusal) => match refusal.code().as_deref().unwrap_or_default() {
                "22021" | "22P05" => Self::Nul,
                // Connection, login, missing database, resources, shutdown, and a standby that is read-only.
                code if ["08", "28", "3D", "53", "57", "25"].iter().any(|class| code.starts_with(class)) => {
                    Self::Unavailable(refusal.message().into())
                }
                _ => Self::Refused(refusal.message().into()),
            },
            sqlx::Error::ColumnDecode { .. } | sqlx::Error::Decode(_) | sqlx::Error::RowNotFound => {
                Self::Damaged("row")
            }
            sqlx::Error::PoolTimedOut => Self::Unavailable("it accepts no connection".into()),
            _ => Self::Unavailable(error.to_string()),
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let kind = match error {
            Error::Unavailable(_) => ProblemKind::DatabaseUnavailable,
            Error::Nul => ProblemKind::Invalid,
            _ => ProblemKind::Internal,
        };
        Self::new(kind, error.to_string())
    }
}

/// sqlx would wait for ever on a connection that has stalled.
pub(crate) trait Timed<T>: Future<Output = sqlx::Result<T>> + Send + Sized {
    fn timed(self) -> impl Future<Output = Result<T>> + Send {
        async {
            let late = |_| Error::Unavailable(format!("no answer in {} seconds", LONGEST_QUERY.as_secs()));
            Ok(tokio::time::timeout(LONGEST_QUERY, self).await.map_err(late)??)
        }
    }
}

impl<T, F: Future<Output = sqlx::Result<T>> + Send> Timed<T> for F {}

/// Reads a word or an id that we wrote.
pub(crate) fn parse<T: std::str::FromStr>(text: &str) -> Result<T> {
    text.parse().map_err(|_| Error::Damaged("row"))
}
