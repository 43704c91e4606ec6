//! The product's workflow, through its HTTP API.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use dlqw_api::{
    Approve, Connection, ConnectionInput, Inspection, NewInspection, NewPark, NewPlan, NewVaultInspection, Plan,
};
use dlqw_cli::Client;
use dlqw_domain::plan::{Action, PlanState, Settings};
use dlqw_domain::vault::Shelf;
use xtask::paths::Paths;
use xtask::services::rabbitmq::{self, Node};
use xtask::services::workbench::{self, ADMIN, Workbench};
use xtask::services::{ports, postgres};
use xtask::state_dir::StateDir;
use xtask::supervisor::Supervisor;

use crate::broker::Broker;

/// Which build of the product to run.
#[derive(clap::Args)]
pub struct Binaries {
    /// The folder with dlqw-server and dlqw-worker [default: the one that ./dev has built]
    #[arg(long, value_name = "FOLDER")]
    binaries: Option<PathBuf>,
}

impl Binaries {
    fn folder(&self) -> Result<PathBuf> {
        match &self.binaries {
            Some(folder) => Ok(folder.clone()),
            None => Ok(std::env::current_exe()?.parent().context("a program is in a folder")?.into()),
        }
    }
}

/// Where a run finds its programs and keeps its data.
pub struct Place {
    pub paths: Paths,
    pub binaries: PathBuf,
    pub state: StateDir,
}

impl Place {
    pub fn fresh(supervisor: &mut Supervisor, binaries: &Binaries, name: &str) -> Result<Self> {
        let paths = Paths::from_env()?;
        let state = StateDir::fresh_numbered(supervisor, &paths, name)?;
        Ok(Self { paths, binaries: binaries.folder()?, state })
    }
}

/// A broker, and a server that is connected to it, with the product's and PostgreSQL's default settings.
pub struct Rig {
    pub node: Node,
    pub broker: Broker,
    pub database_url: String,
    pub workbench: Workbench,
    pub console: Console,
}

impl Rig {
    pub async fn start(supervisor: &mut Supervisor, place: &Place, setup: rabbitmq::Setup<'_>) -> Result<Self> {
        let Place { paths, binaries, state } = place;
        let node = rabbitmq::start(supervisor, paths, state, setup).await?;
        let database_url = postgres::start(supervisor, &paths.toolchain, state, &[]).await?.url();
        let setup = workbench::Setup {
            binaries,
            database_url: database_url.clone(),
            port: ports::free()?,
            settings: Vec::new(),
        };
        let workbench = Workbench::start(supervisor, state, setup).await?;
        let console = Console::connect(&workbench, "lab", std::slice::from_ref(&node), &[node.ports.amqp]).await?;
        Ok(Self { broker: Broker::of(&node).await?, node, database_url, workbench, console })
    }
}

/// The admin, at work on one connection.
#[derive(Clone)]
pub struct Console {
    pub client: Client,
    pub connection: String,
}

impl Console {
    /// Adds a connection to these nodes, whose AMQP listeners it reaches through `amqp_ports`.
    pub async fn connect(workbench: &Workbench, name: &str, nodes: &[Node], amqp_ports: &[u16]) -> Result<Self> {
        let client = Client::new(&workbench.url)?.signed_in(ADMIN, &workbench.admin_password).await?;
        let (user, password) = nodes[0].login();
        let connection = Connection {
            name: name.into(),
            amqp_urls: amqp_ports.iter().map(|port| format!("amqp://127.0.0.1:{port}")).collect(),
            management_urls: nodes.iter().map(Node::management_url).collect(),
            username: user.into(),
            ..Connection::default()
        };
        let input = ConnectionInput { connection, password: Some(password.into()), management_password: None };
        client.add_connection(&input).await?;
        Ok(Self { client, connection: name.into() })
    }

    pub async fn start_inspection(&self, queue: &str) -> dlqw_cli::Result<Inspection> {
        let request = NewInspection { connection: self.connection.clone(), queue: queue.into(), reuse: false };
        self.client.start_inspection(&request).await
    }

    /// Returns when the read is over, however it ended.
    pub async fn inspect(&self, queue: &str) -> dlqw_cli::Result<Inspection> {
        self.client.follow_inspection(&self.start_inspection(queue).await?.id, |_| ()).await
    }

    pub async fn inspect_vault(&self, queue: &str, shelf: Shelf) -> dlqw_cli::Result<Inspection> {
        let request = NewVaultInspection { connection: self.connection.clone(), queue: queue.into(), shelf };
        self.client.follow_inspection(&self.client.start_vault_inspection(&request).await?.id, |_| ()).await
    }

    /// A plan for all that was read.
    pub async fn draft(&self, action: Action, read: &Inspection, settings: Settings) -> dlqw_cli::Result<Plan> {
        let plan = NewPlan { action, inspection: read.id.clone(), selection: Default::default(), settings };
        self.client.create_plan(&plan).await
    }

    pub async fn draft_whole_park(&self, queue: &str, settings: Settings) -> dlqw_cli::Result<Plan> {
        self.client.create_park(&NewPark { connection: self.connection.clone(), queue: queue.into(), settings }).await
    }

    pub async fn approve(&self, plan: &Plan) -> dlqw_cli::Result<Plan> {
        self.client.approve(&plan.id, &Approve { count: plan.count, dry_run: None, reason: None }).await
    }

    /// Takes a draft through its dry run and approval.
    pub async fn make_ready(&self, draft: &Plan) -> Result<Plan> {
        let plan = self.client.dry_run(&draft.id).await?;
        ensure!(plan.state == PlanState::Checked, "the dry run did not pass: {:?}", plan.dry_run);
        Ok(self.approve(&plan).await?)
    }

    /// Runs an approved plan, which must send every message without anybody's help.
    pub async fn run_to_completion(&self, plan: &Plan) -> Result<()> {
        self.client.run(&plan.id).await?;
        let plan = self.client.follow_plan(&plan.id, |_| ()).await?;
        ensure!(plan.state == PlanState::Completed && plan.tally.done == plan.count, "{}", describe(&plan));
        Ok(())
    }
}

pub fn describe(plan: &Plan) -> String {
    let Plan { id, count, state, tally, reason, waiting_for, .. } = plan;
    let remarks: String = [reason, waiting_for].into_iter().flatten().map(|remark| format!(" ({remark})")).collect();
    format!("{id} of {count} messages is {state}{remarks}, with {tally:?}")
}
