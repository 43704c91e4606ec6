//! What an operator does after an incident, until the queue is empty. It goes by what the product shows, so it can be
//! dropped at any point and begun again.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use dlqw_api::{Inspection, InspectionState, Plan, PlanRest, ProblemKind};
use dlqw_cli::Error;
use dlqw_domain::plan::{Action, PlanState, Rate, Settings};
use dlqw_domain::vault::Shelf;
use dlqw_lab::product::{Console, describe};
use tokio::time::{sleep, timeout};

use crate::records;
use crate::schedule::{Moment, Round};

/// The product must have healed by itself within this time.
pub const PATIENCE: Duration = Duration::from_secs(90);

pub struct Operator<'a> {
    pub console: &'a Console,
    pub queue: &'a str,
    pub round: &'a Round,
}

impl Operator<'_> {
    /// Sees the latest plan and the plans for its rest to their end.
    pub async fn finish_plans(&self) -> Result<()> {
        persist("finish the plans", async || {
            let plans = records::plans(self.console, self.queue).await?;
            match plans.first() {
                Some(latest) if self.advance(latest, &plans).await? => Ok(Err(describe(latest))),
                _ => Ok(Ok(())),
            }
        })
        .await
    }

    /// Takes the next step, and says whether there was one.
    async fn advance(&self, plan: &Plan, all: &[Plan]) -> dlqw_cli::Result<bool> {
        let (client, id) = (&self.console.client, &plan.id);
        let finds_nothing = plan.dry_run.as_ref().is_some_and(|dry_run| dry_run.found == 0);
        match plan.state {
            PlanState::Blocked if finds_nothing => client.cancel(id).await?,
            PlanState::Draft | PlanState::Blocked | PlanState::Expired => client.dry_run(id).await?,
            PlanState::Checked => self.console.approve(plan).await?,
            PlanState::Approved => client.run(id).await?,
            PlanState::Paused | PlanState::Halted => client.resume(id).await?,
            PlanState::Queued | PlanState::Running => return Ok(true),
            // What a park leaves is parked anew.
            _ if plan.action == Action::Park => return Ok(false),
            PlanState::Interrupted | PlanState::Failed if plan.not_attempted + plan.tally.failed > 0 => {
                client.plan_rest(id, &PlanRest { uncertain: false }).await?
            }
            _ => match all.iter().find(|plan| self.round.plans_uncertain && has_unplanned_uncertain(plan, all)) {
                Some(plan) => client.plan_rest(&plan.id, &PlanRest { uncertain: true }).await?,
                None => return Ok(false),
            },
        };
        Ok(true)
    }

    pub async fn inspect(&self) -> Result<Inspection> {
        persist("inspect the queue", async || {
            let inspection = self.console.inspect(self.queue).await?;
            let is_complete = inspection.state == InspectionState::Complete;
            Ok(if is_complete { Ok(inspection) } else { Err(format!("{inspection:?}")) })
        })
        .await
    }

    /// A draft of what the round is about.
    pub async fn draft(&self, settings: Settings) -> Result<Plan> {
        let Self { console, queue, round } = *self;
        Ok(match round.moment {
            Moment::Parking if round.parks_whole_queue => console.draft_whole_park(queue, settings).await?,
            Moment::Parking => console.draft(Action::Park, &self.inspect().await?, settings).await?,
            Moment::Restoring => {
                self.sweep(Action::Park).await?;
                console.draft(Action::Restore, &console.inspect_vault(queue, Shelf::Parked).await?, settings).await?
            }
            _ => console.draft(Action::Replay, &self.inspect().await?, settings).await?,
        })
    }

    /// Replays or parks whatever is in the queue, until nothing is.
    pub async fn sweep(&self, action: Action) -> Result<()> {
        for _ in 0..5 {
            let inspection = self.inspect().await?;
            if inspection.read == 0 {
                return Ok(());
            }
            let draft = async || self.console.draft(action, &inspection, settings(None)).await.map(Ok);
            persist("make a plan", draft).await?;
            self.finish_plans().await?;
        }
        bail!("five plans of everything did not empty the queue")
    }
}

/// Nothing consumes the target, so a canary would have nothing to tell.
pub fn settings(rate: Option<u32>) -> Settings {
    Settings { rate: Rate(rate.and_then(|rate| rate.try_into().ok())), canary: Some(0), ..Settings::default() }
}

fn has_unplanned_uncertain(plan: &Plan, all: &[Plan]) -> bool {
    let children = all.iter().filter(|child| child.parent.as_ref() == Some(&plan.id)).count();
    plan.tally.uncertain > 0 && children <= usize::from(plan.not_attempted + plan.tally.failed > 0)
}

/// Tries until `attempt` gives a value rather than a report of what it is waiting for. An outage is waited out too,
/// but any other error is the product's fault.
pub async fn persist<T>(
    goal: &str,
    mut attempt: impl AsyncFnMut() -> dlqw_cli::Result<Result<T, String>>,
) -> Result<T> {
    let started = Instant::now();
    loop {
        let obstacle = match timeout(PATIENCE, attempt()).await {
            Ok(Ok(Ok(value))) => return Ok(value),
            Ok(Ok(Err(report))) => report,
            Ok(Err(error)) if is_outage(&error) => error.to_string(),
            Ok(Err(error)) => bail!("could not {goal}: {error:?}"),
            Err(_) => "the server gave no answer".into(),
        };
        ensure!(started.elapsed() < PATIENCE, "could not {goal} in {PATIENCE:?}: {obstacle}");
        sleep(Duration::from_millis(50)).await;
    }
}

fn is_outage(error: &Error) -> bool {
    match error.problem() {
        Some(problem) => matches!(problem.kind, ProblemKind::BrokerUnavailable | ProblemKind::DatabaseUnavailable),
        None => matches!(error, Error::Unreachable { .. }),
    }
}
