//! The vault, and the files that leave and enter it.

use axum::{Json, extract::State, response::Response};
use dlqw_api::{Export, Imported, Inspection, NewVaultInspection, QueueQuery, Vault};
use dlqw_app::App;
use dlqw_domain::id::InspectionId;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    answer::{Answer, Failure},
    auth::Caller,
    extract::{Body, Path, Query},
    streams,
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(vault))
        .routes(routes!(inspect_vault))
        .routes(routes!(export))
        .routes(routes!(import))
}

/// What the vault holds
#[utoipa::path(get, path = "/vault", responses((status = OK, body = Vault)))]
async fn vault(State(app): State<App>, caller: Caller) -> Answer<Vault> {
    Ok(Json(app.vault(&caller).await?))
}

/// Start reading what the vault holds from a queue
#[utoipa::path(post, path = "/vault/inspections", request_body = NewVaultInspection, responses((status = OK, body = Inspection)))]
async fn inspect_vault(
    State(app): State<App>,
    caller: Caller,
    Body(request): Body<NewVaultInspection>,
) -> Answer<Inspection> {
    Ok(Json(app.open_vault_inspection(&caller, request).await?))
}

/// Download a selection (operator; raw: admin)
#[utoipa::path(
    post, path = "/inspections/{id}/export",
    request_body = Export,
    responses((status = OK, content((String = "application/jsonl"), (String = "text/csv"))))
)]
async fn export(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<InspectionId>,
    Body(request): Body<Export>,
) -> Result<Response, Failure> {
    let name = (id.as_str(), request.format);
    Ok(streams::download(&app, &caller, name, app.export(&caller, &id, request).await?))
}

/// Park the messages of a raw export (admin)
#[utoipa::path(
    post, path = "/connections/{name}/import",
    params(QueueQuery),
    request_body(content = String, content_type = "application/jsonl"),
    responses((status = OK, body = Imported))
)]
async fn import(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<QueueQuery>,
    file: axum::body::Body,
) -> Answer<Imported> {
    let mut file = file.into_data_stream();
    let imported = app.import(&caller, (&name, &query.queue), &mut file).await;
    if imported.is_err() && caller.role == dlqw_domain::role::Role::Admin {
        // A client that is cut off in mid-upload never sees the answer.
        while let Some(Ok(_)) = futures_util::StreamExt::next(&mut file).await {}
    }
    Ok(Json(imported?))
}
