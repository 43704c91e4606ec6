//! Rules.

use axum::{Json, extract::State, http::StatusCode};
use dlqw_api::{NewRule, PauseRule, Rule, RulePreview};
use dlqw_app::App;
use dlqw_domain::id::RuleId;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    answer::{Answer, Failure},
    auth::Caller,
    extract::{Body, Path},
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(rules, create_rule))
        .routes(routes!(preview_rule))
        .routes(routes!(pause_rule))
        .routes(routes!(delete_rule))
}

/// List rules, with their counters
#[utoipa::path(get, path = "/rules", responses((status = OK, body = Vec<Rule>)))]
async fn rules(State(app): State<App>, caller: Caller) -> Answer<Vec<Rule>> {
    Ok(Json(app.rules(&caller).await?))
}

/// Create a rule (operator)
#[utoipa::path(post, path = "/rules", request_body = NewRule, responses((status = OK, body = Rule)))]
async fn create_rule(State(app): State<App>, caller: Caller, Body(request): Body<NewRule>) -> Answer<Rule> {
    Ok(Json(app.create_rule(&caller, request).await?))
}

/// What a rule would do to the queue as it is (operator)
#[utoipa::path(post, path = "/rules/preview", request_body = NewRule, responses((status = OK, body = RulePreview)))]
async fn preview_rule(State(app): State<App>, caller: Caller, Body(request): Body<NewRule>) -> Answer<RulePreview> {
    Ok(Json(app.preview_rule(&caller, request).await?))
}

/// Pause or resume a rule (operator)
#[utoipa::path(put, path = "/rules/{id}/paused", request_body = PauseRule, responses((status = OK, body = Rule)))]
async fn pause_rule(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<RuleId>,
    Body(request): Body<PauseRule>,
) -> Answer<Rule> {
    Ok(Json(app.pause_rule(&caller, &id, request.paused).await?))
}

/// Remove a rule, and park what it had waiting (operator)
#[utoipa::path(delete, path = "/rules/{id}", responses((status = NO_CONTENT)))]
async fn delete_rule(State(app): State<App>, caller: Caller, Path(id): Path<RuleId>) -> Result<StatusCode, Failure> {
    app.delete_rule(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
