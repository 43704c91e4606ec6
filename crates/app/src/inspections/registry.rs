//! The inspections in this server's memory.

use std::{
    collections::HashMap,
    sync::{Arc, atomic::AtomicBool},
    time::Instant,
};

use dlqw_api::{Inspection, InspectionState, Problem, ProblemKind};
use dlqw_domain::{audit::AuditEvent, cause::QueueOptions, id::InspectionId};
use dlqw_store::{Extent, random};
use dlqw_triage::Snapshot;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::{Result, process::Config, reading::Place};

const MOST_UNFINISHED: usize = 64;
const MOST_ENTRIES: usize = 1000;

pub(crate) struct Entry {
    pub place: Place,
    /// For a shelf of the vault, how it stood as the read was asked for.
    pub extent: Option<Extent>,
    pub snapshot: Snapshot,
    pub mask_revision: i32,
    pub options: QueueOptions,
    pub cancel: CancellationToken,
    /// The queue's namespace, and the latest batch of a plan that the snapshot reflects. Set as the read begins.
    pub mark: tokio::sync::Mutex<Option<(String, i64)>>,
    pub status: Mutex<Inspection>,
    /// A raw export has broken off, perhaps at a message that was no longer there.
    pub is_doubted: AtomicBool,
    used_at: Mutex<Instant>,
}

impl Entry {
    pub fn new(
        place: Place,
        by: &str,
        (mask_revision, options): (i32, QueueOptions),
        cancel: CancellationToken,
    ) -> Self {
        let status = Inspection {
            id: InspectionId::from_random(random()),
            connection: place.connection.settings.name.clone(),
            queue: place.queue.clone(),
            shelf: place.shelf,
            state: InspectionState::Reading,
            started_by: by.into(),
            started_at: chrono::Utc::now(),
            depth: None,
            read: 0,
            departed: 0,
            waiting_for: None,
            notes: Vec::new(),
            problem: None,
        };
        let (snapshot, mark, used_at) = (Snapshot::default(), Default::default(), Mutex::new(Instant::now()));
        Self {
            place,
            extent: None,
            snapshot,
            mask_revision,
            options,
            cancel,
            mark,
            status: Mutex::new(status),
            is_doubted: false.into(),
            used_at,
        }
    }

    pub fn view(&self) -> Inspection {
        let status = self.status.lock().clone();
        Inspection { read: self.snapshot.len(), departed: self.snapshot.departed(), ..status }
    }

    pub fn event(&self, event: AuditEvent) -> AuditEvent {
        let status = self.status.lock();
        event.on_queue(&status.connection, &status.queue).with("inspection", &status.id).with("shelf", status.shelf)
    }

    pub fn end(&self, state: InspectionState, notes: Vec<String>, problem: Option<Problem>) {
        let mut status = self.status.lock();
        (status.state, status.notes, status.problem, status.waiting_for) = (state, notes, problem, None);
        *self.used_at.lock() = Instant::now();
    }

    fn state(&self) -> InspectionState {
        self.status.lock().state
    }

    fn can_stand_for(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.place.connection, &other.place.connection);
        (&ours.id, &ours.settings, &self.place.queue) == (&theirs.id, &theirs.settings, &other.place.queue)
            && (self.place.shelf, self.extent) == (other.place.shelf, other.extent)
            // There is no other way to ask for a fresh read of a shelf.
            && (self.extent.is_none() || self.state() != InspectionState::Partial)
            && (self.mask_revision, &self.options) == (other.mask_revision, &other.options)
            && !self.cancel.is_cancelled()
            && self.state() != InspectionState::Failed
    }
}

#[derive(Default)]
pub(crate) struct Registry(Mutex<HashMap<InspectionId, Arc<Entry>>>);

fn latest_like(entries: &HashMap<InspectionId, Arc<Entry>>, fresh: &Entry) -> Option<Arc<Entry>> {
    entries
        .values()
        .filter(|entry| entry.can_stand_for(fresh))
        .max_by_key(|entry| entry.status.lock().started_at)
        .cloned()
}

impl Registry {
    pub fn latest_like(&self, fresh: &Entry) -> Option<Arc<Entry>> {
        latest_like(&self.0.lock(), fresh)
    }
    /// Gives the entry to use, and whether it is the fresh one.
    pub fn admit(&self, fresh: Entry, reuse: bool) -> Result<(Arc<Entry>, bool)> {
        let mut entries = self.0.lock();
        if let Some(latest) = latest_like(&entries, &fresh).filter(|_| reuse) {
            *latest.used_at.lock() = Instant::now();
            return Ok((latest, false));
        }
        if entries.values().filter(|entry| !entry.state().is_over()).count() >= MOST_UNFINISHED {
            let why = format!("{MOST_UNFINISHED} inspections are under way. Try again when some have ended.");
            return Err(Problem::new(ProblemKind::Throttled, why));
        }
        let entry = Arc::new(fresh);
        entries.insert(entry.view().id, entry.clone());
        Ok((entry, true))
    }

    pub fn get(&self, id: &InspectionId) -> Option<Arc<Entry>> {
        self.0.lock().get(id).inspect(|entry| *entry.used_at.lock() = Instant::now()).cloned()
    }

    pub fn remove(&self, id: &InspectionId) {
        if let Some(entry) = self.0.lock().remove(id) {
            entry.cancel.cancel();
        }
    }

    pub fn memory_bytes(&self) -> u64 {
        self.0.lock().values().map(|entry| entry.snapshot.memory_bytes()).sum()
    }

    /// Drops what has gone unused for too long, then the least recently used while memory is short. The most recently
    /// used stays, as its read stopped at the cap. Says whether there is room to read on.
    pub fn trim(&self, config: &Config) -> bool {
        let mut entries = self.0.lock();
        entries
            .retain(|_, entry| !entry.state().is_over() || entry.used_at.lock().elapsed() < config.snapshot_lifetime);
        let mut total: u64 = entries.values().map(|entry| entry.snapshot.memory_bytes()).sum();
        while (total > config.snapshot_memory && entries.len() > 1) || entries.len() > MOST_ENTRIES {
            let finished = entries.iter().filter(|(_, entry)| entry.state().is_over());
            let Some((id, entry)) = finished.min_by_key(|(_, entry)| *entry.used_at.lock()) else { break };
            total = total.saturating_sub(entry.snapshot.memory_bytes());
            let id = id.clone();
            entries.remove(&id);
        }
        total <= config.snapshot_memory
    }
}
