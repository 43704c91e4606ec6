//! Measures the product through its HTTP API and its CLI beside the alternatives, and prints Markdown.

mod alternatives;
mod backlog;
mod bench;
mod comparison;
mod distance;
mod dump;
mod features;
mod letters;
mod memory;
mod report;
mod scale;
mod team;
mod vault;
mod workbench;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum, value_parser};
use dlqw_lab::product::{Binaries, Place};
use tokio::process::Command;
use xtask::supervisor::{Supervisor, supervise};

use self::bench::Bench;
use self::letters::{KILOBYTE, Load};

const FEW: usize = 1000;
const BACKLOG_FACTOR: usize = 10;

/// Measures the release binaries beside the alternatives, and prints Markdown tables.
#[derive(Parser)]
#[command(bin_name = "./dev bench")]
struct Options {
    /// Messages in the comparison; the other parts grow and shrink with it
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = value_parser!(u32).range(1000..=300_000))]
    messages: u32,
    /// Repeat the comparisons, and report medians
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=25))]
    runs: u32,
    /// Run only these parts, such as vault or vault,team
    #[arg(long, value_name = "PART", value_delimiter = ',')]
    only: Vec<Part>,
    #[command(flatten)]
    binaries: Binaries,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Inspection, replay and parking beside the management API, bare clients and Shovel
    Comparison,
    /// The same on few messages, and on small ones
    Sizes,
    /// The same on a fifth as many messages of 100 kB
    Large,
    /// A replay with 20 ms of round trip to the broker
    Distance,
    /// Browsing and replaying a quorum queue of ten times as many
    Backlog,
    /// Parking a classic queue of ten times as many, reading the vault, and exporting it
    Vault,
    /// Whole jobs, through the API and through dlqw
    Features,
    /// Fifty users browsing while four plans run
    Team,
    /// Start-up, idle memory, thousands of queues, and millions of audit entries
    Scale,
    /// dump-dlq beside Microsoft's Python SDK, on the test bus
    Dump,
    /// Decoding, masking, grouping and search, without a broker
    Engine,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    supervise(async |supervisor| {
        println!("Measured on {}.", report::machine()?);
        for &part in if options.only.is_empty() { Part::value_variants() } else { &options.only } {
            let place = Place::fresh(supervisor, &options.binaries, "bench")?;
            let logs = format!("see the logs in {}", place.state.logs.display());
            run(supervisor, place, part, &options).await.context(logs)?;
            supervisor.stop_all().await;
        }
        Ok(())
    })
}

async fn run(supervisor: &mut Supervisor, place: Place, part: Part, options: &Options) -> Result<()> {
    let messages = options.messages as usize;
    if part == Part::Engine {
        return engine(supervisor, &place, messages * BACKLOG_FACTOR).await;
    }
    if part == Part::Dump {
        return dump::run(&place, messages, options.runs).await;
    }
    let bench = Bench::start(supervisor, place).await?;
    let usual = Load::classic(messages);
    match part {
        Part::Comparison => comparison::run(&bench, &[usual], options.runs, true).await?,
        Part::Sizes => {
            let loads = [Load::classic(FEW), Load { body_bytes: 200, ..usual }];
            comparison::run(&bench, &loads, options.runs, false).await?;
        }
        Part::Large => {
            let large = Load { count: messages / 5, body_bytes: 100 * KILOBYTE, ..usual };
            comparison::run(&bench, &[large], options.runs, false).await?;
        }
        Part::Distance => distance::run(&bench, messages).await?,
        Part::Backlog => backlog::run(&bench, messages * BACKLOG_FACTOR).await?,
        Part::Vault => vault::run(&bench, messages * BACKLOG_FACTOR).await?,
        Part::Features => features::run(&bench, [FEW, messages]).await?,
        Part::Team => team::run(&bench, messages).await?,
        Part::Scale => scale::run(supervisor, &bench, messages / 20, messages * 50).await?,
        Part::Dump | Part::Engine => unreachable!("it needs no services"),
    }
    bench.rig.broker.close().await
}

async fn engine(supervisor: &mut Supervisor, place: &Place, messages: usize) -> Result<()> {
    println!("\n### The engine alone\n\n```text");
    let mut engine = Command::new(place.binaries.join("engine"));
    supervisor.run("the engine's benchmark", engine.arg(messages.to_string())).await?;
    println!("```");
    Ok(())
}
