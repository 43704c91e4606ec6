//! Which broker and queue a dump reads, and as whom.

use std::{env, path::PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use clap::{ArgGroup, Args};
use dlqw_api::{Connection, ConnectionInput, Identity, ServiceBusSettings};
use dlqw_broker::{
    Broker,
    rabbitmq::{self, Address, Credentials, RabbitMq},
    servicebus::{self, ConnectionString, Entity, Part, ServiceBus},
};

use super::pass::Pass;
use crate::{connection::read_authority, password::PasswordSource, values::word};

const CONNECTION_STRING: &str = "DLQW_CONNECTION_STRING";

#[derive(Args)]
#[command(group(ArgGroup::new("entity").required(true)))]
pub struct Origin {
    /// A Service Bus namespace, or a connection string
    #[arg(long, short, conflicts_with = "amqp")]
    namespace: Option<String>,
    /// In place of a namespace. Other users can see arguments, so the variable is safer
    #[arg(long, value_name = "TEXT", env = CONNECTION_STRING, hide_env_values = true)]
    connection_string: Option<String>,
    /// Service Bus: the queue whose dead letters to dump. RabbitMQ: the dead-letter queue itself
    #[arg(long, short, group = "entity")]
    queue: Option<String>,
    /// With --subscription, in place of a queue
    #[arg(long, short, group = "entity", requires = "subscription", conflicts_with = "amqp")]
    topic: Option<String>,
    /// The topic's subscription whose dead letters to dump
    #[arg(long, short, requires = "topic", conflicts_with = "queue")]
    subscription: Option<String>,
    /// The Entra identity: azure-cli, client-secret, workload or managed [default: what the AZURE_* variables name, or
    /// else azure-cli]
    #[arg(long, value_parser = word(&Identity::ALL[1..]), conflicts_with = "amqp")]
    identity: Option<Identity>,
    /// A RabbitMQ broker: amqp[s]://user[:password]@host[:port][/vhost]
    #[arg(long, value_name = "URL", requires = "management")]
    amqp: Option<String>,
    /// Its management API
    #[arg(long, value_name = "URL")]
    management: Option<String>,
    #[command(flatten)]
    password: PasswordSource,
    /// A private certificate authority, in PEM
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

pub struct Source {
    broker: Kind,
    /// The broker, for people.
    pub place: String,
    pub path: String,
    /// Such as `queue 'orders'`.
    pub description: String,
}

enum Kind {
    ServiceBus(ServiceBus),
    RabbitMq(RabbitMq),
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// In the order of Microsoft's own tools, but a metadata address is only asked on request.
fn identity_of_environment() -> Identity {
    let signs = [
        ("AZURE_CLIENT_SECRET", Identity::ClientSecret),
        ("AZURE_FEDERATED_TOKEN_FILE", Identity::Workload),
        ("IDENTITY_ENDPOINT", Identity::Managed),
    ];
    signs.into_iter().find(|(name, _)| variable(name).is_some()).map_or(Identity::AzureCli, |(_, identity)| identity)
}

impl Origin {
    /// Connects to nothing yet.
    pub fn resolve(&self) -> Result<Source> {
        let connection = Connection {
            amqp_urls: Vec::from_iter(self.amqp.clone()),
            management_urls: Vec::from_iter(self.management.clone()),
            ca_certificate: self.ca_file.as_deref().map(read_authority).transpose()?,
            ..Connection::default()
        };
        let input = ConnectionInput { connection, ..ConnectionInput::default() };
        let (name, description) = match (&self.queue, self.topic.as_ref().zip(self.subscription.as_ref())) {
            (Some(queue), _) => (queue.clone(), format!("queue '{queue}'")),
            (None, Some((topic, subscription))) => (
                format!("{}/Subscriptions/{}", topic.trim(), subscription.trim()),
                format!("topic '{topic}' subscription '{subscription}'"),
            ),
            (None, None) => bail!("expected --queue, or --topic with --subscription"),
        };
        let is_named = |name: &String| (1..=255).contains(&name.trim().len());
        let names = [&self.queue, &self.topic, &self.subscription];
        ensure!(names.into_iter().flatten().all(is_named), "expected a name of 1 to 255 bytes");
        if self.amqp.is_some() {
            let (broker, place) = self.rabbitmq(input)?;
            return Ok(Source { broker, place, path: name, description });
        }
        let entity = Entity::parse(name.trim());
        let path = if entity.part == Part::Active { entity.with(Part::DeadLetters) } else { entity }.to_string();
        self.service_bus(input).map(|(broker, place)| Source { broker, place, path, description })
    }

    fn rabbitmq(&self, mut input: ConnectionInput) -> Result<(Kind, String)> {
        rabbitmq::normalize(&mut input)?;
        let ConnectionInput { connection, password, management_password } = input;
        let password = password.map_or_else(|| self.password.read("broker's password"), Ok)?;
        let ask = |_| self.password.read("management password");
        let management_password =
            management_password.map(Ok).or_else(|| connection.management_username.as_ref().map(ask));
        let credentials = Credentials { password, management_password: management_password.transpose()? };
        Ok((Kind::RabbitMq(RabbitMq::new(Address::new(&connection, credentials)?)?), connection.amqp_urls.join(" ")))
    }

    fn service_bus(&self, mut input: ConnectionInput) -> Result<(Kind, String)> {
        let Some(text) = self.namespace.as_ref().or(self.connection_string.as_ref()) else {
            bail!("expected --namespace, a connection string in {CONNECTION_STRING}, or --amqp with --management");
        };
        let parts = match self.namespace.is_none() || text.contains('=') {
            true => ConnectionString::parse(text).map_err(|why| anyhow!(why))?,
            false => ConnectionString {
                settings: ServiceBusSettings { namespace: text.clone(), ..Default::default() },
                key: None,
            },
        };
        let (settings, secret) = match parts.key.filter(|_| self.identity.is_none()) {
            Some(_) => (parts.settings, Some(text.clone())),
            None => {
                let identity = self.identity.unwrap_or_else(identity_of_environment);
                let [tenant_id, client_id, secret] =
                    ["AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET"].map(variable);
                ensure!(
                    identity != Identity::ClientSecret
                        || [&tenant_id, &client_id, &secret].iter().all(|it| it.is_some()),
                    "expected all of AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET to be set"
                );
                (ServiceBusSettings { identity, tenant_id, client_id, ..parts.settings }, secret)
            }
        };
        (input.connection.service_bus, input.connection.read_only, input.password) = (Some(settings), true, secret);
        servicebus::normalize(&mut input)?;
        let bus = ServiceBus::new(&input.connection, input.password.unwrap_or_default())?;
        let ServiceBusSettings { namespace, identity, .. } = input.connection.service_bus.unwrap_or_default();
        Ok((Kind::ServiceBus(bus), format!("{namespace}, signed in by {}", identity.as_str().replace('_', " "))))
    }
}

impl Source {
    pub async fn open(&self) -> Result<Pass> {
        match &self.broker {
            Kind::ServiceBus(bus) => Ok(Pass::new(bus.read_uncounted(&self.path).await?, &bus.site().await?)),
            Kind::RabbitMq(broker) => Pass::when_alone(broker, &self.path).await,
        }
    }
}
