//! Whose turn it is to ask a broker for its depths, and what the depths have been.

use std::{collections::HashMap, time::Duration};

use dlqw_domain::{depth::DepthHistory, id::ConnectionId};
use sqlx::types::Json;

use crate::{Result, Store, error::Timed};

impl Store {
    /// The names of the connections that are due, which no other process is then given.
    pub async fn claim_surveys(&self, interval: Duration) -> Result<Vec<String>> {
        let sql = "WITH claimed AS (
                     INSERT INTO surveys SELECT id, now() FROM connections
                     WHERE NOT EXISTS (SELECT FROM surveys WHERE connection_id = id
                                         AND begun_at > now() - make_interval(secs => $1)) ORDER BY id
                     ON CONFLICT (connection_id) DO UPDATE SET begun_at = now()
                     WHERE surveys.begun_at <= now() - make_interval(secs => $1) RETURNING connection_id)
                   SELECT name FROM claimed JOIN connections ON id = connection_id";
        sqlx::query_scalar(sql).bind(interval.as_secs_f64()).fetch_all(&self.pool).timed().await
    }

    pub async fn end_survey(&self, connection: &str, reached: bool) -> Result<()> {
        let sql = "UPDATE surveys SET reached = $2 FROM connections WHERE id = connection_id AND name = $1";
        sqlx::query(sql).bind(connection).bind(reached).execute(&self.pool).timed().await.map(drop)
    }

    /// By queue.
    pub async fn depth_histories(&self, connection: &ConnectionId) -> Result<HashMap<String, DepthHistory>> {
        let query = sqlx::query_as("SELECT queue, history FROM depth_histories WHERE connection_id = $1");
        let rows: Vec<(String, Json<_>)> = query.bind(connection.as_str()).fetch_all(&self.pool).timed().await?;
        Ok(rows.into_iter().map(|(queue, Json(history))| (queue, history)).collect())
    }

    pub async fn save_depth_histories(
        &self,
        connection: &ConnectionId,
        changed: &[(String, DepthHistory)],
        gone: &[String],
    ) -> Result<()> {
        let sql = "WITH forgotten AS (DELETE FROM depth_histories WHERE connection_id = $1 AND queue = ANY($5))
                   INSERT INTO depth_histories SELECT $1, * FROM unnest($2::text[], $3::bigint[], $4::jsonb[])
                   ON CONFLICT (connection_id, queue) DO UPDATE SET depth = excluded.depth, history = excluded.history";
        let (queues, depths, histories): (Vec<_>, Vec<_>, Vec<_>) =
            changed.iter().map(|(queue, history)| (queue.as_str(), history.depth() as i64, Json(history))).collect();
        let query = sqlx::query(sql).bind(connection.as_str()).bind(queues).bind(depths).bind(histories).bind(gone);
        query.execute(&self.pool).timed().await.map(drop)
    }
}
