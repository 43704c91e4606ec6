//! What holds for the whole installation: its workers, the pause switch and the masking rules.

use std::time::Duration;

use dlqw_api::Status;
use dlqw_domain::{id::WorkerId, mask::MaskRules};
use sqlx::types::Json;

use crate::{Change, Result, Store, error::Timed};

impl Store {
    pub async fn status(&self) -> Result<Status> {
        let sql = "SELECT (SELECT count(*) FROM workers WHERE expires_at > now()), all_paused_by,
                     sealed_trello IS NOT NULL FROM installation";
        let (workers, all_paused_by, has_trello): (i64, _, _) =
            sqlx::query_as(sql).fetch_one(&self.pool).timed().await?;
        Ok(Status { workers_alive: workers as u32, all_paused_by, has_trello })
    }

    /// Says that the worker counts as alive for this long from now.
    pub async fn report_worker(&self, id: &WorkerId, alive_for: Duration) -> Result<()> {
        let sql = "INSERT INTO workers VALUES ($1, now() + make_interval(secs => $2))
                   ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at";
        sqlx::query(sql).bind(id.as_str()).bind(alive_for.as_secs_f64()).execute(&self.pool).timed().await.map(drop)
    }

    /// With their revision, which rises with every change.
    pub async fn mask_rules(&self) -> Result<(MaskRules, i32)> {
        let query = sqlx::query_as("SELECT mask_rules, mask_revision FROM installation");
        query.fetch_one(&self.pool).timed().await.map(|(Json(rules), revision)| (rules, revision))
    }
}

impl Change {
    pub async fn set_all_paused(&mut self, by: Option<&str>) -> Result<()> {
        let query = sqlx::query("UPDATE installation SET all_paused_by = $1").bind(by);
        query.execute(&mut *self.tx).timed().await.map(drop)
    }

    pub async fn set_mask_rules(&mut self, rules: &MaskRules) -> Result<()> {
        let query = sqlx::query("UPDATE installation SET mask_rules = $1, mask_revision = mask_revision + 1");
        query.bind(Json(rules)).execute(&mut *self.tx).timed().await.map(drop)
    }
}
