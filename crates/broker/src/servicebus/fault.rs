//! What can go wrong in talking to Service Bus, and waiting out its throttling.

use std::time::{Duration, Instant};

use dlqw_api::Stage;
use fe2o3_amqp::{
    link::{LinkStateError, ReceiverAttachError, SenderAttachError},
    types::definitions::{self, ErrorCondition},
};
use serde_amqp::primitives::Symbol;

use crate::{Error, amqp};

pub const BUSY: &str = "com.microsoft:server-busy";
pub const LOCK_LOST: &str = "com.microsoft:message-lock-lost";
pub const NO_MESSAGE: &str = "com.microsoft:message-not-found";
pub const NOT_FOUND: &str = "amqp:not-found";
pub const UNAUTHORIZED: &str = "amqp:unauthorized-access";

/// As long as Microsoft asks a throttled client to wait.
pub const AFTER_BUSY: Duration = Duration::from_secs(2);
pub const LONGEST_BUSY: Duration = Duration::from_secs(60);
const LONGEST_ANSWER: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, thiserror::Error)]
pub enum Fault {
    #[error("{message}")]
    Connect { stage: Stage, message: String },
    #[error("Service Bus answered {condition}: {}.", description.trim_end_matches(['.', ' ']))]
    Answered { condition: String, description: String },
    #[error("The connection to Service Bus was lost: {0}.")]
    Lost(String),
}

pub type Outcome<T> = Result<T, Fault>;

impl Fault {
    pub fn is(&self, wanted: &str) -> bool {
        matches!(self, Self::Answered { condition, .. } if condition == wanted)
    }

    pub fn lost(why: impl ToString) -> Self {
        Self::Lost(why.to_string())
    }

    /// For an answer that names no condition.
    pub fn of_status(status: i64, description: String) -> Self {
        let condition = match status {
            401 | 403 => UNAUTHORIZED.into(),
            404 => NOT_FOUND.into(),
            410 => LOCK_LOST.into(),
            429 | 503 => BUSY.into(),
            other => other.to_string(),
        };
        Self::Answered { condition, description }
    }
}

impl From<definitions::Error> for Fault {
    fn from(error: definitions::Error) -> Self {
        let condition = match &error.condition {
            ErrorCondition::Custom(symbol) => symbol.0.clone(),
            ErrorCondition::AmqpError(known) => Symbol::from(known).0,
            ErrorCondition::LinkError(known) => Symbol::from(known).0,
            other => format!("{other:?}"),
        };
        Self::Answered { condition, description: error.description.unwrap_or_default() }
    }
}

macro_rules! from_link_errors {
    ($($error:ident: $($with_answer:ident)|+;)*) => {$(
        impl From<$error> for Fault {
            fn from(error: $error) -> Self {
                match error {
                    $($error::$with_answer(answer))|+ => answer.into(),
                    other => Self::lost(other),
                }
            }
        }
    )*};
}

from_link_errors! {
    SenderAttachError: RemoteClosedWithError;
    ReceiverAttachError: RemoteClosedWithError;
    LinkStateError: RemoteClosedWithError | RemoteDetachedWithError;
}

impl From<amqp::Error> for Fault {
    fn from(error: amqp::Error) -> Self {
        match error {
            amqp::Error::Connect { stage, message } => Self::Connect { stage, message },
            other => Self::lost(other),
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            _ if fault.is(NOT_FOUND) => Self::Missing(fault.to_string()),
            _ if fault.is(UNAUTHORIZED) || fault.is("amqp:not-allowed") => Self::Refused(fault.to_string()),
            _ => Self::Unavailable(fault.to_string()),
        }
    }
}

pub async fn in_time<T>(work: impl Future<Output = Outcome<T>>) -> Outcome<T> {
    let late = |_| Fault::Lost(format!("no answer in {} seconds", LONGEST_ANSWER.as_secs()));
    tokio::time::timeout(LONGEST_ANSWER, work).await.map_err(late)?
}

/// A throttled request was not carried out, so any can be made again.
pub async fn patiently<T, Attempt: Future<Output = Outcome<T>>>(mut attempt: impl FnMut() -> Attempt) -> Outcome<T> {
    let began = Instant::now();
    loop {
        match in_time(attempt()).await {
            Err(fault) if fault.is(BUSY) && began.elapsed() < LONGEST_BUSY => tokio::time::sleep(AFTER_BUSY).await,
            outcome => return outcome,
        }
    }
}
