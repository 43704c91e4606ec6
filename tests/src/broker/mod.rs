//! The test's own vhost, reached with lapin and not with the product's client, so that each checks the other.

mod consumer;
mod letter;
mod traffic;

pub use consumer::{Consumer, Reply};
pub use letter::{Letter, Received, numbered, numbers, span, table};

use std::{collections::HashMap, sync::Mutex};

use dlqw_api::{Connection, ConnectionInput};
use lapin::{Channel, ConnectionProperties, ExchangeKind, options::*};
use reqwest::Method;
use serde_json::{Value, json};
use url::Url;

use crate::services::{clean_up, http, setting, unique};

/// The queue and the dead-letter queue of [`Broker::declare_orders`].
pub const ORDERS: &str = "orders";
pub const DLQ: &str = "orders.dlq";

/// A vhost and a login for the app, both deleted with this value. The helpers log in as the broker's administrator.
pub struct Broker {
    pub vhost: String,
    /// The app's login. It has the `monitoring` tag and every permission on this vhost.
    pub user: String,
    pub password: String,
    /// With the vhost, and without credentials.
    pub amqp_url: String,
    pub management_url: String,
    /// The login of the helpers.
    pub administrator: String,
    /// Major and minor, such as `(4, 2)`.
    pub version: (u32, u32),
    amqp: lapin::Connection,
    dead_letter_queues: Mutex<HashMap<String, String>>,
}

impl Broker {
    pub async fn create() -> Self {
        Self::named(unique("test")).await
    }

    /// A vhost whose name starts with `prefix`.
    pub async fn with_prefix(prefix: &str) -> Self {
        Self::named(unique(prefix)).await
    }

    async fn named(vhost: String) -> Self {
        let (user, password) = (unique("app"), unique("pw"));
        let mut url = administrator_url();
        let administrator = url.username().to_owned();
        let all = json!({"configure": ".*", "write": ".*", "read": ".*"});
        manage(Method::PUT, &["vhosts", &vhost], json!({})).await;
        manage(Method::PUT, &["users", &user], json!({"password": password, "tags": "monitoring"})).await;
        for login in [&administrator, &user] {
            manage(Method::PUT, &["permissions", &vhost, login], all.clone()).await;
        }
        let overview = manage(Method::GET, &["overview"], Value::Null).await;
        let mut version = overview["rabbitmq_version"].as_str().unwrap().split('.').map(|part| part.parse().unwrap());
        let version = (version.next().unwrap(), version.next().unwrap());

        url.path_segments_mut().unwrap().clear().push(&vhost);
        let amqp = lapin::Connection::connect(url.as_str(), ConnectionProperties::default()).await.unwrap();
        url.set_password(None).and(url.set_username("")).unwrap();
        let (amqp_url, management_url) = (url.into(), setting("DLQW_TEST_MANAGEMENT_URL"));
        let dead_letter_queues = Mutex::default();
        Self { vhost, user, password, amqp_url, management_url, administrator, version, amqp, dead_letter_queues }
    }

    /// What an admin would enter to connect the app to this vhost.
    pub fn connection(&self, name: &str) -> ConnectionInput {
        let connection = Connection {
            name: name.into(),
            amqp_urls: vec![self.amqp_url.clone()],
            management_urls: vec![self.management_url.clone()],
            username: self.user.clone(),
            ..Connection::default()
        };
        ConnectionInput { connection, password: Some(self.password.clone()), management_password: None }
    }

    /// For another client of this vhost.
    pub fn url_with_credentials(&self) -> String {
        self.amqp_url.replacen("://", &format!("://{}:{}@", self.user, self.password), 1)
    }

    pub async fn channel(&self) -> Channel {
        self.amqp.create_channel().await.unwrap()
    }

    /// Calls the management API, at the path under `/api` made of these segments.
    pub async fn manage(&self, method: Method, segments: &[&str], body: Value) -> Value {
        manage(method, segments, body).await
    }

    /// The management API has no figures for a queue in its first seconds.
    pub async fn wait_for_statistics(&self, queue: &str) {
        let has_figures =
            async || manage(Method::GET, &["queues", &self.vhost, queue], Value::Null).await["messages"].is_u64();
        crate::until(&format!("statistics of {queue}"), has_figures).await;
    }

    /// Sets the app's permissions on this vhost; each is a regular expression.
    pub async fn permit(&self, configure: &str, write: &str, read: &str) {
        let permissions = json!({"configure": configure, "write": write, "read": read});
        manage(Method::PUT, &["permissions", &self.vhost, &self.user], permissions).await;
    }

