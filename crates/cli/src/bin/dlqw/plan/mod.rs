mod edits;
mod lists;
mod settings;
mod view;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use dlqw_api::{Approve, NewEdit, NewPark, NewPlan, Plan, PlanRest};
use dlqw_cli::Client;
use dlqw_domain::{
    id::{DryRunId, PlanId},
    plan::{Action, PlanState, Rate, Settings},
    selection::Selection,
};

use crate::{
    Exit,
    output::Output,
    progress::Progress,
    source::{Filters, Source},
    values::{number, word},
};

#[derive(Subcommand)]
pub enum Command {
    /// Freeze a selection of a queue into a draft plan; nothing is sent yet
    Create(Box<Create>),
    /// Check a plan against the broker without sending anything
    DryRun { id: PlanId },
    /// Approve a plan whose dry run passed
    #[command(
        after_help = "Example:\n  dlqw plan approve plan_7h2k9m4qx0za --count 1,200 --reason 'payments are back'"
    )]
    Approve {
        id: PlanId,
        /// How many messages you mean to approve; it must be the plan's count
        #[arg(long, value_name = "N", value_parser = number::<u64>)]
        count: u64,
        /// Kept in the audit trail
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        /// Refuse unless this is still the latest dry run
        #[arg(long, value_name = "ID")]
        if_dry_run: Option<DryRunId>,
    },
    /// Hand an approved plan to a worker
    Run(Followed),
    /// Stop a plan so that it can be resumed
    Pause { id: PlanId },
    /// Go on with a paused or halted plan
    Resume(Followed),
    /// End a plan for good; what it has not sent stays in the queue
    Cancel { id: PlanId },
    /// Show a plan
    Show(Followed),
    /// List plans, newest first
    List(lists::Plans),
    /// List a plan's messages and how each one ended
    Items(lists::Items),
    /// Draft a new plan from what an ended one failed to send or did not attempt
    Rest {
        id: PlanId,
        /// Take the uncertain messages instead, which may then arrive twice
        #[arg(long)]
        uncertain: bool,
    },
    /// Change the speed of a plan that has been run
    #[command(after_help = "Example:\n  dlqw plan rate plan_7h2k9m4qx0za max")]
    Rate {
        id: PlanId,
        /// Messages a second, or max
        rate: Rate,
    },
    /// Change the given settings of a plan that is not yet approved
    Settings(settings::Change),
}

#[derive(Args)]
#[command(after_help = "Examples:
  dlqw plan create replay shop orders.dlq --cause 3f9a1c07be52d648
  dlqw plan create replay shop orders.dlq --first 200 --rate 20 --to orders.v2
  dlqw plan create replay shop orders.dlq --search '$currency = YEN' --set '$currency' JPY --remove '#x-debug'
  dlqw plan create park shop orders.dlq
  dlqw plan create restore shop orders.dlq --discarded")]
pub struct Create {
    /// replay, discard or park; from the vault also restore (to the dead-letter queue) or erase (admin).
    /// Without a selection, park takes the whole queue, however deep
    #[arg(value_parser = word(Action::ALL))]
    action: Action,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    settings: settings::Flags,
    #[command(flatten)]
    edits: edits::Edits,
}

#[derive(Args)]
pub struct Followed {
    id: PlanId,
    /// Follow it until it stops. Leaving does not stop the plan
    #[arg(long)]
    wait: bool,
}

impl Command {
    pub async fn run(self, client: &Client, output: Output) -> Result<Exit> {
        let done = |plan| (plan, Exit::Done);
        let (plan, exit) = match self {
            Self::List(command) => return command.run(client, output).await.map(|()| Exit::Done),
            Self::Items(command) => return command.run(client, output).await.map(|()| Exit::Done),
            Self::Create(command) => done(command.run(client, output).await?),
            Self::DryRun { id } => dry_run(client, &id).await?,
            Self::Approve { id, count, reason, if_dry_run } => {
                done(client.approve(&id, &Approve { count, dry_run: if_dry_run, reason }).await?)
            }
            Self::Run(it) => it.follow(client, client.run(&it.id).await?).await?,
            Self::Resume(it) => it.follow(client, client.resume(&it.id).await?).await?,
            Self::Show(it) => it.follow(client, client.plan(&it.id).await?).await?,
            Self::Pause { id } => done(stopped(client, client.pause(&id).await?).await?),
            Self::Cancel { id } => done(stopped(client, client.cancel(&id).await?).await?),
            Self::Rest { id, uncertain } => done(client.plan_rest(&id, &PlanRest { uncertain }).await?),
            Self::Rate { id, rate } => done(client.change_rate(&id, rate).await?),
            Self::Settings(command) => done(command.run(client).await?),
        };
        output.show(&plan, view::describe)?;
        view::next_steps(&plan).iter().for_each(|step| output.hint(step));
        Ok(exit)
    }
}

impl Create {
    async fn run(self, client: &Client, output: Output) -> Result<Plan> {
        let selection = self.filters.selection_without_listing()?;
        let (action, settings, patch) = (self.action, self.settings.apply(Settings::default()), self.edits.0);
        ensure!(patch.0.is_empty() || action == Action::Replay, "only a replay can edit messages");
        if action == Action::Park && selection == Selection::default() && self.source.is_live_queue() {
            let Source { connection, queue, .. } = self.source;
            return Ok(client.create_park(&NewPark { connection, queue, settings }).await?);
        }
        let inspection = self.source.read(client).await?.id;
        let created = match patch.0.is_empty() {
            true => client.create_plan(&NewPlan { action, inspection, selection, settings }).await,
            false => client.create_edit(&NewEdit { inspection, selection, settings, patch }).await,
        };
        self.filters.checked(output, created)
    }
}

impl Followed {
    async fn follow(&self, client: &Client, plan: Plan) -> Result<(Plan, Exit)> {
        if !self.wait {
            return Ok((plan, Exit::Done));
        }
        let plan = watch(client, &self.id, "Running").await?;
        let is_all_done = plan.state == PlanState::Completed && plan.tally.done == plan.count;
        Ok((plan, if is_all_done { Exit::Done } else { Exit::Undone }))
    }
}

async fn dry_run(client: &Client, id: &PlanId) -> Result<(Plan, Exit)> {
    let _progress = Progress::new("Checking");
    let plan = client.dry_run(id).await?;
    let exit = if plan.state == PlanState::Checked { Exit::Done } else { Exit::Blocked };
    Ok((plan, exit))
}

/// The next line of a script may rely on nothing more being sent.
async fn stopped(client: &Client, plan: Plan) -> Result<Plan> {
    if plan.stopping.is_some() { watch(client, &plan.id, "Stopping").await } else { Ok(plan) }
}

async fn watch(client: &Client, id: &PlanId, activity: &'static str) -> Result<Plan> {
    let mut progress = Progress::new(activity);
    let show = |now: &Plan| progress.update(now.tally.settled(), Some(now.count), now.waiting_for.as_deref());
    let followed = client.follow_plan(id, show).await;
    followed.with_context(|| format!("lost sight of the plan, which may still be running (dlqw plan show {id} --wait)"))
}
