//! One's own sessions, password and API tokens.

use axum::{Extension, Json, extract::State, http::StatusCode};
use dlqw_api::{ChangePassword, CreatedToken, NewToken, Session, SignIn, Token};
use dlqw_app::App;
use dlqw_domain::id::TokenId;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    answer::{Answer, Failure},
    auth::Caller,
    extract::{Body, Path, Peer},
    sessions,
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(sign_in, current_session, sign_out))
        .routes(routes!(login))
        .routes(routes!(tokens, create_token))
        .routes(routes!(revoke_token))
        .routes(routes!(change_password))
}

/// Sign a browser in
#[utoipa::path(post, path = "/session", request_body = SignIn, responses((status = OK, body = Session)), security(()))]
async fn sign_in(
    State(app): State<App>,
    Peer(address): Peer,
    Extension(session): Extension<tower_sessions::Session>,
    Body(request): Body<SignIn>,
) -> Answer<Session> {
    let actor = app.sign_in(request, address).await?;
    current_session(Caller::begin_session(&session, actor).await?).await
}

/// Who is calling
#[utoipa::path(get, path = "/session", responses((status = OK, body = Session)))]
async fn current_session(Caller { actor, csrf_token, .. }: Caller) -> Answer<Session> {
    Ok(Json(Session { user: actor.name, role: actor.role, connections: actor.connections, sso: actor.sso, csrf_token }))
}

/// Sign a browser out
#[utoipa::path(delete, path = "/session", responses((status = NO_CONTENT)))]
async fn sign_out(
    State(app): State<App>,
    caller: Caller,
    Extension(session): Extension<tower_sessions::Session>,
) -> Result<StatusCode, Failure> {
    session.flush().await.map_err(sessions::failure)?;
    app.sign_out(&caller).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Change your password
#[utoipa::path(put, path = "/session/password", request_body = ChangePassword, responses((status = OK, body = Session)))]
async fn change_password(
    State(app): State<App>,
    caller: Caller,
    Peer(address): Peer,
    Extension(session): Extension<tower_sessions::Session>,
    Body(request): Body<ChangePassword>,
) -> Answer<Session> {
    let actor = app.change_password(&caller, request, address).await?;
    let is_browser = caller.csrf_token.is_some();
    current_session(if is_browser { Caller::begin_session(&session, actor).await? } else { caller }).await
}

/// Trade a password for an API token
#[utoipa::path(
    post, path = "/login",
    request_body = SignIn,
    responses((status = OK, body = CreatedToken)),
    security(())
)]
async fn login(State(app): State<App>, Peer(address): Peer, Body(request): Body<SignIn>) -> Answer<CreatedToken> {
    let actor = app.sign_in(request, address).await?;
    Ok(Json(app.create_token(&actor, NewToken { name: "dlqw login".into(), days: None }).await?))
}

/// List your API tokens
#[utoipa::path(get, path = "/tokens", responses((status = OK, body = Vec<Token>)))]
async fn tokens(State(app): State<App>, caller: Caller) -> Answer<Vec<Token>> {
    Ok(Json(app.tokens(&caller).await?))
}

/// Create an API token
#[utoipa::path(post, path = "/tokens", request_body = NewToken, responses((status = OK, body = CreatedToken)))]
async fn create_token(State(app): State<App>, caller: Caller, Body(request): Body<NewToken>) -> Answer<CreatedToken> {
    Ok(Json(app.create_token(&caller, request).await?))
}

/// Revoke one of your API tokens
#[utoipa::path(delete, path = "/tokens/{id}", responses((status = NO_CONTENT)))]
async fn revoke_token(State(app): State<App>, caller: Caller, Path(id): Path<TokenId>) -> Result<StatusCode, Failure> {
    app.revoke_token(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
