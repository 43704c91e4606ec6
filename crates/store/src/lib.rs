//! PostgreSQL: what is kept, how it is encrypted, and the leases.

mod accounts;
mod alerts;
mod audit;
mod audit_chain;
mod batches;
mod causes;
mod connections;
mod error;
mod gauges;
mod installation;
mod items;
mod keys;
mod plans;
mod queue_leases;
mod rules;
mod sessions;
mod surveys;
mod trello;
mod vault;

pub use accounts::{Account, Proof};
pub use alerts::{Alarm, DueAlert, Receiver, StoredChannel};
pub use audit_chain::{ChainFault, Link};
pub use batches::{Batch, ItemResult, Ledger};
pub use connections::StoredConnection;
pub use error::{Error, Result};
pub use gauges::Gauges;
pub use items::digest_items;
pub use keys::{MasterKey, random};
pub use plans::{Control, Course, Frozen, Lease, StoredPlan};
pub use queue_leases::{Claim, QueueKey, QueueReader, Turn, Waiter};
pub use rules::StoredRule;
pub use sqlx::postgres::PgConnectOptions as DatabaseUrl;
pub use vault::{Berth, Deposit, Extent, VaultKey, VaultRow};

use std::{sync::Arc, time::Duration};

use dlqw_domain::audit::AuditEvent;
use sqlx::{ConnectOptions, Executor, PgPool, Postgres, Transaction, migrate::Migrator, postgres::PgPoolOptions};

use self::{error::Timed, keys::Keys};

static MIGRATOR: Migrator = sqlx::migrate!("../../migrations");

#[derive(Clone)]
pub struct Store {
    pool: PgPool,
    keys: Arc<Keys>,
}

impl Store {
    /// Migrates the database, and makes its data keys if it has none.
    pub async fn open(url: DatabaseUrl, master_key: &MasterKey) -> Result<Self> {
        let url = url.disable_statement_logging();
        // Not through the pool, which would hide why a connection fails behind its timeout.
        let mut first = url.connect().timed().await?;
        MIGRATOR.run(&mut first).await.map_err(|error| Error::Migration(error.to_string()))?;
        let keys = Arc::new(Keys::load(&mut first, master_key).await?);
        _ = sqlx::Connection::close(first).timed().await;

        let options = PgPoolOptions::new().max_connections(12).acquire_timeout(Duration::from_secs(4));
        let options = options.after_connect(|connection, _| {
            // A frozen process must not keep its locks, and a plan made for an empty table must not meet a full one.
            let sql = "SET idle_in_transaction_session_timeout = '10s'; SET plan_cache_mode = force_custom_plan";
            Box::pin(async move { connection.execute(sql).await.map(drop) })
        });
        Ok(Self { pool: options.connect_lazy_with(url), keys })
    }

    pub async fn ping(&self) -> Result<()> {
        self.pool.execute("SELECT 1").timed().await.map(drop)
    }

    pub fn message_hash_key(&self) -> [u8; 32] {
        self.keys.message_hash
    }

    pub async fn begin(&self) -> Result<Change> {
        Ok(Change { tx: self.pool.begin().timed().await?, keys: self.keys.clone() })
    }

    /// Removes what has expired.
    pub async fn sweep(&self) -> Result<()> {
        let sql = "DELETE FROM sessions WHERE expires_at < now();
                   DELETE FROM tokens WHERE expires_at < now();
                   DELETE FROM workers WHERE expires_at < now();
                   DELETE FROM alerts WHERE created_at < now() - interval '30 days';
                   DELETE FROM sign_in_attempts WHERE at < now() - interval '1 minute'";
        self.pool.execute(sql).timed().await?;
        self.add_up_vault_changes().await?;
        self.sweep_rules().await
    }
}

/// A transaction that can only be committed with its audit entry.
pub struct Change {
    tx: Transaction<'static, Postgres>,
    keys: Arc<Keys>,
}

impl Change {
    /// For a change that does two things.
    pub async fn also(&mut self, event: AuditEvent) -> Result<()> {
        audit::append(&mut *self.tx, &event).await
    }

    pub async fn commit(mut self, event: AuditEvent) -> Result<()> {
        audit::append(&mut *self.tx, &event).await?;
        self.tx.commit().timed().await
    }
}

/// Until the transaction ends, no other gets the lock of that name.
async fn lock_name(tx: &mut sqlx::PgConnection, name: &str) -> Result<()> {
    sqlx::query("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))").bind(name).execute(tx).timed().await.map(drop)
}
