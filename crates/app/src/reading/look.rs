use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use dlqw_api::{Problem, ProblemKind};
use dlqw_broker::{Delivery, Reach, Reader, Receipt, Site, SourceFacts};
use dlqw_domain::{
    audit::{AuditAction, AuditEvent},
    id::PlanId,
    vault::Shelf,
};
use dlqw_store::{Claim, Frozen, QueueKey, VaultKey, Waiter, random};

use super::lease::QueueLease;
use crate::{
    App, Result,
    connections::Connected,
    refused,
    vault::{Disposal, VaultReader},
};

const RESERVE_STEP: u64 = 32 << 20;
/// By then the broker has missed a vanished reader's heartbeats, and taken its messages back.
const ABANDON_TIME: Duration = Duration::from_secs(20);
const STATISTICS_AGE: Duration = Duration::from_secs(6);

#[derive(Clone)]
pub(crate) struct Place {
    pub connection: Connected,
    pub queue: String,
    /// Set for what the vault holds from the queue.
    pub shelf: Option<Shelf>,
}

impl Place {
    pub fn of_plan(connection: Connected, plan: &Frozen) -> Self {
        Self { connection, queue: plan.queue.clone(), shelf: plan.shelf }
    }

    pub fn vault_key(&self) -> VaultKey {
        VaultKey { connection: self.connection.id.clone(), queue: self.queue.clone() }
    }

    pub fn reach(&self) -> Reach {
        if self.shelf.is_some() { Reach::UNLIMITED } else { self.connection.broker.reach() }
    }

    pub async fn site(&self) -> Result<Site> {
        let Some(shelf) = self.shelf else { return Ok(self.connection.broker.site().await?) };
        let namespace = format!("vault {} {shelf}", self.connection.id);
        Ok(Site { cluster: namespace.clone(), namespace, read_budget: None })
    }
}

pub(crate) struct Purpose {
    pub actor: String,
    /// What those who wait are told, such as "an inspection by kim".
    pub holder: String,
    pub is_person: bool,
    pub plan: Option<PlanId>,
    /// What removing a message from the vault means.
    pub disposal: Disposal,
}

impl Purpose {
    /// For someone who only looks, and waits at a screen.
    pub fn of_person(what: &str, actor: &str) -> Self {
        Self {
            actor: actor.into(),
            holder: format!("{what} by {actor}"),
            is_person: true,
            plan: None,
            disposal: Disposal::Refuse,
        }
    }
}

pub(crate) enum Next {
    Messages(Vec<Delivery>),
    End,
    /// Why the rest of the queue cannot be read now, as a sentence.
    Short(&'static str),
}

pub(crate) struct Look {
    app: App,
    pub reader: Arc<dyn Reader>,
    lease: QueueLease,
    /// Messages that the broker has not taken back from a reader that vanished.
    stranded: u64,
    budget: u64,
    reserved: AtomicU64,
    renewal: AuditEvent,
    has_announced_renewal: AtomicBool,
    read: prometheus::IntCounter,
    renewed: prometheus::IntCounter,
}

pub(super) fn shutting_down() -> Problem {
    Problem::new(ProblemKind::Gone, "This server is shutting down. Try again.")
}

impl Look {
    /// Holds no message yet, so it may be cancelled. `on_wait` hears who has the queue.
    pub async fn open(
        app: &App,
        place: &Place,
        purpose: Purpose,
        on_wait: &(dyn Fn(Option<String>) + Sync),
    ) -> Result<Self> {
        let Place { connection: Connected { broker, settings, .. }, queue, shelf } = place;
        let site = place.site().await?;
        let budget = site.budget(app.config.read_budget);
        let claim = Claim {
            key: QueueKey { cluster: site.cluster, namespace: site.namespace, queue: queue.clone() },
            ticket: i64::from_le_bytes(random()),
            holder: purpose.holder,
            is_person: purpose.is_person,
            duration: app.config.lease,
        };
        let lease = QueueLease::acquire(app, claim, on_wait).await?;

        let mut reader = match shelf {
            Some(shelf) => VaultReader::open(app, place.vault_key(), *shelf, purpose.disposal).await?,
            None => broker.read(queue).await?,
        };
        let mut stranded = 0;
        if let Some((held, since)) = lease.abandoned.filter(|_| shelf.is_none()) {
            let began = Instant::now();
            lease.standing.lock().stranded = held;
            let may_be_held = |facts: &SourceFacts| {
                facts.held_elsewhere > 0 || (facts.depth < held && since + began.elapsed() < STATISTICS_AGE)
            };
            while may_be_held(reader.facts()) && since + began.elapsed() < ABANDON_TIME {
                on_wait(Some("the broker, to take back what a stopped reader held".into()));
                reader.give_back().await?;
                tokio::time::sleep(Duration::from_millis(500)).await;
                reader = broker.read(queue).await?;
            }
            on_wait(None);
            stranded = if reader.facts().other_consumers == 0 { reader.facts().held_elsewhere } else { 0 };
            lease.standing.lock().stranded = stranded;
        }
        {
            let (endangered, facts) = (&mut lease.standing.lock().endangered_at_limit, reader.facts());
            endangered.take_if(|limit| facts.depth == 0 || facts.delivery_limit != Some(*limit));
            if endangered.is_some() {
                return Err(refused(format!(
                    "A message in {queue} could not be renewed, so further looks would use up its deliveries. Lift \
                     the limit with the policy delivery-limit: -1, or move the messages away with a shovel."
                )));
            }
        }

        let mut renewal = AuditEvent::new(&purpose.actor, AuditAction::MessagesRenewed).on_queue(&settings.name, queue);
        renewal.plan = purpose.plan;
        Ok(Self {
            app: app.clone(),
            reader,
            lease,
            stranded,
            budget,
            reserved: AtomicU64::new(0),
            renewal,
            has_announced_renewal: AtomicBool::new(false),
            read: app.metrics.read.with_label_values(&app.metrics.place(&settings.name, queue)),
            renewed: app.metrics.renewed.with_label_values(&app.metrics.place(&settings.name, queue)),
        })
    }

