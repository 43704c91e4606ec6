//! Sends what a pass finds: at the plan's rate, within the targets' room, and only after its intent is recorded.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use dlqw_broker::Outgoing;
use dlqw_domain::plan::{Failure, Override};
use dlqw_store::{ItemResult, Waiter};
use tokio::sync::{Semaphore, mpsc};

use super::{
    Going, Stop,
    keeper::GLANCE,
    pace::Pace,
    pass::Found,
    plan_run::Run,
    room::{Admission, Room},
    settle::Flight,
};
use crate::{plans::findings, reading::Look};

/// Sends whose results are still to come.
const FLIGHTS: u32 = 3;
const ROUNDS: Duration = Duration::from_millis(250);
/// How long a plan sends before it lets go of the queue for a waiting person, or for another plan.
const TURN_BEFORE_PERSON: Duration = Duration::from_secs(3);
const TURN_BEFORE_PLAN: Duration = Duration::from_secs(30);

/// What limits sending, kept from pass to pass.
pub struct Gate {
    pace: Pace,
    /// `None` for a target that is gone.
    rooms: Vec<Option<Room>>,
}

impl Gate {
    pub fn new(run: &Run) -> Self {
        let depth = run.plan.course.settings.max_target_depth;
        let rooms = run.outfitter.sender.targets().iter().map(|target| Some(Room::new(depth, target.load)));
        Self { pace: Pace::new(Instant::now()), rooms: rooms.collect() }
    }
}

pub struct Dispatcher<'a> {
    run: &'a Run,
    look: &'a Look,
    gate: &'a mut Gate,
    flights: mpsc::UnboundedSender<Flight>,
    /// Each flight holds a permit until it is settled.
    airspace: Arc<Semaphore>,
    waiting: VecDeque<Found>,
    /// When the first of the plan's messages was found.
    sending_since: Option<Instant>,
    opened_at: Instant,
    round_at: Instant,
    measured_at: Vec<Option<Instant>>,
    arrivals_before: u64,
}

impl<'a> Dispatcher<'a> {
    pub fn new(run: &'a Run, look: &'a Look, gate: &'a mut Gate) -> (Self, mpsc::UnboundedReceiver<Flight>) {
        let ((flights, to_settle), now) = (mpsc::unbounded_channel(), Instant::now());
        let dispatcher = Self {
            run,
            look,
            measured_at: vec![None; gate.rooms.len()],
            gate,
            flights,
            airspace: Arc::new(Semaphore::new(FLIGHTS as usize)),
            waiting: VecDeque::new(),
            sending_since: None,
            opened_at: now,
            round_at: now,
            arrivals_before: run.progress.lock().arrivals,
        };
        (dispatcher, to_settle)
    }

    /// True once all that was found is sent, and false if it is time to let go of the queue.
    pub async fn run(mut self, mut found: mpsc::Receiver<Vec<Found>>) -> Going<bool> {
        // The settling side ends first only with a fault, which it reports.
        while !self.flights.is_closed() {
            self.run.keeper.check()?;
            self.make_rounds().await?;
            if self.must_let_go() {
                break;
            }
            if self.waiting.is_empty() {
                match tokio::time::timeout(GLANCE, found.recv()).await {
                    Ok(Some(more)) => self.waiting.extend(more),
                    Ok(None) => return Ok(true),
                    Err(_) => {}
                }
                continue;
            }
            self.sending_since.get_or_insert_with(Instant::now);
            let allowance = self.gate.pace.allowance(self.run.keeper.rate(), Instant::now());
            let count = self.admit(allowance).await?;
            if count > 0 {
                self.send(count).await?;
            }
            if count == 0 || (count == allowance && allowance < 100) {
                tokio::time::sleep(GLANCE).await;
            }
        }
        Ok(false)
    }

    async fn make_rounds(&mut self) -> Going {
        self.run.collect_returns().await?;
        if self.round_at.elapsed() > ROUNDS && self.sending_since.is_some() && self.run.is_partly_blind() {
            self.round_at = Instant::now();
            let arrivals = self.look.reader.arrivals().await?;
            self.run.progress.lock().arrivals = self.arrivals_before + arrivals;
        }
        self.run.check_breakers()
    }

    /// Only once it has got as far as its own messages, so that every pass gains ground.
    fn must_let_go(&self) -> bool {
        let Some(sending_for) = self.sending_since.map(|since| since.elapsed()) else { return false };
        let timeout = self.look.reader.facts().consumer_timeout;
        let longest_hold = timeout.map_or(Duration::MAX, |timeout| timeout / 2).min(self.run.app.config.hold);
        self.opened_at.elapsed() > longest_hold
            || match self.look.waiter() {
                Waiter::Person => sending_for > TURN_BEFORE_PERSON,
                Waiter::Plan => sending_for > TURN_BEFORE_PLAN,
                Waiter::Nobody => false,
            }
    }

