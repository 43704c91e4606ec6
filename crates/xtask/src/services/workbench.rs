use std::path::PathBuf;
use std::process::Stdio;

use anyhow::Result;
use nix::sys::signal::Signal;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::process::Command;
use url::Url;

use super::{ports, postgres};
use crate::management::loopback_client;
use crate::paths::Paths;
use crate::state_dir::StateDir;
use crate::supervisor::{Stop, Supervisor, output_of};
use crate::{secret, shell};

const PREFERRED_PORT: u16 = 8080;
const ADMIN: &str = "admin";

/// The release server and worker, on a private PostgreSQL.
pub struct Workbench {
    url: String,
    admin_password: String,
    admin_password_file: PathBuf,
    cli: PathBuf,
    logs: PathBuf,
}

impl Workbench {
    /// The database, master key and admin password live in `state`, so they last exactly as long as each other.
    pub async fn start(supervisor: &mut Supervisor, paths: &Paths, state: &StateDir) -> Result<Self> {
        let database_url = postgres::start(supervisor, &paths.toolchain, state, &[]).await?;
        let master_key = secret::kept_in(&state.data.join("master-key"), secret::master_key)?;
        let admin_password_file = state.data.join("admin-password");
        let admin_password = secret::kept_in(&admin_password_file, secret::password)?;
        let client = loopback_client()?;

        let mut start = async |binary: &str, listen_variable: &str, port: u16, settings: &[(&str, &str)]| {
            let mut command = Command::new(paths.release_binaries.join(binary));
            command
                .env("DLQW_DATABASE_URL", &database_url)
                .env("DLQW_MASTER_KEY", &master_key)
                .env(listen_variable, format!("127.0.0.1:{port}"))
                .envs(settings.iter().copied());
            let is_ready = async || {
                let response = client.get(format!("http://127.0.0.1:{port}/health/ready")).send().await;
                response.is_ok_and(|response| response.status().is_success())
            };
            supervisor.start(binary, &mut command, Stop::Leader(Signal::SIGTERM), state.log(binary), is_ready).await
        };
        // The server goes first because it migrates the database.
        let port = ports::preferring(PREFERRED_PORT)?;
        start("dlqw-server", "DLQW_LISTEN", port, &[("DLQW_ADMIN_PASSWORD", &admin_password)]).await?;
        start("dlqw-worker", "DLQW_WORKER_LISTEN", ports::free()?, &[]).await?;

        Ok(Self {
            url: format!("http://127.0.0.1:{port}"),
            admin_password,
            admin_password_file,
            cli: paths.release_binaries.join("dlqw"),
            logs: state.logs.clone(),
        })
    }

    pub async fn add_connection(&self, name: &str, amqp_url: &Url, management_url: &Url) -> Result<()> {
        let mut login = self.cli_with_password(&["login", "--user", ADMIN], &self.admin_password).await?;
        let token = output_of("dlqw login", login.env_remove("DLQW_TOKEN")).await?;

        // Arguments are visible to every user of the machine, so the password travels on standard input.
        let password = amqp_url.password().unwrap_or_default();
        let amqp = amqp_url.as_str().replacen(&format!(":{password}@"), "@", 1);
        let management = management_url.as_str().trim_end_matches('/');
        let arguments = ["connection", "add", name, "--amqp", &amqp, "--management", management];
        let mut add = self.cli_with_password(&arguments, password).await?;
        output_of("dlqw connection add", add.env("DLQW_TOKEN", token)).await?;
        Ok(())
    }

    /// Tells the user how to sign in, in the browser and with the CLI, whose `examples` follow.
    pub fn print_welcome(&self, examples: &[&str]) {
        let Self { url, admin_password, .. } = self;
        let cli = shell::quote(&self.cli.to_string_lossy());
        let password_file = shell::quote(&self.admin_password_file.to_string_lossy());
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
            logs = self.logs.display()
        );
    }

    async fn cli_with_password(&self, arguments: &[&str], password: &str) -> Result<Command> {
        let (mut writer, reader) = pipe::pipe()?;
        writer.write_all(format!("{password}\n").as_bytes()).await?;
        let mut cli = Command::new(&self.cli);
        cli.args(arguments).arg("--password-stdin").stdin(Stdio::from(reader.into_blocking_fd()?));
        cli.env("DLQW_URL", &self.url).env("NO_PROXY", "127.0.0.1");
        Ok(cli)
    }
}
