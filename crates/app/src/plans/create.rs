//! Making a plan, from an inspection or from the rest of another, and changing its settings.

use dlqw_api::{InspectionState, NewPlan, Plan, PlanRest, Problem};
use dlqw_domain::{
    audit::AuditAction,
    id::PlanId,
    plan::{Item, Manifest, Outcome, PlanCause, PlanState, Settings, Step, Tally},
    role::Role,
};
use dlqw_store::{Course, Frozen, StoredPlan, digest_items, random};

use super::{advance, event, state_after};
use crate::{Actor, App, Result, compute, connections::Connected, queues::check_queue_name, refused};

const TARGET_FIELD: &str = "settings.target";

/// Checks the settings on their own. `before` are those that they replace.
async fn check_settings(
    actor: &Actor,
    connection: &Connected,
    queue: &str,
    settings: &mut Settings,
    before: &Settings,
) -> Result<()> {
    settings.overrides.sort_unstable();
    settings.overrides.dedup();
    settings.target.take_if(|target| target.trim().is_empty());
    // An override was granted for the target that the admin saw.
    let is_granted = |lifted| before.overrides.contains(lifted) && before.target == settings.target;
    if !settings.overrides.iter().all(is_granted) {
        actor.require(Role::Admin)?;
    }
    if settings.halt_percent > 100 {
        return Err(Problem::invalid("settings.halt_percent", "Expected a percentage from 0 to 100."));
    }
    if settings.max_target_depth == Some(0) {
        return Err(Problem::invalid("settings.max_target_depth", "Expected 1 or more."));
    }
    let Some(target) = &mut settings.target else { return Ok(()) };
    check_queue_name(TARGET_FIELD, target)?;
    if !connection.broker.has_queue(target).await? {
        *target = target.trim().into();
        if !connection.broker.has_queue(target).await? {
            return Err(Problem::invalid(TARGET_FIELD, format!("There is no queue {target}.")));
        }
    }
    if target == queue {
        return Err(Problem::invalid(TARGET_FIELD, "This is the queue that the messages are in."));
    }
    Ok(())
}

/// Without a chosen target, each message needs an origin other than where it is.
fn check_origins(manifest: &Manifest, queue: &str, settings: &Settings) -> Result<()> {
    let is_stuck = |cause: &PlanCause| cause.origin.as_deref().is_none_or(|origin| origin == queue);
    if settings.target.is_none() && manifest.causes.iter().any(is_stuck) {
        return Err(Problem::invalid(
            TARGET_FIELD,
            "Some of the messages name no other queue as their origin. Choose a target.",
        ));
    }
    Ok(())
}

impl App {
    pub async fn create_plan(&self, actor: &Actor, request: NewPlan) -> Result<Plan> {
        actor.require(Role::Operator)?;
        let NewPlan { action, inspection, selection, mut settings } = request;
        let entry = self.current_inspection(&inspection).await?;
        let view = entry.view();
        let namespace = entry.mark.lock().await.as_ref().map(|(namespace, _)| namespace.clone());
        let namespace = match (view.state, namespace) {
            (InspectionState::Failed, _) => return Err(refused("The inspection failed. Inspect the queue again.")),
            (state, Some(namespace)) if state.is_over() => namespace,
            _ => return Err(refused("The inspection has not read the queue yet. Wait for it to end.")),
        };
        let connection = &entry.place.connection;
        check_settings(actor, connection, &view.queue, &mut settings, &Settings::default()).await?;

        let (source, has_target) = (entry.clone(), settings.target.is_some());
        let (mut manifest, items) = compute(move || source.snapshot.freeze(&selection, has_target)).await??;
        if view.state != InspectionState::Complete {
            manifest.unread = view.depth.unwrap_or(0).saturating_sub(view.read);
        }
        if items.is_empty() {
            return Err(match manifest.without_origin {
                0 => Problem::invalid("selection", "No message matches, so there is nothing to plan."),
                _ => Problem::invalid(TARGET_FIELD, "None of these messages says where it came from. Choose a target."),
            });
        }
        check_origins(&manifest, &view.queue, &settings)?;
        let frozen = Frozen {
            id: PlanId::from_random(random()),
            action,
            connection_id: connection.id.clone(),
            connection: view.connection,
            namespace,
            queue: view.queue,
            owner: actor.name.clone(),
            parent: None,
            count: items.len() as u64,
            manifest,
            items_digest: digest_items(&items),
            created_at: chrono::Utc::now(),
        };
        self.add_draft(frozen, settings, &items).await
    }

