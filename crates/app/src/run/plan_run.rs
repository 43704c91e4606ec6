//! One run of a plan, from a worker's claim to its end or its next stop.

use std::time::Duration;

use dlqw_broker::{Obstacle, Watch};
use dlqw_domain::{
    plan::{Action, Failure, FindingCode, Item, Outcome, Severity},
    replay::ReplayId,
    text::thousands,
};
use dlqw_store::{ItemResult, Ledger, StoredPlan};
use parking_lot::Mutex;

use super::{Going, Outfitter, Stop, dispatch::Gate, keeper::Keeper};
use crate::{
    App,
    plans::{self, findings},
    reading::{Look, Place, Purpose},
    vault::Disposal,
};

/// How long after a run a message that fails again is still noticed at once.
const AFTERMATH: Duration = Duration::from_secs(30);
/// Fewer failures than this trip no breaker, whatever their share.
const LEAST_TO_TRIP: u64 = 20;

pub struct Run {
    pub app: App,
    pub plan: StoredPlan,
    pub keeper: Keeper,
    pub place: Place,
    pub items: Vec<Item>,
    pub outfitter: Outfitter,
    /// Only a replay can fail again.
    pub watch: Option<Box<dyn Watch>>,
    pub progress: Mutex<Progress>,
}

/// The counts are of this run alone, so that resuming resets the breakers.
pub struct Progress {
    pub ledger: Ledger,
    pub settled: u64,
    pub sent: u64,
    pub refused: u64,
    /// The items that have failed again.
    pub returned: foldhash::HashSet<u32>,
    /// New messages in the source while we were sending.
    pub arrivals: u64,
    /// The source's depth if nothing has arrived since it was last read.
    pub expected_depth: u64,
}

pub async fn run(app: App, plan: StoredPlan, keeper: Keeper) -> Going {
    let run = keeper.unless_stopped(Run::prepare(app, plan, keeper.clone())).await??;
    let outcome = run.carry_out().await;
    run.outfitter.sender.close().await;
    _ = run.collect_returns().await;

    let Run { app, watch, place, progress, .. } = run;
    let Some(watch) = watch else { return outcome };
    let aftermath = if progress.lock().sent > 0 { AFTERMATH } else { Duration::ZERO };
    app.clone().tasks.spawn(async move {
        let watching = async {
            loop {
                tokio::time::sleep(Duration::from_millis(200)).await;
                _ = app.store.record_returns(&place.queue, &watch.take_returns()).await;
            }
        };
        _ = app.shutdown.run_until_cancelled(tokio::time::timeout(aftermath, watching)).await;
        watch.close().await;
    });
    outcome
}

impl Run {
    async fn prepare(app: App, plan: StoredPlan, keeper: Keeper) -> crate::Result<Going<Self>> {
        let place = Place::of_plan(app.connection_of(&plan).await?, &plan.frozen);
        let (items, items_digest) = app.store.bare_items(&plan.frozen).await?;
        let is_as_approved = plan.course.approval.is_some()
            && items_digest == plan.frozen.items_digest
            && plan.course.digest == Some(plans::digest(&plan, &place.connection.settings));
        if !is_as_approved {
            let why = "The plan or its connection has changed since the approval. Cancel the plan, and plan its rest.";
            return Ok(Err(Stop::Halt(why.into())));
        }
        let targets = plan.targets();
        let watching = async {
            match plan.frozen.action {
                Action::Replay => Ok(Some(place.connection.broker.watch(&place.queue, &targets).await?)),
                _ => Ok(None),
            }
        };
        let (outfitter, watch) = tokio::try_join!(Outfitter::open(&app, &plan, &place, Some(&keeper.lease)), watching)?;
        let ledger = app.store.ledger(&plan.frozen).await?;
        let progress = Progress {
            ledger,
            settled: 0,
            sent: 0,
            refused: 0,
            returned: Default::default(),
            arrivals: 0,
            expected_depth: 0,
        };
        Ok(Ok(Self { app, plan, keeper, place, items, outfitter, watch, progress: Mutex::new(progress) }))
    }

    async fn carry_out(&self) -> Going {
        self.check_targets().await?;
        let mut gate = Gate::new(self);
        self.send_canary(&mut gate).await?;
        self.work_through(&self.pending(), &mut gate).await
    }

