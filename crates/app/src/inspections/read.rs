//! Reads a queue into its snapshot. A batch is masked while the next is being fetched.

use std::sync::Arc;

use dlqw_api::{CauseSummary, InspectionState, Timeline};
use dlqw_broker::SourceFacts;
use dlqw_domain::{
    audit::{AuditAction, AuditEvent},
    mask::MaskRules,
    message::Message,
};
use dlqw_triage::Intake;
use tokio::sync::mpsc;

use super::{Entry, notes};
use crate::{
    App, Result,
    alerts::MetCause,
    compute,
    reading::{Look, Next, Purpose},
};

pub enum Ending {
    Complete,
    Short(&'static str),
    Cancelled,
}

pub struct Report {
    pub ending: Ending,
    pub facts: SourceFacts,
    pub renewed: u64,
}

pub async fn read(app: App, entry: Arc<Entry>, rules: MaskRules) {
    let outcome = app.detached(read_queue(app.clone(), entry.clone(), rules)).await;
    let state = match outcome.as_ref().map(|report| &report.ending) {
        Ok(Ending::Complete) => InspectionState::Complete,
        Ok(Ending::Short(_)) => InspectionState::Partial,
        Ok(Ending::Cancelled) => InspectionState::Cancelled,
        Err(_) => InspectionState::Failed,
    };
    let view = entry.view();
    let event = entry.event(AuditEvent::new(&view.started_by, AuditAction::InspectionEnded));
    if let Err(error) =
        app.store.audit(event.with("state", state).with("depth", view.depth).with("read", view.read)).await
    {
        tracing::warn!(inspection = %view.id, %error, "the end of an inspection could not be audited");
    }
    tracing::info!(inspection = %view.id, queue = view.queue, %state, read = view.read, "inspection ended");
    let seconds = (chrono::Utc::now() - view.started_at).as_seconds_f64();
    app.metrics.inspections.with_label_values(&[state.as_str()]).observe(seconds);
    match outcome {
        Ok(report) => {
            entry.end(state, notes::about(&report, &entry.snapshot), None);
            if let Err(problem) = learn(&app, entry, &report).await {
                tracing::warn!(inspection = %view.id, %problem, "an inspection's causes could not be remembered");
            }
        }
        Err(problem) => entry.end(state, Vec::new(), Some(problem)),
    }
}

/// Keeps what alerts need: which causes there are, and how old the messages are.
async fn learn(app: &App, entry: Arc<Entry>, report: &Report) -> Result<()> {
    let place = entry.place.clone();
    let summary = compute(move || entry.snapshot.summary(&Default::default())).await??;
    let met = |cause: CauseSummary| MetCause { fingerprint: cause.fingerprint, title: cause.title, count: cause.count };
    app.meet_causes(&place, &Vec::from_iter(summary.causes.into_iter().map(met))).await?;
    let is_whole = matches!(report.ending, Ending::Complete) && place.shelf.is_none();
    // A message that failed longer ago than its TTL has been renewed or moved, so its time of failure tells nothing.
    let is_telling = |timeline: &Timeline| {
        let age = (chrono::Utc::now() - timeline.start).num_seconds().max(0) as u64;
        report.renewed == 0 && report.facts.limits.ttl.is_some_and(|ttl| age < ttl.as_secs() + timeline.step_seconds)
    };
    match summary.timeline.filter(|timeline| is_whole && is_telling(timeline)) {
        Some(timeline) => app.learn_ages(&place, &timeline).await,
        None => Ok(()),
    }
}

async fn read_queue(app: App, entry: Arc<Entry>, rules: MaskRules) -> Result<Report> {
    let purpose = Purpose::of_person("an inspection", &entry.view().started_by);
    let on_wait = |holder: Option<String>| {
        let mut status = entry.status.lock();
        status.state = if holder.is_some() { InspectionState::Waiting } else { InspectionState::Reading };
        status.waiting_for = holder;
    };
    let Some(look) = entry.cancel.run_until_cancelled(Look::open(&app, &entry.place, purpose, &on_wait)).await else {
        return Ok(Report { ending: Ending::Cancelled, facts: SourceFacts::default(), renewed: 0 });
    };
    let look = look?;
    let facts = look.reader.facts().clone();
    entry.status.lock().depth = Some(facts.depth);
    *entry.mark.lock().await = Some((look.namespace().into(), app.store.latest_batch().await?));

    let (batches, mut to_mask) = mpsc::channel::<Vec<Message>>(2);
    let masking = compute({
        let (entry, key) = (entry.clone(), app.store.message_hash_key());
        move || {
            let new_intake = || Intake::new(&rules, &entry.options, key);
            entry.snapshot.fill(new_intake, std::iter::from_fn(|| to_mask.blocking_recv()))
        }
    });
    let reading = async {
        let ending = fetch(&app, &entry, &look, batches).await;
        let renewed = look.close(!matches!(ending, Ok(Ending::Complete | Ending::Short(_)))).await;
        Result::Ok(Report { ending: ending?, facts, renewed: renewed? })
    };
    let (report, returns) = tokio::join!(reading, masking);
    for some in returns?.chunks(20_000) {
        app.store.record_returns(&entry.place.queue, some).await?;
    }
    report
}

async fn fetch(app: &App, entry: &Entry, look: &Look, batches: mpsc::Sender<Vec<Message>>) -> Result<Ending> {
    while !entry.cancel.is_cancelled() {
        if !app.inspections.trim(&app.config) && !look.reader.was_complete().await {
            return Ok(Ending::Short("The server's memory for snapshots is full (DLQW_SNAPSHOT_MEMORY_MB)."));
        }
        let (receipts, messages): (Vec<_>, Vec<_>) = match look.next().await? {
            Next::Messages(deliveries) => {
                deliveries.into_iter().map(|delivery| (delivery.receipt, delivery.message)).unzip()
            }
            Next::End => return Ok(Ending::Complete),
            Next::Short(why) => return Ok(Ending::Short(why)),
        };
        if batches.send(messages).await.is_err() {
            break;
        }
        look.leave(&receipts).await?;
    }
    Ok(Ending::Cancelled)
}
