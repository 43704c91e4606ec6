//! One pass over an entity. It only peeks, until messages are claimed.

use std::{
    collections::HashMap,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use async_trait::async_trait;
use dlqw_domain::text::{counted, thousands};
use parking_lot::Mutex;

use super::{
    ServiceBus,
    atom::{Description, Lookup},
    entity::Entity,
    fault::NO_MESSAGE,
    locks::{Locks, MOST_HELD},
    peek::{self, Cursor, LARGEST_PAGE},
    wire::Wire,
};
use crate::{Delivery, Error, Holding, Reach, Reader, Receipt, Result, SourceFacts};

/// The rest of the locks are for the claimed messages themselves, a few pages of which are on their way at a time.
pub const REACH: Reach = Reach {
    others: (MOST_HELD - 8 * LARGEST_PAGE) as u64,
    why: "Service Bus hands a message over only after all that are ahead of it, and no more than 8,000 of those can be kept locked.",
};

/// A receipt's batch is the message's place in the pass, from 1, and its tag is the sequence number.
pub struct EntityReader {
    bus: ServiceBus,
    wire: Arc<Wire>,
    source: Entity,
    facts: SourceFacts,
    /// `None` for credentials that may not ask.
    description: Option<Description>,
    cursor: tokio::sync::Mutex<Cursor>,
    /// The place of each, by its sequence number.
    deferred: Mutex<HashMap<i64, u32>>,
    locks: OnceLock<Locks>,
    removed: AtomicU64,
}

impl EntityReader {
    pub async fn open(bus: &ServiceBus, source: Entity, lookup: Lookup, must_count: bool) -> Result<Self> {
        let description = match lookup {
            Lookup::Found(Description { is_topic: true, .. }) => {
                return Err(Error::Refused(format!(
                    "{} is a topic, which keeps no messages. Name one of its subscriptions.",
                    source.name
                )));
            }
            Lookup::Found(description) => Some(description),
            Lookup::Missing => return Err(Error::Missing(format!("There is no queue {source}."))),
            Lookup::Hidden => None,
        };
        let wire = Arc::new(Wire::open(bus).await?);
        let depth = match &description {
            Some(description) => description.depth(source.part),
            None if must_count => peek::count(&wire, &source).await?,
            None => 0,
        };
        Ok(Self {
            bus: bus.clone(),
            wire,
            source,
            facts: SourceFacts { depth, ..Default::default() },
            description,
            cursor: Cursor::at_start().into(),
            deferred: Mutex::default(),
            locks: OnceLock::new(),
            removed: AtomicU64::new(0),
        })
    }

    /// With those that this reader has removed.
    async fn depth_now(&self) -> Result<Option<u64>> {
        let removed = self.removed.load(Relaxed);
        Ok(match self.bus.describe(&self.source).await? {
            Lookup::Found(description) => Some(description.depth(self.source.part) + removed),
            _ => None,
        })
    }

    fn locks(&self) -> &Locks {
        self.locks.get_or_init(|| Locks::new(self.wire.clone(), self.source.clone()))
    }

    async fn is_there(&self, number: i64) -> Result<bool> {
        Ok(peek::page(&self.wire, &self.source, number, 1).await?.iter().any(|it| it.sequence_number == number))
    }
}

fn numbers(receipts: &[Receipt]) -> Vec<i64> {
    receipts.iter().map(|receipt| receipt.tag as i64).collect()
}

#[async_trait]
impl Reader for EntityReader {
    fn facts(&self) -> &SourceFacts {
        &self.facts
    }

    /// Locks cost the broker no memory, and it goes on counting locked messages.
    fn holding(&self) -> Holding {
        Holding::default()
    }

    async fn next(&self, _: u64) -> Result<Vec<Delivery>> {
        let mut cursor = self.cursor.lock().await;
        let first = cursor.read as u32 + 1;
        let page = cursor.next(&self.wire, &self.source).await?;
        let deferred = (first..).zip(&page).filter(|(_, it)| it.is_deferred);
        self.deferred.lock().extend(deferred.map(|(place, it)| (it.sequence_number, place)));
        let deliver = |(batch, peeked): (u32, super::message::Peeked)| Delivery {
            receipt: Receipt { batch, tag: peeked.sequence_number as u64 },
            message: peeked.message,
        };
        Ok((first..).zip(page).map(deliver).collect())
    }

    /// Microsoft does not promise that a peek visits every partition, so a shortfall is checked against the count.
    async fn was_complete(&self) -> bool {
        let cursor = self.cursor.lock().await;
        cursor.is_at_end()
            && (cursor.read >= self.facts.depth
                || !self.is_partitioned().await
                || self.depth_now().await.is_ok_and(|depth| depth.is_some_and(|depth| cursor.read >= depth)))
    }

    fn why_incomplete(&self) -> &'static str {
        "Service Bus counts more messages than peeking this partitioned entity showed."
    }

    async fn claim(&self, receipts: &[Receipt]) -> Result<Vec<Receipt>> {
        if receipts.is_empty() {
            return Ok(Vec::new());
        }
        if self.bus.0.address.read_only {
            return Err(Error::Refused("The connection is read-only.".into()));
        }
        let (locks, all) = (self.locks(), numbers(receipts));
        let (deferred, ordinary): (Vec<_>, Vec<_>) =
            locks.lacking(&all).into_iter().partition(|number| self.deferred.lock().contains_key(number));
        for number in deferred {
            match locks.acquire_deferred(number).await {
                Err(fault) if fault.is(NO_MESSAGE) => {}
                outcome => outcome?,
            }
        }
        let through = receipts.iter().map(|receipt| u64::from(receipt.batch)).max().unwrap_or_default();
        let never_delivered =
            self.deferred.lock().values().filter(|place| u64::from(**place) <= through).count() as u64;
        locks.acquire(&ordinary, through.saturating_sub(never_delivered)).await?;

        let lacking = locks.lacking(&all);
        for number in &lacking {
            if !self.is_there(*number).await? {
                continue;
            }
            let lacking = counted(lacking.len() as u64, "message");
            return Err(Error::Refused(match locks.is_full() {
                true => format!(
                    "Service Bus hands over a message only after all that are ahead of it, and {} locks did not reach \
                     {lacking}. Park or replay those ahead first.",
                    thousands(MOST_HELD as u64)
                ),
                false => format!(
                    "Service Bus would not hand over {lacking}, which another receiver seems to have locked. A lock \
                     that nobody renews runs out within 5 minutes."
                ),
            }));
        }
        Ok(receipts.iter().copied().filter(|receipt| lacking.contains(&(receipt.tag as i64))).collect())
    }

    async fn remove(&self, receipts: &[Receipt]) -> Result<()> {
        if !receipts.is_empty() {
            self.locks().complete(&numbers(receipts)).await?;
            self.removed.fetch_add(receipts.len() as u64, Relaxed);
        }
        Ok(())
    }

    async fn leave(&self, _: &[Receipt]) -> Result<()> {
        Ok(())
    }

    async fn leave_all(&self) -> Result<()> {
        Ok(())
    }

    async fn arrivals(&self) -> Result<u64> {
        let depth = if self.description.is_some() { self.depth_now().await? } else { None };
        Ok(depth.unwrap_or(0).saturating_sub(self.facts.depth))
    }

    async fn give_back(&self) -> Result<()> {
        let given_back = match self.locks.get() {
            Some(locks) => locks.give_back().await,
            None => Ok(()),
        };
        self.wire.close().await;
        Ok(given_back?)
    }
}

impl EntityReader {
    /// A subscription is partitioned if its topic is.
    async fn is_partitioned(&self) -> bool {
        let owner = Entity { subscription: None, ..self.source.clone() };
        !matches!(
            self.bus.describe(&owner).await,
            Ok(Lookup::Found(Description { is_partitioned: false, .. }) | Lookup::Hidden)
        )
    }
}
