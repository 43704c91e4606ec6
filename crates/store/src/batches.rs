//! What a plan has done. Intent is written before a batch is sent and its results after, so whatever lies between
//! the two is known to be uncertain.

use dlqw_domain::{
    id::PlanId,
    plan::{Failure, Outcome, Tally},
    replay::ReplayId,
};

use crate::{
    Change, Frozen, Lease, Result, Store, StoredPlan,
    error::{Timed, parse},
};

/// Each number is the stored format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ItemResult(u8);

const FAILURES: [(u8, Failure); 8] = [
    (16, Failure::TargetMissing),
    (17, Failure::TargetRefused),
    (18, Failure::StrayCopy),
    (19, Failure::TooLarge),
    (20, Failure::Misfit),
    (21, Failure::FilteredOut),
    (22, Failure::NoSession),
    (23, Failure::Throttled),
];

impl ItemResult {
    pub const NOT_ATTEMPTED: Self = Self(0);
    pub const SENT: Self = Self(1);
    pub const NOT_FOUND: Self = Self(2);
    pub const UNCERTAIN: Self = Self(3);
    const SENDING: Self = Self(4);
    const FAILED_AGAIN: Self = Self(5);

    pub fn failed(failure: Failure) -> Self {
        Self(FAILURES.iter().find(|(_, known)| *known == failure).expect("every failure has a number").0)
    }

    pub fn failure(self) -> Option<Failure> {
        FAILURES.iter().find(|(number, _)| *number == self.0).map(|(_, failure)| *failure)
    }

    pub fn outcome(self) -> Outcome {
        match self {
            Self::NOT_ATTEMPTED => Outcome::NotAttempted,
            Self::SENT => Outcome::Sent,
            Self::NOT_FOUND => Outcome::NotFound,
            Self::UNCERTAIN => Outcome::Uncertain,
            Self::SENDING => Outcome::Sending,
            Self::FAILED_AGAIN => Outcome::FailedAgain,
            _ => Outcome::Failed,
        }
    }

    pub fn tally(results: &[Self]) -> Tally {
        let count = |outcome| results.iter().filter(|result| result.outcome() == outcome).count() as u64;
        Tally {
            done: count(Outcome::Sent),
            failed: count(Outcome::Failed),
            not_found: count(Outcome::NotFound),
            uncertain: count(Outcome::Uncertain),
            failed_again: 0,
        }
    }
}

/// The result of each item of a plan.
pub struct Ledger(Vec<ItemResult>);

impl Ledger {
    pub fn result(&self, number: u32) -> ItemResult {
        self.0[number as usize - 1]
    }

    pub fn set(&mut self, number: u32, result: ItemResult) {
        if let Some(entry) = self.0.get_mut((number as usize).wrapping_sub(1)) {
            *entry = result;
        }
    }

    pub fn numbers(&self, is_wanted: impl Fn(Outcome) -> bool) -> impl Iterator<Item = u32> {
        (1..).zip(&self.0).filter(move |(_, result)| is_wanted(result.outcome())).map(|(number, _)| number)
    }
}

pub struct Batch {
    pub id: i64,
    pub plan: PlanId,
    /// Its plan does not know which messages it takes.
    pub is_by_count: bool,
    /// `None` while it is on its way.
    pub sent: Option<Vec<u32>>,
}

fn results(items: Vec<i32>, results: Option<Vec<u8>>) -> impl Iterator<Item = (u32, ItemResult)> {
    let results = results.into_iter().flatten().map(ItemResult).chain(std::iter::repeat(ItemResult::SENDING));
    items.into_iter().map(|number| number as u32).zip(results)
}

impl Store {
    /// Gives the batch's id, or `None` if the lease has run out.
    pub async fn record_intent(&self, lease: &Lease, numbers: &[u32]) -> Result<Option<i64>> {
        // The lock keeps this from slipping past whoever is ending the plan.
        let sql = "INSERT INTO plan_batches (plan_id, items, first_vault_id)
                   SELECT id, $3, (SELECT last_value FROM vault_ids) FROM plans
                   WHERE id = $1 AND term = $2 AND state = 'running' AND expires_at > now() FOR SHARE RETURNING id";
        let numbers: Vec<i32> = numbers.iter().map(|number| *number as i32).collect();
        let query = sqlx::query_scalar(sql).bind(lease.plan.as_str()).bind(lease.term).bind(numbers);
        query.fetch_optional(&self.pool).timed().await
    }

    /// Does nothing to a batch that has its results, so it may be repeated.
    pub async fn record_results(&self, lease: &Lease, batch: i64, results: &[ItemResult]) -> Result<()> {
        // The plan is locked before the batch, as it is by whoever ends the plan.
        let sql = "WITH plan AS (SELECT id FROM plans WHERE id = $1 FOR NO KEY UPDATE),
                   batch AS (UPDATE plan_batches SET results = $3
                             WHERE id = $2 AND results IS NULL AND plan_id = (SELECT id FROM plan) RETURNING plan_id)
                   UPDATE plans SET done = done + $4, failed = failed + $5, not_found = not_found + $6,
                     uncertain = uncertain + $7 FROM batch WHERE id = batch.plan_id";
        let Tally { done, failed, not_found, uncertain, .. } = ItemResult::tally(results);
        let bytes: Vec<u8> = results.iter().map(|result| result.0).collect();
        let query = sqlx::query(sql).bind(lease.plan.as_str()).bind(batch).bind(bytes);
        let query = [done, failed, not_found, uncertain].iter().fold(query, |query, count| query.bind(*count as i64));
        query.execute(&self.pool).timed().await.map(drop)
    }

