use std::fs;
use std::path::Path;

use anyhow::Result;
use tokio::process::Command;

use super::ports;
use super::unprivileged::Unprivileged;
use crate::state_dir::StateDir;
use crate::supervisor::{Ready, Service, ServiceId, Signal, Stop, Supervisor, output_of};
use crate::{progress, secret};

const SUPERUSER: &str = "postgres";

/// For data that need not survive a power cut. It still survives a restart of PostgreSQL.
pub const THROWAWAY: &[&str] = &["fsync=off", "full_page_writes=off"];

pub struct Postgres {
    pub service: ServiceId,
    pub port: u16,
    password: String,
}

impl Postgres {
    /// The superuser's.
    pub fn url(&self) -> String {
        self.url_through(self.port)
    }

    pub fn url_through(&self, port: u16) -> String {
        format!("postgres://{SUPERUSER}:{}@127.0.0.1:{port}/postgres", self.password)
    }
}

/// Starts PostgreSQL, on the cluster already in `state` if there is one.
pub async fn start(
    supervisor: &mut Supervisor,
    prefix: &Path,
    state: &StateDir,
    extra_settings: &[&str],
) -> Result<Postgres> {
    let bin = prefix.join("bin");
    let user = Unprivileged::find_for(&bin.join("postgres")).await?;
    let home = state.data.join("postgres");
    fs::create_dir_all(&home)?;
    user.hand_over(&home)?;
    let password_file = home.join("password");
    let password = secret::kept_in(&password_file, secret::password)?;
    user.hand_over(&password_file)?;

    let cluster = home.join("cluster");
    if !cluster.exists() {
        create_cluster(user.command(&bin.join("initdb")), &cluster, &password_file).await?;
    }

    let port = ports::free()?;
    let mut postgres = user.command(&bin.join("postgres"));
    postgres.env("LC_ALL", "C").arg("-D").arg(&cluster).args(["-h", "127.0.0.1", "-p", &port.to_string()]);
    for setting in ["unix_socket_directories=", "max_connections=300"].iter().chain(extra_settings) {
        postgres.args(["-c", setting]);
    }
    // SIGINT is the fast shutdown; after SIGTERM it would wait for every client to leave.
    let (stop, ready) = (Stop::Leader(Signal::SIGINT), Ready::Logged("is ready to accept connections"));
    let service = supervisor.start(Service::new("PostgreSQL", postgres, stop, ready, state.log("postgres"))).await?;
    Ok(Postgres { service, port, password })
}

async fn create_cluster(mut initdb: Command, cluster: &Path, password_file: &Path) -> Result<()> {
    progress("Creating a PostgreSQL cluster");
    // Built aside, so that an interrupted attempt is not mistaken for a cluster by the next run.
    let partial = cluster.with_added_extension("part");
    if partial.exists() {
        fs::remove_dir_all(&partial)?;
    }
    initdb.args(["--username", SUPERUSER, "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale"]);
    output_of("initdb", initdb.env("LC_ALL", "C").arg("--pwfile").arg(password_file).arg(&partial)).await?;
    Ok(fs::rename(partial, cluster)?)
}
