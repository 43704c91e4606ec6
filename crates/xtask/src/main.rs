//! The chores behind `./dev`, which provides the toolchain and the environment that this program expects.

mod commands;
mod management;
mod paths;
mod secret;
mod services;
mod shell;
mod shop;
mod state_dir;
mod supervisor;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};

use crate::paths::Paths;
use crate::supervisor::Supervisor;

/// Builds, tests and runs DLQ Workbench with a private toolchain and private services.
#[derive(Parser)]
#[command(bin_name = "./dev", after_help = "./dev exec COMMAND... runs any command with the toolchain.")]
enum Task {
    /// Run the workbench beside a sample shop with failing messages, on fresh data
    Demo,
    /// Run the workbench for your own broker, keeping its data in .dev/run
    Run,
    /// Check formatting and lints, then run every test
    Test {
        /// Passed to `cargo nextest run`; with any, formatting and lints are skipped
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        nextest_args: Vec<String>,
    },
    /// Build the release binaries: dlqw, dlqw-server and dlqw-worker
    Build,
    /// Keep the test services running, with their addresses in .dev/services.env
    Services,
    /// Run the sample shop on the test services, in a recreated vhost `shop`
    Shop,
}

impl Task {
    async fn run(self, supervisor: &mut Supervisor) -> Result<()> {
        let paths = Paths::from_env()?;
        match self {
            Self::Demo => commands::demo::run(supervisor, &paths).await,
            Self::Run => commands::run::run(supervisor, &paths).await,
            Self::Test { nextest_args } => commands::test::run(supervisor, &paths, &nextest_args).await,
            Self::Build => commands::build::run(supervisor, &paths).await,
            Self::Services => commands::services::run(supervisor, &paths).await,
            Self::Shop => commands::shop::run().await,
        }
    }
}

// One thread, because Linux ties a child's parent-death signal to the thread that spawned it.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode> {
    let task = Task::parse();
    rustls::crypto::ring::default_provider().install_default().expect("nothing else installs a provider");
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;

    let mut supervisor = Supervisor::default();
    let exit_code = tokio::select! {
        outcome = task.run(&mut supervisor) => match outcome {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => {
                eprintln!("error: {error:#}");
                ExitCode::FAILURE
            }
        },
        _ = interrupt.recv() => ExitCode::from(130),
        _ = terminate.recv() => ExitCode::from(143),
    };
    supervisor.stop_all().await;
    Ok(exit_code)
}

fn progress(step: impl std::fmt::Display) {
    use std::io::Write;
    // Unlike `eprintln!`, this does not panic halfway through a shutdown when Ctrl-C has also ended `tee`.
    let _ = writeln!(std::io::stderr(), "==> {step}");
}
