use dlqw_api::Problem;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The server understood the request and said no.
    #[error("{problem}")]
    Problem { status: u16, problem: Problem },
    #[error("cannot reach {url}: {cause}")]
    Unreachable { url: String, cause: String },
    #[error("{url} did not answer as DLQ Workbench does: {detail}")]
    Unexpected { url: String, detail: String },
    #[error("the server's address {0}")]
    BadAddress(&'static str),
    #[error("the API token holds characters that no token has")]
    BadToken,
}

impl Error {
    pub fn problem(&self) -> Option<&Problem> {
        if let Self::Problem { problem, .. } = self { Some(problem) } else { None }
    }
}

/// The outer errors of an HTTP client only say that a request failed; the innermost says why.
pub(crate) fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
