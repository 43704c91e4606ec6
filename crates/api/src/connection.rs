use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// `GET /connections` lists them, and `DELETE /connections/{name}` (admin) removes one. It holds no password.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Connection {
    /// Letters, digits, `-`, `_` and `.`. It cannot be changed.
    pub name: String,
    /// Set for Azure Service Bus, which takes no AMQP URLs. Otherwise the broker is RabbitMQ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service_bus: Option<ServiceBusSettings>,
    /// `amqp[s]://host[:port][/vhost]`, one for each node. Credentials in a URL are moved to their own fields.
    #[serde(default)]
    pub amqp_urls: Vec<String>,
    /// `http[s]://host[:port][/prefix]`, one for each node. Without one, no queue can be looked at. Service Bus
    /// needs one only where its emulator manages entities on another port.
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

dlqw_domain::word_enum! {
    /// How to sign in to Service Bus. All but the first are Microsoft Entra identities.
    #[derive(Default)]
    pub enum Identity {
        /// The password is the whole connection string.
        #[default]
        ConnectionString,
        /// An app registration: a tenant id, a client id, and its secret as the password.
        ClientSecret,
        /// The identity of the machine that the server and the workers run on. A client id picks a user-assigned one.
        Managed,
        /// Kubernetes workload identity, from the `AZURE_*` variables.
        Workload,
        /// Whoever is signed in to `az` or `azd` there.
        AzureCli,
    }
}

impl Identity {
    pub fn has_secret(self) -> bool {
        matches!(self, Self::ConnectionString | Self::ClientSecret)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ServiceBusSettings {
    pub identity: Identity,
    /// `NAME` or `NAME.servicebus.windows.net`. A connection string fills in this and the next two fields.
    pub namespace: String,
    /// The one queue or topic that the credentials are for.
    pub entity_path: Option<String>,
    /// Plain TCP and HTTP, for an emulator.
    pub emulator: bool,
    pub tenant_id: Option<String>,
    pub client_id: Option<String>,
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
