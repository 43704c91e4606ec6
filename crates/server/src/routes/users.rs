//! What admins do with users.

use axum::{Json, extract::State, http::StatusCode};
use dlqw_api::{Access, NewUser, ResetPassword, User};
use dlqw_app::App;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    answer::{Answer, Failure},
    auth::Caller,
    extract::{Body, Path},
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(users, create_user)).routes(routes!(set_access)).routes(routes!(reset_password))
}

/// List users (admin)
#[utoipa::path(get, path = "/users", responses((status = OK, body = Vec<User>)))]
async fn users(State(app): State<App>, caller: Caller) -> Answer<Vec<User>> {
    Ok(Json(app.users(&caller).await?))
}

/// Create a user (admin)
#[utoipa::path(post, path = "/users", request_body = NewUser, responses((status = OK, body = User)))]
async fn create_user(State(app): State<App>, caller: Caller, Body(request): Body<NewUser>) -> Answer<User> {
    Ok(Json(app.create_user(&caller, request).await?))
}

/// Change a user's role or connections, or disable them (admin)
#[utoipa::path(put, path = "/users/{name}", request_body = Access, responses((status = OK, body = User)))]
async fn set_access(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Body(access): Body<Access>,
) -> Answer<User> {
    Ok(Json(app.set_access(&caller, &name, access).await?))
}

/// Give a user a new password (admin)
#[utoipa::path(put, path = "/users/{name}/password", request_body = ResetPassword, responses((status = NO_CONTENT)))]
async fn reset_password(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Body(request): Body<ResetPassword>,
) -> Result<StatusCode, Failure> {
    app.reset_password(&caller, &name, request.password).await?;
    Ok(StatusCode::NO_CONTENT)
}
