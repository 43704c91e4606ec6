//! Azure Service Bus, through AMQP 1.0 for messages and the Atom API for what AMQP does not tell.

mod address;
mod atom;
mod credential;
mod discovery;
mod entity;
mod fault;
mod filter;
mod locks;
mod message;
mod outlet;
mod peek;
mod reader;
mod route;
mod sender;
mod value;
mod wire;

pub use address::{ConnectionString, normalize};
pub use entity::{Entity, Part};

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use dlqw_api::{Connection, ConnectionTest, Queue};
use dlqw_domain::replay::ReplayId;

use self::{address::Address, atom::Lookup, credential::Credential, reader::EntityReader, wire::Wire};
use crate::{Broker, Error, Reach, Reader, Result, Sender, Site, Watch, Way};

const CONNECT_TIME: Duration = Duration::from_secs(4);

#[derive(Clone)]
pub struct ServiceBus(Arc<Inner>);

struct Inner {
    address: Address,
    credential: Credential,
    http: reqwest::Client,
}

impl ServiceBus {
    /// The connection has been through [`normalize`], which leaves the secret, if there is one, as its password.
    pub fn new(connection: &Connection, secret: String) -> Result<Self> {
        let settings = connection.service_bus.clone().unwrap_or_default();
        let address = Address::new(connection, &settings)?;
        // A redirect or a proxy from the environment would carry a token to a host that nobody chose.
        let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).no_proxy();
        let builder = builder.tls_backend_preconfigured((*address.tls).clone()).connect_timeout(CONNECT_TIME);
        let builder = builder.pool_idle_timeout(dlqw_api::HTTP_IDLE_TIME);
        let http = builder.build().map_err(|error| Error::Unavailable(error.to_string()))?;
        let credential = Credential::new(&settings, &connection.username, secret, &http)?;
        Ok(Self(Arc::new(Inner { address, credential, http })))
    }

    /// A read that needs AMQP and the Listen right alone. Its depth is 0 where the Atom API does not tell it.
    pub async fn read_uncounted(&self, queue: &str) -> Result<Arc<dyn Reader>> {
        let source = Entity::parse(queue);
        let lookup = match tokio::time::timeout(CONNECT_TIME, self.describe(&source)).await {
            Ok(Ok(lookup)) => lookup,
            _ => Lookup::Hidden,
        };
        Ok(Arc::new(EntityReader::open(self, source, lookup, false).await?))
    }

    /// Does without the Manage right what the Atom API would. `None` if there is no such entity.
    async fn by_amqp<T>(&self, work: impl AsyncFnOnce(&Arc<Wire>) -> fault::Outcome<T>) -> Result<Option<T>> {
        let wire = Arc::new(Wire::open(self).await?);
        let outcome = work(&wire).await;
        wire.close().await;
        match outcome {
            Err(fault) if fault.is(fault::NOT_FOUND) => Ok(None),
            outcome => Ok(Some(outcome?)),
        }
    }
}

fn random_id() -> String {
    let half = || getrandom::u64().expect("the system has a source of randomness");
    format!("{:016x}{:016x}", half(), half())
}

#[async_trait]
impl Broker for ServiceBus {
    async fn test(&self) -> ConnectionTest {
        discovery::test(self).await
    }

    async fn discover(&self, _: &[&str]) -> Result<Vec<Queue>> {
        discovery::discover(self).await
    }

    async fn site(&self) -> Result<Site> {
        let namespace = format!("sb://{}", self.0.address.namespace);
        Ok(Site { cluster: namespace.clone(), namespace, read_budget: None })
    }

    async fn has_queue(&self, queue: &str) -> Result<bool> {
        let entity = Entity::parse(queue);
        Ok(match self.describe(&entity).await? {
            Lookup::Found(description) => !description.is_topic || entity.part == Part::Active,
            Lookup::Missing => false,
            Lookup::Hidden => {
                // Any other refusal, as of a topic or for want of the Listen right, is for the dry run to explain.
                let peeked = self.by_amqp(async |wire| peek::page(wire, &entity, i64::MAX, 1).await).await;
                peeked
                    .map(|page| page.is_some())
                    .or_else(|error| matches!(error, Error::Refused(_)).then_some(true).ok_or(error))?
            }
        })
    }

    async fn read(&self, queue: &str) -> Result<Arc<dyn Reader>> {
        let source = Entity::parse(queue);
        let lookup = self.describe(&source).await?;
        Ok(Arc::new(EntityReader::open(self, source, lookup, true).await?))
    }

    async fn depth(&self, queue: &str) -> Result<Option<u64>> {
        let entity = Entity::parse(queue);
        match self.describe(&entity).await? {
            Lookup::Found(description) => Ok((!description.is_topic).then(|| description.depth(entity.part))),
            Lookup::Missing => Ok(None),
            Lookup::Hidden => self.by_amqp(async |wire| peek::count(wire, &entity).await).await,
        }
    }

    async fn sender(&self, source: &str, targets: &[String], way: Way, _: bool) -> Result<Box<dyn Sender>> {
        Ok(Box::new(sender::EntitySender::open(self, source, targets, way).await?))
    }

    async fn watch(&self, _: &str, _: &[String]) -> Result<Box<dyn Watch>> {
        Ok(Box::new(NoWatch))
    }

    fn may_drop_confirmed(&self) -> bool {
        true
    }

    fn reach(&self) -> Reach {
        reader::REACH
    }
}

/// Nothing can listen in on a dead-letter queue, so a run goes by its depth and peeks at what is new.
struct NoWatch;

#[async_trait]
impl Watch for NoWatch {
    fn covers(&self, _: usize) -> bool {
        false
    }

    fn take_returns(&self) -> Vec<ReplayId> {
        Vec::new()
    }

    async fn close(&self) {}
}
