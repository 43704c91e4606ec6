use dlqw_api::{AuditEntry, AuditQuery};
use dlqw_domain::{DateTime, audit::AuditEvent};
use serde_json::{Map, Value};
use sqlx::{PgExecutor, types::Json};

use crate::{
    Result, Store,
    error::{Timed, parse},
};

pub(crate) async fn append(database: impl PgExecutor<'_>, event: &AuditEvent) -> Result<()> {
    sqlx::query(
        "INSERT INTO audit (actor, action, connection, queue, plan_id, details) VALUES ($1, $2, $3, $4, $5, $6)",
    )
    .bind(&event.actor)
    .bind(event.action.as_str())
    .bind(&event.connection)
    .bind(&event.queue)
    .bind(event.plan.as_ref().map(|id| id.as_str()))
    .bind(Json(&event.details))
    .execute(database)
    .timed()
    .await
    .map(drop)
}

#[derive(sqlx::FromRow)]
struct Row {
    id: i64,
    at: DateTime,
    actor: String,
    action: String,
    connection: Option<String>,
    queue: Option<String>,
    plan_id: Option<String>,
    details: Json<Map<String, Value>>,
}

impl Store {
    /// For an act that changes nothing in the database.
    pub async fn audit(&self, event: AuditEvent) -> Result<()> {
        append(&self.pool, &event).await
    }

    /// Newest first. With `only`, those of these connections alone.
    pub async fn audit_entries(
        &self,
        query: &AuditQuery,
        only: Option<&[String]>,
        limit: u32,
    ) -> Result<Vec<AuditEntry>> {
        let sql = "SELECT * FROM audit
                   WHERE ($1::text IS NULL OR actor = $1) AND ($2::text IS NULL OR action = $2)
                     AND ($3::text IS NULL OR connection = $3) AND ($4::text IS NULL OR queue = $4)
                     AND ($5::text IS NULL OR plan_id = $5) AND ($6::timestamptz IS NULL OR at >= $6)
                     AND ($7::timestamptz IS NULL OR at < $7) AND ($10::text[] IS NULL OR connection = ANY($10))
                     AND ($8::bigint IS NULL OR (at, id) < ((SELECT at FROM audit WHERE id = $8), $8))
                   ORDER BY at DESC, id DESC LIMIT $9";
        let rows: Vec<Row> = sqlx::query_as(sql)
            // A plan that is kept for all filters could use none of their indexes.
            .persistent(false)
            .bind(&query.actor)
            .bind(query.action.map(|action| action.as_str()))
            .bind(&query.connection)
            .bind(&query.queue)
            .bind(query.plan.as_ref().map(|id| id.as_str()))
            .bind(query.since)
            .bind(query.until)
            .bind(query.before)
            .bind(i64::from(limit))
            .bind(only)
            .fetch_all(&self.pool)
            .timed()
            .await?;
        let entry = |Row { id, at, actor, action, connection, queue, plan_id, details }| {
            let (action, plan) = (parse(&action)?, plan_id.as_deref().map(parse).transpose()?);
            Ok(AuditEntry { id, at, actor, action, connection, queue, plan, details: details.0 })
        };
        rows.into_iter().map(entry).collect()
    }
}
