//! Rules, their leases, the attempts that they remember, and their part of the vault.

use std::{collections::HashMap, time::Duration};

use dlqw_api::Rule;
use dlqw_domain::{
    id::{ConnectionId, RuleId},
    rule::RuleSettings,
};
use sqlx::{Executor, Row, postgres::PgRow};

use crate::{
    Change, Result, Store, VaultKey, VaultRow,
    error::{Timed, parse},
    keys::Keys,
    vault::PAGE_BYTES,
};

const SELECT: &str = "SELECT rules.*, name, (
                        SELECT coalesce(sum(count), 0)::bigint FROM vault_holdings
                        WHERE connection_id = rules.connection_id AND queue = rules.queue AND shelf IN ('waiting', 'limbo')) AS waiting
                      FROM rules JOIN connections ON connections.id = connection_id
                      WHERE $1::text IS NULL OR rules.id = $1 ORDER BY created_at DESC";

#[derive(Clone)]
pub struct StoredRule {
    pub rule: Rule,
    pub key: VaultKey,
    term: i64,
}

fn read(row: PgRow, keys: &Keys) -> Result<StoredRule> {
    let number = |column| row.try_get::<i64, _>(column).map(|number| number as u64);
    let id: RuleId = parse(row.try_get("id")?)?;
    let key = VaultKey { connection: parse(row.try_get("connection_id")?)?, queue: row.try_get("queue")? };
    let rule = Rule {
        connection: row.try_get("name")?,
        queue: key.queue.clone(),
        owner: row.try_get("owner")?,
        created_at: row.try_get("created_at")?,
        settings: keys.data.open_json(&format!("rule {id}"), row.try_get("sealed")?)?,
        paused: row.try_get("paused")?,
        retried: number("retried")?,
        parked: number("parked")?,
        waiting: number("waiting")?,
        obstacle: row.try_get("obstacle")?,
        id,
    };
    Ok(StoredRule { rule, key, term: row.try_get("term")? })
}

impl Store {
    /// All of them, or the one with that id.
    pub async fn rules(&self, id: Option<&RuleId>) -> Result<Vec<StoredRule>> {
        let rows = sqlx::query(SELECT).bind(id.map(RuleId::as_str)).fetch_all(&self.pool).timed().await?;
        rows.into_iter().map(|row| read(row, &self.keys)).collect()
    }

