//! The vault's rows. Each has one raw message, encrypted.

use std::mem::take;

use dlqw_api::Holding;
use dlqw_domain::{
    DateTime,
    id::ConnectionId,
    vault::{Reason, Shelf},
};
use sqlx::{PgConnection, Postgres, postgres::PgArguments, query::QueryAs};

use crate::{
    Change, Lease, Result, Store,
    error::{Timed, parse},
    keys::Keys,
};

pub(crate) const PAGE_BYTES: i64 = 16 << 20;
/// PostgreSQL copies a statement's values several times, which is far cheaper for small statements.
const STATEMENT_BYTES: usize = 1 << 20;

#[derive(Debug, Clone)]
pub struct VaultKey {
    pub connection: ConnectionId,
    pub queue: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Berth {
    Shelf(Shelf),
    /// A rule's, until its retry is due.
    Waiting,
    /// A rule's, while it may also be in a queue.
    Limbo,
}

impl Berth {
    fn as_str(self) -> &'static str {
        match self {
            Self::Shelf(shelf) => shelf.as_str(),
            Self::Waiting => "waiting",
            Self::Limbo => "limbo",
        }
    }
}

pub struct Deposit {
    pub message: Vec<u8>,
    pub reason: Reason,
    /// Seconds until it is erased, or retried.
    pub due_in: Option<u32>,
    /// Its number in the plan that put it here.
    pub item: Option<u32>,
}

pub struct VaultRow {
    pub id: i64,
    pub reason: Reason,
    pub uncertain: bool,
    pub message: Vec<u8>,
}

/// Any change to a shelf changes this.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Extent {
    pub count: u64,
    /// The highest id.
    pub last: i64,
    uncertain: i64,
    latest_at: Option<DateTime>,
}

type Row = (i64, String, bool, Vec<u8>);

impl VaultKey {
    fn row_name(&self, id: i64) -> String {
        format!("vault {id} {} {}", self.connection, self.queue)
    }

    fn open(&self, keys: &Keys, (id, reason, uncertain, sealed): Row) -> Result<VaultRow> {
        Ok(VaultRow { id, reason: parse(&reason)?, uncertain, message: keys.data.open(&self.row_name(id), &sealed)? })
    }
}

/// Not by COPY: sqlx would put a connection whose COPY was cut short back into the pool with answers unread.
async fn write_messages(database: &mut PgConnection, sealed: impl Iterator<Item = (i64, Vec<u8>)>) -> Result<()> {
    let (mut sealed, mut ids, mut messages, mut bytes) = (sealed.peekable(), Vec::new(), Vec::new(), 0);
    while let Some((id, message)) = sealed.next() {
        bytes += message.len();
        ids.push(id);
        messages.push(message);
        if bytes >= STATEMENT_BYTES || sealed.peek().is_none() {
            let query = sqlx::query("INSERT INTO vault_messages SELECT unnest($1::bigint[]), unnest($2::bytea[])");
            query.bind(take(&mut ids)).bind(take(&mut messages)).execute(&mut *database).timed().await?;
            bytes = 0;
        }
    }
    Ok(())
}

/// Gives no ids if the plan's lease has run out, and must then be rolled back.
async fn deposit(
    database: &mut PgConnection,
    keys: &Keys,
    (key, berth): (&VaultKey, Berth),
    lease: Option<&Lease>,
    deposits: &[Deposit],
) -> Result<Vec<i64>> {
    let numbering = sqlx::query_scalar("SELECT array(SELECT nextval('vault_ids') FROM generate_series(1, $1))");
    let ids: Vec<i64> = numbering.bind(deposits.len() as i32).fetch_one(&mut *database).timed().await?;
    // Before the plan is locked, so that renewing its lease need not wait for this.
    let seal = |index: usize| (ids[index], keys.data.seal(&key.row_name(ids[index]), &deposits[index].message));
    write_messages(database, (0..ids.len()).map(seal)).await?;
    let sql = "INSERT INTO vault (connection_id, queue, shelf, uncertain, plan_id, id, reason, due_at, item, size)
               SELECT $1, $2, $3, $3 = 'limbo', $4, id, reason, now() + make_interval(secs => due_in), item, size
               FROM unnest($6::bigint[], $7::text[], $8::integer[], $9::integer[], $10::integer[]) AS new(id, reason, due_in, item, size)
               WHERE $4::text IS NULL OR EXISTS (SELECT FROM plans WHERE id = $4 AND term = $5 AND state = 'running' FOR SHARE)";
    let numbers =
        |of: fn(&Deposit) -> Option<u32>| deposits.iter().map(|it| of(it).map(|n| n as i32)).collect::<Vec<_>>();
    let query = sqlx::query(sql)
        .bind(key.connection.as_str())
        .bind(&key.queue)
        .bind(berth.as_str())
        .bind(lease.map(|lease| lease.plan.as_str()))
        .bind(lease.map(|lease| lease.term))
        .bind(&ids)
        .bind(deposits.iter().map(|deposit| deposit.reason.as_str()).collect::<Vec<_>>())
        .bind(numbers(|deposit| deposit.due_in))
        .bind(numbers(|deposit| deposit.item))
        .bind(numbers(|deposit| Some(deposit.message.len() as u32)));
    let added = query.execute(database).timed().await?.rows_affected();
    Ok(if added > 0 { ids } else { Vec::new() })
}

