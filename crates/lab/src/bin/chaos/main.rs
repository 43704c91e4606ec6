//! Breaks private services in the middle of inspections and replays, and accounts for every message.

mod backlog;
mod faults;
mod ledger;
mod operator;
mod proxy;
mod records;
mod round;
mod schedule;
mod slow_replay;
mod stage;
mod vault;

use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use dlqw_lab::product::{Binaries, Place};
use xtask::supervisor::{Supervisor, supervise};

use self::ledger::Balance;
use self::schedule::Round;
use self::stage::Stage;

/// Breaks private services during inspections and replays, and accounts for every message.
#[derive(Parser)]
#[command(bin_name = "./dev chaos")]
struct Options {
    /// The same seed gives the same faults, each after the same amount of traffic
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The long form: this many random faults, and a backlog of a million [default: each fault once]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    faults: Option<u32>,
    /// Play only these rounds of faults, such as 7 or 7,12
    #[arg(long, value_name = "N", value_delimiter = ',', conflicts_with = "only")]
    round: Vec<u32>,
    /// Run only one part
    #[arg(long, value_name = "PART")]
    only: Option<Part>,
    /// Print the rounds instead of playing them
    #[arg(long, conflicts_with = "only")]
    list: bool,
    #[command(flatten)]
    binaries: Binaries,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Faults,
    /// Replays that outlast the broker's consumer timeout
    SlowReplay,
    /// A million messages on a broker with a memory watermark of 1 GB
    Backlog,
}

impl Options {
    fn rounds(&self) -> Result<Vec<Round>> {
        let all = match self.faults {
            Some(count) => schedule::random(self.seed, count),
            None => schedule::each_fault_once(self.seed),
        };
        let pick = |number: &u32| {
            let round = all.iter().find(|round| round.number == *number).cloned();
            round.with_context(|| format!("there is no round {number}, only 1 to {}", all.len()))
        };
        if self.round.is_empty() { Ok(all) } else { self.round.iter().map(pick).collect() }
    }
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    supervise(async |supervisor| run(supervisor, &options).await)
}

async fn run(supervisor: &mut Supervisor, options: &Options) -> Result<()> {
    let rounds = options.rounds()?;
    if options.list {
        rounds.iter().for_each(|round| println!("{round}"));
        return Ok(());
    }
    let parts = match (options.only, options.faults) {
        (Some(part), _) => vec![part],
        _ if !options.round.is_empty() => vec![Part::Faults],
        (None, None) => vec![Part::Faults, Part::SlowReplay],
        (None, Some(_)) => vec![Part::Faults, Part::SlowReplay, Part::Backlog],
    };
    for part in parts {
        let name = format!("chaos-{}", part.to_possible_value().expect("none is skipped").get_name());
        let place = Place::fresh(supervisor, &options.binaries, &name)?;
        let outcome = match part {
            Part::Faults => play_rounds(supervisor, &place, &rounds, options).await,
            Part::SlowReplay => slow_replay::run(supervisor, &place).await,
            Part::Backlog => backlog::run(supervisor, &place).await,
        };
        outcome.with_context(|| format!("see the logs in {}", place.state.logs.display()))?;
        supervisor.stop_all().await;
    }
    Ok(())
}

async fn play_rounds(supervisor: &mut Supervisor, place: &Place, rounds: &[Round], options: &Options) -> Result<()> {
    let stage = Stage::start(supervisor, place, rounds.iter().any(Round::needs_cluster)).await?;
    let mut total = Balance::default();
    for round in rounds {
        let started = Instant::now();
        let faults = options.faults.map(|count| format!(" --faults {count}")).unwrap_or_default();
        let again = || format!("{round} (./dev chaos --seed {}{faults} --round {})", options.seed, round.number);
        let balance = round::play(supervisor, &stage, round).await.with_context(again)?;
        println!("{round}: {balance} [{:.0?}]", started.elapsed());
        total += balance;
    }
    println!("{} faults with seed {}: {total}", rounds.len(), options.seed);
    Ok(())
}
