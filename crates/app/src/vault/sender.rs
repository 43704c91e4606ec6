//! The vault as a plan's target: a message is safe once its row is committed.

use async_trait::async_trait;
use dlqw_broker::{Error, Fate, Fates, Load, Obstacle, Outgoing, Sender, Target};
use dlqw_domain::{
    message::Message,
    plan::Failure,
    vault::{NO_QUEUE, Reason, Shelf},
};
use dlqw_store::{Berth, Deposit, Lease, VaultKey};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::{App, Result, reading::Place, refused};

/// Puts a plan's messages on one shelf.
pub(crate) struct Depositor {
    app: App,
    key: VaultKey,
    shelf: Shelf,
    reason: Reason,
    lease: Option<Lease>,
}

impl Depositor {
    pub fn new(app: &App, key: VaultKey, shelf: Shelf, reason: Reason, lease: Option<Lease>) -> Self {
        Self { app: app.clone(), key, shelf, reason, lease }
    }

    /// Each message comes with its number in the plan.
    pub fn deposit<'a>(&self, messages: impl Iterator<Item = (u32, &'a Message)>) -> BoxFuture<'static, Result<()>> {
        let due_in = (self.shelf == Shelf::Discarded).then(|| self.app.discard_seconds());
        let pack = |(number, message)| {
            Ok(Deposit { message: super::pack(message)?, reason: self.reason, due_in, item: Some(number) })
        };
        let deposits: Result<Vec<_>> = messages.map(pack).collect();
        let (store, key, lease, berth) =
            (self.app.store.clone(), self.key.clone(), self.lease.clone(), Berth::Shelf(self.shelf));
        Box::pin(async move {
            let deposits = deposits?;
            if store.deposit(&key, berth, lease.as_ref(), &deposits).await?.len() < deposits.len() {
                return Err(refused("The plan's lease ran out."));
            }
            Ok(())
        })
    }
}

/// Without a depositor it takes everything and keeps nothing, which leaves the work to the source.
pub(crate) struct VaultSender {
    depositor: Option<Depositor>,
    target: [Target; 1],
    /// Ends with the latest write. Rows are numbered as they are written, so taking turns keeps the queue's order.
    latest: Mutex<Option<oneshot::Receiver<()>>>,
}

impl VaultSender {
    pub fn new(depositor: Option<Depositor>, place: &Place) -> Self {
        let obstacle = (place.shelf.is_none() && place.connection.settings.read_only).then_some(Obstacle::ReadOnly);
        let target =
            Target { queue: NO_QUEUE.into(), obstacle, load: Load::default(), has_way_back: Box::new(|_| true) };
        Self { depositor, target: [target], latest: Mutex::default() }
    }
}

#[async_trait]
impl Sender for VaultSender {
    fn targets(&self) -> &[Target] {
        &self.target
    }

    fn adapt(&self, _: usize, _: &mut Message) -> std::result::Result<Vec<&'static str>, Failure> {
        Ok(Vec::new())
    }

    async fn load(&self, _: usize) -> dlqw_broker::Result<Option<Load>> {
        Ok(Some(Load::default()))
    }

    async fn finished_count(&self, _: usize) -> dlqw_broker::Result<Option<u64>> {
        Ok(None)
    }

    fn send(&self, messages: &[Outgoing]) -> BoxFuture<'static, Fates> {
        let count = messages.len();
        let Some(depositor) = &self.depositor else { return Box::pin(async move { (vec![Fate::Safe; count], None) }) };
        let depositing = depositor.deposit(messages.iter().map(|outgoing| (outgoing.number, &outgoing.message)));
        let (ours, ended) = oneshot::channel();
        let before = self.latest.lock().replace(ended);
        let writing = tokio::spawn(async move {
            let _until_written = ours;
            if let Some(before) = before {
                _ = before.await;
            }
            depositing.await
        });
        Box::pin(async move {
            match writing.await.map_err(crate::crashed).flatten() {
                Ok(()) => (vec![Fate::Safe; count], None),
                Err(problem) => (vec![Fate::Unknown; count], Some(Error::Unavailable(problem.message))),
            }
        })
    }

    fn is_blocked(&self) -> bool {
        false
    }

    // Each write has its own timeout, and its lease.
    fn cut(&self) {}

    async fn close(&self) {}
}
