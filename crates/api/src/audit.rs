use dlqw_domain::{DateTime, audit::AuditAction, id::PlanId};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// The query of `GET /audit` (operator), which gives an [`AuditPage`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, IntoParams, ToSchema)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditQuery {
    pub actor: Option<String>,
    pub action: Option<AuditAction>,
    pub connection: Option<String>,
    pub queue: Option<String>,
    pub plan: Option<PlanId>,
    pub since: Option<DateTime>,
    pub until: Option<DateTime>,
    /// The `next` of the page before.
    pub before: Option<i64>,
    /// 100 by default, 1,000 at most.
    pub limit: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    pub id: i64,
    pub at: DateTime,
    pub actor: String,
    pub action: AuditAction,
    pub connection: Option<String>,
    pub queue: Option<String>,
    pub plan: Option<PlanId>,
    #[schema(value_type = Object)]
    pub details: serde_json::Map<String, serde_json::Value>,
}

/// Newest first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AuditPage {
    pub entries: Vec<AuditEntry>,
    pub next: Option<i64>,
}

/// `POST /audit/export` (operator) streams every entry that the filter finds, newest first.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AuditExport {
    /// `json` or `csv`.
    pub format: crate::ExportFormat,
    /// Its `limit` is not used.
    #[serde(default)]
    pub filter: AuditQuery,
}
