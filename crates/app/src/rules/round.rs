//! One round of a rule: it moves new dead letters into the vault, and meanwhile sends the retries that are due. Every
//! step leaves each message in the queue, the vault or both, so a crash at any point loses none.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use dlqw_domain::{audit::AuditAction, id::RuleId, vault::Reason};
use dlqw_store::{Berth, Deposit, StoredRule, Waiter};
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::judge::{Judge, Ruling};
use crate::{
    App, Result,
    actor::SYSTEM,
    not_found,
    reading::{Look, Next, Place, Purpose},
    refused,
    vault::{self, Disposal},
};

pub const POLL: Duration = Duration::from_millis(200);
const BETWEEN_ROUNDS: Duration = Duration::from_secs(1);
const AFTER_FAULT: Duration = Duration::from_secs(5);
/// A round ends after this long, so that others get at the queue.
pub const TURN: Duration = Duration::from_secs(3);
/// Messages that a rule leaves alone are read again after this long, or when the depth changes.
const REVISIT: Duration = Duration::from_secs(15);

/// For each rule, how many messages its last read left in the queue, and when.
type Leftovers = Arc<Mutex<HashMap<RuleId, (u64, Instant)>>>;

pub struct Round {
    pub app: App,
    pub stored: StoredRule,
    pub place: Place,
    trusted_until: Arc<Mutex<Instant>>,
}

impl App {
    pub(crate) async fn apply_rules(self) {
        let leftovers = Leftovers::default();
        while self.shutdown.run_until_cancelled(tokio::time::sleep(POLL)).await.is_some() {
            leftovers.lock().retain(|_, (_, at)| at.elapsed() < REVISIT);
            // Housekeeping logs a database that is down.
            while let (asked_at, Ok(Some(stored))) = (Instant::now(), self.store.claim_rule(self.config.lease).await) {
                self.tasks.spawn(self.clone().play_round(stored, asked_at, leftovers.clone()));
            }
        }
    }

    async fn play_round(self, stored: StoredRule, asked_at: Instant, leftovers: Leftovers) {
        let lease = self.config.lease;
        let trusted_until = Arc::new(Mutex::new(crate::run::trusted_until(asked_at, lease)));
        let keeping = async {
            loop {
                tokio::time::sleep(POLL * 2).await;
                let asked_at = Instant::now();
                if let Ok(may_go_on) = self.store.hold_rule(&stored, lease, stored.rule.obstacle.as_deref()).await {
                    *trusted_until.lock() =
                        if may_go_on { crate::run::trusted_until(asked_at, lease) } else { asked_at };
                }
            }
        };
        let playing = async {
            let place = Place {
                connection: self.connect(&stored.rule.connection).await?,
                queue: stored.rule.queue.clone(),
                shelf: None,
            };
            if !self.config.has_vault || place.connection.settings.read_only {
                return Err(refused("A rule needs the vault, and a connection that is not read-only."));
            }
            let round =
                Round { app: self.clone(), stored: stored.clone(), place, trusted_until: trusted_until.clone() };
            let all_taken = CancellationToken::new();
            let taking = round.take_in(&leftovers).inspect(|_| all_taken.cancel());
            let (taken, sent) = tokio::join!(taking, round.send_due(&all_taken));
            let (has_more_due, obstacle) = sent?;
            Ok((taken? || has_more_due, obstacle))
        };
        let (wait, obstacle) = match tokio::select! { played = playing => played, never = keeping => never } {
            Ok((has_more, obstacle)) => (if has_more { Duration::ZERO } else { BETWEEN_ROUNDS }, obstacle),
            Err(problem) => (AFTER_FAULT, Some(problem.message)),
        };
        if obstacle.is_some() && obstacle != stored.rule.obstacle {
            tracing::warn!(rule = %stored.rule.id, obstacle, "a rule is held up");
        }
        _ = self.store.hold_rule(&stored, wait, obstacle.as_deref()).await;
    }
}

impl Round {
    pub fn may_go_on(&self) -> bool {
        Instant::now() < *self.trusted_until.lock() && !self.app.shutdown.is_cancelled()
    }