    /// How many of those waiting may go now, from the front so that their order holds.
    async fn admit(&mut self, allowance: usize) -> Going<usize> {
        let count = allowance.min(self.waiting.len());
        let mut targets: Vec<_> = self.waiting.range(..count).map(|found| found.outfit.outgoing.target).collect();
        targets.sort_unstable();
        targets.dedup();
        for target in targets {
            if !self.measure(target).await? {
                return Ok(0);
            }
        }

        let overrides = &self.run.plan.course.settings.overrides;
        for (index, Found { outfit, .. }) in self.waiting.range_mut(..count).enumerate() {
            let Outgoing { message, target, .. } = &outfit.outgoing;
            let queue = &self.run.outfitter.sender.targets()[*target].queue;
            // The broker may have been set up differently since the dry run.
            let lacks_way_back = !outfit.has_way_back && !overrides.contains(&Override::NoWayBack);
            let is_blocked =
                lacks_way_back || (!outfit.bystanders.is_empty() && !overrides.contains(&Override::OtherSubscriptions));
            let admission = match &mut self.gate.rooms[*target] {
                _ if outfit.failure.is_some() => continue,
                None => {
                    outfit.failure = Some(Failure::TargetMissing);
                    continue;
                }
                Some(_) if is_blocked && index > 0 => return Ok(index),
                Some(_) if is_blocked => {
                    let pending = self.run.pending().len() as u64;
                    let finding = match lacks_way_back {
                        true => findings::no_way_back(queue, pending),
                        false => findings::other_subscriptions(queue, &outfit.bystanders, pending),
                    };
                    return Err(Stop::Halt(format!("{} {}", finding.message, finding.fix.unwrap_or_default())));
                }
                Some(room) => room.admit(message.body.len() as u64),
            };
            match admission {
                Admission::Granted => {}
                Admission::NeverFits => outfit.failure = Some(Failure::TooLarge),
                _ if index > 0 => return Ok(index),
                Admission::Wait => {
                    self.run.keeper.set_waiting(Some(format!("room in {queue}")));
                    return Ok(0);
                }
                Admission::Full => {
                    return Err(Stop::Halt(format!(
                        "{queue} is full, and nothing consumes from it. Make room, then resume."
                    )));
                }
            }
        }
        Ok(count)
    }

    /// A limited target is measured before every send, with nothing on its way. Any other is only checked now and then
    /// to be there still. False if it cannot be measured yet.
    async fn measure(&mut self, target: usize) -> Going<bool> {
        let Some(room) = &mut self.gate.rooms[target] else { return Ok(true) };
        if room.is_limited() {
            if tokio::time::timeout(GLANCE, self.airspace.acquire_many(FLIGHTS)).await.is_err() {
                return Ok(false);
            }
        } else if self.measured_at[target].is_some_and(|at| at.elapsed() < ROUNDS) {
            return Ok(true);
        }
        self.measured_at[target] = Some(Instant::now());
        match self.run.outfitter.sender.load(target).await? {
            Some(load) => room.update(load),
            None => self.gate.rooms[target] = None,
        }
        Ok(true)
    }

    /// Takes hold of the next to be sent, and gives them without those that someone else has removed since the scan.
    async fn claim(&mut self, count: usize) -> Going<Vec<Found>> {
        let mut next = Vec::from_iter(self.waiting.drain(..count));
        let receipts = Vec::from_iter(next.iter().filter(|it| it.outfit.failure.is_none()).map(|it| it.receipt));
        let gone = self.run.keeper.unless_stopped(async { Ok(self.look.reader.claim(&receipts).await?) }).await?;
        let gone = Vec::from_iter(next.extract_if(.., |it| gone.contains(&it.receipt)).map(|it| it.number));
        self.run.settle_unsent(&gone, ItemResult::NOT_FOUND).await.map(|()| next)
    }

    async fn send(&mut self, count: usize) -> Going {
        let Ok(permit) = self.airspace.clone().acquire_owned().await else { return Ok(()) };
        if self.flights.is_closed() {
            return Ok(());
        }
        let Run { app, keeper, outfitter, .. } = self.run;
        keeper.check()?;
        keeper.set_waiting(None);
        let claimed = self.claim(count).await?;
        let count = claimed.len();
        if count == 0 {
            return Ok(());
        }
        let (mut parts, mut outgoing) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let mut originals = Vec::new();
        for Found { number, receipt, outfit } in claimed {
            parts.push((number, receipt, outfit.failure));
            originals.extend(outfit.original.map(|original| (parts.len() - 1, original)));
            outgoing.extend(outfit.failure.is_none().then_some(outfit.outgoing));
        }
        let numbers: Vec<_> = parts.iter().map(|(number, ..)| *number).collect();
        let batch = app.store.record_intent(&keeper.lease, &numbers).await?.ok_or(Stop::LeaseLost)?;
        if !keeper.is_proven() || !self.look.is_proven() {
            app.store.record_results(&keeper.lease, batch, &vec![ItemResult::NOT_ATTEMPTED; count]).await?;
            return Err(Stop::LeaseLost);
        }
        self.gate.pace.spend(outgoing.len());
        // If the settling side has just ended, the batch stays open and so becomes uncertain.
        _ = self.flights.send(Flight {
            batch,
            parts,
            originals,
            fates: outfitter.sender.send(&outgoing),
            _permit: permit,
        });
        Ok(())
    }
}
