//! What servers and workers alike do in the background, so that it is done whichever of them is alive.

use std::time::Duration;

use dlqw_domain::{
    audit::AuditAction,
    plan::{PlanState, Step},
};

use crate::{App, Result, actor::SYSTEM, plans};

const TICK: Duration = Duration::from_millis(500);
const TICKS_PER_ERASURE: u64 = 10;
const TICKS_PER_SWEEP: u64 = 120;
/// Each pruning is itself audited, so it is done hourly.
const TICKS_PER_PRUNING: u64 = 7200;

impl App {
    pub(crate) async fn keep_house(self) {
        let (mut was_failing, mut is_pruning) = (false, false);
        for tick in 0.. {
            self.inspections.trim(&self.config);
            let chores = async {
                while self.end_overdue_plan().await? {}
                if tick % TICKS_PER_SWEEP == 0 {
                    self.store.sweep().await?;
                }
                if !self.config.survey.is_zero() {
                    self.start_surveys(self.config.survey).await?;
                }
                self.alert_on_plans().await?;
                self.deliver_alerts().await?;
                // A little at a time, so that a long backlog keeps no plan waiting.
                if let Some(days) = self.config.retention_days.filter(|_| is_pruning || tick % TICKS_PER_PRUNING == 0) {
                    is_pruning = self.store.prune(SYSTEM, days).await?;
                }
                if tick % TICKS_PER_ERASURE == 0 {
                    while self.erase_old_discards().await? {}
                }
                Result::Ok(())
            };
            let outcome = chores.await;
            if let (Err(problem), false) = (&outcome, was_failing) {
                tracing::warn!(%problem, "housekeeping is failing");
            }
            was_failing = outcome.is_err();
            tokio::time::sleep(TICK).await;
        }
    }

    async fn end_overdue_plan(&self) -> Result<bool> {
        let mut change = self.store.begin().await?;
        let Some(mut plan) = change.lock_overdue_plan().await? else { return Ok(false) };
        let (step, action, reason) = match plan.state {
            PlanState::Approved => {
                (Step::Expire, AuditAction::PlanExpired, "It was not run before its approval expired.")
            }
            _ => (Step::Interrupt, AuditAction::PlanInterrupted, "Its worker stopped, or lost the database."),
        };
        change.abandon_open_batches(&mut plan).await?;
        plans::advance(&mut plan, step, Some(reason.into()))?;
        change.save_plan(&plan, None).await?;
        change.commit(plans::outcome_event(SYSTEM, action, &plan)).await?;
        tracing::warn!(plan = %plan.id(), state = %plan.state, reason, "plan is overdue");
        Ok(true)
    }
}
