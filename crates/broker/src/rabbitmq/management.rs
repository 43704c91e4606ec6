//! The management API, which is only ever read.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Client, StatusCode, redirect};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use url::Url;

use super::{
    Address,
    routing::Topology,
    settings::{Policies, Policy},
};
use crate::{Error, Result, amqp::Login};

const SHORT_WAIT: Duration = Duration::from_secs(5);
/// A list of many thousand queues takes its time.
const LONG_WAIT: Duration = Duration::from_secs(30);
const QUEUE_COLUMNS: &str = "name,type,arguments,auto_delete,exclusive,delivery_limit,messages,messages_ready,\
                             messages_unacknowledged,message_bytes_ready,consumers";

pub const NOT_SET: &str = "This connection has no management URL. Without the management API, nothing tells a queue's delivery limit \
                           or auto-delete flag, so a look could lose messages. Add that URL.";

/// Arguments and policy definitions. RabbitMQ writes an empty one as `[]` in places.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(from = "Value")]
pub struct Arguments(pub Map<String, Value>);

impl From<Value> for Arguments {
    fn from(value: Value) -> Self {
        Self(if let Value::Object(map) = value { map } else { Map::new() })
    }
}

/// The counts are statistics: some seconds old, and absent at first.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct QueueInfo {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub arguments: Arguments,
    pub auto_delete: bool,
    pub exclusive: bool,
    /// A number, or `unlimited`.
    pub delivery_limit: Value,
    pub messages: Option<u64>,
    pub messages_ready: Option<u64>,
    pub messages_unacknowledged: Option<u64>,
    pub message_bytes_ready: Option<u64>,
    pub consumers: Option<u64>,
    pub message_stats: Arguments,
}

