//! Plans and their items, as the API shows them.

use dlqw_api::{Connection, ItemPage, ItemQuery, Plan, PlanItem, PlanPage, PlanQuery, Status};
use dlqw_domain::{
    id::PlanId,
    patch::Patch,
    plan::{Item, PlanState},
};
use dlqw_store::StoredPlan;

use crate::{Actor, App, Result, page_size};

const PLANS_PER_PAGE: usize = 50;

pub(crate) fn needs_second_person(plan: &StoredPlan, connection: &Connection) -> bool {
    connection.second_approver_above.is_some_and(|most| plan.frozen.count > most.into())
}

fn view(plan: StoredPlan, status: &Status, connection: Option<&Connection>) -> Plan {
    let needs_second_person = connection.is_some_and(|connection| needs_second_person(&plan, connection));
    let targets =
        if plan.frozen.action.publishes() { plan.frozen.manifest.targets(plan.chosen_target()) } else { Vec::new() };
    let StoredPlan { frozen, state, course, tally, waiting_for, .. } = plan;
    let waiting_for = match (state, &status.all_paused_by) {
        (PlanState::Queued, Some(by)) => Some(format!("the end of the pause of all plans, by {by}")),
        (PlanState::Queued, None) if status.workers_alive == 0 => Some("a worker: none is alive".into()),
        _ => waiting_for,
    };
    Plan {
        id: frozen.id,
        state,
        reason: course.reason,
        stopping: course.stopping,
        waiting_for,
        action: frozen.action,
        connection: frozen.connection,
        queue: frozen.queue,
        shelf: frozen.shelf,
        edits: frozen.manifest.patch.as_ref().map(Patch::outline).unwrap_or_default(),
        edit_previews: course.edit_previews,
        owner: frozen.owner,
        created_at: frozen.created_at,
        started_at: course.started_at,
        ended_at: course.ended_at,
        count: frozen.count,
        not_attempted: frozen.count.saturating_sub(tally.settled()),
        tally,
        targets,
        leaves: super::findings::leaves(&frozen.manifest).map(|(_, sentence)| sentence).collect(),
        causes: frozen.manifest.causes,
        settings: course.settings,
        rate: course.rate,
        dry_run: course.dry_run,
        needs_second_person,
        approval: course.approval,
        canary: course.canary,
        parent: frozen.parent,
    }
}

impl App {
    async fn views(&self, plans: Vec<StoredPlan>) -> Result<Vec<Plan>> {
        let (status, connections) = (self.store.status().await?, self.store.connections().await?);
        let show = |plan: StoredPlan| {
            let connection = connections.iter().find(|connection| connection.id == plan.frozen.connection_id);
            view(plan, &status, connection.map(|connection| &connection.settings))
        };
        Ok(plans.into_iter().map(show).collect())
    }

    pub(super) async fn view(&self, plan: StoredPlan) -> Result<Plan> {
        Ok(self.views(vec![plan]).await?.remove(0))
    }

    pub async fn plan(&self, actor: &Actor, id: &PlanId) -> Result<Plan> {
        self.view(self.stored_plan(actor, id).await?).await
    }

    pub async fn plans(&self, actor: &Actor, mut query: PlanQuery) -> Result<PlanPage> {
        query.owner = query.owner.map(|name| name.trim().to_lowercase());
        let mut plans = self.store.plans(&query, actor.connections.as_deref(), PLANS_PER_PAGE as u32 + 1).await?;
        let next = (plans.len() > PLANS_PER_PAGE).then(|| plans[PLANS_PER_PAGE - 1].id().clone());
        plans.truncate(PLANS_PER_PAGE);
        Ok(PlanPage { plans: self.views(plans).await?, next })
    }

    pub async fn plan_items(&self, actor: &Actor, id: &PlanId, query: ItemQuery) -> Result<ItemPage> {
        let size = page_size(query.limit, 50, 5000)?;
        let plan = self.stored_plan(actor, id).await?;
        let (frozen, ledger) = (&plan.frozen, self.store.ledger(&plan.frozen).await?);
        let matching = || ledger.numbers(|outcome| query.outcome.is_none_or(|wanted| wanted == outcome));
        let numbers: Vec<_> = matching().skip(query.offset.unwrap_or(0) as usize).take(size as usize).collect();
        let items = match frozen.manifest.whole_queue {
            true => vec![Item::at(&[], 0).clone(); numbers.len()],
            false => self.store.items(id, &numbers).await?,
        };
        let items = items.into_iter().zip(numbers).map(|(item, number)| PlanItem {
            number,
            position: item.position,
            fingerprint: frozen.manifest.causes[item.cause as usize].fingerprint.clone(),
            target: frozen.manifest.target_of(item.cause, plan.chosen_target()).unwrap_or_default().into(),
            message_id: item.message_id().map(Into::into),
            correlation_id: item.ids.and_then(|ids| ids.correlation),
            size: item.size,
            attempts: item.attempts,
            outcome: ledger.result(number).outcome(),
            why: ledger.result(number).failure().map(|failure| failure.explain().into()),
        });
        Ok(ItemPage { matched: matching().count() as u64, items: items.collect() })
    }

    pub async fn status(&self, _: &Actor) -> Result<Status> {
        Ok(self.store.status().await?)
    }
}