impl Store {
    /// Gives the rows' ids once they are committed, and none if the lease has run out.
    pub async fn deposit(
        &self,
        key: &VaultKey,
        berth: Berth,
        lease: Option<&Lease>,
        deposits: &[Deposit],
    ) -> Result<Vec<i64>> {
        let mut tx = self.pool.begin().timed().await?;
        // The broker's copy is removed next, so this must be on disk whatever the database's own setting.
        let durable =
            "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";
        sqlx::query(durable).execute(&mut *tx).timed().await?;
        let ids = deposit(&mut tx, &self.keys, (key, berth), lease, deposits).await?;
        if ids.is_empty() { tx.rollback().timed().await } else { tx.commit().timed().await }.map(|()| ids)
    }

    pub async fn vault_extent(&self, key: &VaultKey, shelf: Shelf) -> Result<Extent> {
        let sql =
            "SELECT coalesce(sum(count), 0)::bigint, coalesce(sum(uncertain), 0)::bigint, max(latest), coalesce((
                     SELECT id FROM vault WHERE connection_id = $1 AND queue = $2 AND shelf = $3 ORDER BY id DESC LIMIT 1), 0)
                   FROM vault_holdings WHERE connection_id = $1 AND queue = $2 AND shelf = $3";
        let query = sqlx::query_as(sql).bind(key.connection.as_str()).bind(&key.queue).bind(shelf.as_str());
        let (count, uncertain, latest_at, last): (i64, _, _, _) = query.fetch_one(&self.pool).timed().await?;
        Ok(Extent { count: count as u64, last, uncertain, latest_at })
    }

    /// The next rows with an id above `after`, and not above `last`.
    pub async fn vault_page(&self, key: &VaultKey, shelf: Shelf, after: i64, last: i64) -> Result<Vec<VaultRow>> {
        let sql = "SELECT id, reason, uncertain, (SELECT sealed FROM vault_messages WHERE id = weighed.id) FROM (
                     SELECT *, sum(size) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING) - size AS ahead
                     FROM (SELECT id, reason, uncertain, size FROM vault
                           WHERE connection_id = $1 AND queue = $2 AND shelf = $3 AND id > $4 AND id <= $5 ORDER BY id LIMIT 2000) AS next
                   ) AS weighed WHERE ahead < $6";
        let query = sqlx::query_as(sql).bind(key.connection.as_str()).bind(&key.queue).bind(shelf.as_str());
        self.read_page(key, query.bind(after).bind(last).bind(PAGE_BYTES)).await
    }

    /// In its index's order. A planner that takes a new shelf for a small one would sort all of it for every page.
    pub(crate) async fn read_page(
        &self,
        key: &VaultKey,
        query: QueryAs<'_, Postgres, Row, PgArguments>,
    ) -> Result<Vec<VaultRow>> {
        let mut tx = self.pool.begin_with("BEGIN; SET LOCAL enable_sort = off").timed().await?;
        let rows = query.fetch_all(&mut *tx).timed().await?;
        tx.commit().timed().await?;
        rows.into_iter().map(|row| key.open(&self.keys, row)).collect()
    }

    /// Moves those of the rows that are still where the caller saw them.
    pub async fn move_in_vault(
        &self,
        key: &VaultKey,
        ids: &[i64],
        (from, to): (Berth, Berth),
        reason: Reason,
        due_in: Option<u32>,
    ) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let sql =
            "UPDATE vault SET shelf = $3, reason = $4, stored_at = now(), due_at = now() + make_interval(secs => $5),
                     uncertain = (uncertain AND $2 <> 'limbo') OR $4 = 'uncertain_send'
                   WHERE shelf = $2 AND connection_id = $6 AND queue = $7 AND id = ANY($1)";
        let query = sqlx::query(sql).bind(ids).bind(from.as_str()).bind(to.as_str()).bind(reason.as_str());
        let query = query.bind(due_in.map(f64::from)).bind(key.connection.as_str()).bind(&key.queue);
        query.execute(&self.pool).timed().await.map(drop)
    }

    pub async fn erase_from_vault(&self, key: &VaultKey, shelf: Shelf, ids: &[i64]) -> Result<()> {
        let sql = "DELETE FROM vault WHERE shelf = $1 AND connection_id = $2 AND queue = $3 AND id = ANY($4)";
        let query = sqlx::query(sql).bind(shelf.as_str()).bind(key.connection.as_str()).bind(&key.queue);
        query.bind(ids).execute(&self.pool).timed().await.map(drop)
    }

    pub async fn holdings(&self) -> Result<Vec<Holding>> {
        let sql = "SELECT name, queue, shelf, reason, count, uncertain, latest, (
                     SELECT due_at FROM vault WHERE held.shelf = 'discarded' AND shelf = 'discarded' AND due_at IS NOT NULL
                       AND (connection_id, queue, reason) = (held.connection_id, held.queue, held.reason) ORDER BY due_at LIMIT 1)
                   FROM vault_holdings AS held JOIN connections ON id = connection_id
                   WHERE shelf IN ('parked', 'discarded') ORDER BY latest DESC";
        type Held = (String, String, String, String, i64, i64, DateTime, Option<DateTime>);
        let holding = |(connection, queue, shelf, reason, count, uncertain, latest_at, erase_at): Held| {
            let (shelf, reason, count, uncertain) = (parse(&shelf)?, parse(&reason)?, count as u64, uncertain as u64);
            Ok(Holding { connection, queue, shelf, reason, count, uncertain, latest_at, erase_at })
        };
        sqlx::query_as(sql).fetch_all(&self.pool).timed().await?.into_iter().map(holding).collect()
    }

    pub(crate) async fn add_up_vault_changes(&self) -> Result<()> {
        let sql = "WITH taken AS (DELETE FROM vault_changes RETURNING *)
                   INSERT INTO vault_changes SELECT connection_id, queue, shelf, reason, sum(count), sum(uncertain), max(latest)
                   FROM taken GROUP BY 1, 2, 3, 4 HAVING sum(count) <> 0 OR sum(uncertain) <> 0";
        sqlx::query(sql).execute(&self.pool).timed().await.map(drop)
    }
}

