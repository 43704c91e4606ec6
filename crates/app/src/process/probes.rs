//! Health probes and the metrics endpoint.

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use prometheus::TEXT_FORMAT;

use super::metrics::MOST_QUEUES;
use crate::App;

pub fn router(app: App) -> Router {
    Router::new()
        .route("/health/live", get(async || "ok\n"))
        .route("/health/ready", get(ready))
        .route("/_status", get(ready))
        .route("/metrics", get(metrics))
        .with_state(app)
}

async fn ready(State(app): State<App>) -> (StatusCode, &'static str) {
    match app.store.ping().await {
        Ok(()) => (StatusCode::OK, "ok\n"),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "the database cannot be reached\n"),
    }
}

fn may_scrape(app: &App, headers: &HeaderMap) -> bool {
    match &app.config.metrics_token {
        // Hashes are compared in constant time.
        Some(token) => headers
            .get(header::AUTHORIZATION)
            .is_some_and(|given| blake3::hash(given.as_bytes()) == blake3::hash(format!("Bearer {token}").as_bytes())),
        // A reverse proxy brings strangers to a loopback address.
        None => {
            app.config.listen.ip().is_loopback()
                && !app.config.behind_proxy
                && !["forwarded", "x-forwarded-for"].iter().any(|name| headers.contains_key(*name))
        }
    }
}

async fn metrics(State(app): State<App>, headers: HeaderMap) -> Response {
    if !may_scrape(&app, &headers) {
        return (StatusCode::UNAUTHORIZED, "metrics name queues, so they need DLQW_METRICS_TOKEN as a bearer token\n")
            .into_response();
    }
    let text = app.metrics.scrape(app.store.gauges(MOST_QUEUES).await.ok(), app.inspections.memory_bytes());
    ([(header::CONTENT_TYPE, TEXT_FORMAT)], text).into_response()
}
