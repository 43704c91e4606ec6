//! Approval, which binds a plan to its latest dry run and gives it its routes and its messages.

use dlqw_api::{Approval, Approve, Plan, Problem, ProblemKind};
use dlqw_domain::{
    audit::AuditAction,
    id::PlanId,
    message::MessageHash,
    plan::{Action, Item, Outcome, Step},
    role::Role,
    text::counted,
};
use dlqw_store::StoredPlan;

use super::{advance, digest, event, view::needs_second_person};
use crate::{Actor, App, Result, refused};

const LONGEST_REASON: usize = 1000;

impl App {
    pub async fn approve(&self, actor: &Actor, id: &PlanId, request: Approve) -> Result<Plan> {
        actor.require(Role::Operator)?;
        let reason = request.reason.map(|reason| reason.trim().to_owned()).filter(|reason| !reason.is_empty());
        if reason.as_ref().is_some_and(|reason| reason.chars().count() > LONGEST_REASON || reason.contains('\0')) {
            return Err(Problem::invalid("reason", "Expected at most 1,000 characters of text."));
        }
        // Comparing messages takes time and other connections, so it is done before the locks and confirmed under them.
        let seen = self.stored_plan(actor, id).await?;
        super::state_after(&seen, Step::Approve)?;
        if seen.frozen.action == Action::Erase {
            actor.require(Role::Admin)?;
        }
        if request.count != seen.frozen.count {
            return Err(Problem::invalid("count", format!("The plan has {}.", counted(seen.frozen.count, "message"))));
        }
        let rivals = self.refuse_shared_messages(&seen).await?;

        let mut change = self.store.begin().await?;
        change.lock_approvals(&seen.frozen).await?;
        let connection = change.lock_connection(&seen.frozen.connection).await?;
        let mut plan = change.lock_plan(id).await?.ok_or_else(|| super::missing(id))?;
        advance(&mut plan, Step::Approve, None)?;
        let connection = connection.filter(|connection| connection.id == plan.frozen.connection_id);
        let Some(connection) = connection.filter(|it| plan.course.digest == Some(digest(&plan, &it.settings))) else {
            return Err(refused("The connection has changed since the dry run. Dry-run the plan again."));
        };
        let dry_run = plan.course.dry_run.as_ref().map(|dry_run| dry_run.id.clone());
        if request.dry_run.is_some() && request.dry_run != dry_run {
            return Err(refused("There has been a later dry run. Read it, and approve again."));
        }
        let is_involved = actor.name == plan.frozen.owner || plan.course.editors.contains(&actor.name);
        if is_involved && needs_second_person(&plan, &connection.settings) {
            let why =
                "This connection needs a second person: someone who neither made nor changed the plan must approve it.";
            return Err(Problem::new(ProblemKind::Forbidden, why));
        }
        if let Some((target, owner)) = change.take_routes(&plan).await? {
            let source = &plan.frozen.queue;
            return Err(refused(format!(
                "The plan {owner} owns the route from {source} to {target}. Let it end, or cancel it."
            )));
        }
        if let Some(rival) = change.active_plans(&plan.frozen).await?.into_iter().find(|rival| !rivals.contains(rival))
        {
            return Err(refused(format!("The plan {rival} has just been approved on this queue. Approve again.")));
        }

        let at = chrono::Utc::now();
        let approval = Approval { by: actor.name.clone(), at, reason, expires_at: at + self.config.approval };
        let approved = event(&actor.name, AuditAction::PlanApproved, &plan).with("reason", &approval.reason);
        plan.course.approval = Some(approval);
        change.save_plan(&plan, Some(self.config.approval)).await?;
        change.commit(approved.with("dry_run", dry_run).with("digest", &plan.course.digest)).await?;
        self.view(plan).await
    }

    /// Gives the active plans that it was compared with.
    async fn refuse_shared_messages(&self, plan: &StoredPlan) -> Result<Vec<PlanId>> {
        let mut rivals = self.store.neighbours(&plan.frozen).await?;
        rivals.retain(|rival| rival.state.is_active());
        if !rivals.is_empty() {
            let (items, _) = self.store.bare_items(&plan.frozen).await?;
            for rival in &rivals {
                if plan.frozen.manifest.whole_queue || rival.frozen.manifest.whole_queue {
                    let why = "Parking a whole queue excludes any other plan on it";
                    return Err(refused(format!(
                        "{why}, and the plan {} is active. Let it end, or cancel it.",
                        rival.id()
                    )));
                }
                let shared = self.count_shared(&items, rival, &[Outcome::NotAttempted, Outcome::Sending]).await?;
                if shared > 0 {
                    let (rival, shared) = (rival.id(), counted(shared, "message"));
                    return Err(refused(format!(
                        "The active plan {rival} has {shared} of this one. Let it end, or cancel it."
                    )));
                }
            }
        }
        Ok(rivals.into_iter().map(|rival| rival.frozen.id).collect())
    }

    /// How many of the items the other plan also has, with one of these outcomes.
    pub(super) async fn count_shared(&self, items: &[Item], other: &StoredPlan, outcomes: &[Outcome]) -> Result<u64> {
        if other.frozen.manifest.whole_queue {
            return Ok(0);
        }
        let ledger = self.store.ledger(&other.frozen).await?;
        let numbers: Vec<_> = ledger.numbers(|outcome| outcomes.contains(&outcome)).collect();
        let theirs = self.store.items(other.id(), &numbers).await?;
        let hashes: foldhash::HashSet<MessageHash> = theirs.iter().map(|item| item.hash).collect();
        Ok(items.iter().filter(|item| hashes.contains(&item.hash)).count() as u64)
    }
}
