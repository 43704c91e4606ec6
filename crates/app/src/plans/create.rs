//! Making a plan, from an inspection or from the rest of another, and changing its settings.

use dlqw_api::{InspectionState, NewEdit, NewPark, NewPlan, Plan, PlanRest, Problem};
use dlqw_domain::{
    audit::AuditAction,
    id::PlanId,
    patch::Patch,
    plan::{Action, Item, Manifest, Outcome, PlanCause, PlanState, Settings, Step, Tally},
    role::Role,
};
use dlqw_payload::edit::Editor;
use dlqw_store::{Course, Frozen, StoredPlan, digest_items, random};

use super::{
    advance, event,
    settings::{TARGET_FIELD, check_action, check_origins, check_settings, insist_on_copy},
    state_after,
};
use crate::{Actor, App, Result, compute, not_found, queues::check_queue_name, reading::Place, refused};

fn frozen(
    actor: &Actor,
    action: Action,
    place: &Place,
    namespace: String,
    manifest: Manifest,
    items: &[Item],
) -> Frozen {
    Frozen {
        id: PlanId::from_random(random()),
        action,
        connection_id: place.connection.id.clone(),
        connection: place.connection.settings.name.clone(),
        namespace,
        queue: place.queue.clone(),
        shelf: place.shelf,
        owner: actor.name.clone(),
        parent: None,
        count: manifest.causes.iter().map(|cause| cause.count).sum(),
        manifest,
        items_digest: digest_items(items),
        created_at: chrono::Utc::now(),
    }
}

impl App {
    pub async fn create_plan(&self, actor: &Actor, request: NewPlan) -> Result<Plan> {
        self.freeze(actor, request, None).await
    }

    pub async fn create_edit(&self, actor: &Actor, request: NewEdit) -> Result<Plan> {
        actor.require(Role::Operator)?;
        let NewEdit { inspection, selection, settings, patch } = request;
        Editor::new(&patch, &self.store.mask_rules().await?.0).map_err(|why| Problem::invalid("patch", why))?;
        self.freeze(actor, NewPlan { action: Action::Replay, inspection, selection, settings }, Some(patch)).await
    }

    pub async fn create_park(&self, actor: &Actor, request: NewPark) -> Result<Plan> {
        actor.require(Role::Operator)?;
        let NewPark { connection, queue, mut settings } = request;
        check_queue_name("queue", &queue)?;
        check_action(actor, Action::Park, None, !self.config.has_vault, &mut settings)?;
        let place = Place { connection: self.connect_for(actor, &connection).await?, queue, shelf: None };
        let namespace = place.site().await?.namespace;
        let ready = place.connection.broker.depth(&place.queue).await?;
        let ready = ready.ok_or_else(|| not_found(format!("There is no queue {}.", place.queue)))?;
        let readers = self.store.queue_readers(&namespace).await?;
        let count =
            ready + readers.iter().filter(|reader| reader.queue == place.queue).map(|reader| reader.held).sum::<u64>();
        if count == 0 {
            return Err(Problem::invalid("queue", "The queue is empty, so there is nothing to park."));
        }
        let fingerprint = "0".repeat(16).parse().expect("16 hex digits");
        let causes = vec![PlanCause { fingerprint, title: "The whole queue".into(), origin: None, count }];
        let manifest = Manifest { causes, whole_queue: true, ..Default::default() };
        self.add_draft(frozen(actor, Action::Park, &place, namespace, manifest, &[]), settings, &[]).await
    }

    async fn freeze(&self, actor: &Actor, request: NewPlan, patch: Option<Patch>) -> Result<Plan> {
        actor.require(Role::Operator)?;
        let NewPlan { action, inspection, selection, mut settings } = request;
        let entry = self.current_inspection(actor, &inspection).await?;
        let view = entry.view();
        let namespace = entry.mark.lock().await.as_ref().map(|(namespace, _)| namespace.clone());
        let namespace = match (view.state, namespace) {
            (InspectionState::Failed, _) => return Err(refused("The inspection failed. Inspect the queue again.")),
            (state, Some(namespace)) if state.is_over() => namespace,
            _ => return Err(refused("The inspection has not read the queue yet. Wait for it to end.")),
        };
        let (connection, keeps_nothing) = (&entry.place.connection, !self.config.has_vault);
        check_action(actor, action, view.shelf, keeps_nothing, &mut settings)?;
        insist_on_copy(action, connection, keeps_nothing, &mut settings)?;
        check_settings(actor, connection, &view.queue, &mut settings, &Settings::default()).await?;

        let (source, has_target) = (entry.clone(), settings.target.is_some() || action != Action::Replay);
        let (mut manifest, items) = compute(move || source.snapshot.freeze(&selection, has_target)).await??;
        (manifest.patch, manifest.keeps_nothing) = (patch, keeps_nothing);
        if view.state != InspectionState::Complete {
            manifest.unread = view.depth.unwrap_or(0).saturating_sub(view.read);
        }
        if items.is_empty() {
            return Err(match manifest.without_origin {
                0 => Problem::invalid("selection", "No message matches, so there is nothing to plan."),
                _ => Problem::invalid(TARGET_FIELD, "None of these messages says where it came from. Choose a target."),
            });
        }
        check_origins(action, &manifest, &view.queue, &settings)?;
        self.add_draft(frozen(actor, action, &entry.place, namespace, manifest, &items), settings, &items).await
    }