impl Change {
    /// For an import, which waits for its sender between statements.
    pub async fn allow_pauses(&mut self) -> Result<()> {
        sqlx::query("SET LOCAL idle_in_transaction_session_timeout = '2min'")
            .execute(&mut *self.tx)
            .timed()
            .await
            .map(drop)
    }

    pub async fn park(&mut self, key: &VaultKey, deposits: &[Deposit]) -> Result<()> {
        deposit(&mut self.tx, &self.keys, (key, Berth::Shelf(Shelf::Parked)), None, deposits).await.map(drop)
    }

    /// Erases some of the discards whose time is up, and says how many.
    pub async fn erase_old_discards(&mut self) -> Result<u64> {
        let sql = "DELETE FROM vault WHERE ctid = ANY(array(
                     SELECT old.ctid FROM vault_holdings AS held, LATERAL (
                       SELECT ctid FROM vault WHERE shelf = 'discarded' AND due_at <= now()
                         AND (connection_id, queue, reason) = (held.connection_id, held.queue, held.reason)
                       ORDER BY due_at LIMIT 20000 FOR UPDATE SKIP LOCKED) AS old
                     WHERE held.shelf = 'discarded' LIMIT 20000))";
        Ok(sqlx::query(sql).execute(&mut *self.tx).timed().await?.rows_affected())
    }

    pub async fn has_vault_rows_or_rules(&mut self, connection: &ConnectionId) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT FROM vault_holdings WHERE connection_id = $1) OR EXISTS (SELECT FROM rules WHERE connection_id = $1)";
        sqlx::query_scalar(sql).bind(connection.as_str()).fetch_one(&mut *self.tx).timed().await
    }
}
