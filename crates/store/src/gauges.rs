//! The figures that a scrape reads from the database.

use std::collections::HashMap;

use sqlx::types::Json;

use crate::{Result, Store, error::Timed};

#[derive(serde::Deserialize)]
pub struct Gauges {
    /// By state.
    pub plans: HashMap<String, i64>,
    pub rules: HashMap<String, i64>,
    /// Whether each connection answered its latest survey.
    pub connections: HashMap<String, bool>,
    /// Connection, queue and depth.
    pub depths: Vec<(String, String, i64)>,
    pub workers: i64,
    pub queue_leases: i64,
    pub undelivered_alerts: i64,
}

impl Store {
    pub async fn gauges(&self, most_queues: usize) -> Result<Gauges> {
        let sql = "SELECT jsonb_build_object(
              'plans', (SELECT coalesce(jsonb_object_agg(state, count), '{}') FROM (
                SELECT state, count(*) FROM plans GROUP BY 1) AS counted),
              'rules', (SELECT coalesce(jsonb_object_agg(state, count), '{}') FROM (
                SELECT CASE WHEN paused THEN 'paused' WHEN obstacle IS NULL THEN 'active' ELSE 'held_up' END AS state,
                  count(*) FROM rules GROUP BY 1) AS counted),
              'connections', (SELECT coalesce(jsonb_object_agg(name, reached), '{}')
                FROM surveys JOIN connections ON id = connection_id WHERE reached IS NOT NULL),
              'depths', (SELECT coalesce(jsonb_agg(jsonb_build_array(name, queue, depth)), '[]') FROM (
                SELECT name, queue, depth FROM depth_histories JOIN surveys USING (connection_id)
                JOIN connections ON id = connection_id WHERE reached ORDER BY depth DESC, name, queue LIMIT $1) AS deepest),
              'workers', (SELECT count(*) FROM workers WHERE expires_at > now()),
              'queue_leases', (SELECT count(*) FROM queue_leases WHERE holder IS NOT NULL AND expires_at > now()),
              'undelivered_alerts', (SELECT count(*) FROM alerts WHERE next_attempt_at IS NOT NULL AND fault IS NOT NULL))";
        let query = sqlx::query_scalar(sql).bind(most_queues as i64);
        query.fetch_one(&self.pool).timed().await.map(|Json(gauges)| gauges)
    }
}
