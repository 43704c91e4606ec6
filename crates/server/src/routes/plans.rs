//! Plans.

use std::time::Duration;

use axum::{
    Json,
    extract::State,
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use dlqw_api::{
    Approve, ChangeRate, ItemPage, ItemQuery, NewEdit, NewPark, NewPlan, Plan, PlanPage, PlanQuery, PlanRest,
};
use dlqw_app::App;
use dlqw_domain::{id::PlanId, plan::Settings};
use futures_util::{StreamExt, stream};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    answer::{Answer, Failure},
    auth::Caller,
    extract::{Body, Path, Query},
    streams,
};

const GLANCE: Duration = Duration::from_millis(200);

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(plans, create_plan))
        .routes(routes!(create_edit))
        .routes(routes!(create_park))
        .routes(routes!(plan))
        .routes(routes!(events))
        .routes(routes!(items))
        .routes(routes!(change_settings))
        .routes(routes!(dry_run))
        .routes(routes!(approve))
        .routes(routes!(run))
        .routes(routes!(pause))
        .routes(routes!(resume))
        .routes(routes!(cancel))
        .routes(routes!(change_rate))
        .routes(routes!(rest))
}

/// List plans
#[utoipa::path(get, path = "/plans", params(PlanQuery), responses((status = OK, body = PlanPage)))]
async fn plans(State(app): State<App>, caller: Caller, Query(query): Query<PlanQuery>) -> Answer<PlanPage> {
    Ok(Json(app.plans(&caller, query).await?))
}

/// Freeze a selection into a plan (operator)
#[utoipa::path(post, path = "/plans", request_body = NewPlan, responses((status = OK, body = Plan)))]
async fn create_plan(State(app): State<App>, caller: Caller, Body(request): Body<NewPlan>) -> Answer<Plan> {
    Ok(Json(app.create_plan(&caller, request).await?))
}

/// A plan and its progress
#[utoipa::path(get, path = "/plans/{id}", responses((status = OK, body = Plan)))]
async fn plan(State(app): State<App>, caller: Caller, Path(id): Path<PlanId>) -> Answer<Plan> {
    Ok(Json(app.plan(&caller, &id).await?))
}

/// The plan as server-sent events: at once, and on every change
#[utoipa::path(get, path = "/plans/{id}/events", responses((status = OK, body = Plan, content_type = "text/event-stream")))]
async fn events(State(app): State<App>, caller: Caller, Path(id): Path<PlanId>) -> Result<Response, Failure> {
    let first = app.plan(&caller, &id).await?;
    let (changed, stopping) = (streams::access_changed(&app, &caller), app.shutdown.clone().cancelled_owned());
    let later = stream::unfold((app, caller, first.clone()), async |(app, caller, sent)| {
        loop {
            tokio::time::sleep(GLANCE).await;
            let plan = app.plan(&caller, &sent.id).await.ok()?;
            if plan != sent {
                return Some((plan.clone(), (app, caller, plan)));
            }
        }
    });
    let plans = stream::iter([first]).chain(later).take_until(changed).take_until(stopping);
    let events = Sse::new(plans.map(|plan| Event::default().json_data(plan))).keep_alive(KeepAlive::default());
    // Without this, nginx holds the events back.
    Ok(([("x-accel-buffering", "no")], events).into_response())
}

/// What became of each message
#[utoipa::path(get, path = "/plans/{id}/items", params(ItemQuery), responses((status = OK, body = ItemPage)))]
async fn items(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<PlanId>,
    Query(query): Query<ItemQuery>,
) -> Answer<ItemPage> {
    Ok(Json(app.plan_items(&caller, &id, query).await?))
}

/// Change a plan that is not yet approved (operator)
#[utoipa::path(put, path = "/plans/{id}/settings", request_body = Settings, responses((status = OK, body = Plan)))]
async fn change_settings(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<PlanId>,
    Body(settings): Body<Settings>,
) -> Answer<Plan> {
    Ok(Json(app.change_settings(&caller, &id, settings).await?))
}

/// Check a plan without sending anything (operator)
#[utoipa::path(post, path = "/plans/{id}/dry-run", responses((status = OK, body = Plan)))]
async fn dry_run(State(app): State<App>, caller: Caller, Path(id): Path<PlanId>) -> Answer<Plan> {
    Ok(Json(app.dry_run(&caller, &id).await?))
}

/// Approve a plan (operator)
#[utoipa::path(post, path = "/plans/{id}/approve", request_body = Approve, responses((status = OK, body = Plan)))]
async fn approve(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<PlanId>,
    Body(request): Body<Approve>,
) -> Answer<Plan> {
    Ok(Json(app.approve(&caller, &id, request).await?))
}

/// Hand an approved plan to the workers (operator)
#[utoipa::path(post, path = "/plans/{id}/run", responses((status = OK, body = Plan)))]
async fn run(State(app): State<App>, caller: Caller, Path(id): Path<PlanId>) -> Answer<Plan> {
    Ok(Json(app.run_plan(&caller, &id).await?))
}

/// Pause a plan (operator)
#[utoipa::path(post, path = "/plans/{id}/pause", responses((status = OK, body = Plan)))]
async fn pause(State(app): State<App>, caller: Caller, Path(id): Path<PlanId>) -> Answer<Plan> {
    Ok(Json(app.pause_plan(&caller, &id).await?))
}

/// Resume a paused or halted plan (operator)
#[utoipa::path(post, path = "/plans/{id}/resume", responses((status = OK, body = Plan)))]
async fn resume(State(app): State<App>, caller: Caller, Path(id): Path<PlanId>) -> Answer<Plan> {
    Ok(Json(app.resume_plan(&caller, &id).await?))
}

/// Cancel a plan (operator)
#[utoipa::path(post, path = "/plans/{id}/cancel", responses((status = OK, body = Plan)))]
async fn cancel(State(app): State<App>, caller: Caller, Path(id): Path<PlanId>) -> Answer<Plan> {
    Ok(Json(app.cancel_plan(&caller, &id).await?))
}

/// Change an active plan's rate (operator)
#[utoipa::path(put, path = "/plans/{id}/rate", request_body = ChangeRate, responses((status = OK, body = Plan)))]
async fn change_rate(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<PlanId>,
    Body(request): Body<ChangeRate>,
) -> Answer<Plan> {
    Ok(Json(app.change_rate(&caller, &id, request.rate).await?))
}

/// Plan what an ended plan left (operator)
#[utoipa::path(post, path = "/plans/{id}/rest", request_body = PlanRest, responses((status = OK, body = Plan)))]
async fn rest(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<PlanId>,
    Body(request): Body<PlanRest>,
) -> Answer<Plan> {
    Ok(Json(app.plan_rest(&caller, &id, request).await?))
}

/// Plan a replay with a patch (operator)
#[utoipa::path(post, path = "/plans/edit", request_body = NewEdit, responses((status = OK, body = Plan)))]
async fn create_edit(State(app): State<App>, caller: Caller, Body(request): Body<NewEdit>) -> Answer<Plan> {
    Ok(Json(app.create_edit(&caller, request).await?))
}

/// Plan to park a whole queue, of any size (operator)
#[utoipa::path(post, path = "/plans/park", request_body = NewPark, responses((status = OK, body = Plan)))]
async fn create_park(State(app): State<App>, caller: Caller, Body(request): Body<NewPark>) -> Answer<Plan> {
    Ok(Json(app.create_park(&caller, request).await?))
}
