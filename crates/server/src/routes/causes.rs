//! Notes on causes, and their earlier plans.

use axum::{Json, extract::State, http::StatusCode};
use dlqw_api::{CauseRecord, NewNote, QueueQuery};
use dlqw_app::App;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    answer::{Answer, Failure},
    auth::Caller,
    extract::{Body, Path, Query},
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(cause_records)).routes(routes!(set_note))
}

/// The notes and earlier plans of a queue's causes
#[utoipa::path(
    get, path = "/connections/{name}/causes",
    params(QueueQuery),
    responses((status = OK, body = Vec<CauseRecord>))
)]
async fn cause_records(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<QueueQuery>,
) -> Answer<Vec<CauseRecord>> {
    Ok(Json(app.cause_records(&caller, &name, &query.queue).await?))
}

/// Write a cause's note (operator)
#[utoipa::path(put, path = "/connections/{name}/cause-note", request_body = NewNote, responses((status = NO_CONTENT)))]
async fn set_note(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Body(note): Body<NewNote>,
) -> Result<StatusCode, Failure> {
    app.set_note(&caller, &name, note).await?;
    Ok(StatusCode::NO_CONTENT)
}
