use std::{collections::BTreeMap, io::Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use dlqw_api::{Connection, NewUser};
use dlqw_cli::Client;
use dlqw_domain::role::Role;
use serde_json::json;

use crate::{Broker, Database, ORDERS, Process, Proxy, command, numbered};

/// The connection to the test's vhost.
pub const CONNECTION: &str = "shop";
/// The password of the users `admin`, `operator` and `viewer`.
pub const PASSWORD: &str = "kiln-otter-quartz-41";

/// A running installation. The fields drop in order, so the processes end before their services go.
pub struct App {
    pub server: Process,
    pub workers: Vec<Process>,
    pub anonymous: Client,
    pub viewer: Client,
    pub operator: Client,
    pub admin: Client,
    /// The environment that the server and the workers were given.
    pub settings: BTreeMap<String, String>,
    pub broker: Broker,
    pub database: Database,
    database_proxy: Option<Proxy>,
}

pub struct AppBuilder {
    settings: BTreeMap<String, String>,
    workers: usize,
    proxied_database: bool,
}

impl AppBuilder {
    /// Sets an environment variable for the server and the workers.
    pub fn set(mut self, name: &str, value: impl ToString) -> Self {
        self.settings.insert(name.into(), value.to_string());
        self
    }

    pub fn workers(self, workers: usize) -> Self {
        Self { workers, ..self }
    }

    /// Puts [`App::database_proxy`] between the processes and PostgreSQL.
    pub fn proxied_database(self) -> Self {
        Self { proxied_database: true, ..self }
    }

    pub async fn start(self) -> App {
        let Self { mut settings, workers, proxied_database } = self;
        let (database, broker) = tokio::join!(Database::create(), Broker::create());
        let database_proxy = if proxied_database { Some(Proxy::before(&database.url).await) } else { None };
        let database_url = database_proxy.as_ref().map_or(&database.url, |proxy| &proxy.url);
        settings.insert("DLQW_DATABASE_URL".into(), database_url.clone());

        let server = Process::start("dlqw-server", &settings).await;
        let anonymous = Client::new(&server.url).unwrap();
        let admin = anonymous.signed_in("admin", PASSWORD).await.unwrap();
        let viewer = new_user(&admin, &anonymous, "viewer", Role::Viewer).await;
        let operator = new_user(&admin, &anonymous, "operator", Role::Operator).await;
        admin.add_connection(&broker.connection(CONNECTION)).await.unwrap();

        let mut app = App {
            server,
            workers: vec![],
            anonymous,
            viewer,
            operator,
            admin,
            settings,
            broker,
            database,
            database_proxy,
        };
        for _ in 0..workers {
            app.add_worker().await;
        }
        app
    }
}

impl App {
    /// A server, one worker and an empty vhost.
    pub async fn start() -> Self {
        Self::builder().start().await
    }

    pub fn builder() -> AppBuilder {
        let mut master_key = [0; 32];
        getrandom::fill(&mut master_key).unwrap();
        AppBuilder { settings: BTreeMap::new(), workers: 1, proxied_database: false }
            .set("DLQW_MASTER_KEY", BASE64_STANDARD.encode(master_key))
            .set("DLQW_ADMIN_PASSWORD", PASSWORD)
            .set("DLQW_LISTEN", "127.0.0.1:0")
            .set("DLQW_WORKER_LISTEN", "127.0.0.1:0")
            // A survey would pass through the proxies that tests count and stall.
            .set("DLQW_SURVEY_SECONDS", 0)
            // No test may reach the real one.
            .set("DLQW_TRELLO_URL", "http://127.0.0.1:0")
    }

    /// Declares [`ORDERS`] and its classic [`crate::DLQ`], and rejects the messages numbered `0..count` into it.
    pub async fn with_dead_letters(self, count: u64) -> Self {
        self.broker.declare_orders(json!({})).await;
        self.broker.fail(ORDERS, numbered(0..count)).await;
        self
    }

    pub async fn add_worker(&mut self) {
        self.workers.push(Process::start("dlqw-worker", &self.settings).await);
    }

    /// A worker that alone reaches PostgreSQL through the proxy.
    pub async fn worker_behind_proxy(&self) -> (Process, Proxy) {
        let proxy = Proxy::before(&self.database.url).await;
        let mut settings = self.settings.clone();
        settings.insert("DLQW_DATABASE_URL".into(), proxy.url.clone());
        (Process::start("dlqw-worker", &settings).await, proxy)
    }

    /// Runs a command of `dlqw-server` with the app's settings. Gives its output, or its complaint.
    pub fn on_server(&self, arguments: &[&str], input: &str) -> Result<String, String> {
        let (stdin, mut typing) = std::io::pipe().unwrap();
        writeln!(typing, "{input}").unwrap();
        drop(typing);
        let output = command("dlqw-server").args(arguments).envs(&self.settings).stdin(stdin).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    pub fn database_proxy(&self) -> &Proxy {
        self.database_proxy.as_ref().expect("the builder was not asked for a proxied database")
    }

    /// Saves [`CONNECTION`] as it first was, but for `change`.
    pub async fn edit_connection(&self, change: impl FnOnce(&mut Connection)) {
        let mut input = self.broker.connection(CONNECTION);
        change(&mut input.connection);
        self.admin.edit_connection(&input).await.unwrap();
    }

    /// From now on the app reaches the broker's AMQP port through the proxy. The test's own helpers do not.
    pub async fn proxy_broker(&self) -> Proxy {
        let proxy = Proxy::before(&self.broker.amqp_url).await;
        self.edit_connection(|connection| connection.amqp_urls = vec![proxy.url.clone()]).await;
        proxy
    }
}

async fn new_user(admin: &Client, anonymous: &Client, name: &str, role: Role) -> Client {
    admin
        .create_user(&NewUser { name: name.into(), password: PASSWORD.into(), role, connections: None })
        .await
        .unwrap();
    anonymous.signed_in(name, PASSWORD).await.unwrap()
}
