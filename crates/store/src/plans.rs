//! Plans: what is frozen, what changes under a row lock, and the worker's lease.

use std::time::Duration;

use dlqw_api::{Approval, PlanQuery};
use dlqw_domain::{
    DateTime,
    id::{ConnectionId, PlanId},
    patch::EditPreview,
    plan::{Action, Canary, DryRun, Manifest, PlanState, Rate, Settings, Tally},
    vault::{NO_QUEUE, Shelf},
};
use serde::{Deserialize, Serialize};
use sqlx::{Row, postgres::PgRow, types::Json};

use crate::{
    Change, Result, Store,
    error::{Timed, parse},
    keys::Keys,
    lock_name,
};

/// Never changes.
#[derive(Debug, Clone)]
pub struct Frozen {
    pub id: PlanId,
    pub action: Action,
    pub connection_id: ConnectionId,
    pub connection: String,
    pub namespace: String,
    pub queue: String,
    pub owner: String,
    pub shelf: Option<Shelf>,
    pub parent: Option<PlanId>,
    pub count: u64,
    pub manifest: Manifest,
    pub items_digest: [u8; 32],
    pub created_at: DateTime,
}

/// Stored as JSON: a new field needs a default.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Course {
    pub settings: Settings,
    pub rate: Rate,
    /// Who has changed the settings, and so cannot be the second person.
    pub editors: Vec<String>,
    pub dry_run: Option<DryRun>,
    /// Of everything that the latest dry run, and so the approval, holds for.
    pub digest: Option<String>,
    pub approval: Option<Approval>,
    /// They show messages, so they are kept encrypted, in a column of their own.
    #[serde(skip)]
    pub edit_previews: Vec<EditPreview>,
    pub canary: Option<Canary>,
    pub reason: Option<String>,
    pub stopping: Option<PlanState>,
    pub started_at: Option<DateTime>,
    pub ended_at: Option<DateTime>,
    /// The `traceparent` of the request that last queued it.
    pub trace: Option<String>,
}

#[derive(Debug, Clone)]
pub struct StoredPlan {
    pub frozen: Frozen,
    pub state: PlanState,
    pub course: Course,
    pub tally: Tally,
    pub waiting_for: Option<String>,
    pub term: i64,
}

impl StoredPlan {
    pub fn id(&self) -> &PlanId {
        &self.frozen.id
    }

    /// Where all its messages go, unless each goes to its origin.
    pub fn chosen_target(&self) -> Option<&str> {
        match self.frozen.action {
            Action::Replay => self.course.settings.target.as_deref(),
            Action::Restore => Some(&self.frozen.queue),
            Action::Discard | Action::Park | Action::Erase => Some(NO_QUEUE),
        }
    }

    pub fn targets(&self) -> Vec<String> {
        let targets = self.frozen.manifest.targets(self.chosen_target());
        targets.into_iter().map(|target| target.queue).collect()
    }
}

/// A worker's hold on a plan. Each of its writes names the term.
#[derive(Debug, Clone)]
pub struct Lease {
    pub plan: PlanId,
    pub term: i64,
}

/// What people have asked of a running plan.
#[derive(Debug, Clone, Copy)]
pub struct Control {
    pub stopping: Option<PlanState>,
    pub rate: Rate,
    pub all_paused: bool,
}

fn read(row: PgRow, keys: &Keys) -> Result<StoredPlan> {
    let text = |column| row.try_get::<String, _>(column);
    let number = |column| row.try_get::<i64, _>(column).map(|number| number as u64);
    let id: PlanId = parse(&text("id")?)?;
    let frozen = Frozen {
        action: parse(&text("action")?)?,
        connection_id: parse(&text("connection_id")?)?,
        connection: text("connection")?,
        namespace: text("namespace")?,
        queue: text("queue")?,
        owner: text("owner")?,
        shelf: row.try_get::<Option<&str>, _>("shelf")?.map(parse).transpose()?,
        parent: row.try_get::<Option<&str>, _>("parent")?.map(parse).transpose()?,
        count: number("count")?,
        manifest: keys.data.open_json(&format!("plan {id}"), row.try_get("sealed")?)?,
        items_digest: row.try_get("items_digest")?,
        created_at: row.try_get("created_at")?,
        id,
    };
    let tally = Tally {
        done: number("done")?,
        failed: number("failed")?,
        not_found: number("not_found")?,
        uncertain: number("uncertain")?,
        failed_again: number("failed_again")?,
    };
    let (state, Json::<Course>(mut course)) = (parse(&text("state")?)?, row.try_get("course")?);
    if let Some(sealed) = row.try_get("sealed_previews")? {
        course.edit_previews = keys.data.open_json(&format!("previews {}", frozen.id), sealed)?;
    }
    Ok(StoredPlan {
        frozen,
        state,
        course,
        tally,
        waiting_for: row.try_get("waiting_for")?,
        term: row.try_get("term")?,
    })
}

