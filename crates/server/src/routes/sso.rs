//! The two hops of single sign-on that pass through us.

use axum::{
    Extension, Json,
    extract::{RawQuery, State},
    http::{HeaderMap, header},
    response::{IntoResponse, Redirect, Response},
};
use dlqw_api::{SignInOptions, SsoFault};
use dlqw_app::App;
use tower_sessions::cookie::{Cookie, SameSite};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{answer::Failure, auth::Caller, extract::Peer};

const FLOW_COOKIE: &str = "dlqw_sso";

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(sign_in_options)).routes(routes!(start_sso)).routes(routes!(finish_sso))
}

/// Lax, since the way back from the provider starts on another site.
fn redirect(app: &App, to: &str, flow: &str, minutes: i64) -> Response {
    let cookie = Cookie::build((FLOW_COOKIE, flow)).path(format!("{}/api/v1/sso", app.config.path_prefix));
    let cookie = cookie.http_only(true).secure(app.config.secure_cookies).same_site(SameSite::Lax);
    ([(header::SET_COOKIE, cookie.max_age(time::Duration::minutes(minutes)).to_string())], Redirect::to(to))
        .into_response()
}

fn to_console(app: &App, fault: Option<SsoFault>) -> Response {
    let query = fault.map(|fault| format!("?sso={fault}")).unwrap_or_default();
    redirect(app, &format!("{}/{query}", app.config.path_prefix), "", 0)
}

/// The ways to sign in
#[utoipa::path(get, path = "/sign-in-options", responses((status = OK, body = SignInOptions)), security(()))]
async fn sign_in_options(State(app): State<App>) -> Json<SignInOptions> {
    Json(SignInOptions { sso: app.config.sso.is_some() })
}

/// Send a browser to the identity provider
#[utoipa::path(get, path = "/sso/start", responses((status = SEE_OTHER)), security(()))]
async fn start_sso(State(app): State<App>) -> Response {
    match app.begin_sso().await {
        Ok(flow) => redirect(&app, &flow.url, &flow.sealed, 10),
        Err(fault) => to_console(&app, Some(fault)),
    }
}

/// Take a browser back from the identity provider
#[utoipa::path(get, path = "/sso/callback", responses((status = SEE_OTHER)), security(()))]
async fn finish_sso(
    State(app): State<App>,
    Peer(address): Peer,
    Extension(session): Extension<tower_sessions::Session>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<Response, Failure> {
    let query = query.unwrap_or_default();
    let given = |name: &str| url::form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name).map(|it| it.1);
    let (state, code) = (given("state").unwrap_or_default(), given("code").map(String::from));
    let cookies = headers.get_all(header::COOKIE).iter().filter_map(|value| value.to_str().ok());
    let flow = cookies.flat_map(Cookie::split_parse).flatten().find(|cookie| cookie.name() == FLOW_COOKIE);
    match app.finish_sso(flow.as_ref().map_or("", Cookie::value), &state, code, address).await {
        Ok(actor) => Caller::begin_session(&session, actor).await.map(|_| to_console(&app, None)),
        Err(fault) => Ok(to_console(&app, Some(fault))),
    }
}
