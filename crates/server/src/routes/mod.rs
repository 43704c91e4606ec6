//! The API's routes. Each hands its caller to a use case, which checks the role and writes the audit.

mod accounts;
mod alerts;
mod causes;
mod connections;
mod inspections;
mod installation;
mod plans;
mod rules;
mod sso;
mod trello;
mod users;
mod vault;

use axum::{
    Json, Router,
    http::StatusCode,
    routing::{any, get},
};
use dlqw_api::{Problem, ProblemKind};
use dlqw_app::App;
use utoipa::{
    OpenApi,
    openapi::{
        Content, Ref, ResponseBuilder,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};
use utoipa_axum::router::OpenApiRouter;

use crate::answer::Failure;

#[derive(OpenApi)]
#[openapi(
    info(title = "DLQ Workbench", description = "Inspect dead letters, and replay them safely."),
    components(schemas(Problem, dlqw_api::SsoFault, dlqw_domain::audit::AuditAction)),
    security(("token" = []))
)]
struct Document;

pub fn router() -> Router<App> {
    let parts = [
        accounts::routes(),
        alerts::routes(),
        causes::routes(),
        connections::routes(),
        inspections::routes(),
        installation::routes(),
        plans::routes(),
        rules::routes(),
        sso::routes(),
        trello::routes(),
        users::routes(),
        vault::routes(),
    ];
    let api = parts.into_iter().fold(OpenApiRouter::new(), OpenApiRouter::merge);
    let (router, mut document) =
        OpenApiRouter::with_openapi(Document::openapi()).nest("/api/v1", api).split_for_parts();
    complete(&mut document);

    let wrong_method = async || {
        (StatusCode::METHOD_NOT_ALLOWED, Json(Problem::new(ProblemKind::Invalid, "This route takes another method.")))
    };
    router
        .route("/api/v1/openapi.json", get(async move || Json(document)))
        .route("/api/{*rest}", any(async || Failure(Problem::new(ProblemKind::NotFound, "There is no such route."))))
        .method_not_allowed_fallback(wrong_method)
}

/// Adds what all operations share.
fn complete(document: &mut utoipa::openapi::OpenApi) {
    document.info.license = None;
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let problem = ResponseBuilder::new().description("What went wrong").content("application/json", problem).build();
    for path in document.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.post, &mut path.put, &mut path.delete].into_iter().flatten() {
            operation.responses.responses.insert("default".into(), problem.clone().into());
        }
    }
}
