use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

dlqw_domain::word_enum! {
    pub enum ProblemKind {
        /// 400.
        Invalid,
        /// 401.
        Unauthenticated,
        /// 403.
        Forbidden,
        /// 404.
        NotFound,
        /// 409: well-formed, but unsafe or out of turn.
        Refused,
        /// 410: the inspection has expired, or was made on another server.
        Gone,
        /// 429.
        Throttled,
        /// 500.
        Internal,
        /// 502.
        BrokerUnavailable,
        /// 502: Trello.
        IntegrationUnavailable,
        /// 503.
        DatabaseUnavailable,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    pub kind: ProblemKind,
    /// Whole sentences, for people.
    pub message: String,
    /// The request's field that is at fault.
    pub field: Option<String>,
}

impl Problem {
    pub fn new(kind: ProblemKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), field: None }
    }

    pub fn invalid(field: &str, message: impl Into<String>) -> Self {
        Self { field: Some(field.into()), ..Self::new(ProblemKind::Invalid, message) }
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.field {
            Some(field) => write!(formatter, "{field}: {}", self.message),
            None => formatter.write_str(&self.message),
        }
    }
}

impl std::error::Error for Problem {}
