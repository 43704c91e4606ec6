//! After a send: a message leaves the source only once its copy is safe, and then its result is recorded.

use std::time::{Duration, Instant};

use dlqw_broker::{Fate, Fates, Receipt};
use dlqw_domain::{
    message::Message,
    plan::{Failure, Outcome},
};
use dlqw_store::ItemResult;
use futures_util::future::BoxFuture;
use tokio::sync::{OwnedSemaphorePermit, mpsc};

use super::{Going, Stop, keeper::GLANCE, plan_run::Run};
use crate::reading::Look;

/// How long a plan that is asked to stop waits for confirms, after which they count as uncertain.
const PATIENCE_WHEN_STOPPING: Duration = Duration::from_secs(10);
const UNSENT_AT_ONCE: usize = 20_000;

pub struct Flight {
    pub batch: i64,
    /// Each item, its message, and why it was not sent. The others have their fates, in order.
    pub parts: Vec<(u32, Receipt, Option<Failure>)>,
    /// Those to keep in the vault once they are sent, each with its place in `parts`.
    pub originals: Vec<(usize, Message)>,
    pub fates: BoxFuture<'static, Fates>,
    pub _permit: OwnedSemaphorePermit,
}

impl Run {
    /// After a fault it takes no new flights, but still settles those on their way.
    pub async fn settle(&self, look: &Look, mut flights: mpsc::UnboundedReceiver<Flight>) -> Going {
        let mut outcome = Ok(());
        while let Some(flight) = flights.recv().await {
            outcome = outcome.and(self.settle_one(look, flight).await);
            if outcome.is_err() {
                flights.close();
            }
        }
        outcome
    }

    async fn settle_one(&self, look: &Look, Flight { batch, parts, originals, fates, _permit }: Flight) -> Going {
        let (fates, fault) = self.await_fates(fates).await;
        let mut fates = fates.into_iter();
        let fate_of =
            |failure: Option<Failure>| failure.map(Fate::Failed).or_else(|| fates.next()).unwrap_or(Fate::Unknown);
        let fates: Vec<_> = parts.iter().map(|(.., failure)| *failure).map(fate_of).collect();
        let receipts = |is_safe: bool| {
            let meant = parts.iter().zip(&fates).filter(|(_, fate)| (**fate == Fate::Safe) == is_safe);
            meant.map(|((_, receipt, _), _)| *receipt).collect::<Vec<_>>()
        };

        let sent = originals.iter().filter(|(place, _)| fates[*place] == Fate::Safe);
        let sent: Vec<_> = sent.map(|(place, original)| (parts[*place].0, original)).collect();
        let removed = async {
            self.outfitter.keep(&sent).await?;
            look.remove(&receipts(true)).await
        };
        let removed = removed.await;
        let result_of = |fate: &Fate| match fate {
            Fate::Safe if removed.is_ok() => ItemResult::SENT,
            Fate::Failed(failure) => ItemResult::failed(*failure),
            _ => ItemResult::UNCERTAIN,
        };
        let results: Vec<_> = fates.iter().map(result_of).collect();
        self.record(batch, parts.iter().map(|(number, ..)| *number), &results).await?;
        fault.map_or(Ok(()), Err)?;
        removed?;
        Ok(look.leave(&receipts(false)).await?)
    }

    /// An alarm holds confirms back, and the broker delivers what it has buffered when that ends, so this waits.
    async fn await_fates(&self, mut fates: BoxFuture<'static, Fates>) -> Fates {
        let (sender, since) = (&self.outfitter.sender, Instant::now());
        loop {
            if let Ok(fates) = tokio::time::timeout(GLANCE, &mut fates).await {
                return fates;
            }
            if sender.is_blocked() {
                self.keeper.set_waiting(Some("the broker's memory or disk alarm to clear".into()));
            }
            let patience = match self.keeper.check() {
                Ok(()) => self.app.config.hold.max(PATIENCE_WHEN_STOPPING),
                Err(Stop::LeaseLost) => Duration::ZERO,
                Err(_) => PATIENCE_WHEN_STOPPING,
            };
            if since.elapsed() > patience {
                sender.cut();
            }
        }
    }

    /// Records the same result for items that were not sent.
    pub async fn settle_unsent(&self, numbers: &[u32], result: ItemResult) -> Going {
        for some in numbers.chunks(UNSENT_AT_ONCE) {
            let batch = self.app.store.record_intent(&self.keeper.lease, some).await?.ok_or(Stop::LeaseLost)?;
            self.record(batch, some.iter().copied(), &vec![result; some.len()]).await?;
        }
        Ok(())
    }

    /// Rides out a database that is away for less than the lease.
    async fn record(&self, batch: i64, numbers: impl Iterator<Item = u32>, results: &[ItemResult]) -> Going {
        while self.app.store.record_results(&self.keeper.lease, batch, results).await.is_err() {
            if !self.keeper.is_proven() {
                return Err(Stop::LeaseLost);
            }
            tokio::time::sleep(GLANCE).await;
        }
        let mut progress = self.progress.lock();
        numbers.zip(results).for_each(|(number, result)| progress.ledger.set(number, *result));
        progress.settled += results.len() as u64;
        progress.sent += ItemResult::tally(results).done;
        progress.refused +=
            results.iter().filter(|result| result.failure() == Some(Failure::TargetRefused)).count() as u64;
        let [connection, queue] = self.app.metrics.place(&self.plan.frozen.connection, &self.place.queue);
        for outcome in [Outcome::Sent, Outcome::Failed, Outcome::NotFound, Outcome::Uncertain] {
            let labels = [connection, queue, outcome.as_str()];
            let count = results.iter().filter(|result| result.outcome() == outcome).count();
            self.app.metrics.outcomes.with_label_values(&labels).inc_by(count as u64);
        }
        Ok(())
    }
}