impl QueueInfo {
    pub fn mean_size(&self) -> Option<u64> {
        self.message_bytes_ready?.checked_div(self.messages_ready?)
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Exchange {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub arguments: Arguments,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Binding {
    pub source: String,
    pub destination: String,
    pub destination_type: String,
    pub routing_key: String,
    pub arguments: Arguments,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Overview {
    pub cluster_name: String,
    pub rabbitmq_version: String,
}

pub struct Management {
    client: Client,
    urls: Vec<Url>,
    login: Login,
    vhost: String,
    preferred: AtomicUsize,
}

fn segment(name: &str) -> String {
    utf8_percent_encode(name, NON_ALPHANUMERIC).to_string()
}

impl Management {
    pub fn new(address: &Address) -> Result<Self> {
        // A redirect or a proxy from the environment would carry the password to a host that nobody chose.
        let builder = Client::builder().redirect(redirect::Policy::none()).no_proxy();
        let builder = builder.tls_backend_preconfigured((*address.tls).clone()).connect_timeout(SHORT_WAIT);
        let client = builder.pool_idle_timeout(dlqw_api::HTTP_IDLE_TIME).build();
        Ok(Self {
            client: client.map_err(|error| Error::Unavailable(error.to_string()))?,
            urls: address.management_urls.clone(),
            login: address.management_login.clone(),
            vhost: segment(address.vhost()),
            preferred: AtomicUsize::new(0),
        })
    }

    /// The status and the body.
    pub async fn ask(&self, base: &Url, path: &str, wait: Duration) -> Result<(StatusCode, bytes::Bytes)> {
        let request = self.client.get(format!("{}/api/{path}", base.as_str().trim_end_matches('/')));
        let request = request.basic_auth(&self.login.username, Some(&self.login.password)).timeout(wait);
        let answer = async {
            let response = request.send().await?;
            Ok::<_, reqwest::Error>((response.status(), response.bytes().await?))
        };
        answer.await.map_err(|error| {
            let root = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
            let why = root.map(ToString::to_string).unwrap_or_default();
            Error::Unavailable(format!("The management API at {base} could not be reached: {why}."))
        })
    }

    async fn fetch(&self, path: &str, wait: Duration) -> Result<(StatusCode, bytes::Bytes)> {
        let (first, count) = (self.preferred.load(Ordering::Relaxed), self.urls.len());
        let mut fault = Error::Refused(NOT_SET.into());
        for index in (first..first + count).map(|index| index % count) {
            match self.ask(&self.urls[index], path, wait).await {
                Ok((status, _)) if status.is_server_error() => {
                    fault = Error::Unavailable(format!("The management API answered {status}."));
                }
                Ok(answer) => {
                    self.preferred.store(index, Ordering::Relaxed);
                    return Ok(answer);
                }
                Err(error) => fault = error,
            }
        }
        Err(fault)
    }

    fn read<T: DeserializeOwned>(&self, (status, body): (StatusCode, bytes::Bytes)) -> Result<T> {
        let user = &self.login.username;
        let why = match status {
            StatusCode::OK => match serde_json::from_slice(&body) {
                Ok(value) => return Ok(value),
                Err(_) => "The management URL does not answer as RabbitMQ's API does.".into(),
            },
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => format!(
                "The management API refused the login {user}. It needs the right password, the management tag and \
                 access to the vhost."
            ),
            status => format!("The management API answered {status}. Check its URL and the vhost."),
        };
        Err(Error::Unavailable(why))
    }

    async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.read(self.fetch(path, SHORT_WAIT).await?)
    }

    async fn list<T: DeserializeOwned>(&self, kind: &str, query: &str) -> Result<Vec<T>> {
        self.read(self.fetch(&format!("{kind}/{}?{query}", self.vhost), LONG_WAIT).await?)
    }

    pub fn vhost_path(&self) -> String {
        format!("policies/{}", self.vhost)
    }

    pub async fn overview(&self) -> Result<Overview> {
        self.get("overview?disable_stats=true").await
    }

    /// The least memory that a running node has left before its alarm, if this login may know.
    pub async fn headroom(&self) -> Result<Option<u64>> {
        let answer = self.fetch("nodes?columns=mem_used,mem_limit", SHORT_WAIT).await?;
        let nodes: Vec<Value> = self.read(answer).unwrap_or_default();
        let left = |node: &Value| Some(node["mem_limit"].as_u64()?.saturating_sub(node["mem_used"].as_u64()?));
        Ok(nodes.iter().filter_map(left).min())
    }

    pub async fn queue(&self, name: &str) -> Result<Option<QueueInfo>> {
        // A URL cannot hold these two names.
        if matches!(name, "." | "..") {
            return Ok(self.queues().await?.into_iter().find(|queue| queue.name == name));
        }
        match self.fetch(&format!("queues/{}/{}", self.vhost, segment(name)), SHORT_WAIT).await? {
            (StatusCode::NOT_FOUND, _) => Ok(None),
            answer => self.read(answer).map(Some),
        }
    }

    pub async fn queues(&self) -> Result<Vec<QueueInfo>> {
        self.list("queues", &format!("columns={QUEUE_COLUMNS}")).await
    }

    pub async fn policies(&self) -> Result<(Policies, Overview)> {
        let (user_path, operator_path) = (self.vhost_path(), format!("operator-policies/{}", self.vhost));
        let (user, operator, overview) = tokio::try_join!(
            self.get::<Vec<Policy>>(&user_path),
            self.get::<Vec<Policy>>(&operator_path),
            self.overview()
        )?;
        Ok((Policies::new(user, operator, &overview.rabbitmq_version), overview))
    }

    pub async fn topology(&self) -> Result<Topology> {
        // The short requests go first, so that a stalled broker shows within seconds.
        let (policies, _) = self.policies().await?;
        let (queues, exchanges, bindings) =
            tokio::try_join!(self.queues(), self.list("exchanges", "disable_stats=true"), self.list("bindings", ""))?;
        Ok(Topology::new(&policies, queues, exchanges, bindings))
    }

    /// Whether this user may publish under another's `user_id`.
    pub async fn is_impersonator(&self, user: &str) -> Result<bool> {
        let me: Value = self.get("whoami").await?;
        Ok(me["name"] == user && me["tags"].as_array().is_some_and(|tags| tags.contains(&"impersonator".into())))
    }
}
