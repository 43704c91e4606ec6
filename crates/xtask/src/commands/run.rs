use anyhow::Result;
use xtask::paths::Paths;
use xtask::release::PRODUCT;
use xtask::services::workbench::{ADMIN, Setup, Workbench, users_settings};
use xtask::services::{ports, postgres};
use xtask::shell::quote;
use xtask::state_dir::StateDir;
use xtask::supervisor::Supervisor;

use super::build;

const PREFERRED_PORT: u16 = 8080;

pub async fn run(supervisor: &mut Supervisor, paths: &Paths) -> Result<()> {
    let state = StateDir::kept(supervisor, paths, "run")?;
    build::release(supervisor, PRODUCT).await?;
    let workbench = start_workbench(supervisor, paths, &state, &[]).await?;
    let example = "connection add NAME --amqp amqp://USER@HOST/VHOST --management http://HOST:15672";
    print_welcome(&workbench, &state, &[example]);
    supervisor.watch().await
}

pub async fn start_workbench(
    supervisor: &mut Supervisor,
    paths: &Paths,
    state: &StateDir,
    defaults: &[(&str, &str)],
) -> Result<Workbench> {
    let database_url = postgres::start(supervisor, &paths.toolchain, state, &[]).await?.url();
    let port = ports::preferring(PREFERRED_PORT)?;
    let settings = defaults.iter().map(|&(name, value)| (name.into(), value.into())).chain(users_settings()).collect();
    let setup = Setup { binaries: &paths.release_binaries, database_url, port, settings };
    // The server goes first because it migrates the database.
    let workbench = Workbench::start(supervisor, state, setup).await?;
    workbench.start_worker(supervisor, "dlqw-worker", &[]).await?;
    Ok(workbench)
}

/// Tells the user how to sign in, in the browser and with the CLI, whose `examples` follow.
pub fn print_welcome(workbench: &Workbench, state: &StateDir, examples: &[&str]) {
    let Workbench { url, admin_password, .. } = workbench;
    let cli = quote(&workbench.cli.to_string_lossy());
    let password_file = quote(&workbench.admin_password_file.to_string_lossy());
    let examples: String = examples.iter().map(|example| format!("  {cli} {example}\n")).collect();
    println!(
        "
DLQ Workbench is running. Ctrl-C stops it.

  URL       {url}
  User      {ADMIN}
  Password  {admin_password}
  Logs      {logs}

From another terminal:

  export DLQW_URL={url}
  export DLQW_TOKEN=$({cli} login --user {ADMIN} --password-stdin < {password_file})
{examples}",
        logs = state.logs.display()
    );
}
