//! Turns a [`Problem`] into a response.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use dlqw_api::{Problem, ProblemKind};

pub struct Failure(pub Problem);

pub type Answer<T> = Result<Json<T>, Failure>;

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = match self.0.kind {
            ProblemKind::Invalid => StatusCode::BAD_REQUEST,
            ProblemKind::Unauthenticated => StatusCode::UNAUTHORIZED,
            ProblemKind::Forbidden => StatusCode::FORBIDDEN,
            ProblemKind::NotFound => StatusCode::NOT_FOUND,
            ProblemKind::Refused => StatusCode::CONFLICT,
            ProblemKind::Gone => StatusCode::GONE,
            ProblemKind::Throttled => StatusCode::TOO_MANY_REQUESTS,
            ProblemKind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            ProblemKind::BrokerUnavailable | ProblemKind::IntegrationUnavailable => StatusCode::BAD_GATEWAY,
            ProblemKind::DatabaseUnavailable => StatusCode::SERVICE_UNAVAILABLE,
        };
        // Only these are logged: what is wrong with a request can quote it.
        if status.is_server_error() {
            tracing::warn!(problem = %self.0, "a request failed");
        }
        (status, Json(self.0)).into_response()
    }
}
