//! Measures the product through its HTTP API beside the alternatives, on one private broker, and prints Markdown.

mod alternatives;
mod backlog;
mod comparison;
mod letters;
mod report;
mod vault;
mod workbench;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum, value_parser};
use dlqw_lab::product::{Binaries, Place, Rig};
use tokio::process::Command;
use xtask::services::rabbitmq::Setup;
use xtask::supervisor::{Supervisor, supervise};

const SMALL_INPUT: usize = 1000;
const BACKLOG_FACTOR: usize = 10;

/// Measures the release binaries beside the alternatives, and prints Markdown tables.
#[derive(Parser)]
#[command(bin_name = "./dev bench")]
struct Options {
    /// Messages in the comparison; the other parts take ten times as many
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = value_parser!(u32).range(100..=300_000))]
    messages: u32,
    /// Repeat the comparison, and report medians
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=25))]
    runs: u32,
    /// Run only one part
    #[arg(long, value_name = "PART")]
    only: Option<Part>,
    #[command(flatten)]
    binaries: Binaries,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Inspection, replay and parking beside the management API, bare clients and Shovel
    Comparison,
    /// The server's memory and answers with a large quorum queue open
    Backlog,
    /// Parking a large classic queue, reading the vault, and exporting it
    Vault,
    /// Decoding, masking, grouping and search, without a broker
    Engine,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    supervise(async |supervisor| run(supervisor, &options).await)
}

async fn run(supervisor: &mut Supervisor, options: &Options) -> Result<()> {
    let messages = options.messages as usize;
    println!("Measured on {}.", report::machine()?);
    for &part in Part::value_variants().iter().filter(|&&part| options.only.is_none_or(|only| only == part)) {
        if part == Part::Engine {
            return engine(supervisor, messages * BACKLOG_FACTOR).await;
        }
        let place = Place::fresh(supervisor, &options.binaries, "bench")?;
        let rig = Rig::start(supervisor, &place, Setup { plugins: &["rabbitmq_shovel"], ..Setup::default() }).await?;
        let worker = rig.workbench.start_worker(supervisor, "dlqw-worker", &[]).await?;
        let mut pid = |service| supervisor.service(service).pid().map(|pid| pid.as_raw());
        let (server, worker) = (pid(rig.workbench.server)?, pid(worker)?);
        let outcome = match part {
            Part::Backlog => backlog::run(&rig, server, messages * BACKLOG_FACTOR).await,
            Part::Vault => vault::run(&rig, server, worker, messages * BACKLOG_FACTOR).await,
            _ if messages > SMALL_INPUT => comparison::run(&rig, &[SMALL_INPUT, messages], options.runs).await,
            _ => comparison::run(&rig, &[messages], options.runs).await,
        };
        outcome.with_context(|| format!("see the logs in {}", place.state.logs.display()))?;
        rig.broker.close().await?;
        supervisor.stop_all().await;
    }
    Ok(())
}

async fn engine(supervisor: &mut Supervisor, messages: usize) -> Result<()> {
    println!("\n### The engine alone\n\n```text");
    let mut cargo = Command::new("cargo");
    cargo.args("run --locked --release -p dlqw-triage --example bench --".split(' ')).arg(messages.to_string());
    supervisor.run("the engine's benchmark", &mut cargo).await?;
    println!("```");
    Ok(())
}
