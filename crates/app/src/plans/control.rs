//! Running, pausing, resuming, cancelling and pacing a plan. A running one is only asked: its worker does the rest.

use dlqw_api::{Plan, Problem, ProblemKind, Status};
use dlqw_domain::{
    audit::AuditAction,
    id::PlanId,
    plan::{PlanState, Rate, Step},
    role::Role,
};

use super::{advance, digest, event, state_after};
use crate::{Actor, App, Result, refused};

impl App {
    pub async fn run_plan(&self, actor: &Actor, id: &PlanId) -> Result<Plan> {
        self.enqueue(actor, id, Step::Run, AuditAction::PlanQueued).await
    }

    pub async fn resume_plan(&self, actor: &Actor, id: &PlanId) -> Result<Plan> {
        self.enqueue(actor, id, Step::Resume, AuditAction::PlanResumed).await
    }

    async fn enqueue(&self, actor: &Actor, id: &PlanId, step: Step, action: AuditAction) -> Result<Plan> {
        actor.require(Role::Operator)?;
        let connection = self.connection_of(&self.stored_plan(actor, id).await?).await?;
        let (mut change, mut plan) = self.lock_plan(actor, id).await?;
        advance(&mut plan, step, None)?;
        if plan.course.digest != Some(digest(&plan, &connection.settings)) {
            return Err(refused("The connection has changed since the approval. Cancel the plan, and plan its rest."));
        }
        if step == Step::Run && plan.course.approval.as_ref().is_none_or(|it| it.expires_at <= chrono::Utc::now()) {
            return Err(refused("The approval has expired. Dry-run and approve the plan again."));
        }
        plan.course.trace = crate::process::current_trace();
        change.save_plan(&plan, None).await?;
        change.commit(event(&actor.name, action, &plan)).await?;
        self.view(plan).await
    }

    pub async fn pause_plan(&self, actor: &Actor, id: &PlanId) -> Result<Plan> {
        self.stop(actor, id, Step::Pause, AuditAction::PlanPaused).await
    }

    pub async fn cancel_plan(&self, actor: &Actor, id: &PlanId) -> Result<Plan> {
        self.stop(actor, id, Step::Cancel, AuditAction::PlanCancelled).await
    }

    async fn stop(&self, actor: &Actor, id: &PlanId, step: Step, action: AuditAction) -> Result<Plan> {
        let (mut change, mut plan) = self.lock_plan(actor, id).await?;
        let next = state_after(&plan, step)?;
        let reason = Some(format!("It was {next} by {}.", actor.name));
        match (plan.state, plan.course.stopping) {
            (PlanState::Running, Some(PlanState::Cancelled)) => return Err(refused("The plan is being cancelled.")),
            (PlanState::Running, _) => (plan.course.stopping, plan.course.reason) = (Some(next), reason),
            _ => advance(&mut plan, step, reason)?,
        }
        change.save_plan(&plan, None).await?;
        change.commit(event(&actor.name, action, &plan).with("done", plan.tally.done)).await?;
        self.view(plan).await
    }

    pub async fn change_rate(&self, actor: &Actor, id: &PlanId, rate: Rate) -> Result<Plan> {
        let (mut change, mut plan) = self.lock_plan(actor, id).await?;
        if !plan.state.is_active() {
            return Err(refused(format!(
                "The plan {id} is {}. Before approval, the rate is one of its settings.",
                plan.state
            )));
        }
        let changed = event(&actor.name, AuditAction::PlanRateChanged, &plan);
        let changed = changed.with("from", plan.course.rate.to_string()).with("to", rate.to_string());
        plan.course.rate = rate;
        change.save_plan(&plan, None).await?;
        change.commit(changed).await?;
        self.view(plan).await
    }

    pub async fn pause_all(&self, actor: &Actor, paused: bool) -> Result<Status> {
        actor.require(Role::Operator)?;
        if actor.connections.is_some() {
            let why = "This switch is for all connections, and you have only some. Pause your plans one by one.";
            return Err(Problem::new(ProblemKind::Forbidden, why));
        }
        let mut change = self.store.begin().await?;
        change.set_all_paused(paused.then_some(&actor.name)).await?;
        change.commit(actor.did(if paused { AuditAction::AllPaused } else { AuditAction::AllResumed })).await?;
        self.status(actor).await
    }
}