pub(crate) fn active_states() -> Vec<&'static str> {
    PlanState::ALL.iter().filter(|state| state.is_active()).map(|state| state.as_str()).collect()
}

type Query<'q> = sqlx::query::Query<'q, sqlx::Postgres, sqlx::postgres::PgArguments>;

impl Store {
    async fn read_plans(&self, query: Query<'_>) -> Result<Vec<StoredPlan>> {
        query.fetch_all(&self.pool).timed().await?.into_iter().map(|row| read(row, &self.keys)).collect()
    }

    pub async fn plan(&self, id: &PlanId) -> Result<Option<StoredPlan>> {
        Ok(self.read_plans(sqlx::query("SELECT * FROM plans WHERE id = $1").bind(id.as_str())).await?.pop())
    }

    /// Newest first. With `only`, those of these connections alone.
    pub async fn plans(&self, filter: &PlanQuery, only: Option<&[String]>, limit: u32) -> Result<Vec<StoredPlan>> {
        let sql = "SELECT * FROM plans
                   WHERE ($1::text IS NULL OR state = $1) AND ($2::text IS NULL OR owner = $2)
                     AND ($3::text IS NULL OR connection = $3) AND ($4::text IS NULL OR queue = $4)
                     AND ($5::text IS NULL OR number < (SELECT number FROM plans WHERE id = $5))
                   AND ($7::text[] IS NULL OR connection = ANY($7))
                     AND (NOT $8 OR state = ANY($9) OR state = 'checked')
                   ORDER BY number DESC LIMIT $6";
        let query = sqlx::query(sql).bind(filter.state.map(PlanState::as_str)).bind(&filter.owner);
        let query = query.bind(&filter.connection).bind(&filter.queue).bind(filter.before.as_ref().map(PlanId::as_str));
        self.read_plans(query.bind(i64::from(limit)).bind(only).bind(filter.open == Some(true)).bind(active_states()))
            .await
    }

    /// The others of [`Self::plans_on`] its queue.
    pub async fn neighbours(&self, plan: &Frozen) -> Result<Vec<StoredPlan>> {
        let mut plans = self.plans_on(&plan.namespace, &plan.queue).await?;
        plans.retain(|other| *other.id() != plan.id);
        Ok(plans)
    }

    /// The plans on this queue that are active, or have uncertain messages.
    pub async fn plans_on(&self, namespace: &str, queue: &str) -> Result<Vec<StoredPlan>> {
        let sql = "SELECT * FROM plans WHERE namespace = $1 AND queue = $2 AND (state = ANY($3) OR uncertain > 0)";
        let query = sqlx::query(sql).bind(namespace).bind(queue);
        self.read_plans(query.bind(active_states())).await
    }

    pub async fn has_runnable_plan(&self) -> Result<bool> {
        let sql =
            "SELECT all_paused_by IS NULL AND EXISTS (SELECT FROM plans WHERE state = 'queued') FROM installation";
        sqlx::query_scalar(sql).fetch_one(&self.pool).timed().await
    }

    /// For a dry run. A worker says it as it renews its lease.
    pub async fn set_waiting(&self, id: &PlanId, waiting_for: Option<&str>) -> Result<()> {
        let query = sqlx::query("UPDATE plans SET waiting_for = $2 WHERE id = $1 AND state <> 'running'");
        query.bind(id.as_str()).bind(waiting_for).execute(&self.pool).timed().await.map(drop)
    }

    /// `None` if the lease has run out.
    pub async fn renew_plan(
        &self,
        lease: &Lease,
        duration: Duration,
        waiting_for: Option<&str>,
    ) -> Result<Option<Control>> {
        let sql = "UPDATE plans SET expires_at = now() + make_interval(secs => $3), waiting_for = $4 FROM installation
                   WHERE id = $1 AND term = $2 AND state = 'running' AND expires_at > now()
                   RETURNING course->'stopping', course->'rate', all_paused_by IS NOT NULL";
        let query = sqlx::query_as(sql).bind(lease.plan.as_str()).bind(lease.term).bind(duration.as_secs_f64());
        let row = query.bind(waiting_for).fetch_optional(&self.pool).timed().await?;
        Ok(row.map(|(Json(stopping), Json(rate), all_paused)| Control { stopping, rate, all_paused }))
    }
}

impl Change {
    async fn lock_one(&mut self, query: Query<'_>) -> Result<Option<StoredPlan>> {
        query.fetch_optional(&mut *self.tx).timed().await?.map(|row| read(row, &self.keys)).transpose()
    }

    pub async fn lock_plan(&mut self, id: &PlanId) -> Result<Option<StoredPlan>> {
        self.lock_one(sqlx::query("SELECT * FROM plans WHERE id = $1 FOR NO KEY UPDATE").bind(id.as_str())).await
    }

