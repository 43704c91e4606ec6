use std::io::{self, Write};

use anyhow::Result;
use tokio::process::Command;
use xtask::paths::Paths;
use xtask::release::PRODUCT;
use xtask::services::for_tests::{AMQP_URL, MANAGEMENT_URL};
use xtask::services::rabbitmq::{self, Node};
use xtask::services::workbench::{ADMIN, Workbench};
use xtask::state_dir::StateDir;
use xtask::supervisor::{Ready, Service, Signal, Stop, Supervisor, output_of};

use super::build;
use super::run::{print_welcome, start_workbench};

/// The program, its vhost and its connection.
const SHOP: &str = "shop";

pub async fn run(supervisor: &mut Supervisor, paths: &Paths) -> Result<()> {
    let state = StateDir::fresh(supervisor, paths, "demo")?;
    build::release(supervisor, PRODUCT.into_iter().chain([SHOP])).await?;
    let broker = rabbitmq::start(supervisor, paths, &state, Default::default()).await?;

    let mut command = Command::new(paths.release_binaries.join(SHOP));
    command.env(AMQP_URL, broker.amqp_url()).env(MANAGEMENT_URL, broker.management_url());
    let (stop, ready) = (Stop::Leader(Signal::SIGTERM), Ready::Logged("The shop is trading"));
    let shop = supervisor.launch(Service::new("the sample shop", command, stop, ready, state.log(SHOP)))?;
    let workbench = start_workbench(supervisor, paths, &state, &[("DLQW_SURVEY_SECONDS", "5")]).await?;
    supervisor.await_ready(shop).await?;
    // The dead letters are still there to work on without the shop.
    supervisor.service(shop).may_end();

    add_connection(&workbench, &broker).await?;
    print_welcome(&workbench, &state, &["queues shop", "inspect shop payments.dlq"]);
    supervisor.watch().await
}

async fn add_connection(workbench: &Workbench, broker: &Node) -> Result<()> {
    let mut login = cli(workbench, &["login", "--user", ADMIN], &workbench.admin_password)?;
    let token = output_of("dlqw login", login.env_remove("DLQW_TOKEN")).await?;

    let (user, password) = broker.login();
    let amqp = format!("amqp://{user}@127.0.0.1:{}/{SHOP}", broker.ports.amqp);
    let arguments = ["connection", "add", SHOP, "--amqp", &amqp, "--management", &broker.management_url()];
    output_of("dlqw connection add", cli(workbench, &arguments, password)?.env("DLQW_TOKEN", token)).await?;
    Ok(())
}

/// Arguments are visible to every user of the machine, so the password travels on standard input.
fn cli(workbench: &Workbench, arguments: &[&str], password: &str) -> Result<Command> {
    let (reader, mut writer) = io::pipe()?;
    writeln!(writer, "{password}")?;
    let mut cli = Command::new(&workbench.cli);
    cli.args(arguments).arg("--password-stdin").stdin(reader).env("DLQW_URL", &workbench.url);
    Ok(cli)
}
