//! Inspections: one read of a queue into a masked snapshot, and the questions asked of it.

mod export;
mod notes;
mod read;
mod registry;
mod reveal;

pub use export::ExportStream;
pub(crate) use registry::{Entry, Registry};

use std::{collections::HashMap, sync::Arc};

use dlqw_api::{Inspection, InspectionState, MessageView, NewInspection, NewVaultInspection, Problem, ProblemKind};
use dlqw_domain::{audit::AuditAction, id::InspectionId, vault::Shelf};
use dlqw_triage::Snapshot;

use crate::{Actor, App, Result, compute, not_found, queues::check_queue_name, reading::Place};

impl App {
    pub async fn open_inspection(&self, actor: &Actor, request: NewInspection) -> Result<Inspection> {
        self.inspect(actor, request, None).await
    }

    pub async fn open_vault_inspection(&self, actor: &Actor, request: NewVaultInspection) -> Result<Inspection> {
        let NewVaultInspection { connection, queue, shelf } = request;
        self.inspect(actor, NewInspection { connection, queue, reuse: true }, Some(shelf)).await
    }

    async fn inspect(&self, actor: &Actor, request: NewInspection, shelf: Option<Shelf>) -> Result<Inspection> {
        check_queue_name("queue", &request.queue)?;
        let connection = self.connect_for(actor, &request.connection).await?;
        let (rules, mask_revision) = self.store.mask_rules().await?;
        let options = self.store.queue_options(&connection.id, &request.queue).await?;
        let place = Place { connection, queue: request.queue, shelf };
        let mut fresh = Entry::new(place, &actor.name, (mask_revision, options), self.shutdown.child_token());
        if let Some(shelf) = shelf {
            fresh.extent = Some(self.store.vault_extent(&fresh.place.vault_key(), shelf).await?);
        }

        if let Some(latest) = self.inspections.latest_like(&fresh).filter(|_| request.reuse) {
            // One that turns out to be stale removes itself.
            _ = self.drop_departed(&latest).await;
        }
        let (app, event) = (self.clone(), actor.did(AuditAction::InspectionOpened));
        // Detached, since others may join the entry as soon as it is in the registry.
        let opening = self.detached(async move {
            let (entry, is_new) = app.inspections.admit(fresh, request.reuse)?;
            let audited = app.store.audit(entry.event(event).with("shared", !is_new)).await.map_err(Problem::from);
            match (&audited, is_new) {
                (Ok(()), true) => _ = app.tasks.spawn(read::read(app.clone(), entry.clone(), rules)),
                (Err(problem), true) => entry.end(InspectionState::Failed, Vec::new(), Some(problem.clone())),
                _ => {}
            }
            audited.map(|()| entry)
        });
        Ok(self.current_inspection(actor, &opening.await?.view().id).await?.view())
    }

    /// The entry, with what has since left its queue taken out.
    pub(crate) async fn current_inspection(&self, actor: &Actor, id: &InspectionId) -> Result<Arc<Entry>> {
        let entry = self.inspections.get(id).filter(|entry| actor.sees(&entry.place.connection.settings.name));
        let entry = entry.ok_or_else(|| gone("This inspection has expired, or is on another server."))?;
        if self.store.mask_rules().await?.1 != entry.mask_revision {
            self.inspections.remove(id);
            return Err(gone("The masking rules have changed."));
        }
        self.drop_departed(&entry).await?;
        Ok(entry)
    }

    async fn drop_departed(&self, entry: &Entry) -> Result<()> {
        let mut mark = entry.mark.lock().await;
        let Some((namespace, seen_batch)) = mark.as_mut() else { return Ok(()) };
        let (mut by_plan, mut latest) = (HashMap::<_, Vec<_>>::new(), *seen_batch);
        for batch in self.store.batches_after(namespace, &entry.place.queue, *seen_batch).await? {
            if batch.is_by_count {
                self.inspections.remove(&entry.view().id);
                return Err(gone("The queue's messages have been parked since."));
            }
            let Some(sent) = batch.sent else { break };
            by_plan.entry(batch.plan).or_default().extend(sent);
            latest = batch.id;
        }
        let mut hashes = Vec::new();
        for (plan, numbers) in by_plan {
            hashes.extend(self.store.items(&plan, &numbers).await?.iter().map(|item| item.hash));
        }
        if !hashes.is_empty() {
            entry.snapshot.depart(&hashes);
        }
        *seen_batch = latest;
        Ok(())
    }

    pub async fn inspection(&self, actor: &Actor, id: &InspectionId) -> Result<Inspection> {
        Ok(self.current_inspection(actor, id).await?.view())
    }

    pub async fn cancel_inspection(&self, actor: &Actor, id: &InspectionId) -> Result<Inspection> {
        let entry = self.current_inspection(actor, id).await?;
        if !entry.view().state.is_over() {
            self.store.audit(entry.event(actor.did(AuditAction::InspectionCancelled))).await?;
            entry.cancel.cancel();
        }
        Ok(entry.view())
    }

    /// Any question to the masked snapshot, which every role may ask.
    pub async fn ask_snapshot<T: Send + 'static>(
        &self,
        actor: &Actor,
        id: &InspectionId,
        question: impl FnOnce(&Snapshot) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let entry = self.current_inspection(actor, id).await?;
        compute(move || question(&entry.snapshot)).await?
    }

    pub async fn message(&self, actor: &Actor, id: &InspectionId, position: u32) -> Result<MessageView> {
        self.ask_snapshot(actor, id, move |snapshot| snapshot.message(position).ok_or_else(|| no_message(position)))
            .await
    }
}

fn gone(why: &str) -> Problem {
    Problem::new(ProblemKind::Gone, format!("{why} Inspect the queue again."))
}

fn no_message(position: u32) -> Problem {
    not_found(format!("This inspection has no message {position}."))
}
