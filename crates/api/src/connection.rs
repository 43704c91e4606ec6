use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// `GET /connections` lists them, and `DELETE /connections/{name}` (admin) removes one. It holds no password.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Connection {
    /// Letters, digits, `-`, `_` and `.`. It cannot be changed.
    pub name: String,
    /// `amqp[s]://host[:port][/vhost]`, one for each node. Credentials in a URL are moved to their own fields.
    pub amqp_urls: Vec<String>,
    /// `http[s]://host[:port][/prefix]`, one for each node. Without one, no queue can be looked at.
    #[serde(default)]
    pub management_urls: Vec<String>,
    #[serde(default)]
    pub username: String,
    /// Only where the management API takes another login.
    pub management_username: Option<String>,
    /// A private certificate authority, in PEM, trusted in place of the system's.
    pub ca_certificate: Option<String>,
    /// Nothing is ever published through a read-only connection.
    #[serde(default)]
    pub read_only: bool,
    /// A plan of more messages than this must be approved by a second person. 0 is always.
    pub second_approver_above: Option<u32>,
}

/// `POST /connections` and `PUT /connections/{name}` give the [`Connection`]; `POST /connection-tests` saves nothing
/// and gives a [`ConnectionTest`]. All are for admins.
///
/// A password that is left out stays as it was saved under that name, unless a host, login or authority changed.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ConnectionInput {
    pub connection: Connection,
    pub password: Option<String>,
    pub management_password: Option<String>,
}

dlqw_domain::word_enum! {
    /// What can fail on the way to a broker.
    pub enum Stage { Dns, Tcp, Tls, Protocol, Login, Vhost, Permission }
}

/// The result for one URL.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct EndpointTest {
    pub url: String,
    pub failed_at: Option<Stage>,
    pub message: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ConnectionTest {
    pub ok: bool,
    pub endpoints: Vec<EndpointTest>,
}
