//! The HTTP API and the web console.

mod answer;
mod auth;
mod extract;
mod layers;
mod routes;
mod sessions;
mod spa;

use axum::middleware;
use dlqw_app::process::{self, Listen};

fn main() -> std::process::ExitCode {
    process::main(Listen { variable: "DLQW_LISTEN", default: "127.0.0.1:8080" }, async |app| {
        app.ensure_admin().await?;
        let api = routes::router()
            .layer(sessions::layer(app))
            .layer(middleware::from_fn_with_state(app.clone(), layers::observe));
        Ok(api.merge(spa::router()).layer(middleware::map_response(layers::protect)).with_state(app.clone()))
    })
}
