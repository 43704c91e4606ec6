//! One reader at a time for each queue, and each reader's share of the broker's memory.

use std::time::Duration;

use crate::{Result, Store, error::Timed, lock_name};

#[derive(Debug, Clone)]
pub struct QueueKey {
    pub cluster: String,
    pub namespace: String,
    pub queue: String,
}

/// One reader's request for a queue.
#[derive(Debug, Clone)]
pub struct Claim {
    pub key: QueueKey,
    /// Random. Every write names it, so a reader whose lease has passed on changes nothing.
    pub ticket: i64,
    /// Who, in words.
    pub holder: String,
    /// Someone is waiting at a screen, so it goes before plans.
    pub is_person: bool,
    pub duration: Duration,
}

pub enum Turn {
    Taken {
        /// What a reader that vanished was holding, and how long ago its lease ran out.
        abandoned: Option<(u64, Duration)>,
        endangered_at_limit: Option<u32>,
    },
    WaitFor(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Waiter {
    Nobody,
    Plan,
    Person,
}

pub struct QueueReader {
    pub queue: String,
    pub holder: String,
    pub held: u64,
}

#[derive(sqlx::FromRow)]
struct Row {
    holder: Option<String>,
    held: i64,
    expired_for: f64,
    endangered_at_limit: Option<i64>,
    /// Another is in line, and this claim may not push ahead of it.
    is_behind: bool,
}

impl Claim {
    fn query(&self, sql: &'static str) -> sqlx::query::Query<'_, sqlx::Postgres, sqlx::postgres::PgArguments> {
        sqlx::query(sql).bind(&self.key.namespace).bind(&self.key.queue).bind(self.ticket)
    }
}

impl Store {
    /// Takes the lease, or else the place next in line, which lapses unless this is called again soon.
    pub async fn claim_queue(&self, claim: &Claim) -> Result<Turn> {
        let sql = "INSERT INTO queue_leases AS lease (namespace, queue, cluster) VALUES ($1, $2, $4)
                   ON CONFLICT (namespace, queue) DO UPDATE SET cluster = $4
                   RETURNING holder, held, endangered_at_limit, extract(epoch FROM now() - expires_at)::float8 AS expired_for,
                     coalesce(next_until > now() AND next_ticket <> $3 AND (next_is_person OR NOT $5), false) AS is_behind";
        let mut tx = self.pool.begin().timed().await?;
        let row = claim.query(sql).bind(&claim.key.cluster).bind(claim.is_person).fetch_one(&mut *tx).timed().await?;
        let row: Row = sqlx::FromRow::from_row(&row)?;

        let turn = match row.holder.clone().filter(|_| row.expired_for < 0.0) {
            holder if row.is_behind => Turn::WaitFor(holder.unwrap_or_else(|| "another reader".into())),
            Some(holder) => {
                let sql = "UPDATE queue_leases SET next_ticket = $3, next_is_person = $4,
                             next_until = now() + interval '1.5 seconds' WHERE namespace = $1 AND queue = $2";
                claim.query(sql).bind(claim.is_person).execute(&mut *tx).timed().await?;
                Turn::WaitFor(holder)
            }
            None => {
                let sql =
                    "UPDATE queue_leases SET ticket = $3, holder = $4, held = 0, reserved = 0, next_ticket = NULL,
                             expires_at = now() + make_interval(secs => $5) WHERE namespace = $1 AND queue = $2";
                claim
                    .query(sql)
                    .bind(&claim.holder)
                    .bind(claim.duration.as_secs_f64())
                    .execute(&mut *tx)
                    .timed()
                    .await?;
                Turn::Taken {
                    abandoned: row
                        .holder
                        .filter(|_| row.held > 0)
                        .map(|_| (row.held as u64, Duration::from_secs_f64(row.expired_for))),
                    endangered_at_limit: row.endangered_at_limit.map(|limit| limit as u32),
                }
            }
        };
        tx.commit().timed().await.map(|()| turn)
    }

    /// `None` if the lease has passed on.
    pub async fn renew_queue(&self, claim: &Claim, held: u64) -> Result<Option<Waiter>> {
        let sql = "UPDATE queue_leases SET held = $4, expires_at = now() + make_interval(secs => $5)
                   WHERE namespace = $1 AND queue = $2 AND ticket = $3
                   RETURNING next_ticket IS NOT NULL AND next_until > now(), next_is_person";
        let query = claim.query(sql).bind(held as i64).bind(claim.duration.as_secs_f64());
        let Some(row) = query.fetch_optional(&self.pool).timed().await? else { return Ok(None) };
        Ok(Some(match sqlx::FromRow::from_row(&row)? {
            (false, _) => Waiter::Nobody,
            (true, false) => Waiter::Plan,
            (true, true) => Waiter::Person,
        }))
    }

    /// Raises this reader's share toward `wanted`, as far as the cluster's other readers leave room. Gives the share.
    pub async fn reserve_memory(&self, claim: &Claim, wanted: u64, budget: u64) -> Result<u64> {
        let sql = "UPDATE queue_leases SET reserved = greatest(reserved, least($4, $5 - (
                     SELECT coalesce(sum(reserved), 0)::bigint FROM queue_leases
                     WHERE cluster = $6 AND ticket <> $3 AND expires_at > now())))
                   WHERE namespace = $1 AND queue = $2 AND ticket = $3 RETURNING reserved";
        let mut tx = self.pool.begin().timed().await?;
        lock_name(&mut tx, &claim.key.cluster).await?;
        let query = claim.query(sql).bind(wanted as i64).bind(budget as i64).bind(&claim.key.cluster);
        let row = query.fetch_optional(&mut *tx).timed().await?;
        tx.commit().timed().await?;
        Ok(row.map(|row| sqlx::Row::try_get::<i64, _>(&row, 0)).transpose()?.unwrap_or(0) as u64)
    }

    /// Where the give-back was not confirmed, `still_held` tells the next reader what to wait for.
    pub async fn release_queue(&self, claim: &Claim, still_held: u64, endangered_at_limit: Option<u32>) -> Result<()> {
        let sql = "UPDATE queue_leases SET ticket = NULL, holder = CASE WHEN $4 > 0 THEN holder END, held = $4,
                     reserved = 0, expires_at = now() - interval '1 second', endangered_at_limit = $5
                   WHERE namespace = $1 AND queue = $2 AND ticket = $3";
        let query = claim.query(sql).bind(still_held as i64).bind(endangered_at_limit.map(i64::from));
        query.execute(&self.pool).timed().await.map(drop)
    }

    pub async fn queue_readers(&self, namespace: &str) -> Result<Vec<QueueReader>> {
        let sql = "SELECT queue, holder, held FROM queue_leases
                   WHERE namespace = $1 AND holder IS NOT NULL AND expires_at > now()";
        let rows: Vec<(_, _, i64)> = sqlx::query_as(sql).bind(namespace).fetch_all(&self.pool).timed().await?;
        Ok(rows.into_iter().map(|(queue, holder, held)| QueueReader { queue, holder, held: held as u64 }).collect())
    }
}
