//! What holds for the whole installation: its status, masking rules and audit trail.

use axum::{Json, extract::State, response::Response};
use dlqw_api::{AuditExport, AuditPage, AuditQuery, MaskPreview, MaskSample, PauseAll, Status};
use dlqw_app::App;
use dlqw_domain::mask::MaskRules;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    answer::{Answer, Failure},
    auth::Caller,
    extract::{Body, Query},
    streams,
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(status))
        .routes(routes!(pause_all))
        .routes(routes!(mask_rules, set_mask_rules))
        .routes(routes!(preview_masking))
        .routes(routes!(audit))
        .routes(routes!(export_audit))
}

/// Whether workers are alive, and plans paused
#[utoipa::path(get, path = "/status", responses((status = OK, body = Status)))]
async fn status(State(app): State<App>, caller: Caller) -> Answer<Status> {
    Ok(Json(app.status(&caller).await?))
}

/// Hold or free every plan (operator)
#[utoipa::path(put, path = "/status/paused", request_body = PauseAll, responses((status = OK, body = Status)))]
async fn pause_all(State(app): State<App>, caller: Caller, Body(request): Body<PauseAll>) -> Answer<Status> {
    Ok(Json(app.pause_all(&caller, request.paused).await?))
}

/// Read the masking rules (admin)
#[utoipa::path(get, path = "/masking", responses((status = OK, body = MaskRules)))]
async fn mask_rules(State(app): State<App>, caller: Caller) -> Answer<MaskRules> {
    Ok(Json(app.mask_rules(&caller).await?))
}

/// Set the masking rules (admin)
#[utoipa::path(put, path = "/masking", request_body = MaskRules, responses((status = OK, body = MaskRules)))]
async fn set_mask_rules(State(app): State<App>, caller: Caller, Body(rules): Body<MaskRules>) -> Answer<MaskRules> {
    Ok(Json(app.set_mask_rules(&caller, rules).await?))
}

/// Try masking rules on a sample (admin)
#[utoipa::path(
    post, path = "/masking/preview",
    request_body = MaskSample,
    responses((status = OK, body = MaskPreview))
)]
async fn preview_masking(
    State(app): State<App>,
    caller: Caller,
    Body(sample): Body<MaskSample>,
) -> Answer<MaskPreview> {
    Ok(Json(app.preview_masking(&caller, sample).await?))
}

/// Read the audit trail (operator)
#[utoipa::path(get, path = "/audit", params(AuditQuery), responses((status = OK, body = AuditPage)))]
async fn audit(State(app): State<App>, caller: Caller, Query(query): Query<AuditQuery>) -> Answer<AuditPage> {
    Ok(Json(app.audit_page(&caller, query).await?))
}

/// Download the audit trail (operator)
#[utoipa::path(
    post, path = "/audit/export",
    request_body = AuditExport,
    responses((status = OK, content((String = "application/jsonl"), (String = "text/csv"))))
)]
async fn export_audit(
    State(app): State<App>,
    caller: Caller,
    Body(request): Body<AuditExport>,
) -> Result<Response, Failure> {
    let name = ("audit", request.format);
    Ok(streams::download(&app, &caller, name, app.export_audit(&caller, request).await?))
}