    pub async fn plan_rest(&self, actor: &Actor, id: &PlanId, request: PlanRest) -> Result<Plan> {
        actor.require(Role::Operator)?;
        let parent = self.stored_plan(id).await?;
        if !parent.state.is_final() {
            return Err(refused(format!("The plan {id} is {}. Let it end, or cancel it, first.", parent.state)));
        }
        let (ledger, all) =
            (self.store.ledger(&parent.frozen).await?, self.store.all_items(id, parent.frozen.count).await?);
        let wanted: &[_] =
            if request.uncertain { &[Outcome::Uncertain] } else { &[Outcome::Failed, Outcome::NotAttempted] };
        let numbers = ledger.numbers(|outcome| wanted.contains(&outcome));
        let mut items: Vec<_> = numbers.map(|number| all[number as usize - 1].clone()).collect();
        if items.is_empty() {
            return Err(refused(format!("The plan {id} has no such messages left.")));
        }

        let (mut manifest, mut places) = (Manifest::default(), vec![None; parent.frozen.manifest.causes.len()]);
        for item in &mut items {
            let place = *places[item.cause as usize].get_or_insert_with(|| {
                manifest
                    .causes
                    .push(PlanCause { count: 0, ..parent.frozen.manifest.causes[item.cause as usize].clone() });
                manifest.causes.len() - 1
            });
            item.cause = place as u32;
            manifest.causes[place].count += 1;
        }
        let frozen = Frozen {
            id: PlanId::from_random(random()),
            owner: actor.name.clone(),
            parent: Some(id.clone()),
            count: items.len() as u64,
            manifest,
            items_digest: digest_items(&items),
            created_at: chrono::Utc::now(),
            ..parent.frozen
        };
        let mut settings = parent.course.settings;
        settings.overrides.retain(|_| actor.role == Role::Admin);
        self.add_draft(frozen, settings, &items).await
    }

    async fn add_draft(&self, frozen: Frozen, settings: Settings, items: &[Item]) -> Result<Plan> {
        let course = Course { rate: settings.rate, settings, ..Default::default() };
        let plan =
            StoredPlan { frozen, state: PlanState::Draft, course, tally: Tally::default(), waiting_for: None, term: 0 };
        let mut change = self.store.begin().await?;
        change.add_plan(&plan).await?;
        change.add_items(plan.id(), items).await?;
        let created = event(&plan.frozen.owner, AuditAction::PlanCreated, &plan).with("action", plan.frozen.action);
        change.commit(created.with("settings", &plan.course.settings).with("rest_of", &plan.frozen.parent)).await?;
        self.view(plan).await
    }

    pub async fn change_settings(&self, actor: &Actor, id: &PlanId, mut settings: Settings) -> Result<Plan> {
        actor.require(Role::Operator)?;
        let seen = self.stored_plan(id).await?;
        state_after(&seen, Step::Change)?;
        let connection = self.connection_of(&seen).await?;
        check_settings(actor, &connection, &seen.frozen.queue, &mut settings, &seen.course.settings).await?;
        check_origins(&seen.frozen.manifest, &seen.frozen.queue, &settings)?;

        let (mut change, mut plan) = self.lock_plan(actor, id).await?;
        if plan.course.settings != seen.course.settings {
            return Err(refused("Someone else has just changed the settings. Look at them, and try again."));
        }
        advance(&mut plan, Step::Change, None)?;
        (plan.course.rate, plan.course.settings) = (settings.rate, settings);
        if !plan.course.editors.contains(&actor.name) {
            plan.course.editors.push(actor.name.clone());
        }
        change.save_plan(&plan, None).await?;
        change
            .commit(event(&actor.name, AuditAction::PlanChanged, &plan).with("settings", &plan.course.settings))
            .await?;
        self.view(plan).await
    }
}
