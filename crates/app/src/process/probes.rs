//! Health probes and the metrics endpoint.

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use dlqw_domain::plan::PlanState;
use prometheus::{TEXT_FORMAT, TextEncoder};

use crate::App;

pub fn router(app: App) -> Router {
    Router::new()
        .route("/health/live", get(async || "ok\n"))
        .route("/health/ready", get(ready))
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
                && !["forwarded", "x-forwarded-for"].iter().any(|name| headers.contains_key(*name))
        }
    }
}

async fn metrics(State(app): State<App>, headers: HeaderMap) -> Response {
    if !may_scrape(&app, &headers) {
        return (StatusCode::UNAUTHORIZED, "metrics name queues, so they need DLQW_METRICS_TOKEN as a bearer token\n")
            .into_response();
    }
    let metrics = &app.metrics;
    metrics.snapshot_bytes.set(app.inspections.memory_bytes() as i64);
    if let Ok((counts, status)) = tokio::try_join!(app.store.plan_counts(), app.store.status()) {
        metrics.workers.set(status.workers_alive.into());
        for state in PlanState::ALL.iter().map(|state| state.as_str()) {
            let count = counts.iter().find(|(name, _)| name == state).map_or(0, |(_, count)| *count);
            metrics.plans.with_label_values(&[state]).set(count);
        }
    }
    let text = TextEncoder::new().encode_to_string(&metrics.registry.gather()).unwrap_or_default();
    ([(header::CONTENT_TYPE, TEXT_FORMAT)], text).into_response()
}