    pub async fn plan_rest(&self, actor: &Actor, id: &PlanId, request: PlanRest) -> Result<Plan> {
        actor.require(Role::Operator)?;
        let parent = self.stored_plan(actor, id).await?;
        if !parent.state.is_final() {
            return Err(refused(format!("The plan {id} is {}. Let it end, or cancel it, first.", parent.state)));
        }
        let (ledger, all) = (self.store.ledger(&parent.frozen).await?, self.store.all_items(&parent.frozen).await?);
        let wanted: &[_] =
            if request.uncertain { &[Outcome::Uncertain] } else { &[Outcome::Failed, Outcome::NotAttempted] };
        let theirs = &parent.frozen.manifest;
        let mut manifest = Manifest { causes: Vec::new(), without_origin: 0, unread: 0, ..theirs.clone() };
        let (mut items, mut places) = (Vec::new(), vec![None; theirs.causes.len()]);
        for item in ledger.numbers(|outcome| wanted.contains(&outcome)).map(|number| Item::at(&all, number)) {
            let place = *places[item.cause as usize].get_or_insert_with(|| {
                manifest.causes.push(PlanCause { count: 0, ..theirs.causes[item.cause as usize].clone() });
                manifest.causes.len() - 1
            });
            manifest.causes[place].count += 1;
            items.extend((!theirs.whole_queue).then(|| Item { cause: place as u32, ..item.clone() }));
        }
        if manifest.causes.is_empty() {
            return Err(refused(format!("The plan {id} has no such messages left.")));
        }

        let place = Place::of_plan(self.connection_of(&parent).await?, &parent.frozen);
        let (Frozen { action, namespace, .. }, mut settings) = (parent.frozen, parent.course.settings);
        settings.overrides.retain(|_| actor.role == Role::Admin);
        check_action(actor, action, place.shelf, manifest.keeps_nothing, &mut settings)?;
        let rest = Frozen { parent: Some(id.clone()), ..frozen(actor, action, &place, namespace, manifest, &items) };
        self.add_draft(rest, settings, &items).await
    }

    async fn add_draft(&self, frozen: Frozen, settings: Settings, items: &[Item]) -> Result<Plan> {
        let course = Course { rate: settings.rate, settings, ..Default::default() };
        let plan =
            StoredPlan { frozen, state: PlanState::Draft, course, tally: Tally::default(), waiting_for: None, term: 0 };
        let mut change = self.store.begin().await?;
        tracing::Span::current().record("plan", plan.id().as_str());
        change.add_plan(&plan).await?;
        change.add_items(plan.id(), items).await?;
        let created = event(&plan.frozen.owner, AuditAction::PlanCreated, &plan).with("action", plan.frozen.action);
        change
            .commit(
                created
                    .with("settings", &plan.course.settings)
                    .with("edits", plan.frozen.manifest.patch.as_ref().map(|patch| patch.0.len()))
                    .with("shelf", plan.frozen.shelf)
                    .with("rest_of", &plan.frozen.parent),
            )
            .await?;
        self.view(plan).await
    }

    pub async fn change_settings(&self, actor: &Actor, id: &PlanId, mut settings: Settings) -> Result<Plan> {
        actor.require(Role::Operator)?;
        let seen = self.stored_plan(actor, id).await?;
        state_after(&seen, Step::Change)?;
        let connection = self.connection_of(&seen).await?;
        check_action(actor, seen.frozen.action, seen.frozen.shelf, seen.frozen.manifest.keeps_nothing, &mut settings)?;
        insist_on_copy(seen.frozen.action, &connection, seen.frozen.manifest.keeps_nothing, &mut settings)?;
        check_settings(actor, &connection, &seen.frozen.queue, &mut settings, &seen.course.settings).await?;
        check_origins(seen.frozen.action, &seen.frozen.manifest, &seen.frozen.queue, &settings)?;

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
