//! Plans, from their making to their approval and the requests that steer them. `run` carries them out.

mod approval;
mod control;
mod create;
mod dry_run;
pub(crate) mod findings;
mod settings;
mod view;

pub(crate) use view::needs_second_person;

use dlqw_api::Connection;
use dlqw_domain::{
    audit::{AuditAction, AuditEvent},
    id::PlanId,
    plan::{PlanState, Step},
    role::Role,
};
use dlqw_store::{Change, StoredPlan};

use crate::{Actor, App, Result, connections::Connected, not_found, refused};

fn missing(id: &PlanId) -> dlqw_api::Problem {
    not_found(format!("There is no plan {id}."))
}

fn visible(actor: &Actor, id: &PlanId, plan: Option<StoredPlan>) -> Result<StoredPlan> {
    tracing::Span::current().record("plan", id.as_str());
    plan.filter(|plan| actor.sees(&plan.frozen.connection)).ok_or_else(|| missing(id))
}

fn state_after(plan: &StoredPlan, step: Step) -> Result<PlanState> {
    plan.state.after(step).ok_or_else(|| {
        let hint = match (step, plan.state) {
            (Step::Approve | Step::Run, PlanState::Draft | PlanState::Expired) => "It needs a dry run first.",
            (Step::Approve | Step::Run, PlanState::Blocked) => "Deal with its blockers, and dry-run it again.",
            (Step::Run, PlanState::Checked) => "It needs approval first.",
            (Step::Run, PlanState::Paused | PlanState::Halted) => "Resume it instead.",
            (_, state) if state.is_final() => "It has ended; make a plan of its rest instead.",
            (Step::Change | Step::PassDryRun | Step::FailDryRun, _) => {
                "An approved plan is frozen; cancel it and plan its rest."
            }
            _ => "That is not possible now.",
        };
        refused(format!("The plan {} is {}. {hint}", plan.id(), plan.state))
    })
}

/// The only way in which a plan's state changes.
pub(crate) fn advance(plan: &mut StoredPlan, step: Step, reason: Option<String>) -> Result<()> {
    plan.state = state_after(plan, step)?;
    let (course, now) = (&mut plan.course, chrono::Utc::now());
    (course.reason, course.stopping, plan.waiting_for) = (reason, None, None);
    match step {
        Step::Change | Step::Expire => {
            (course.dry_run, course.digest, course.approval) = (None, None, None);
            course.edit_previews.clear();
        }
        Step::Start => course.started_at = course.started_at.or(Some(now)),
        _ if plan.state.is_final() => course.ended_at = Some(now),
        _ => {}
    }
    Ok(())
}

pub(crate) fn event(actor: &str, action: AuditAction, plan: &StoredPlan) -> AuditEvent {
    let event = AuditEvent::new(actor, action).on_queue(&plan.frozen.connection, &plan.frozen.queue);
    AuditEvent { plan: Some(plan.id().clone()), ..event }.with("count", plan.frozen.count)
}

pub(crate) fn outcome_event(actor: &str, action: AuditAction, plan: &StoredPlan) -> AuditEvent {
    event(actor, action, plan)
        .with("state", plan.state)
        .with("reason", &plan.course.reason)
        .with("done", plan.tally.done)
        .with("failed", plan.tally.failed)
        .with("not_found", plan.tally.not_found)
        .with("uncertain", plan.tally.uncertain)
}

/// Covers all that a dry run and an approval hold for. A new password for the same broker changes nothing.
pub(crate) fn digest(plan: &StoredPlan, connection: &Connection) -> String {
    let frozen = &plan.frozen;
    let parts = (
        frozen.action,
        (&frozen.queue, frozen.shelf),
        frozen.count,
        frozen.items_digest,
        &frozen.manifest,
        &plan.course.settings,
    );
    blake3::hash(&serde_json::to_vec(&(parts, &frozen.connection_id, connection)).unwrap_or_default()).to_string()
}

impl App {
    async fn stored_plan(&self, actor: &Actor, id: &PlanId) -> Result<StoredPlan> {
        visible(actor, id, self.store.plan(id).await?)
    }

    /// Opens a change to the plan, which only an operator may make.
    async fn lock_plan(&self, actor: &Actor, id: &PlanId) -> Result<(Change, StoredPlan)> {
        actor.require(Role::Operator)?;
        let mut change = self.store.begin().await?;
        let plan = visible(actor, id, change.lock_plan(id).await?)?;
        Ok((change, plan))
    }

    pub(crate) async fn connection_of(&self, plan: &StoredPlan) -> Result<Connected> {
        let connection = self.connect(&plan.frozen.connection).await?;
        if connection.id != plan.frozen.connection_id {
            return Err(not_found(format!(
                "The connection {} that the plan was made on is gone.",
                plan.frozen.connection
            )));
        }
        Ok(connection)
    }
}
