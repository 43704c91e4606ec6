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
    /// The only connections that they may see; `null` is all.
    pub connections: Option<Vec<String>>,
    /// They sign in through the identity provider, and have no password here.
    pub sso: bool,
    /// Absent for an API token, which needs none.
    pub csrf_token: Option<String>,
}

/// `POST /tokens` gives a [`CreatedToken`].
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub name: String,
    /// Until it expires: 90 by default, 365 at most.
    pub days: Option<u32>,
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
    /// The only connections that they may see; `null` is all. An admin cannot be limited.
    pub connections: Option<Vec<String>>,
}

/// `GET /users` (admin) lists them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct User {
    pub name: String,
    pub role: Role,
    pub connections: Option<Vec<String>>,
    pub disabled: bool,
    /// Their role comes from the identity provider's groups, and they have no password here.
    pub sso: bool,
    pub created_at: DateTime,
}

/// `PUT /users/{name}` (admin) gives the [`User`]. It holds from their next request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Access {
    pub role: Role,
    // Left out, it would read as `null`, which is all.
    #[serde(deserialize_with = "Option::deserialize")]
    pub connections: Option<Vec<String>>,
    /// Disabling ends their sign-ins and revokes their tokens.
    pub disabled: bool,
}

/// `PUT /users/{name}/password` (admin) also ends the user's sign-ins and revokes their tokens.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ResetPassword {
    pub password: String,
}

/// `PUT /session/password` changes one's own, ends one's other sign-ins, and gives the [`Session`] with a new CSRF token.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ChangePassword {
    pub current: String,
    pub password: String,
}

/// `GET /sign-in-options`, for anybody.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SignInOptions {
    /// A browser may go to `/sso/start`. It comes back to the console's first page, with `?sso=` and an [`SsoFault`]
    /// if it is not signed in.
    pub sso: bool,
}

dlqw_domain::word_enum! {
    pub enum SsoFault { Failed, Expired, Denied, NoRole, Disabled, BadName }
}

impl SsoFault {
    pub fn explain(self) -> &'static str {
        match self {
            Self::Failed => "Single sign-on failed. The server's log says why.",
            Self::Expired => "That sign-in took too long, or began in another browser. Try again.",
            Self::Denied => "The identity provider did not sign you in.",
            Self::NoRole => "None of your groups has a role here. Ask an admin.",
            Self::Disabled => "Your account here is disabled. Ask an admin.",
            Self::BadName => "Your user name is taken by another account here, or cannot be used. Ask an admin.",
        }
    }
}