    /// `kind` is `policies` or `operator-policies`.
    pub async fn set_policy(&self, kind: &str, pattern: &str, definition: Value) {
        let policy = json!({"pattern": pattern, "definition": definition, "apply-to": "queues"});
        manage(Method::PUT, &[kind, &self.vhost, &unique("policy")], policy).await;
    }

    /// A durable queue.
    pub async fn declare(&self, queue: &str, arguments: Value) {
        self.declare_with(queue, QueueDeclareOptions::durable(), arguments).await;
    }

    pub async fn declare_with(&self, queue: &str, options: QueueDeclareOptions, arguments: Value) {
        self.channel().await.queue_declare(queue.into(), options, table(arguments)).await.unwrap();
    }

    pub async fn delete(&self, queue: &str) {
        self.channel().await.queue_delete(queue.into(), QueueDeleteOptions::default()).await.unwrap();
    }

    /// `kind` is `direct`, `fanout`, `topic` or `headers`.
    pub async fn exchange(&self, name: &str, kind: &str, arguments: Value) {
        let options = ExchangeDeclareOptions { durable: true, ..ExchangeDeclareOptions::default() };
        let kind = ExchangeKind::Custom(kind.into());
        self.channel().await.exchange_declare(name.into(), kind, options, table(arguments)).await.unwrap();
    }

    pub async fn bind(&self, exchange: &str, key: &str, queue: &str) {
        self.bind_with(exchange, key, queue, json!({})).await;
    }

    pub async fn bind_with(&self, exchange: &str, key: &str, queue: &str, arguments: Value) {
        let (channel, options) = (self.channel().await, QueueBindOptions::default());
        channel.queue_bind(queue.into(), exchange.into(), key.into(), options, table(arguments)).await.unwrap();
    }

    pub async fn bind_exchange(&self, from: &str, key: &str, to: &str) {
        let (channel, options) = (self.channel().await, ExchangeBindOptions::default());
        channel.exchange_bind(to.into(), from.into(), key.into(), options, table(json!({}))).await.unwrap();
    }

    /// Declares `queue` so that it gets the key `<queue>.created` from `amq.direct`, and dead-letters through a fanout
    /// exchange to `dlq`, which must exist.
    pub async fn declare_source(&self, queue: &str, dlq: &str, mut arguments: Value) {
        let exchange = format!("{dlq}.exchange");
        self.exchange(&exchange, "fanout", json!({})).await;
        self.bind(&exchange, "", dlq).await;
        arguments["x-dead-letter-exchange"] = exchange.into();
        self.declare(queue, arguments).await;
        self.bind("amq.direct", &format!("{queue}.created"), queue).await;
        self.dead_letter_queues.lock().unwrap().insert(queue.into(), dlq.into());
    }

    /// Declares [`DLQ`] with these arguments, and [`ORDERS`] as its source.
    pub async fn declare_orders(&self, dlq_arguments: Value) {
        self.declare(DLQ, dlq_arguments).await;
        self.declare_source(ORDERS, DLQ, json!({})).await;
    }

    /// Replaces [`ORDERS`] with an empty queue that has these arguments.
    pub async fn redeclare_orders(&self, arguments: Value) {
        self.delete(ORDERS).await;
        self.declare_source(ORDERS, DLQ, arguments).await;
    }

    /// Makes real dead letters: publishes to a queue of [`Self::declare_source`], and rejects them there.
    pub async fn fail(&self, queue: &str, letters: impl IntoIterator<Item = Letter>) {
        let dlq = self.dead_letter_queues.lock().unwrap()[queue].clone();
        let before = self.depth(&dlq).await;
        let count = self.publish("amq.direct", &format!("{queue}.created"), letters).await;
        self.reject(queue, count).await;
        self.wait_for_depth(&dlq, before + count).await;
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        let Self { vhost, user, .. } = &*self;
        clean_up(async {
            manage(Method::DELETE, &["vhosts", vhost], Value::Null).await;
            manage(Method::DELETE, &["users", user], Value::Null).await;
        });
    }
}

fn administrator_url() -> Url {
    setting("DLQW_TEST_AMQP_URL").parse().unwrap()
}

async fn manage(method: Method, segments: &[&str], body: Value) -> Value {
    let mut url = Url::parse(&setting("DLQW_TEST_MANAGEMENT_URL")).unwrap();
    url.path_segments_mut().unwrap().pop_if_empty().push("api").extend(segments);
    let login = administrator_url();
    let request = http().request(method, url).basic_auth(login.username(), login.password());
    let response = if body.is_null() { request } else { request.json(&body) }.send().await.unwrap();
    let (status, text) = (response.status(), response.text().await.unwrap());
    assert!(status.is_success(), "the management API answered {status} for {segments:?}: {text}");
    serde_json::from_str(&text).unwrap_or_default()
}
