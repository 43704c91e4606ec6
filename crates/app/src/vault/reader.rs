//! One shelf of the vault, as a source. Reading it holds nothing.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering::Relaxed},
};

use async_trait::async_trait;
use dlqw_broker::{Delivery, Error, Holding, Reader, Receipt, Result, SourceFacts};
use dlqw_domain::{
    message::{Message, Value},
    plan::Action,
    vault::{Reason, Shelf},
};
use dlqw_store::{Berth, Extent, StoredPlan, VaultKey, VaultRow};

use crate::App;

/// Shown as headers, so that they can be searched and grouped by. They never leave the workbench.
const REASON_LABEL: &str = "x-dlq-workbench-vault-reason";
const UNCERTAIN_LABEL: &str = "x-dlq-workbench-vault-uncertain";

pub(crate) fn remove_labels(message: &mut Message) {
    message.properties.headers.0.retain(|(name, _)| name != REASON_LABEL && name != UNCERTAIN_LABEL);
}

/// What becomes of a row that a plan has dealt with.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Disposal {
    /// The read is only a look.
    Refuse,
    Move(Shelf, Reason),
    Erase,
}

pub(crate) fn replay_reason(plan: &StoredPlan) -> Reason {
    if plan.frozen.manifest.patch.is_some() { Reason::Edited } else { Reason::Replayed }
}

impl Disposal {
    pub fn of(plan: &StoredPlan) -> Self {
        match plan.frozen.action {
            Action::Replay => Self::Move(Shelf::Discarded, replay_reason(plan)),
            Action::Discard => Self::Move(Shelf::Discarded, Reason::Discarded),
            Action::Park => Self::Move(Shelf::Parked, Reason::Parked),
            Action::Restore | Action::Erase => Self::Erase,
        }
    }
}

pub(crate) struct VaultReader {
    app: App,
    key: VaultKey,
    shelf: Shelf,
    disposal: Disposal,
    facts: SourceFacts,
    read_through: AtomicI64,
    last: i64,
}

fn unavailable(error: impl ToString) -> Error {
    Error::Unavailable(error.to_string())
}

impl VaultReader {
    pub async fn open(app: &App, key: VaultKey, shelf: Shelf, disposal: Disposal) -> crate::Result<Arc<dyn Reader>> {
        let Extent { count, last, .. } = app.store.vault_extent(&key, shelf).await?;
        let facts = SourceFacts { depth: count, ..Default::default() };
        Ok(Arc::new(Self { app: app.clone(), key, shelf, disposal, facts, read_through: AtomicI64::new(0), last }))
    }
}

fn deliver(row: VaultRow) -> Result<Delivery> {
    let mut message = super::unpack(row.message).map_err(unavailable)?;
    message.properties.headers.set(REASON_LABEL, Value::text(row.reason.as_str()));
    if row.uncertain {
        message.properties.headers.set(UNCERTAIN_LABEL, Value::Bool(true));
    }
    Ok(Delivery { receipt: Receipt { batch: 0, tag: row.id as u64 }, message })
}

#[async_trait]
impl Reader for VaultReader {
    fn facts(&self) -> &SourceFacts {
        &self.facts
    }

    fn holding(&self) -> Holding {
        Holding::default()
    }

    async fn next(&self, _: u64) -> Result<Vec<Delivery>> {
        let page = self.app.store.vault_page(&self.key, self.shelf, self.read_through.load(Relaxed), self.last);
        let rows = page.await.map_err(unavailable)?;
        self.read_through.store(rows.last().map_or(self.last, |row| row.id), Relaxed);
        rows.into_iter().map(deliver).collect()
    }

    async fn was_complete(&self) -> bool {
        self.read_through.load(Relaxed) == self.last
    }

    async fn remove(&self, receipts: &[Receipt]) -> Result<()> {
        let (store, ids) = (&self.app.store, receipts.iter().map(|receipt| receipt.tag as i64).collect::<Vec<_>>());
        let done = match self.disposal {
            Disposal::Refuse => return Err(Error::Refused("A look removes nothing.".into())),
            Disposal::Erase => store.erase_from_vault(&self.key, self.shelf, &ids).await,
            Disposal::Move(to, reason) => {
                let erase_in = (to == Shelf::Discarded).then(|| self.app.discard_seconds());
                store
                    .move_in_vault(&self.key, &ids, (Berth::Shelf(self.shelf), Berth::Shelf(to)), reason, erase_in)
                    .await
            }
        };
        done.map_err(unavailable)
    }

    async fn leave(&self, _: &[Receipt]) -> Result<()> {
        Ok(())
    }

    async fn leave_all(&self) -> Result<()> {
        Ok(())
    }

    async fn arrivals(&self) -> Result<u64> {
        Ok(0)
    }

    async fn give_back(&self) -> Result<()> {
        Ok(())
    }
}
