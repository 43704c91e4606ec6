//! The HTTP API and the web console.

mod answer;
mod auth;
mod extract;
mod layers;
mod routes;
mod sessions;
mod spa;
mod streams;

use axum::{Router, middleware};
use dlqw_app::process::{self, Listen};

fn main() -> std::process::ExitCode {
    let listen = Listen { variable: "DLQW_LISTEN", default: "127.0.0.1:8080" };
    process::main("dlqw-server", listen, |app, probes| {
        Box::pin(async {
            app.ensure_admin().await?;
            let api = routes::router()
                .layer(sessions::layer(app))
                .layer(middleware::from_fn_with_state(app.clone(), layers::observe));
            let site =
                api.merge(spa::router()).layer(middleware::map_response(layers::protect)).with_state(app.clone());
            // A router of its own, since a layer runs after its router has chosen the route.
            let outer = Router::new().fallback_service(probes.merge(site));
            Ok(outer.layer(middleware::map_request_with_state(app.clone(), layers::strip_prefix)))
        })
    })
}
