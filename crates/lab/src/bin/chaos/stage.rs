//! The services that the faults strike. The product reaches its database and its brokers through proxies.

use anyhow::Result;
use dlqw_lab::product::{Console, Place};
use xtask::services::ports;
use xtask::services::postgres::{self, Postgres};
use xtask::services::rabbitmq::{self, Node};
use xtask::services::workbench::{self, Workbench};
use xtask::supervisor::{ServiceId, Supervisor};

use crate::proxy::Proxy;
use crate::schedule::LEASE;

pub struct Stage {
    pub database: Postgres,
    pub database_proxy: Proxy,
    pub server: ServiceId,
    pub worker: ServiceId,
    /// A second worker, which runs only in the rounds that need it.
    pub rival: ServiceId,
    pub single: Site,
    pub cluster: Option<Site>,
}

/// A broker, and the product's connection to it.
pub struct Site {
    pub nodes: Vec<Node>,
    pub proxy: Proxy,
    pub console: Console,
}

impl Stage {
    pub async fn start(supervisor: &mut Supervisor, place: &Place, with_cluster: bool) -> Result<Self> {
        let Place { paths, binaries, state } = place;
        let mut launch = async |name, nodes| {
            let setup = rabbitmq::Setup { name, nodes, ..Default::default() };
            rabbitmq::launch(supervisor, paths, state, setup).await
        };
        let single = launch("single", 1).await?;
        let cluster = if with_cluster { launch("cluster", 3).await? } else { Vec::new() };
        let database = postgres::start(supervisor, &paths.toolchain, state, postgres::THROWAWAY).await?;
        for node in single.iter().chain(&cluster) {
            supervisor.await_ready(node.service).await?;
        }

        let database_proxy = Proxy::before([database.port]).await?;
        let setup = workbench::Setup {
            binaries,
            database_url: database.url_through(database_proxy.ports[0]),
            port: ports::free()?,
            settings: vec![
                ("DLQW_LEASE_SECONDS".into(), LEASE.as_secs().to_string()),
                // A survey's traffic would count towards the point at which a fault strikes.
                ("DLQW_SURVEY_SECONDS".into(), "0".into()),
            ],
        };
        let workbench = Workbench::start(supervisor, state, setup).await?;
        let worker = workbench.start_worker(supervisor, "dlqw-worker", &[]).await?;
        let rival = workbench.start_worker(supervisor, "dlqw-worker-2", &[]).await?;
        supervisor.service(rival).stop().await;

        let single = Site::new(&workbench, "single", single).await?;
        let cluster = if with_cluster { Some(Site::new(&workbench, "cluster", cluster).await?) } else { None };
        Ok(Self { database, database_proxy, server: workbench.server, worker, rival, single, cluster })
    }
}

impl Site {
    async fn new(workbench: &Workbench, name: &str, nodes: Vec<Node>) -> Result<Self> {
        let proxy = Proxy::before(nodes.iter().map(|node| node.ports.amqp)).await?;
        let console = Console::connect(workbench, name, &nodes, &proxy.ports).await?;
        Ok(Self { nodes, proxy, console })
    }

    /// The nodes in a ring, so that every index is one.
    pub fn node(&self, index: usize) -> &Node {
        &self.nodes[index % self.nodes.len()]
    }
}
