use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use dlqw_api::{Confidence, Connection, ConnectionInput, Identity, Queue, ServiceBusSettings};
use dlqw_cli::Client;
use dlqw_domain::text::thousands;
use serde_json::json;
use url::Url;

use crate::{
    Exit,
    output::{Output, Page, note, or_dash},
    password::{PasswordSource, can_ask},
    values::{number, word},
};

const LARGEST_CA_FILE: u64 = 1 << 20;

#[derive(Subcommand)]
pub enum Command {
    /// Add a broker (admin)
    #[command(mut_arg("amqp", |amqp| amqp.required_unless_present_any(["service_bus", "identity"])), after_help = "Examples:
  dlqw connection add shop --amqp amqp://workbench@rabbit/shop --management http://rabbit:15672
  dlqw connection add live --amqp amqps://r1 --amqp amqps://r2 --management https://r1:15671 --user dlq --ca-file ca.pem
  dlqw connection add azure --service-bus --password-stdin < connection-string.txt
  dlqw connection add azure --service-bus --namespace shop --identity managed")]
    Add {
        name: String,
        #[command(flatten)]
        fields: Fields,
    },
    /// List the brokers
    List,
    /// Try each of a broker's URLs, and say at which stage it fails (admin)
    Test { name: String },
    /// Change the given fields of a broker; a new host, login or authority needs the password again (admin)
    #[command(after_help = "Examples:
  dlqw connection edit shop --second-approver-above 1000
  dlqw connection edit shop --read-only=false")]
    Edit {
        name: String,
        #[command(flatten)]
        fields: Fields,
        /// Trust the system's certificate authorities again
        #[arg(long, conflicts_with = "ca_file")]
        no_ca: bool,
        /// Let a plan's owner approve it, whatever its size
        #[arg(long, conflicts_with = "second_approver_above")]
        no_second_approver: bool,
    },
    /// Forget a broker; nothing on it is touched (admin)
    #[command(alias = "delete")]
    Remove { name: String },
}

#[derive(Args)]
pub struct Fields {
    /// amqp[s]://[user[:password]@]host[:port][/vhost]; repeat it for each node
    #[arg(long, value_name = "URL")]
    amqp: Vec<String>,
    /// The management API, without which no queue can be read; repeat it for each node
    #[arg(long, value_name = "URL")]
    management: Vec<String>,
    /// The login, if it is not in the URL
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    #[command(flatten)]
    password: PasswordSource,
    /// Another login for the management API; its password is asked for, or is the next line of standard input
    #[arg(long, value_name = "NAME")]
    management_user: Option<String>,
    #[command(flatten)]
    azure: AzureFields,
    /// A private certificate authority, in PEM
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Never publish through this connection
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    read_only: Option<bool>,
    /// A plan of more messages needs a second person's approval; 0 is always
    #[arg(long, value_name = "N", value_parser = number::<u32>)]
    second_approver_above: Option<u32>,
}

#[derive(Args)]
#[group(conflicts_with_all = ["amqp", "user", "management_user"])]
struct AzureFields {
    /// Azure Service Bus. Without --identity, the password is its connection string
    #[arg(long)]
    service_bus: bool,
    /// How to sign in to Service Bus: connection-string, client-secret, managed, workload or azure-cli
    #[arg(long, value_parser = word(Identity::ALL))]
    identity: Option<Identity>,
    /// The Service Bus namespace, for an Entra identity
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,
    /// The tenant of an app registration
    #[arg(long, value_name = "ID")]
    tenant_id: Option<String>,
    /// An app registration, or a user-assigned managed identity
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
}

impl AzureFields {
    fn apply(&self, saved: Option<ServiceBusSettings>) -> Result<Option<ServiceBusSettings>> {
        let settings = saved.or_else(|| (self.service_bus || self.identity.is_some()).then(Default::default));
        let identity = self.identity.or(settings.as_ref().map(|saved| saved.identity)).unwrap_or_default();
        ensure!(
            identity != Identity::ConnectionString || [&self.namespace, &self.tenant_id, &self.client_id] == [&None; 3],
            "--namespace, --tenant-id and --client-id need --identity: client-secret, managed, workload or azure-cli"
        );
        Ok(settings.map(|saved| {
            let is_same = saved.identity == identity;
            ServiceBusSettings {
                identity,
                namespace: self.namespace.clone().unwrap_or(saved.namespace),
                tenant_id: self.tenant_id.clone().or(saved.tenant_id.filter(|_| is_same)),
                client_id: self.client_id.clone().or(saved.client_id.filter(|_| is_same)),
                ..saved
            }
        }))
    }
}

