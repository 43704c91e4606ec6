use anyhow::Result;
use clap::Args;
use dlqw_api::Plan;
use dlqw_cli::Client;
use dlqw_domain::{
    id::PlanId,
    plan::{Override, Rate, Settings},
};

use crate::values::{number, word};

#[derive(Args)]
#[command(next_help_heading = "Settings")]
pub struct Flags {
    /// Send all to this queue, instead of each to the queue that failed it
    #[arg(long, value_name = "QUEUE", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    to: Option<String>,
    /// Messages a second; 200 by default
    #[arg(long, value_name = "N|max")]
    rate: Option<Rate>,
    /// Try this many of each cause first; by default 5, for a plan of more than 100
    #[arg(long, value_name = "N", value_parser = number::<u32>)]
    canary: Option<u32>,
    /// Wait while the target holds this many ready messages
    #[arg(long, value_name = "N", value_parser = number::<u32>)]
    max_target_depth: Option<u32>,
    /// Halt when this percentage has failed again; 20 by default, and 0 never halts
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(..=100))]
    halt_percent: Option<u8>,
    /// Keep each replayed message as a discard, so that it can be restored
    #[arg(long)]
    keep_copy: bool,
    /// Lift a blocker: loop or no-way-back (admin)
    #[arg(long = "override", value_name = "BLOCKER", value_parser = word(Override::ALL), value_delimiter = ',')]
    overrides: Vec<Override>,
}

impl Flags {
    pub fn apply(self, before: Settings) -> Settings {
        let mut overrides = [before.overrides, self.overrides].concat();
        overrides.sort();
        overrides.dedup();
        Settings {
            target: self.to.or(before.target),
            rate: self.rate.unwrap_or(before.rate),
            canary: self.canary.or(before.canary),
            max_target_depth: self.max_target_depth.or(before.max_target_depth),
            halt_percent: self.halt_percent.unwrap_or(before.halt_percent),
            keep_copy: self.keep_copy || before.keep_copy,
            overrides,
        }
    }
}

#[derive(Args)]
#[command(after_help = "The plan then needs a new dry run.

Examples:
  dlqw plan settings plan_7h2k9m4qx0za --rate 50 --max-target-depth 1000
  dlqw plan settings plan_7h2k9m4qx0za --override loop")]
pub struct Change {
    id: PlanId,
    /// Start from the default settings instead of the plan's
    #[arg(long)]
    reset: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Change {
    pub async fn run(self, client: &Client) -> Result<Plan> {
        let before = if self.reset { Settings::default() } else { client.plan(&self.id).await?.settings };
        Ok(client.change_settings(&self.id, &self.flags.apply(before)).await?)
    }
}