    pub fn namespace(&self) -> &str {
        &self.lease.claim.key.namespace
    }

    pub fn waiter(&self) -> Waiter {
        self.lease.standing.lock().waiter
    }

    pub fn is_proven(&self) -> bool {
        self.lease.is_proven()
    }

    fn report_held(&self) {
        self.lease.standing.lock().held = self.reader.holding().count;
    }

    /// Must not be cancelled.
    pub async fn next(&self) -> Result<Next> {
        if !self.is_proven() {
            let why = "The queue's lease could not be renewed in time, so the read was stopped.";
            return Err(Problem::new(ProblemKind::DatabaseUnavailable, why));
        }
        let holding = self.reader.holding();
        if self.reserved.load(Relaxed) < (holding.cost + RESERVE_STEP / 2).min(self.budget) {
            let share = self.app.store.reserve_memory(&self.lease.claim, holding.cost + RESERVE_STEP, self.budget);
            self.reserved.store(share.await?.max(Site::LEAST_BUDGET), Relaxed);
        }
        let allowance = self.reserved.load(Relaxed).saturating_sub(holding.cost);
        if allowance == 0 && !self.reader.was_complete().await {
            return Ok(Next::Short("Holding more would take too much of the broker's memory."));
        }
        let deliveries = self.reader.next(allowance).await?;
        self.report_held();
        self.read.inc_by(deliveries.len() as u64);
        Ok(match deliveries.is_empty() {
            false => Next::Messages(deliveries),
            true if self.stranded > 0 => Next::Short(
                "The broker still counts messages as held by a reader that has gone. A quorum queue frees them when it next \
                 elects a leader.",
            ),
            true if self.reader.was_complete().await => Next::End,
            true => Next::Short(self.reader.why_incomplete()),
        })
    }

    /// Hands each batch to `visit` and leaves it in the queue, until `visit` says false. Gives why it fell short.
    pub async fn scan(&self, mut visit: impl FnMut(&[Delivery]) -> bool) -> Result<Option<&'static str>> {
        loop {
            if self.app.shutdown.is_cancelled() {
                return Err(shutting_down());
            }
            match self.next().await? {
                Next::Messages(deliveries) => {
                    let wants_more = visit(&deliveries);
                    self.leave(&deliveries.iter().map(|delivery| delivery.receipt).collect::<Vec<_>>()).await?;
                    if !wants_more {
                        return Ok(None);
                    }
                }
                Next::End => return Ok(None),
                Next::Short(why) => return Ok(Some(why)),
            }
        }
    }

    pub async fn remove(&self, receipts: &[Receipt]) -> Result<()> {
        self.reader.remove(receipts).await?;
        self.report_held();
        Ok(())
    }

    pub async fn leave(&self, receipts: &[Receipt]) -> Result<()> {
        if !receipts.is_empty() {
            self.announce_renewal().await?;
            self.reader.leave(receipts).await?;
            self.report_held();
        }
        Ok(())
    }

    /// Before the first copy, so that a crash that doubles some leaves a trace.
    async fn announce_renewal(&self) -> Result<()> {
        if self.reader.holding().renewal_due && !self.has_announced_renewal.swap(true, Relaxed) {
            let at_risk = self.reader.facts().renewal_window;
            self.app.store.audit(self.renewal.clone().with("stage", "started").with("at_risk", at_risk)).await?;
        }
        Ok(())
    }

    /// Gives everything back, and says how many were renewed. Unless `in_a_hurry`, it first reads as far as it must
    /// to leave the queue in its order.
    pub async fn close(self, in_a_hurry: bool) -> Result<u64> {
        // Renewal protects messages, so it goes ahead even where it cannot be audited.
        _ = self.announce_renewal().await;
        let mut renewed = Ok(());
        let keeps_order = || !in_a_hurry && !self.app.shutdown.is_cancelled() && self.reader.holding().would_reorder;
        while renewed.is_ok() && keeps_order() {
            renewed = self.reader.leave_all().await;
            if renewed.is_ok() && !matches!(self.next().await, Ok(Next::Messages(_))) {
                break;
            }
            _ = self.announce_renewal().await;
        }

        let outcome = self.reader.give_back().await.and(renewed);
        let holding = self.reader.holding();
        self.renewed.inc_by(holding.renewed);
        if self.has_announced_renewal.load(Relaxed) && outcome.is_ok() {
            _ = self.app.store.audit(self.renewal.with("stage", "finished").with("count", holding.renewed)).await;
        }
        {
            let mut standing = self.lease.standing.lock();
            standing.held = if outcome.is_ok() { 0 } else { standing.held };
            standing.endangered_at_limit = self.reader.facts().delivery_limit.filter(|_| holding.endangered);
        }
        drop(self.reader);
        self.lease.release().await;
        Ok(outcome.map(|()| holding.renewed)?)
    }
}
