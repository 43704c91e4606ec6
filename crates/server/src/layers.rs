//! What happens around every request.

use std::time::Instant;

use axum::{
    extract::{MatchedPath, Request, State},
    http::{HeaderValue, Method, header},
    middleware::Next,
    response::Response,
};
use dlqw_app::{App, process::continue_trace};
use tracing::{Instrument, field::Empty};

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; \
    img-src 'self' data:; connect-src 'self'; base-uri 'self'; form-action 'self'; frame-ancestors 'none'";

pub async fn protect(mut response: Response) -> Response {
    let defaults = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    for (name, value) in defaults {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// So that it makes no difference whether a reverse proxy passes the prefix on.
pub async fn strip_prefix(State(app): State<App>, mut request: Request) -> Request {
    let (prefix, target) = (&app.config.path_prefix, request.uri().path_and_query().map_or("", |it| it.as_str()));
    let rest = target.strip_prefix(prefix).filter(|rest| rest.is_empty() || rest.starts_with(['/', '?']));
    let rest = rest.filter(|_| !prefix.is_empty()).map(|rest| format!("/{}", rest.trim_start_matches('/')));
    if let Some(Ok(uri)) = rest.map(|rest| rest.parse()) {
        *request.uri_mut() = uri;
    }
    request
}

/// Logs and counts the route's pattern, and nothing that the caller wrote.
pub async fn observe(State(app): State<App>, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("other", MatchedPath::as_str);
    let known =
        [Method::GET, Method::POST, Method::PUT, Method::DELETE].into_iter().find(|known| known == request.method());
    let (method, started) = (known.as_ref().map_or("other", Method::as_str), Instant::now());
    let span = tracing::info_span!(
        "request",
        otel.name = format!("{method} {route}"),
        otel.kind = "server",
        http.request.method = method,
        http.route = route,
        http.response.status_code = Empty,
        plan = Empty
    );
    continue_trace(&span, request.headers().get("traceparent").and_then(|parent| parent.to_str().ok()));
    let response = next.run(request).instrument(span.clone()).await;
    span.record("http.response.status_code", i64::from(response.status().as_u16()));
    let (status, seconds) = (response.status(), started.elapsed().as_secs_f64());
    app.metrics.requests.with_label_values(&[method, route, status.as_str()]).observe(seconds);
    tracing::debug!(method, route, status = status.as_u16(), seconds, "request");
    response
}
