//! Takes queued plans, and records how each run ended.

use std::time::{Duration, Instant};

use dlqw_domain::{
    audit::AuditAction,
    id::WorkerId,
    plan::{PlanState, Step},
    text::counted,
};
use dlqw_store::{Lease, StoredPlan, random};
use tokio_util::task::TaskTracker;
use tracing::{Instrument, field::Empty};

use super::{Going, Stop, keeper::Keeper, plan_run};
use crate::{App, Result, actor::SYSTEM, crashed, plans, process::continue_trace};

const MOST_AT_ONCE: usize = 16;
const POLL: Duration = Duration::from_millis(100);

impl App {
    /// Works in the background until the process is asked to end.
    pub async fn start_worker(&self) -> Result<()> {
        let id = WorkerId::from_random(random());
        self.store.report_worker(&id, self.config.lease).await?;
        self.tasks.spawn(self.clone().work(id));
        self.tasks.spawn(self.clone().apply_rules());
        Ok(())
    }

    async fn work(self, id: WorkerId) {
        let (runs, mut reported_at) = (TaskTracker::new(), Instant::now());
        // A busy worker asks less often, so that an idle one gets there first.
        while self
            .shutdown
            .run_until_cancelled(tokio::time::sleep(POLL * (1 + runs.len() as u32).min(4)))
            .await
            .is_some()
        {
            if reported_at.elapsed() > self.config.lease / 4
                && self.store.report_worker(&id, self.config.lease).await.is_ok()
            {
                reported_at = Instant::now();
            }
            // Housekeeping logs a database that is down.
            if runs.len() < MOST_AT_ONCE
                && let Ok(Some((plan, keeper))) = self.claim(&id).await
            {
                self.tasks.spawn(runs.track_future(self.clone().carry_out(plan, keeper)));
            }
        }
        _ = self.store.report_worker(&id, Duration::ZERO).await;
    }

    async fn claim(&self, worker: &WorkerId) -> Result<Option<(StoredPlan, Keeper)>> {
        if !self.store.has_runnable_plan().await? {
            return Ok(None);
        }
        let (asked_at, mut change) = (Instant::now(), self.store.begin().await?);
        let Some(mut plan) = change.lock_queued_plan().await? else { return Ok(None) };
        plans::advance(&mut plan, Step::Start, None)?;
        plan.term += 1;
        change.save_plan(&plan, Some(self.config.lease)).await?;
        change.commit(plans::event(SYSTEM, AuditAction::PlanStarted, &plan).with("worker", worker)).await?;
        tracing::info!(plan = %plan.id(), queue = plan.frozen.queue, "plan started");
        let keeper = Keeper::start(self, &plan, asked_at);
        Ok(Some((plan, keeper)))
    }

    async fn carry_out(self, plan: StoredPlan, keeper: Keeper) {
        let (lease, uncertain_before) = (keeper.lease.clone(), plan.tally.uncertain);
        let (action, count) = (plan.frozen.action.as_str(), plan.frozen.count);
        let span = tracing::info_span!("run plan", plan = %lease.plan, action, count, state = Empty, done = Empty);
        continue_trace(&span, plan.course.trace.as_deref());
        let run = tokio::spawn(plan_run::run(self.clone(), plan, keeper.clone()).instrument(span.clone()));
        let ending = run.await.unwrap_or_else(|error| Err(crashed(error).into()));
        if matches!(ending, Err(Stop::LeaseLost)) {
            self.metrics.leases_lost.inc();
        }
        while let Err(problem) = self.record_ending(&lease, &ending, uncertain_before).instrument(span.clone()).await {
            if !keeper.is_proven() {
                tracing::warn!(plan = %lease.plan, %problem, "the end of a run could not be recorded");
                break;
            }
            tokio::time::sleep(POLL).await;
        }
    }

    async fn record_ending(&self, lease: &Lease, ending: &Going, uncertain_before: u64) -> Result<()> {
        let mut change = self.store.begin().await?;
        let plan = change.lock_plan(&lease.plan).await?;
        let Some(mut plan) = plan.filter(|plan| plan.term == lease.term && plan.state == PlanState::Running) else {
            return Ok(());
        };
        change.abandon_open_batches(&mut plan).await?;
        let (step, reason) = conclude(&plan, ending, plan.tally.uncertain > uncertain_before);
        plans::advance(&mut plan, step, reason)?;
        change.save_plan(&plan, None).await?;
        let action = match step {
            Step::Pause | Step::HandBack => AuditAction::PlanHandedBack,
            Step::Halt => AuditAction::PlanHalted,
            Step::Interrupt => AuditAction::PlanInterrupted,
            _ => AuditAction::PlanEnded,
        };
        change.commit(plans::outcome_event(SYSTEM, action, &plan)).await?;
        tracing::Span::current().record("state", plan.state.as_str()).record("done", plan.tally.done);
        tracing::info!(plan = %lease.plan, state = %plan.state, reason = plan.course.reason, done = plan.tally.done, "run ended");
        Ok(())
    }
}

fn conclude(plan: &StoredPlan, ending: &Going, has_uncertain: bool) -> (Step, Option<String>) {
    let (tally, asked) = (plan.tally, plan.course.reason.clone());
    match (ending, plan.course.stopping) {
        (Err(Stop::LeaseLost), _) => (Step::Interrupt, Some("Its worker could not renew its lease in time.".into())),
        (Err(Stop::Fault(problem)), _) if has_uncertain => (Step::Interrupt, Some(problem.message.clone())),
        _ if has_uncertain => {
            (Step::Interrupt, Some("It was stopped before the broker had confirmed what was sent.".into()))
        }
        (Ok(()), _) if tally.failed > 0 => (
            Step::Fail,
            Some(format!("It could not deliver {}, which stayed where they were.", counted(tally.failed, "message"))),
        ),
        (Ok(()), _) => {
            let gone = format!("The queue no longer had {} of the plan.", counted(tally.not_found, "message"));
            (Step::Complete, (tally.not_found > 0).then_some(gone))
        }
        (_, Some(PlanState::Cancelled)) => (Step::Cancel, asked),
        (Err(Stop::Halt(why)), _) => (Step::Halt, Some(why.clone())),
        (_, Some(_)) => (Step::Pause, asked),
        (Err(Stop::Fault(problem)), None) => (Step::Halt, Some(problem.message.clone())),
        (Err(Stop::HandBack | Stop::Asked), None) => (Step::HandBack, None),
    }
}
