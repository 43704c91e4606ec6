//! Keeps a plan's lease alive, and hears what people ask of the plan.

use std::{
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use dlqw_domain::plan::Rate;
use dlqw_store::{Control, Lease, StoredPlan};
use parking_lot::Mutex;

use super::{Going, Stop};
use crate::App;

const RENEWAL: Duration = Duration::from_millis(200);
pub const GLANCE: Duration = Duration::from_millis(50);

/// The database counts a lease from when it hears of it, which is later than when we asked.
pub(crate) fn trusted_until(asked_at: Instant, lease: Duration) -> Instant {
    asked_at + lease - (lease / 8).min(Duration::from_secs(1))
}

struct Standing {
    trusted_until: Instant,
    control: Control,
    waiting_for: Option<String>,
}

/// The lease is renewed for as long as a clone of this lives.
#[derive(Clone)]
pub struct Keeper {
    app: App,
    pub lease: Lease,
    standing: Arc<Mutex<Standing>>,
}

impl Keeper {
    pub fn start(app: &App, plan: &StoredPlan, asked_at: Instant) -> Self {
        let lease = Lease { plan: plan.id().clone(), term: plan.term };
        let control = Control { stopping: None, rate: plan.course.rate, all_paused: false };
        let trusted_until = trusted_until(asked_at, app.config.lease);
        let standing = Arc::new(Mutex::new(Standing { trusted_until, control, waiting_for: None }));
        tokio::spawn(renew(app.clone(), lease.clone(), Arc::downgrade(&standing)));
        Self { app: app.clone(), lease, standing }
    }

    pub fn is_proven(&self) -> bool {
        Instant::now() < self.standing.lock().trusted_until
    }

    pub fn rate(&self) -> Rate {
        self.standing.lock().control.rate
    }

    pub fn set_waiting(&self, waiting_for: Option<String>) {
        self.standing.lock().waiting_for = waiting_for;
    }

    pub fn check(&self) -> Going {
        let control = self.standing.lock().control;
        match () {
            _ if !self.is_proven() => Err(Stop::LeaseLost),
            _ if control.stopping.is_some() => Err(Stop::Asked),
            _ if control.all_paused || self.app.shutdown.is_cancelled() => Err(Stop::HandBack),
            _ => Ok(()),
        }
    }

    /// Drops the work if the run must stop first.
    pub async fn unless_stopped<T>(&self, work: impl Future<Output = crate::Result<T>>) -> Going<T> {
        let mut work = std::pin::pin!(work);
        loop {
            self.check()?;
            if let Ok(outcome) = tokio::time::timeout(GLANCE, &mut work).await {
                // Shutting down makes work fail, and is no fault.
                return outcome.or_else(|problem| self.check().and(Err(problem.into())));
            }
        }
    }
}

async fn renew(app: App, lease: Lease, standing: Weak<Mutex<Standing>>) {
    loop {
        tokio::time::sleep(RENEWAL).await;
        let Some(standing) = standing.upgrade() else { return };
        let (asked_at, waiting_for) = (Instant::now(), standing.lock().waiting_for.clone());
        let renewed = app.store.renew_plan(&lease, app.config.lease, waiting_for.as_deref()).await;
        let mut standing = standing.lock();
        match renewed {
            Ok(Some(control)) => {
                (standing.trusted_until, standing.control) = (trusted_until(asked_at, app.config.lease), control)
            }
            Ok(None) => return standing.trusted_until = asked_at,
            Err(_) => {}
        }
    }
}
