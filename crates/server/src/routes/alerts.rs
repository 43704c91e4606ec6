//! Alert channels, and what they were sent.

use axum::{Json, extract::State, http::StatusCode};
use dlqw_api::{AlertDelivery, Channel, ChannelInput};
use dlqw_app::App;
use dlqw_domain::id::ChannelId;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    answer::{Answer, Failure},
    auth::Caller,
    extract::{Body, Path},
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(channels, add_channel))
        .routes(routes!(change_channel, delete_channel))
        .routes(routes!(test_channel))
        .routes(routes!(alerts))
}

/// List alert channels (admin)
#[utoipa::path(get, path = "/alert-channels", responses((status = OK, body = Vec<Channel>)))]
async fn channels(State(app): State<App>, caller: Caller) -> Answer<Vec<Channel>> {
    Ok(Json(app.channels(&caller).await?))
}

/// Add an alert channel (admin)
#[utoipa::path(post, path = "/alert-channels", request_body = ChannelInput, responses((status = OK, body = Channel)))]
async fn add_channel(State(app): State<App>, caller: Caller, Body(input): Body<ChannelInput>) -> Answer<Channel> {
    Ok(Json(app.add_channel(&caller, input).await?))
}

/// Change an alert channel (admin)
#[utoipa::path(put, path = "/alert-channels/{id}", request_body = ChannelInput, responses((status = OK, body = Channel)))]
async fn change_channel(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<ChannelId>,
    Body(input): Body<ChannelInput>,
) -> Answer<Channel> {
    Ok(Json(app.change_channel(&caller, &id, input).await?))
}

/// Delete an alert channel, and its alerts (admin)
#[utoipa::path(delete, path = "/alert-channels/{id}", responses((status = NO_CONTENT)))]
async fn delete_channel(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<ChannelId>,
) -> Result<StatusCode, Failure> {
    app.delete_channel(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send a channel a trial alert (admin)
#[utoipa::path(post, path = "/alert-channels/{id}/test", responses((status = OK, body = AlertDelivery)))]
async fn test_channel(State(app): State<App>, caller: Caller, Path(id): Path<ChannelId>) -> Answer<AlertDelivery> {
    Ok(Json(app.test_channel(&caller, &id).await?))
}

/// The latest alerts, and how their delivery stands (admin)
#[utoipa::path(get, path = "/alerts", responses((status = OK, body = Vec<AlertDelivery>)))]
async fn alerts(State(app): State<App>, caller: Caller) -> Answer<Vec<AlertDelivery>> {
    Ok(Json(app.alerts(&caller).await?))
}
