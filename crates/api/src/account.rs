use dlqw_domain::{DateTime, id::TokenId, role::Role};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// `POST /session` gives a [`Session`] and its cookie. `POST /login` gives a [`CreatedToken`].
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SignIn {
    pub user: String,
    pub password: String,
}

/// `GET /session`. `DELETE /session` signs out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Session {
    pub user: String,
    pub role: Role,
    /// Absent for an API token, which needs none.
    pub csrf_token: Option<String>,
}

/// `POST /tokens` gives a [`CreatedToken`].
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub name: String,
}

/// `GET /tokens` lists one's own. `DELETE /tokens/{id}` revokes one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub id: TokenId,
    pub name: String,
    pub created_at: DateTime,
    pub expires_at: DateTime,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct CreatedToken {
    /// Shown this once.
    pub secret: String,
    pub token: Token,
}

/// `POST /users` (admin) gives a [`User`].
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewUser {
    pub name: String,
    /// At least 12 characters.
    pub password: String,
    pub role: Role,
}

/// `GET /users` (admin) lists them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct User {
    pub name: String,
    pub role: Role,
    pub created_at: DateTime,
}
