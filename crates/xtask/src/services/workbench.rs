use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tokio::process::Command;

use super::ports;
use crate::secret;
use crate::state_dir::StateDir;
use crate::supervisor::{Ready, Service, ServiceId, Signal, Stop, Supervisor};

pub const ADMIN: &str = "admin";

/// A server, and the means to start its workers.
pub struct Workbench {
    pub server: ServiceId,
    pub url: String,
    pub admin_password: String,
    pub admin_password_file: PathBuf,
    pub cli: PathBuf,
    programs: Programs,
}

pub struct Setup<'a> {
    /// The folder with `dlqw`, `dlqw-server` and `dlqw-worker`.
    pub binaries: &'a Path,
    pub database_url: String,
    pub port: u16,
    /// For the server and every worker.
    pub settings: Vec<(String, String)>,
}

impl Workbench {
    /// The master key and admin password live in `state` like the database, so they last as long as each other.
    pub async fn start(supervisor: &mut Supervisor, state: &StateDir, setup: Setup<'_>) -> Result<Self> {
        let Setup { binaries, database_url, port, mut settings } = setup;
        let master_key = secret::kept_in(&state.data.join("master-key"), secret::master_key)?;
        let admin_password_file = state.data.join("admin-password");
        let admin_password = secret::kept_in(&admin_password_file, secret::password)?;
        settings.extend([("DLQW_DATABASE_URL".into(), database_url), ("DLQW_MASTER_KEY".into(), master_key)]);
        let programs = Programs { binaries: binaries.to_owned(), state: state.clone(), settings };

        let mut command = programs.command("dlqw-server");
        command.env("DLQW_LISTEN", format!("127.0.0.1:{port}")).env("DLQW_ADMIN_PASSWORD", &admin_password);
        let server = supervisor.start(programs.service("dlqw-server", command, port)).await?;
        let url = format!("http://127.0.0.1:{port}");
        Ok(Self { server, url, admin_password, admin_password_file, cli: binaries.join("dlqw"), programs })
    }

    pub async fn start_worker(
        &self,
        supervisor: &mut Supervisor,
        name: &str,
        settings: &[(&str, &str)],
    ) -> Result<ServiceId> {
        let port = ports::free()?;
        let mut command = self.programs.command("dlqw-worker");
        command.env("DLQW_WORKER_LISTEN", format!("127.0.0.1:{port}")).envs(settings.iter().copied());
        supervisor.start(self.programs.service(name, command, port)).await
    }
}

/// The `DLQW_` variables that we were started with.
pub fn users_settings() -> Vec<(String, String)> {
    let text = env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    text.filter(|(name, _)| name.starts_with("DLQW_")).collect()
}

struct Programs {
    binaries: PathBuf,
    state: StateDir,
    settings: Vec<(String, String)>,
}

impl Programs {
    fn command(&self, binary: &str) -> Command {
        let mut command = Command::new(self.binaries.join(binary));
        // A setting left over in the shell must not change a measurement.
        for (name, _) in users_settings() {
            command.env_remove(name);
        }
        // The product needs nothing of the toolchain.
        command.env_remove("PATH").env_remove("LD_LIBRARY_PATH");
        command.envs(self.settings.clone());
        command
    }

    fn service(&self, name: &str, command: Command, port: u16) -> Service {
        Service::new(name, command, Stop::Leader(Signal::SIGTERM), Ready::Healthy(port), self.state.log(name))
    }
}
