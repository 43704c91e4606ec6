//! Connections and their queues.

use axum::{Json, extract::State, http::StatusCode};
use dlqw_api::{Connection, ConnectionInput, ConnectionTest, Discovery, QueueQuery};
use dlqw_app::App;
use dlqw_domain::cause::QueueOptions;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    answer::{Answer, Failure},
    auth::Caller,
    extract::{Body, Path, Query},
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(connections, add_connection))
        .routes(routes!(change_connection, delete_connection))
        .routes(routes!(test_connection))
        .routes(routes!(queues))
        .routes(routes!(queue_options, set_queue_options))
}

/// List connections
#[utoipa::path(get, path = "/connections", responses((status = OK, body = Vec<Connection>)))]
async fn connections(State(app): State<App>, caller: Caller) -> Answer<Vec<Connection>> {
    Ok(Json(app.connections(&caller).await?))
}

/// Add a connection (admin)
#[utoipa::path(
    post, path = "/connections",
    request_body = ConnectionInput,
    responses((status = OK, body = Connection))
)]
async fn add_connection(
    State(app): State<App>,
    caller: Caller,
    Body(input): Body<ConnectionInput>,
) -> Answer<Connection> {
    Ok(Json(app.add_connection(&caller, input).await?))
}

/// Change a connection (admin)
#[utoipa::path(
    put, path = "/connections/{name}",
    request_body = ConnectionInput,
    responses((status = OK, body = Connection))
)]
async fn change_connection(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Body(input): Body<ConnectionInput>,
) -> Answer<Connection> {
    Ok(Json(app.change_connection(&caller, &name, input).await?))
}

/// Delete a connection (admin)
#[utoipa::path(delete, path = "/connections/{name}", responses((status = NO_CONTENT)))]
async fn delete_connection(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<StatusCode, Failure> {
    app.delete_connection(&caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Test a connection without saving it (admin)
#[utoipa::path(
    post, path = "/connection-tests",
    request_body = ConnectionInput,
    responses((status = OK, body = ConnectionTest))
)]
async fn test_connection(
    State(app): State<App>,
    caller: Caller,
    Body(input): Body<ConnectionInput>,
) -> Answer<ConnectionTest> {
    Ok(Json(app.test_connection(&caller, input).await?))
}

/// Find the dead-letter queues
#[utoipa::path(get, path = "/connections/{name}/queues", responses((status = OK, body = Discovery)))]
async fn queues(State(app): State<App>, caller: Caller, Path(name): Path<String>) -> Answer<Discovery> {
    Ok(Json(app.discover(&caller, &name).await?))
}

/// Read a queue's options
#[utoipa::path(
    get, path = "/connections/{name}/queue-options",
    params(QueueQuery),
    responses((status = OK, body = QueueOptions))
)]
async fn queue_options(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<QueueQuery>,
) -> Answer<QueueOptions> {
    Ok(Json(app.queue_options(&caller, &name, &query.queue).await?))
}

/// Set a queue's options (operator)
#[utoipa::path(
    put, path = "/connections/{name}/queue-options",
    request_body = QueueOptions,
    params(QueueQuery),
    responses((status = OK, body = QueueOptions))
)]
async fn set_queue_options(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<QueueQuery>,
    Body(options): Body<QueueOptions>,
) -> Answer<QueueOptions> {
    Ok(Json(app.set_queue_options(&caller, &name, &query.queue, options).await?))
}
