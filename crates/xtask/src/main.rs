//! The chores behind `./dev`, which provides the toolchain and the environment that this program expects.

mod commands;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use xtask::paths::Paths;
use xtask::services::rabbitmq::Version;
use xtask::supervisor::{Supervisor, supervise};

/// Builds, tests and runs DLQ Workbench with a private toolchain and private services.
#[derive(Parser)]
#[command(bin_name = "./dev", after_help = "./dev exec COMMAND... runs any command with the toolchain.")]
enum Task {
    /// Run the workbench beside a sample shop with failing messages, on fresh data
    Demo,
    /// Run the workbench for your own broker, keeping its data in .dev/run
    Run,
    /// Check formatting and lints, then run every test and the short chaos suite
    Test {
        /// Run only the tests, on this RabbitMQ
        #[arg(long, value_name = "VERSION")]
        rabbitmq: Option<Version>,
        /// Run only the tests, passing these to `cargo nextest run`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        nextest_args: Vec<String>,
    },
    /// Build the release binaries: dlqw, dlqw-server and dlqw-worker
    Build,
    /// Make a tarball of the binaries, their licences and an SBOM, and try it out
    #[command(disable_help_flag = true)]
    Package(PassedOn),
    /// Break private services during inspections and replays, and account for every message
    #[command(disable_help_flag = true)]
    Chaos(PassedOn),
    /// Measure the release binaries beside the alternatives
    #[command(disable_help_flag = true)]
    Bench(PassedOn),
    /// Measure the web console's size, first page and clicks, on the release binaries
    ConsoleSpeed,
    /// Take the pictures in docs/images anew, from the sample shop
    Screenshots,
    /// Keep the test services running, with their addresses in .dev/services.env
    Services {
        /// With an older one, the addresses are in .dev/services-VERSION.env
        #[arg(long, value_name = "VERSION", default_value = "4.2")]
        rabbitmq: Version,
    },
    /// Run the sample shop on the test services, in a recreated vhost `shop`
    Shop,
}

#[derive(clap::Args)]
struct PassedOn {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

impl Task {
    async fn run(self, supervisor: &mut Supervisor) -> Result<()> {
        let paths = &Paths::from_env()?;
        match self {
            Self::Demo => commands::demo::run(supervisor, paths).await,
            Self::Run => commands::run::run(supervisor, paths).await,
            Self::Test { rabbitmq: None, nextest_args } if nextest_args.is_empty() => {
                commands::test::everything(supervisor, paths).await
            }
            Self::Test { rabbitmq, nextest_args } => {
                commands::test::only(supervisor, paths, rabbitmq.unwrap_or_default(), &nextest_args).await
            }
            Self::Build => commands::build::run(supervisor, paths).await,
            Self::Chaos(passed) => commands::lab::run(supervisor, paths, &["chaos"], &passed.arguments).await,
            Self::Bench(passed) => commands::lab::run(supervisor, paths, &["bench", "engine"], &passed.arguments).await,
            Self::ConsoleSpeed => commands::console::speed(supervisor, paths).await,
            Self::Screenshots => commands::console::screenshots(supervisor, paths).await,
            Self::Package(passed) => commands::lab::run(supervisor, paths, &["package"], &passed.arguments).await,
            Self::Services { rabbitmq } => commands::services::run(supervisor, paths, rabbitmq).await,
            Self::Shop => commands::lab::shop(supervisor, paths).await,
        }
    }
}

fn main() -> Result<ExitCode> {
    let task = Task::parse();
    supervise(async |supervisor| task.run(supervisor).await)
}
