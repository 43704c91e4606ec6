//! The audit's hash chain, which the database extends at each commit: checking it, and pruning its start.

use dlqw_domain::audit::{AuditAction, AuditEvent};

use crate::{Result, Store, error::Timed};

const LINKS_AT_ONCE: i64 = 20_000;
const PLANS_AT_ONCE: i64 = 20;

/// A place in the chain. Kept elsewhere, it proves later that nothing up to it was rewritten or cut off.
#[derive(Debug, Clone, Default, PartialEq, sqlx::FromRow)]
pub struct Link {
    pub position: i64,
    /// In hex.
    pub hash: String,
}

#[derive(Debug, thiserror::Error)]
pub enum ChainFault {
    #[error("The chain has lost its links from position {0} to {1}.")]
    Gap(i64, i64),
    #[error("The audit entry {0} was changed or removed.")]
    Altered(i64),
    #[error("The audit entry {0} is not in the chain.")]
    Unlinked(i64),
}

impl Store {
    /// The last link that was pruned, and the last that there is.
    pub async fn verify_audit(&self) -> Result<std::result::Result<(Link, Link), ChainFault>> {
        let mut tx = self.pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").timed().await?;
        let sql = "SELECT (details->>'through')::bigint AS position, details->>'hash' AS hash FROM audit
                   WHERE action = 'records_pruned' AND details ? 'through' ORDER BY 1 DESC LIMIT 1";
        let start: Link = sqlx::query_as(sql).fetch_optional(&mut *tx).timed().await?.unwrap_or_default();

        // The trigger's formula is repeated, since whoever can alter entries can alter the database's functions.
        let sql = "SELECT position, entry_id, encode(hash, 'hex'), hash = sha256(
                     lag(hash, 1, decode($2, 'hex')) OVER (ORDER BY position) || convert_to(jsonb_build_array(
                       id, extract(epoch FROM at), actor, action, connection, queue, plan_id, details)::text, 'UTF8'))
                   FROM (SELECT * FROM audit_chain WHERE position > $1 ORDER BY position LIMIT $3) AS links
                   LEFT JOIN LATERAL (SELECT * FROM audit WHERE id = entry_id LIMIT 1) AS entry ON true ORDER BY position";
        let mut head = start.clone();
        loop {
            let query = sqlx::query_as(sql).bind(head.position).bind(head.hash.clone()).bind(LINKS_AT_ONCE);
            let links: Vec<(i64, i64, String, bool)> = query.fetch_all(&mut *tx).timed().await?;
            if links.is_empty() {
                break;
            }
            for (position, entry, hash, is_whole) in links {
                match (position == head.position + 1, is_whole) {
                    (false, _) => return Ok(Err(ChainFault::Gap(head.position + 1, position - 1))),
                    (_, false) => return Ok(Err(ChainFault::Altered(entry))),
                    _ => head = Link { position, hash },
                }
            }
        }
        // Not timed: it reads the whole trail, for a command that a person can interrupt.
        let sql = "SELECT min(id) FROM audit
                   WHERE NOT EXISTS (SELECT FROM audit_chain WHERE entry_id = id AND position > $1)";
        let unlinked: Option<i64> = sqlx::query_scalar(sql).bind(start.position).fetch_one(&mut *tx).await?;
        Ok(unlinked.map_or(Ok((start, head)), |entry| Err(ChainFault::Unlinked(entry))))
    }

    pub async fn audit_link(&self, position: i64) -> Result<Option<Link>> {
        let sql = "SELECT position, encode(hash, 'hex') AS hash FROM audit_chain WHERE position = $1";
        sqlx::query_as(sql).bind(position).fetch_optional(&self.pool).timed().await
    }

    /// Removes some of the audit entries and idle plans that are older than this. Says whether there were any.
    pub async fn prune(&self, actor: &str, days: u32) -> Result<bool> {
        let mut change = self.begin().await?;
        let sql = "SELECT pg_try_advisory_xact_lock(hashtextextended('pruning', 0))";
        if !sqlx::query_scalar::<_, bool>(sql).fetch_one(&mut *change.tx).timed().await? {
            return Ok(false);
        }
        let sql = "SELECT position, encode(hash, 'hex') AS hash FROM (
                     SELECT position, hash, bool_and(coalesce(at < now() - make_interval(days => $1), false))
                       OVER (ORDER BY position) AS is_old
                     FROM (SELECT * FROM audit_chain ORDER BY position LIMIT $2) AS links
                     LEFT JOIN LATERAL (SELECT at FROM audit WHERE id = entry_id LIMIT 1) AS entry ON true
                   ) AS start WHERE is_old ORDER BY position DESC LIMIT 1";
        let query = sqlx::query_as(sql).bind(days as i32).bind(LINKS_AT_ONCE);
        let last: Option<Link> = query.fetch_optional(&mut *change.tx).timed().await?;

        let sql = "DELETE FROM plans WHERE id IN (
                     SELECT id FROM plans WHERE state <> ALL($2)
                       AND coalesce((course->>'ended_at')::timestamptz, created_at) < now() - make_interval(days => $1)
                     LIMIT $3 FOR UPDATE SKIP LOCKED) RETURNING id";
        let query = sqlx::query_scalar(sql).bind(days as i32).bind(crate::plans::active_states()).bind(PLANS_AT_ONCE);
        let plans: Vec<String> = query.fetch_all(&mut *change.tx).timed().await?;
        if last.is_none() && plans.is_empty() {
            return Ok(false);
        }
        // Writing this entry is what removes the others.
        let pruned = AuditEvent::new(actor, AuditAction::RecordsPruned).with("days", days).with("plans", plans);
        let (through, hash) = last.map(|link| (link.position, link.hash)).unzip();
        change.commit(pruned.with("through", through).with("hash", hash)).await.map(|()| true)
    }
}
