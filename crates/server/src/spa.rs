//! Serves the web console, which the build script compiled into this binary.

use axum::{
    Router,
    extract::{Path, State},
    http::{HeaderMap, StatusCode, header},
    response::{Html, IntoResponse, Response},
    routing::get,
};
use dlqw_app::App;

struct Asset {
    /// It holds a hash of the content, so a browser may keep the file for ever.
    name: &'static str,
    content_type: &'static str,
    plain: &'static [u8],
    gzipped: &'static [u8],
}

static ASSETS: &[Asset] = include!(concat!(env!("OUT_DIR"), "/assets.rs"));
const INDEX: &str = include_str!(concat!(env!("OUT_DIR"), "/index.html"));

/// The assets, and the page itself for every other GET: the console does its own routing.
pub fn router() -> Router<App> {
    Router::new().route("/assets/{name}", get(asset)).fallback(get(index))
}

/// The page's `<base>` tells the console under which path it is served.
async fn index(State(app): State<App>) -> impl IntoResponse {
    let prefix = app.config.path_prefix.replace('&', "&amp;").replace('"', "&quot;");
    ([(header::CACHE_CONTROL, "no-cache")], Html(INDEX.replace("{prefix}", &prefix)))
}

async fn asset(Path(name): Path<String>, request: HeaderMap) -> Response {
    let Some(asset) = ASSETS.iter().find(|asset| asset.name == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let headers = [
        (header::CONTENT_TYPE, asset.content_type),
        (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
        (header::VARY, "accept-encoding"),
    ];
    if accepts_gzip(&request) {
        (headers, [(header::CONTENT_ENCODING, "gzip")], asset.gzipped).into_response()
    } else {
        (headers, asset.plain).into_response()
    }
}

fn accepts_gzip(request: &HeaderMap) -> bool {
    let values = request.get_all(header::ACCEPT_ENCODING).iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).any(|offer| {
        let mut parts = offer.split(';').map(str::trim);
        let is_gzip = parts.next().is_some_and(|coding| coding.eq_ignore_ascii_case("gzip"));
        is_gzip && !parts.any(|part| part.strip_prefix("q=").is_some_and(|weight| weight.parse() == Ok(0.0)))
    })
}
