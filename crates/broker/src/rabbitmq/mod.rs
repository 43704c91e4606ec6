//! RabbitMQ, through AMQP for messages and the management API for what AMQP does not tell.

pub(crate) mod address;
mod batch;
mod discovery;
mod management;
mod outlet;
mod probe;
mod reader;
mod renewal;
mod routing;
mod sender;
mod settings;
mod watch;

pub use address::{Address, Credentials, normalize};

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use async_trait::async_trait;
use dlqw_api::{ConnectionTest, Queue, Stage};

use self::management::Management;
use crate::{Broker, Error, Reader, Result, Sender, Site, Watch, Way, amqp};

/// Starts the name of every exchange and queue that we declare.
const OWN_PREFIX: &str = "dlq-workbench.";

#[derive(Clone)]
pub struct RabbitMq(Arc<Inner>);

struct Inner {
    address: Address,
    management: Management,
    /// The endpoint that answered last.
    preferred: AtomicUsize,
    /// For questions that come every second.
    standing: tokio::sync::Mutex<Option<amqp::Connection>>,
}

impl RabbitMq {
    pub fn new(address: Address) -> Result<Self> {
        Ok(Self(Arc::new(Inner {
            management: Management::new(&address)?,
            address,
            preferred: AtomicUsize::new(0),
            standing: Default::default(),
        })))
    }

    fn management(&self) -> &Management {
        &self.0.management
    }

    async fn connect(&self, purpose: &str) -> Result<amqp::Connection> {
        let Inner { address, preferred, .. } = &*self.0;
        let (first, count) = (preferred.load(Ordering::Relaxed), address.endpoints.len());
        let mut faults = Vec::new();
        for index in (first..first + count).map(|index| index % count) {
            let name = format!("DLQ Workbench: {purpose}");
            match amqp::Connection::open(&address.endpoints[index], &address.login, &name).await {
                Ok(connection) => {
                    preferred.store(index, Ordering::Relaxed);
                    return Ok(connection);
                }
                // The other nodes would say the same.
                Err(error @ amqp::Error::Connect { stage: Stage::Login | Stage::Permission, .. }) => {
                    return Err(error.into());
                }
                Err(error) => faults.push(error.to_string()),
            }
        }
        Err(Error::Unavailable(faults.join(" ")))
    }
}

impl From<amqp::Error> for Error {
    fn from(error: amqp::Error) -> Self {
        match error {
            error if error.has_code(amqp::ACCESS_REFUSED) => Self::Refused(error.to_string()),
            error => Self::Unavailable(error.to_string()),
        }
    }
}

fn random_name() -> String {
    format!("{:016x}", getrandom::u64().expect("the system has a source of randomness"))
}

#[async_trait]
impl Broker for RabbitMq {
    async fn test(&self) -> ConnectionTest {
        probe::test(self).await
    }

    async fn discover(&self, being_read: &[&str]) -> Result<Vec<Queue>> {
        discovery::discover(self, being_read).await
    }

    async fn site(&self) -> Result<Site> {
        let (overview, headroom) = tokio::try_join!(self.management().overview(), self.management().headroom())?;
        Ok(Site {
            namespace: format!("{}\n{}", overview.cluster_name, self.0.address.vhost()),
            cluster: overview.cluster_name,
            read_budget: headroom.map(|bytes| bytes / 2),
        })
    }

    async fn has_queue(&self, queue: &str) -> Result<bool> {
        Ok(self.management().queue(queue).await?.is_some())
    }

    async fn read(&self, queue: &str) -> Result<Arc<dyn Reader>> {
        Ok(Arc::new(reader::QueueReader::open(self, queue).await?))
    }

    async fn depth(&self, queue: &str) -> Result<Option<u64>> {
        let mut standing = self.0.standing.lock().await;
        let connection = match standing.take().filter(amqp::Connection::is_open) {
            Some(connection) => connection,
            None => self.connect("watching depths").await?,
        };
        match outlet::on_own_channel(&connection, async |channel| channel.queue_state(queue).await).await {
            Err(error) if error.has_code(amqp::NOT_FOUND) => {
                connection.close().await;
                Ok(None)
            }
            state => {
                let ready = state?.ready;
                *standing = Some(connection);
                Ok(Some(ready))
            }
        }
    }

    async fn sender(&self, source: &str, targets: &[String], way: Way, to_send: bool) -> Result<Box<dyn Sender>> {
        Ok(Box::new(sender::ReplaySender::open(self, source, targets, way, to_send).await?))
    }

    async fn watch(&self, source: &str, targets: &[String]) -> Result<Box<dyn Watch>> {
        Ok(Box::new(watch::ReturnWatch::open(self, source, targets).await?))
    }
}
