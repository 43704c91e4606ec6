//! A queue's lease, kept alive in the background.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use dlqw_store::{Claim, Turn, Waiter};
use parking_lot::Mutex;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{App, Result};

const RETRY: Duration = Duration::from_millis(100);
const RENEWAL: Duration = Duration::from_millis(250);

/// What the holder and its keeper tell each other.
pub struct Standing {
    trusted_until: Instant,
    pub waiter: Waiter,
    pub held: u64,
    /// What an earlier reader held and the broker has not been seen to take back.
    pub stranded: u64,
    pub endangered_at_limit: Option<u32>,
}

/// Dropping it releases the queue.
pub struct QueueLease {
    pub claim: Claim,
    pub standing: Arc<Mutex<Standing>>,
    /// What a reader that vanished was holding, and how long ago its lease ran out.
    pub abandoned: Option<(u64, Duration)>,
    keeper: JoinHandle<()>,
    on_drop: DropGuard,
}

impl QueueLease {
    pub async fn acquire(app: &App, claim: Claim, on_wait: &(dyn Fn(Option<String>) + Sync)) -> Result<Self> {
        loop {
            let asked_at = Instant::now();
            // Detached, so that a caller who gives up at this moment still drops the lease that it has won.
            let attempt = app.detached({
                let (app, claim) = (app.clone(), claim.clone());
                async move {
                    Ok(match app.store.claim_queue(&claim).await? {
                        Turn::Taken { abandoned, endangered_at_limit } => {
                            let trusted_until = crate::run::trusted_until(asked_at, claim.duration);
                            let standing = Standing {
                                trusted_until,
                                waiter: Waiter::Nobody,
                                held: 0,
                                stranded: 0,
                                endangered_at_limit,
                            };
                            Ok(Self::keep(&app, claim, standing, abandoned))
                        }
                        Turn::WaitFor(holder) => Err(holder),
                    })
                }
            });
            let outcome = attempt.await?;
            on_wait(outcome.as_ref().err().cloned());
            match outcome {
                Ok(lease) => return Ok(lease),
                Err(_) if app.shutdown.is_cancelled() => return Err(super::look::shutting_down()),
                Err(_) => tokio::time::sleep(RETRY).await,
            }
        }
    }

    fn keep(app: &App, claim: Claim, standing: Standing, abandoned: Option<(u64, Duration)>) -> Self {
        let (standing, done) = (Arc::new(Mutex::new(standing)), CancellationToken::new());
        let keeper = app.tasks.spawn(keep_alive(app.clone(), claim.clone(), standing.clone(), done.clone()));
        Self { claim, standing, abandoned, keeper, on_drop: done.drop_guard() }
    }

    pub fn is_proven(&self) -> bool {
        Instant::now() < self.standing.lock().trusted_until
    }

    pub async fn release(self) {
        drop(self.on_drop);
        _ = self.keeper.await;
    }
}

async fn keep_alive(app: App, claim: Claim, standing: Arc<Mutex<Standing>>, done: CancellationToken) {
    while done.run_until_cancelled(tokio::time::sleep(RENEWAL)).await.is_some() {
        let (asked_at, held) = (Instant::now(), standing.lock().held);
        if let Ok(Some(waiter)) = app.store.renew_queue(&claim, held).await {
            let mut standing = standing.lock();
            (standing.trusted_until, standing.waiter) = (crate::run::trusted_until(asked_at, claim.duration), waiter);
        }
    }
    let Standing { held, stranded, endangered_at_limit, .. } = *standing.lock();
    // If this fails, the lease runs out by itself.
    _ = app.store.release_queue(&claim, held + stranded, endangered_at_limit).await;
}