    pub fn item(&self, number: u32) -> &Item {
        Item::at(&self.items, number)
    }

    pub fn pending(&self) -> Vec<u32> {
        self.progress.lock().ledger.numbers(|outcome| outcome == Outcome::NotAttempted).collect()
    }

    /// Messages for a target that is gone fail at once. Any other blocker halts the plan.
    async fn check_targets(&self) -> Going {
        let mut pending = self.pending();
        let findings = findings::of_targets(&self.outfitter, &self.items, &pending, &self.plan.course.settings);
        // Once a plan has begun, it fills what room there is.
        let is_passed_over =
            |code| code == FindingCode::TargetMissing || (code == FindingCode::NoRoom && self.plan.tally.done > 0);
        if let Some(blocker) = findings.iter().find(|it| it.severity == Severity::Blocker && !is_passed_over(it.code)) {
            return Err(Stop::Halt(format!("{} {}", blocker.message, blocker.fix.as_deref().unwrap_or_default())));
        }
        let targets = self.outfitter.sender.targets();
        pending
            .retain(|number| targets[self.outfitter.target_of(self.item(*number))].obstacle == Some(Obstacle::Missing));
        self.settle_unsent(&pending, ItemResult::failed(Failure::TargetMissing)).await
    }

    /// Sends these items, in as many passes over the queue as it takes.
    pub async fn work_through(&self, numbers: &[u32], gate: &mut Gate) -> Going {
        loop {
            let is_pending = |number: &&u32| self.progress.lock().ledger.result(**number) == ItemResult::NOT_ATTEMPTED;
            let pending: Vec<_> = numbers.iter().filter(is_pending).copied().collect();
            if pending.is_empty() {
                return Ok(());
            }
            self.pass(&pending, gate).await?;
        }
    }

    pub async fn open_look(&self, place: &Place) -> Going<Look> {
        let (id, owner) = (self.plan.id(), &self.plan.frozen.owner);
        let holder = format!("the plan {id} of {owner}");
        let purpose = Purpose {
            actor: crate::actor::SYSTEM.into(),
            holder,
            is_person: false,
            plan: Some(id.clone()),
            disposal: Disposal::of(&self.plan),
        };
        let on_wait = |holder| self.keeper.set_waiting(holder);
        self.keeper.unless_stopped(Look::open(&self.app, place, purpose, &on_wait)).await
    }

    pub async fn collect_returns(&self) -> Going {
        self.note_returns(self.watch.iter().flat_map(|watch| watch.take_returns()).collect()).await
    }

    pub async fn note_returns(&self, returns: Vec<ReplayId>) -> Going {
        let ours = returns.iter().filter(|id| id.plan == *self.plan.id()).map(|id| id.item);
        self.progress.lock().returned.extend(ours);
        Ok(self.app.store.record_returns(&self.place.queue, &returns).await?)
    }

    /// Whether some target's failures can only be told from the source's depth.
    pub fn is_partly_blind(&self) -> bool {
        self.watch
            .as_ref()
            .is_some_and(|watch| (0..self.outfitter.sender.targets().len()).any(|target| !watch.covers(target)))
    }

    pub fn check_breakers(&self) -> Going {
        let Progress { sent, refused, arrivals, ref returned, .. } = *self.progress.lock();
        let percent = u64::from(self.plan.course.settings.halt_percent);
        let trips =
            |count: u64, of: u64, percent: u64| percent > 0 && count >= LEAST_TO_TRIP && count * 100 >= of * percent;
        let returned = returned.len() as u64;
        Err(Stop::Halt(match () {
            _ if trips(refused, sent + refused, 20) => {
                format!(
                    "The target refused {} messages, as a full queue does. They are still in the queue.",
                    thousands(refused)
                )
            }
            _ if trips(returned, sent, percent) => {
                format!(
                    "{} of the {} messages sent have failed again.",
                    thousands(returned),
                    thousands(sent.max(returned))
                )
            }
            _ if trips(arrivals, sent, percent) => format!(
                "{} new dead letters arrived while {} were sent, so the consumer seems to be failing still.",
                thousands(arrivals),
                thousands(sent)
            ),
            _ => return Ok(()),
        }))
    }
}