    /// Leases a rule whose next round is due. Whatever its last round left in limbo is parked, as uncertain.
    pub async fn claim_rule(&self, lease: Duration) -> Result<Option<StoredRule>> {
        let sql = "WITH due AS (SELECT id, connection_id, queue FROM rules WHERE NOT paused AND next_round_at <= now()
                                  AND (SELECT all_paused_by IS NULL FROM installation)
                                ORDER BY next_round_at LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED),
                   stuck AS (UPDATE vault SET shelf = 'parked', due_at = NULL FROM due
                             WHERE vault.connection_id = due.connection_id AND vault.queue = due.queue AND shelf = 'limbo' RETURNING 1)
                   UPDATE rules SET next_round_at = now() + make_interval(secs => $1), term = term + 1,
                     parked = parked + (SELECT count(*) FROM stuck)
                   FROM due WHERE rules.id = due.id RETURNING rules.id, term";
        let claimed: Option<(String, i64)> =
            sqlx::query_as(sql).bind(lease.as_secs_f64()).fetch_optional(&self.pool).timed().await?;
        let Some((id, term)) = claimed else { return Ok(None) };
        Ok(self.rules(Some(&parse(&id)?)).await?.pop().map(|rule| StoredRule { term, ..rule }))
    }

    /// Sets when the lease ends and the next round begins. False if the rule has been paused, removed or taken over.
    pub async fn hold_rule(&self, rule: &StoredRule, duration: Duration, obstacle: Option<&str>) -> Result<bool> {
        let sql = "UPDATE rules SET next_round_at = now() + make_interval(secs => $3), obstacle = $4 FROM installation
                   WHERE id = $1 AND term = $2 RETURNING NOT paused AND all_paused_by IS NULL";
        let query = sqlx::query_scalar(sql).bind(rule.rule.id.as_str()).bind(rule.term).bind(duration.as_secs_f64());
        Ok(query.bind(obstacle).fetch_optional(&self.pool).timed().await?.unwrap_or(false))
    }

    pub fn hash_id(&self, id: &[u8]) -> Vec<u8> {
        self.keys.lookup(id)[..16].into()
    }

    pub async fn remembered_attempts(&self, rule: &RuleId, ids: &[Vec<u8>]) -> Result<HashMap<Vec<u8>, i32>> {
        let sql = "SELECT id_hash, attempts FROM rule_attempts WHERE rule_id = $1 AND id_hash = ANY($2) AND expires_at > now()";
        Ok(sqlx::query_as(sql).bind(rule.as_str()).bind(ids).fetch_all(&self.pool).timed().await?.into_iter().collect())
    }

    /// For 30 minutes from the retry.
    pub async fn remember_attempts(&self, rule: &RuleId, attempts: HashMap<Vec<u8>, (u32, u32)>) -> Result<()> {
        let sql = "INSERT INTO rule_attempts
                   SELECT $1, id, attempts, now() + interval '30 minutes' + make_interval(secs => wait)
                   FROM unnest($2::bytea[], $3::integer[], $4::integer[]) AS new(id, attempts, wait)
                   ON CONFLICT (rule_id, id_hash) DO UPDATE SET attempts = excluded.attempts, expires_at = excluded.expires_at";
        let split = |(id, (attempts, wait)): (Vec<u8>, (u32, u32))| (id, (attempts as i32, wait as i32));
        let (ids, (attempts, waits)): (Vec<_>, (Vec<_>, Vec<_>)) = attempts.into_iter().map(split).unzip();
        sqlx::query(sql)
            .bind(rule.as_str())
            .bind(ids)
            .bind(attempts)
            .bind(waits)
            .execute(&self.pool)
            .timed()
            .await
            .map(drop)
    }

    /// The queue no longer has these, so each goes on to wait or be parked.
    pub async fn leave_limbo(&self, key: &VaultKey, ids: &[i64]) -> Result<()> {
        let sql =
            "UPDATE vault SET uncertain = false, shelf = CASE WHEN due_at IS NULL THEN 'parked' ELSE 'waiting' END
                   WHERE shelf = 'limbo' AND connection_id = $1 AND queue = $2 AND id = ANY($3)";
        sqlx::query(sql)
            .bind(key.connection.as_str())
            .bind(&key.queue)
            .bind(ids)
            .execute(&self.pool)
            .timed()
            .await
            .map(drop)
    }

    pub async fn due_retries(&self, key: &VaultKey) -> Result<Vec<VaultRow>> {
        let sql = "SELECT id, reason, uncertain, (SELECT sealed FROM vault_messages WHERE id = weighed.id) FROM (
                     SELECT *, sum(size) OVER (ORDER BY due_at, id ROWS UNBOUNDED PRECEDING) - size AS ahead FROM (
                       SELECT * FROM vault WHERE connection_id = $1 AND queue = $2 AND shelf = 'waiting' AND due_at <= now()
                       ORDER BY due_at, id LIMIT 1000) AS next
                   ) AS weighed WHERE ahead < $3";
        self.read_page(key, sqlx::query_as(sql).bind(key.connection.as_str()).bind(&key.queue).bind(PAGE_BYTES)).await
    }

    /// The intent to send: a crash from here on leaves these parked as uncertain. Gives those that were still waiting,
    /// and none if the lease has run out.
    pub async fn begin_retries(&self, rule: &StoredRule, ids: &[i64]) -> Result<Vec<i64>> {
        let sql = "UPDATE vault SET shelf = 'limbo', reason = 'uncertain_send', uncertain = true
                   WHERE shelf = 'waiting' AND connection_id = $4 AND queue = $5 AND id = ANY($3)
                     AND EXISTS (SELECT FROM rules WHERE id = $1 AND term = $2 AND next_round_at > now() AND NOT paused FOR SHARE)
                   RETURNING id";
        let query = sqlx::query_scalar(sql).bind(rule.rule.id.as_str()).bind(rule.term).bind(ids);
        query.bind(rule.key.connection.as_str()).bind(&rule.key.queue).fetch_all(&self.pool).timed().await
    }

    /// Forgets old attempts, and all but a rule's latest million.
    pub(crate) async fn sweep_rules(&self) -> Result<()> {
        let sql = "DELETE FROM rule_attempts WHERE expires_at < now() OR ctid IN (
                     SELECT ctid FROM (SELECT ctid, row_number() OVER (PARTITION BY rule_id ORDER BY expires_at DESC) AS place
                                       FROM rule_attempts WHERE rule_id IN (
                                         SELECT rule_id FROM rule_attempts GROUP BY 1 HAVING count(*) > 1000000)
                     ) AS ranked WHERE place > 1000000)";
        self.pool.execute(sql).timed().await.map(drop)
    }

    /// Parks some of what removed rules left behind, and says whether there was any.
    pub async fn park_orphans(&self) -> Result<bool> {
        Ok(self.pool.execute(PARK_ORPHANS).timed().await?.rows_affected() > 0)
    }
}