pub fn read_authority(path: &Path) -> Result<String> {
    let mut pem = String::new();
    let read = File::open(path).and_then(|file| file.take(LARGEST_CA_FILE).read_to_string(&mut pem));
    let length = read.with_context(|| format!("cannot read {} as PEM text", path.display()))?;
    ensure!((length as u64) < LARGEST_CA_FILE, "{} is too large for a certificate", path.display());
    Ok(pem)
}

impl Command {
    pub async fn run(self, client: &Client, output: Output) -> Result<Exit> {
        match self {
            Self::Add { name, fields } => {
                let connection = fields.apply(Connection { name, ..Connection::default() })?;
                let has_login = fields.user.is_some() || any_url(&fields.amqp, |url| !url.username().is_empty());
                ensure!(
                    has_login || connection.service_bus.is_some(),
                    "name the broker's login with --user, or in the URL as amqp://NAME@host"
                );
                let added = client.add_connection(&fields.with_passwords(connection)?).await?;
                output.show(&added, describe_one)?;
                output.hint(&format!("Next: dlqw connection test {}", added.name));
            }
            Self::List => output.show(&client.connections().await?, |page, all| describe(page, all))?,
            Self::Test { name } => return test(client, output, &name).await,
            Self::Edit { name, fields, no_ca, no_second_approver } => {
                let mut connection = fields.apply(find(client, &name).await?)?;
                connection.ca_certificate.take_if(|_| no_ca);
                connection.second_approver_above.take_if(|_| no_second_approver);
                output.show(&edit(client, connection, &fields).await?, describe_one)?;
            }
            Self::Remove { name } => {
                client.remove_connection(&name).await?;
                output.show(&json!({"removed": name}), |page, _| page.line(format!("Removed {name}.")))?;
            }
        }
        Ok(Exit::Done)
    }
}

impl Fields {
    fn apply(&self, saved: Connection) -> Result<Connection> {
        let or_saved = |given: &[String], saved| if given.is_empty() { saved } else { given.to_vec() };
        let ca_certificate = self.ca_file.as_deref().map(read_authority);
        Ok(Connection {
            name: saved.name,
            service_bus: self.azure.apply(saved.service_bus)?,
            amqp_urls: or_saved(&self.amqp, saved.amqp_urls),
            management_urls: or_saved(&self.management, saved.management_urls),
            username: self.user.clone().unwrap_or(saved.username),
            management_username: self.management_user.clone().or(saved.management_username),
            ca_certificate: ca_certificate.transpose()?.or(saved.ca_certificate),
            read_only: self.read_only.unwrap_or(saved.read_only),
            second_approver_above: self.second_approver_above.or(saved.second_approver_above),
        })
    }

    /// Reads each password that the URLs do not hold.
    fn with_passwords(&self, connection: Connection) -> Result<ConnectionInput> {
        if let Some(ServiceBusSettings { identity, .. }) = connection.service_bus {
            let name = if identity == Identity::ClientSecret { "client secret" } else { "connection string" };
            let password = identity.has_secret().then(|| self.password.read(name)).transpose()?;
            return Ok(ConnectionInput { connection, password, management_password: None });
        }
        let read_unless_in = |urls: &[String], name: &str| {
            (!any_url(urls, |url| url.password().is_some())).then(|| self.password.read(name)).transpose()
        };
        let password = read_unless_in(&connection.amqp_urls, "broker's password")?;
        let has_own_login = connection.management_username.is_some()
            || any_url(&connection.management_urls, |url| {
                let is_shared = |amqp: &Url| amqp.username() == url.username();
                !["", &connection.username].contains(&url.username()) && !any_url(&connection.amqp_urls, is_shared)
            });
        let management_password =
            if has_own_login { read_unless_in(&connection.management_urls, "management password")? } else { None };
        Ok(ConnectionInput { connection, password, management_password })
    }
}