    pub async fn count(&self, retried: u64, parked: u64) -> Result<()> {
        if retried + parked > 0 {
            let (rule, mut change) = (&self.stored.rule, self.app.store.begin().await?);
            change.count_for_rule(&rule.id, retried, parked).await?;
            change
                .commit(
                    super::event(SYSTEM, AuditAction::RuleActed, rule).with("retried", retried).with("parked", parked),
                )
                .await?;
            let [connection, queue] = self.app.metrics.place(&rule.connection, &rule.queue);
            for (outcome, count) in [("retried", retried), ("parked", parked)] {
                self.app.metrics.ruled.with_label_values(&[connection, queue, outcome]).inc_by(count);
            }
        }
        Ok(())
    }

    /// Says whether it stopped with more to take.
    async fn take_in(&self, leftovers: &Leftovers) -> Result<bool> {
        let (Place { connection, queue, .. }, id) = (&self.place, &self.stored.rule.id);
        let depth =
            connection.broker.depth(queue).await?.ok_or_else(|| not_found(format!("There is no queue {queue}.")))?;
        if depth == 0 || leftovers.lock().get(id).is_some_and(|(left, _)| *left == depth) {
            return Ok(false);
        }
        let holder = format!("the rule {id}");
        let purpose =
            Purpose { actor: SYSTEM.into(), holder, is_person: false, plan: None, disposal: Disposal::Refuse };
        let Ok(look) = tokio::time::timeout(TURN, Look::open(&self.app, &self.place, purpose, &|_| ())).await else {
            return Ok(true);
        };
        let look = look?;
        let taken = self.take_from(&look).await;
        look.close(taken.is_err()).await?;
        let left = taken?;
        leftovers.lock().extend(left.map(|left| (id.clone(), (left, Instant::now()))));
        Ok(left.is_none())
    }

    /// How many it left in the queue, if it read as far as it could.
    async fn take_from(&self, look: &Look) -> Result<Option<u64>> {
        let (store, rule) = (&self.app.store, &self.stored.rule);
        let mut judge =
            Judge::new(&self.app, Some(rule.id.clone()), rule.settings.clone(), &self.place, look.namespace()).await?;
        let (mut left, mut taking_since) = (0, None::<Instant>);
        while self.may_go_on()
            && taking_since.is_none_or(|since| since.elapsed() < TURN && look.waiter() != Waiter::Person)
        {
            let Next::Messages(deliveries) = look.next().await? else { return Ok(Some(left)) };
            let (receipts, messages): (Vec<_>, Vec<_>) =
                deliveries.into_iter().map(|it| (it.receipt, it.message)).unzip();
            let (rulings, returns) = judge.judge(&messages).await?;
            let (mut deposits, mut taken, mut others, mut attempts_by_id) =
                (Vec::new(), Vec::new(), Vec::new(), HashMap::new());
            for ((ruling, receipt), message) in rulings.into_iter().zip(receipts).zip(&messages) {
                let (reason, due_in) = match ruling {
                    Ruling::Leave => {
                        others.push(receipt);
                        continue;
                    }
                    Ruling::Park(reason) => (reason, None),
                    Ruling::Retry { id, attempts } => {
                        attempts_by_id.insert(id, (attempts + 1, rule.settings.backoff(attempts)));
                        (Reason::RuleStopped, Some(rule.settings.backoff(attempts)))
                    }
                };
                deposits.push(Deposit { message: vault::pack(message)?, reason, due_in, item: None });
                taken.push(receipt);
            }

            let gone = look.reader.claim(&taken).await?;
            let (taken, deposits): (Vec<_>, Vec<_>) =
                taken.into_iter().zip(deposits).filter(|(receipt, _)| !gone.contains(receipt)).unzip();
            store.record_returns(&self.place.queue, &returns).await?;
            self.app.meet_causes(&self.place, &judge.take_causes()).await?;
            if !deposits.is_empty() {
                taking_since.get_or_insert_with(Instant::now);
                let rows = store.deposit(&self.stored.key, Berth::Limbo, None, &deposits).await?;
                look.remove(&taken).await?;
                store.remember_attempts(&rule.id, attempts_by_id).await?;
                store.leave_limbo(&self.stored.key, &rows).await?;
                self.count(0, deposits.iter().filter(|deposit| deposit.due_in.is_none()).count() as u64).await?;
            }
            left += others.len() as u64;
            look.leave(&others).await?;
        }
        Ok(None)
    }
}