    /// Notes replayed messages that were seen in `queue`. One that a plan sent to that very queue has not failed.
    pub async fn record_returns(&self, queue: &str, returns: &[ReplayId]) -> Result<()> {
        let sql = "WITH new AS (
                     INSERT INTO plan_returns SELECT id, item FROM plans, unnest($2::bigint[]) AS item
                     WHERE id = $1 AND item BETWEEN 1 AND count AND NOT $3 = ANY(targets) ORDER BY item
                     ON CONFLICT DO NOTHING RETURNING item)
                   UPDATE plans SET failed_again = failed_again + (SELECT count(*) FROM new)
                   WHERE id = $1 AND EXISTS (SELECT FROM new)";
        let mut by_plan = std::collections::HashMap::<_, Vec<i64>>::new();
        returns.iter().for_each(|id| by_plan.entry(id.plan.as_str()).or_default().push(id.item.into()));
        for (plan, items) in by_plan {
            sqlx::query(sql).bind(plan).bind(items).bind(queue).execute(&self.pool).timed().await?;
        }
        Ok(())
    }

    pub async fn ledger(&self, plan: &Frozen) -> Result<Ledger> {
        let batches = sqlx::query_as("SELECT items, results FROM plan_batches WHERE plan_id = $1 ORDER BY id");
        let batches: Vec<(_, _)> = batches.bind(plan.id.as_str()).fetch_all(&self.pool).timed().await?;
        let returns = sqlx::query_scalar("SELECT coalesce(array_agg(item), '{}') FROM plan_returns WHERE plan_id = $1");
        let returns: Vec<i32> = returns.bind(plan.id.as_str()).fetch_one(&self.pool).timed().await?;

        let mut ledger = Ledger(vec![ItemResult::NOT_ATTEMPTED; plan.count as usize]);
        for (number, result) in batches.into_iter().flat_map(|(items, bytes)| results(items, bytes)) {
            ledger.set(number, result);
        }
        for number in returns.into_iter().map(|number| number as u32) {
            if ledger.result(number) == ItemResult::SENT {
                ledger.set(number, ItemResult::FAILED_AGAIN);
            }
        }
        Ok(ledger)
    }

    pub async fn latest_batch(&self) -> Result<i64> {
        sqlx::query_scalar("SELECT coalesce(max(id), 0) FROM plan_batches").fetch_one(&self.pool).timed().await
    }

    /// Those of all plans on the queue, oldest first.
    pub async fn batches_after(&self, namespace: &str, queue: &str, after: i64) -> Result<Vec<Batch>> {
        let sql = "SELECT plan_batches.id, plan_id, whole_queue, items, results
                   FROM plan_batches JOIN plans ON plans.id = plan_id
                   WHERE namespace = $1 AND queue = $2 AND plan_batches.id > $3 ORDER BY 1";
        let rows = sqlx::query_as(sql).bind(namespace).bind(queue).bind(after).fetch_all(&self.pool).timed().await?;
        let batch = |(id, plan, is_by_count, items, bytes): (i64, String, bool, Vec<i32>, Option<Vec<u8>>)| {
            let is_settled = bytes.is_some();
            let sent =
                results(items, bytes).filter(|(_, result)| *result == ItemResult::SENT).map(|(number, _)| number);
            Ok(Batch { id, plan: parse(&plan)?, is_by_count, sent: is_settled.then(|| sent.collect()) })
        };
        rows.into_iter().map(batch).collect()
    }
}

impl Change {
    /// Makes whatever a locked plan still has on its way uncertain, and marks the vault's copies of all that is.
    pub async fn abandon_open_batches(&mut self, plan: &mut StoredPlan) -> Result<()> {
        let sql = "WITH open AS (
                     UPDATE plan_batches SET results = decode(repeat($2, cardinality(items)), 'hex')
                     WHERE plan_id = $1 AND results IS NULL RETURNING cardinality(items) AS size)
                   UPDATE plans SET uncertain = uncertain + (SELECT coalesce(sum(size), 0) FROM open)
                   WHERE id = $1 RETURNING uncertain";
        let query = sqlx::query_scalar::<_, i64>(sql).bind(plan.id().as_str());
        let query = query.bind(format!("{:02x}", ItemResult::UNCERTAIN.0));
        plan.tally.uncertain = query.fetch_one(&mut *self.tx).timed().await? as u64;
        if plan.tally.uncertain > 0 {
            let sql = "WITH doubtful AS (
                         SELECT number, first_vault_id FROM plan_batches, unnest(items) WITH ORDINALITY AS listed(number, place)
                         WHERE plan_id = $1 AND position(set_byte('\\x00', 0, $4) IN results) > 0
                           AND get_byte(results, place::integer - 1) = $4)
                       UPDATE vault SET uncertain = true
                       WHERE shelf IN ('parked', 'discarded') AND connection_id = $2 AND queue = $3
                         AND id >= (SELECT min(first_vault_id) FROM doubtful)
                         AND plan_id = $1 AND item = ANY(array(SELECT number FROM doubtful))";
            let query = sqlx::query(sql).bind(plan.id().as_str()).bind(plan.frozen.connection_id.as_str());
            query
                .bind(&plan.frozen.queue)
                .bind(i32::from(ItemResult::UNCERTAIN.0))
                .execute(&mut *self.tx)
                .timed()
                .await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_failure_is_stored_and_read_back() {
        for failure in Failure::ALL {
            let result = ItemResult::failed(*failure);
            assert_eq!((result.outcome(), result.failure()), (Outcome::Failed, Some(*failure)));
        }
    }
}