/// A URL that does not parse is left for the server to explain.
fn any_url(urls: &[String], is_so: impl Fn(&Url) -> bool) -> bool {
    urls.iter().filter_map(|url| Url::parse(url).ok()).any(|url| is_so(&url))
}

async fn find(client: &Client, name: &str) -> Result<Connection> {
    let found = client.connections().await?.into_iter().find(|connection| connection.name == name);
    found.with_context(|| format!("there is no connection named {name}; see `dlqw connection list`"))
}

async fn edit(client: &Client, connection: Connection, fields: &Fields) -> Result<Connection> {
    if !fields.password.password_stdin {
        let input = ConnectionInput { connection: connection.clone(), ..ConnectionInput::default() };
        match client.edit_connection(&input).await {
            Err(error) if wants_password(&error) && can_ask() => note(&error.to_string()),
            Err(error) if wants_password(&error) => return Err(error).context("add --password-stdin"),
            outcome => return Ok(outcome?),
        }
    }
    Ok(client.edit_connection(&fields.with_passwords(connection)?).await?)
}

fn wants_password(error: &dlqw_cli::Error) -> bool {
    error.problem().and_then(|problem| problem.field.as_ref()).is_some_and(|field| field.ends_with("password"))
}

async fn test(client: &Client, output: Output, name: &str) -> Result<Exit> {
    let input = ConnectionInput { connection: find(client, name).await?, ..ConnectionInput::default() };
    let tested = client.test_connection(&input).await?;
    output.show(&tested, |page, tested| {
        let rows = tested.endpoints.iter().map(|endpoint| {
            let result = endpoint.failed_at.map_or_else(|| "ok".into(), |stage| format!("failed at {stage}"));
            [endpoint.url.clone(), result, endpoint.message.clone()]
        });
        page.table(&["URL", "RESULT", "DETAIL"], rows, "It has no URLs.");
    })?;
    Ok(if tested.ok { Exit::Done } else { Exit::Failed })
}

fn describe_one(page: &mut Page, connection: &Connection) {
    describe(page, std::slice::from_ref(connection));
}

fn describe(page: &mut Page, connections: &[Connection]) {
    let rows = connections.iter().map(|it| {
        let second_approver = it.second_approver_above.map(|count| format!("second approver above {count}"));
        let rules: Vec<_> = it.read_only.then(|| "read-only".into()).into_iter().chain(second_approver).collect();
        let (login, address) = match &it.service_bus {
            Some(bus) if it.username.is_empty() => {
                (bus.identity.as_str().replace('_', "-"), format!("sb://{}", bus.namespace))
            }
            Some(bus) => (it.username.clone(), format!("sb://{}", bus.namespace)),
            None => (it.username.clone(), it.amqp_urls.join(" ")),
        };
        [it.name.clone(), login, address, it.management_urls.join(" "), rules.join(", ")]
    });
    let headings = ["NAME", "LOGIN", "AMQP", "MANAGEMENT", "RULES"];
    page.table(&headings, rows, "There are no connections yet. An admin adds one with `dlqw connection add`.");
}

pub async fn queues(client: &Client, output: Output, connection: &str) -> Result<()> {
    output.show(&client.queues(connection).await?, |page, discovery| {
        let headings = ["QUEUE", "ROLE", "TYPE", ">DEPTH", ">CONSUMERS", "FED BY"];
        page.table(&headings, discovery.queues.iter().map(queue_row), "The broker has no queues.");
        for queue in &discovery.queues {
            if let Some(reader) = &queue.reader {
                page.line(format!("{} is being read: {reader}", queue.name));
            }
        }
    })
}

fn queue_row(queue: &Queue) -> [String; 6] {
    let feeds = queue.feeds.iter().map(|feed| match feed.confidence {
        Confidence::High => feed.source.clone(),
        lesser => format!("{} ({lesser} confidence)", feed.source),
    });
    [
        queue.name.clone(),
        queue.role.as_str().replace('_', "-"),
        queue.queue_type.clone(),
        or_dash(queue.depth.map(thousands)),
        or_dash(queue.consumers),
        feeds.collect::<Vec<_>>().join(", "),
    ]
}
