//! What servers and workers alike do in the background, so that it is done whichever of them is alive.

use std::time::{Duration, Instant};

use dlqw_domain::{
    audit::AuditAction,
    plan::{PlanState, Step},
};

use crate::{App, Result, actor::SYSTEM, plans};

const TICK: Duration = Duration::from_millis(500);

#[derive(Debug, Clone, Copy)]
enum Chore {
    OverduePlans,
    Surveys,
    Alerts,
    Deliveries,
    Erasure,
    Orphans,
    Sweep,
    Pruning,
    Memory,
}

/// Each with the rest that follows once it is done. A pruning is itself audited, so it is rare.
const CHORES: [(Chore, Duration); 9] = [
    (Chore::OverduePlans, Duration::ZERO),
    (Chore::Surveys, Duration::ZERO),
    (Chore::Alerts, Duration::ZERO),
    (Chore::Deliveries, Duration::ZERO),
    (Chore::Memory, Duration::from_secs(2)),
    (Chore::Erasure, Duration::from_secs(5)),
    (Chore::Orphans, Duration::from_secs(5)),
    (Chore::Sweep, Duration::from_secs(60)),
    (Chore::Pruning, Duration::from_secs(3600)),
];

impl App {
    /// A chore that fails is tried again at the next tick, and holds up no other.
    pub(crate) async fn keep_house(self) {
        let (mut due_at, mut was_failing) = ([Instant::now(); CHORES.len()], [false; CHORES.len()]);
        loop {
            for (index, (chore, rest)) in CHORES.into_iter().enumerate() {
                self.inspections.trim(&self.config);
                if due_at[index] > Instant::now() {
                    continue;
                }
                let outcome = self.work_on(chore).await;
                match &outcome {
                    Ok(false) => due_at[index] = Instant::now() + rest,
                    Err(problem) if !was_failing[index] => tracing::warn!(?chore, %problem, "housekeeping is failing"),
                    _ => {}
                }
                was_failing[index] = outcome.is_err();
            }
            tokio::time::sleep(TICK).await;
        }
    }

    /// A long chore is done a little at a time, so that it keeps no plan waiting. Says whether more may be left.
    async fn work_on(&self, chore: Chore) -> Result<bool> {
        match (chore, self.config.retention_days) {
            (Chore::OverduePlans, _) => while self.end_overdue_plan().await? {},
            (Chore::Surveys, _) if !self.config.survey.is_zero() => self.start_surveys(self.config.survey).await?,
            (Chore::Alerts, _) => self.alert_on_plans().await?,
            (Chore::Deliveries, _) => self.deliver_alerts().await?,
            // By itself mimalloc hands memory back only while it is busy, so it would keep an expired snapshot's.
            (Chore::Memory, _) => mimalloc::collect(true),
            (Chore::Erasure, _) => return self.erase_old_discards().await,
            (Chore::Orphans, _) => return Ok(self.store.park_orphans().await?),
            (Chore::Sweep, _) => self.store.sweep().await?,
            (Chore::Pruning, Some(days)) => return Ok(self.store.prune(SYSTEM, days).await?),
            (Chore::Surveys | Chore::Pruning, _) => {}
        }
        Ok(false)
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
