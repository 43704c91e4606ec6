//! One read of the whole queue, which leaves it as it was.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use dlqw_broker::{Broker, Reader, Site};
use dlqw_domain::{
    message::Message,
    text::{counted, thousands},
};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::progress::Progress;

/// The broker's count of held messages is a statistic, which lags by up to half of this.
const PATIENCE: Duration = Duration::from_secs(12);
/// The time that a batch on its way gets after an interruption, so that it is given back in good order.
const GRACE: Duration = Duration::from_secs(3);

/// Ctrl-C and its like, caught so that messages are given back and no partial file stays.
pub struct Interruption(CancellationToken);

impl Interruption {
    pub fn listen() -> Result<Self> {
        let token = CancellationToken::new();
        for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
            let (mut signals, token) = (signal(kind)?, token.clone());
            tokio::spawn(async move { signals.recv().await.map(|()| token.cancel()) });
        }
        Ok(Self(token))
    }

    pub fn check(&self) -> Result<()> {
        ensure!(!self.0.is_cancelled(), INTERRUPTED);
        Ok(())
    }

    pub async fn unless_interrupted<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.0.run_until_cancelled(work).await.context(INTERRUPTED)
    }

    async fn with_grace<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let mut work = std::pin::pin!(work);
        match self.0.run_until_cancelled(&mut work).await {
            Some(done) => Ok(done),
            None => tokio::time::timeout(GRACE, work).await.ok().context(INTERRUPTED),
        }
    }
}

const INTERRUPTED: &str = "interrupted, so no file was written";

pub struct Pass {
    reader: Arc<dyn Reader>,
    budget: u64,
}

impl Pass {
    pub fn new(reader: Arc<dyn Reader>, site: &Site) -> Self {
        Self { reader, budget: site.budget(None) }
    }

    /// Without a server there is no lease on the queue, and what another reader holds would be missing.
    pub async fn when_alone(broker: &dyn Broker, queue: &str) -> Result<Self> {
        let (site, began, mut progress) = (broker.site().await?, Instant::now(), Progress::new("Connecting"));
        loop {
            let reader = broker.read(queue).await?;
            let held = reader.facts().held_elsewhere;
            if held == 0 {
                return Ok(Self::new(reader, &site));
            }
            reader.give_back().await?;
            ensure!(
                began.elapsed() < PATIENCE,
                "another reader holds {} of {queue}, which the dump would lack; try again when it has finished",
                counted(held, "message")
            );
            progress.update(0, None, Some("another reader, to give back what it holds"));
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }

    /// 0 if the broker does not say.
    pub fn depth(&self) -> u64 {
        self.reader.facts().depth
    }

    pub async fn close(self) -> Result<()> {
        Ok(self.reader.give_back().await?)
    }

    /// Fails unless it has visited every message.
    pub async fn each(self, interruption: &Interruption, visit: impl FnMut(&Message) -> Result<()>) -> Result<()> {
        let read = self.read(interruption, visit).await;
        read.and(self.close().await)
    }

    async fn read(&self, interruption: &Interruption, mut visit: impl FnMut(&Message) -> Result<()>) -> Result<()> {
        let (reader, mut progress, mut count) = (&self.reader, Progress::new("Reading"), 0);
        loop {
            interruption.check()?;
            let allowance = self.budget.saturating_sub(reader.holding().cost);
            ensure!(
                allowance > 0 || reader.was_complete().await,
                "holding more than {} of the {} would take too much of the broker's memory, so no file was written; \
                 park the queue with the workbench, and export it from the vault",
                thousands(count),
                counted(self.depth(), "message")
            );
            let deliveries = interruption.with_grace(reader.next(allowance)).await??;
            if deliveries.is_empty() {
                ensure!(reader.was_complete().await, "{} No file was written.", reader.why_incomplete());
                return Ok(());
            }
            deliveries.iter().try_for_each(|delivery| visit(&delivery.message))?;
            reader.leave(&Vec::from_iter(deliveries.iter().map(|delivery| delivery.receipt))).await?;
            count += deliveries.len() as u64;
            progress.update(count, (self.depth() > 0).then(|| self.depth().max(count)), None);
        }
    }
}