    pub async fn lock_queued_plan(&mut self) -> Result<Option<StoredPlan>> {
        let sql = "SELECT * FROM plans WHERE state = 'queued' AND (SELECT all_paused_by IS NULL FROM installation)
                   ORDER BY number LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED";
        self.lock_one(sqlx::query(sql)).await
    }

    /// One whose approval or lease has run out.
    pub async fn lock_overdue_plan(&mut self) -> Result<Option<StoredPlan>> {
        let sql = "SELECT * FROM plans WHERE state IN ('approved', 'running') AND expires_at <= now()
                   LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED";
        self.lock_one(sqlx::query(sql)).await
    }

    /// Approvals on one queue take turns.
    pub async fn lock_approvals(&mut self, plan: &Frozen) -> Result<()> {
        lock_name(&mut self.tx, &format!("approval {} {}", plan.namespace, plan.queue)).await
    }

    /// Those on the same queue.
    pub async fn active_plans(&mut self, plan: &Frozen) -> Result<Vec<PlanId>> {
        let query = sqlx::query_scalar("SELECT id FROM plans WHERE namespace = $1 AND queue = $2 AND state = ANY($3)");
        let query = query.bind(&plan.namespace).bind(&plan.queue).bind(active_states());
        query.fetch_all(&mut *self.tx).timed().await?.iter().map(|id: &String| parse(id)).collect()
    }

    pub async fn has_active_plan(&mut self, connection: &ConnectionId) -> Result<bool> {
        let query =
            sqlx::query_scalar("SELECT EXISTS (SELECT FROM plans WHERE connection_id = $1 AND state = ANY($2))");
        query.bind(connection.as_str()).bind(active_states()).fetch_one(&mut *self.tx).timed().await
    }

    pub async fn add_plan(&mut self, plan: &StoredPlan) -> Result<()> {
        let sql = "INSERT INTO plans (id, action, connection_id, connection, namespace, queue, owner, parent, count,
                     sealed, items_digest, created_at, state, course, targets, shelf, whole_queue)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)";
        let frozen = &plan.frozen;
        let query = sqlx::query(sql)
            .bind(frozen.id.as_str())
            .bind(frozen.action.as_str())
            .bind(frozen.connection_id.as_str())
            .bind(&frozen.connection)
            .bind(&frozen.namespace)
            .bind(&frozen.queue)
            .bind(&frozen.owner)
            .bind(frozen.parent.as_ref().map(PlanId::as_str))
            .bind(frozen.count as i64)
            .bind(self.keys.data.seal_json(&format!("plan {}", frozen.id), &frozen.manifest))
            .bind(frozen.items_digest)
            .bind(frozen.created_at)
            .bind(plan.state.as_str())
            .bind(Json(&plan.course))
            .bind(plan.targets())
            .bind(frozen.shelf.map(Shelf::as_str))
            .bind(frozen.manifest.whole_queue);
        query.execute(&mut *self.tx).timed().await.map(drop)
    }

    /// Writes a locked plan's state, course and term. A plan that is no longer active frees its routes.
    pub async fn save_plan(&mut self, plan: &StoredPlan, expires_in: Option<Duration>) -> Result<()> {
        let sql = "WITH freed AS (DELETE FROM plan_routes WHERE plan_id = $1 AND NOT $8)
                   UPDATE plans SET state = $2, course = $3, targets = $4, term = $5, waiting_for = $6, sealed_previews = $9,
                     expires_at = coalesce(now() + make_interval(secs => $7), expires_at) WHERE id = $1";
        let query = sqlx::query(sql).bind(plan.id().as_str()).bind(plan.state.as_str()).bind(Json(&plan.course));
        let query = query.bind(plan.targets()).bind(plan.term).bind(&plan.waiting_for);
        let query = query.bind(expires_in.map(|duration| duration.as_secs_f64())).bind(plan.state.is_active());
        let previews = Some(&plan.course.edit_previews).filter(|previews| !previews.is_empty());
        let query =
            query.bind(previews.map(|previews| self.keys.data.seal_json(&format!("previews {}", plan.id()), previews)));
        query.execute(&mut *self.tx).timed().await.map(drop)
    }

    /// Gives a target whose route another plan owns, and that plan. The change must then not be committed.
    pub async fn take_routes(&mut self, plan: &StoredPlan) -> Result<Option<(String, String)>> {
        let sql = "INSERT INTO plan_routes SELECT $1, $2, unnest($3::text[]), $4
                   ON CONFLICT (namespace, source, target) DO UPDATE SET source = $2 RETURNING target, plan_id";
        let query = sqlx::query_as(sql).bind(&plan.frozen.namespace).bind(&plan.frozen.queue).bind(plan.targets());
        let owners: Vec<(String, String)> = query.bind(plan.id().as_str()).fetch_all(&mut *self.tx).timed().await?;
        Ok(owners.into_iter().find(|(_, owner)| owner != plan.id().as_str()))
    }
}