/// Few enough to end in time. Housekeeping does the rest.
const PARK_ORPHANS: &str = "WITH held AS MATERIALIZED (
                              SELECT DISTINCT shelf, connection_id, queue FROM vault_holdings AS held WHERE shelf IN ('waiting', 'limbo')
                                AND NOT EXISTS (SELECT FROM rules WHERE (connection_id, queue) = (held.connection_id, held.queue)))
                            UPDATE vault SET shelf = 'parked', due_at = NULL WHERE ctid = ANY(array(
                              SELECT orphan.ctid FROM held, LATERAL (
                                SELECT ctid FROM vault WHERE (shelf, connection_id, queue) = (held.shelf, held.connection_id, held.queue)
                                ORDER BY id LIMIT 50000 FOR UPDATE SKIP LOCKED) AS orphan LIMIT 50000))";

impl Change {
    /// False if the queue has a rule.
    pub async fn add_rule(
        &mut self,
        id: &RuleId,
        (connection, queue): (&ConnectionId, &str),
        owner: &str,
        settings: &RuleSettings,
    ) -> Result<bool> {
        let sql = "INSERT INTO rules (id, connection_id, queue, owner, sealed) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING";
        let query = sqlx::query(sql).bind(id.as_str()).bind(connection.as_str()).bind(queue).bind(owner);
        let query = query.bind(self.keys.data.seal_json(&format!("rule {id}"), settings));
        Ok(query.execute(&mut *self.tx).timed().await?.rows_affected() > 0)
    }

    pub async fn pause_rule(&mut self, id: &RuleId, paused: bool) -> Result<()> {
        let query = sqlx::query("UPDATE rules SET paused = $2 WHERE id = $1").bind(id.as_str()).bind(paused);
        query.execute(&mut *self.tx).timed().await.map(drop)
    }

    pub async fn remove_rule(&mut self, id: &RuleId) -> Result<()> {
        sqlx::query("DELETE FROM rules WHERE id = $1").bind(id.as_str()).execute(&mut *self.tx).timed().await?;
        sqlx::query(PARK_ORPHANS).execute(&mut *self.tx).timed().await.map(drop)
    }

    pub async fn count_for_rule(&mut self, id: &RuleId, retried: u64, parked: u64) -> Result<()> {
        let query = sqlx::query("UPDATE rules SET retried = retried + $2, parked = parked + $3 WHERE id = $1");
        query.bind(id.as_str()).bind(retried as i64).bind(parked as i64).execute(&mut *self.tx).timed().await.map(drop)
    }
}
