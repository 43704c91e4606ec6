//! Inspections, and questions to their snapshots. A search travels in the body, so that no log holds it.

use axum::{Json, extract::State};
use dlqw_api::{
    Contrast, FieldHints, GroupQuery, Grouping, Inspection, MessagePage, MessageQuery, MessageView, NewInspection,
    RevealedMessage, Summary,
};
use dlqw_app::App;
use dlqw_domain::{id::InspectionId, selection::Selection};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    answer::Answer,
    auth::Caller,
    extract::{Body, Path},
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(open_inspection))
        .routes(routes!(inspection))
        .routes(routes!(cancel_inspection))
        .routes(routes!(summary))
        .routes(routes!(groups))
        .routes(routes!(contrast))
        .routes(routes!(fields))
        .routes(routes!(messages))
        .routes(routes!(message))
        .routes(routes!(reveal))
}

/// Start reading a queue
#[utoipa::path(post, path = "/inspections", request_body = NewInspection, responses((status = OK, body = Inspection)))]
async fn open_inspection(
    State(app): State<App>,
    caller: Caller,
    Body(request): Body<NewInspection>,
) -> Answer<Inspection> {
    Ok(Json(app.open_inspection(&caller, request).await?))
}

/// An inspection's progress
#[utoipa::path(get, path = "/inspections/{id}", responses((status = OK, body = Inspection)))]
async fn inspection(State(app): State<App>, caller: Caller, Path(id): Path<InspectionId>) -> Answer<Inspection> {
    Ok(Json(app.inspection(&caller, &id).await?))
}

/// Stop reading, and keep what was read
#[utoipa::path(post, path = "/inspections/{id}/cancel", responses((status = OK, body = Inspection)))]
async fn cancel_inspection(State(app): State<App>, caller: Caller, Path(id): Path<InspectionId>) -> Answer<Inspection> {
    Ok(Json(app.cancel_inspection(&caller, &id).await?))
}

/// The causes, facets and timeline of a selection
#[utoipa::path(
    post, path = "/inspections/{id}/summary",
    request_body = Selection,
    responses((status = OK, body = Summary))
)]
async fn summary(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<InspectionId>,
    Body(selection): Body<Selection>,
) -> Answer<Summary> {
    Ok(Json(app.ask_snapshot(&caller, &id, move |snapshot| snapshot.summary(&selection)).await?))
}

/// Regroup a selection by any fields
#[utoipa::path(
    post, path = "/inspections/{id}/groups",
    request_body = GroupQuery,
    responses((status = OK, body = Grouping))
)]
async fn groups(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<InspectionId>,
    Body(query): Body<GroupQuery>,
) -> Answer<Grouping> {
    Ok(Json(app.ask_snapshot(&caller, &id, move |snapshot| snapshot.groups(&query)).await?))
}

/// What sets a selection apart
#[utoipa::path(
    post, path = "/inspections/{id}/contrast",
    request_body = Selection,
    responses((status = OK, body = Contrast))
)]
async fn contrast(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<InspectionId>,
    Body(selection): Body<Selection>,
) -> Answer<Contrast> {
    Ok(Json(app.ask_snapshot(&caller, &id, move |snapshot| snapshot.contrast(&selection)).await?))
}

/// The fields that a selection's messages have
#[utoipa::path(
    post, path = "/inspections/{id}/fields",
    request_body = Selection,
    responses((status = OK, body = FieldHints))
)]
async fn fields(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<InspectionId>,
    Body(selection): Body<Selection>,
) -> Answer<FieldHints> {
    Ok(Json(app.ask_snapshot(&caller, &id, move |snapshot| snapshot.fields(&selection)).await?))
}

/// A page of masked messages
#[utoipa::path(
    post, path = "/inspections/{id}/messages",
    request_body = MessageQuery,
    responses((status = OK, body = MessagePage))
)]
async fn messages(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<InspectionId>,
    Body(query): Body<MessageQuery>,
) -> Answer<MessagePage> {
    Ok(Json(app.ask_snapshot(&caller, &id, move |snapshot| snapshot.page(&query)).await?))
}

/// One masked message
#[utoipa::path(get, path = "/inspections/{id}/messages/{position}", responses((status = OK, body = MessageView)))]
async fn message(
    State(app): State<App>,
    caller: Caller,
    Path((id, position)): Path<(InspectionId, u32)>,
) -> Answer<MessageView> {
    Ok(Json(app.message(&caller, &id, position).await?))
}

/// One raw message (admin)
#[utoipa::path(
    post, path = "/inspections/{id}/messages/{position}/reveal",
    responses((status = OK, body = RevealedMessage))
)]
async fn reveal(
    State(app): State<App>,
    caller: Caller,
    Path((id, position)): Path<(InspectionId, u32)>,
) -> Answer<RevealedMessage> {
    Ok(Json(app.reveal(&caller, &id, position).await?))
}
