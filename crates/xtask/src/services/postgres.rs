use std::fs;
use std::path::Path;

use anyhow::Result;
use nix::sys::signal::Signal;
use tokio::process::Command;

use super::ports;
use super::unprivileged::Unprivileged;
use crate::state_dir::StateDir;
use crate::supervisor::{Stop, Supervisor, output_of};
use crate::{progress, secret};

const SUPERUSER: &str = "postgres";

/// Starts PostgreSQL, on the cluster already in `state` if there is one, and returns the superuser's URL.
pub async fn start(
    supervisor: &mut Supervisor,
    prefix: &Path,
    state: &StateDir,
    extra_settings: &[&str],
) -> Result<String> {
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

    let port = ports::free()?.to_string();
    let mut postgres = user.command(&bin.join("postgres"));
    postgres.env("LC_ALL", "C").arg("-D").arg(&cluster).args(["-h", "127.0.0.1", "-p", &port]);
    for setting in ["unix_socket_directories=", "max_connections=300"].iter().chain(extra_settings) {
        postgres.args(["-c", setting]);
    }
    let accepts_connections = async || {
        let mut pg_isready = Command::new(bin.join("pg_isready"));
        output_of("pg_isready", pg_isready.args(["-h", "127.0.0.1", "-p", &port, "-U", SUPERUSER])).await.is_ok()
    };
    // SIGINT is the fast shutdown; after SIGTERM it would wait for every client to leave.
    let stop = Stop::Leader(Signal::SIGINT);
    supervisor.start("PostgreSQL", &mut postgres, stop, state.log("postgres"), accepts_connections).await?;
    Ok(format!("postgres://{SUPERUSER}:{password}@127.0.0.1:{port}/postgres"))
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
