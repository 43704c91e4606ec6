//! What the team knows of a queue's causes: notes, and earlier plans.

use std::collections::BTreeMap;

use dlqw_api::{CausePlan, CauseRecord, NewNote, Note, PlanQuery, Problem};
use dlqw_domain::{audit::AuditAction, cause::Fingerprint, role::Role};

use crate::{Actor, App, Result, queues::check_queue_name};

const PLANS_SEARCHED: u32 = 200;
const PLANS_PER_CAUSE: usize = 10;
const LONGEST_NOTE: usize = 2000;

impl App {
    pub async fn cause_records(&self, actor: &Actor, connection: &str, queue: &str) -> Result<Vec<CauseRecord>> {
        check_queue_name("queue", queue)?;
        let id = self.connection_for(actor, connection).await?.id;
        let filter = PlanQuery { connection: Some(connection.into()), queue: Some(queue.into()), ..Default::default() };
        let (notes, plans) =
            tokio::try_join!(self.store.notes(&id, queue), self.store.plans(&filter, None, PLANS_SEARCHED))?;

        let mut records = BTreeMap::<Fingerprint, (Option<Note>, Vec<CausePlan>)>::new();
        records.extend(notes.into_iter().map(|(fingerprint, note)| (fingerprint, (Some(note), Vec::new()))));
        for plan in plans.iter().filter(|plan| plan.course.approval.is_some() && !plan.frozen.manifest.whole_queue) {
            let frozen = &plan.frozen;
            for cause in &frozen.manifest.causes {
                let (_, earlier) = records.entry(cause.fingerprint.clone()).or_default();
                earlier.extend((earlier.len() < PLANS_PER_CAUSE).then(|| CausePlan {
                    id: frozen.id.clone(),
                    action: frozen.action,
                    state: plan.state,
                    owner: frozen.owner.clone(),
                    created_at: frozen.created_at,
                    of_cause: cause.count,
                    count: frozen.count,
                    tally: plan.tally,
                }));
            }
        }
        Ok(records.into_iter().map(|(fingerprint, (note, plans))| CauseRecord { fingerprint, note, plans }).collect())
    }

    pub async fn set_note(&self, actor: &Actor, connection: &str, request: NewNote) -> Result<()> {
        actor.require(Role::Operator)?;
        let NewNote { queue, fingerprint, text } = request;
        check_queue_name("queue", &queue)?;
        if text.chars().count() > LONGEST_NOTE {
            return Err(Problem::invalid("text", "Expected 2,000 characters at most."));
        }
        let id = self.connection_for(actor, connection).await?.id;
        let note = Note { text: text.trim().into(), by: actor.name.clone(), at: chrono::Utc::now() };
        let note = Some(&note).filter(|note| !note.text.is_empty());
        let mut change = self.store.begin().await?;
        change.set_note((&id, &queue), &fingerprint, note).await?;
        // People quote messages in notes, so the text is not audited.
        let changed = actor.did(AuditAction::NoteChanged).on_queue(connection, &queue).with("cause", fingerprint);
        Ok(change.commit(changed.with("removed", note.is_none())).await?)
    }
}
