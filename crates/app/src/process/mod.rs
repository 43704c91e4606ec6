//! What the server and the worker share as processes: settings, logs, probes, start and end.

mod config;
mod metrics;
mod probes;

pub use config::{Config, Listen};
pub use metrics::Metrics;

use std::{net::SocketAddr, process::ExitCode, time::Duration};

use axum::{Router, serve::ListenerExt};
use dlqw_store::Store;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

use crate::App;

/// Masking and framing allocate for every message, and the system's allocator is a third slower at it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Under the 30 seconds that container runtimes allow by default.
const LONGEST_GOODBYE: Duration = Duration::from_secs(25);

/// Runs until SIGTERM or Ctrl-C. `prepare` gives the routes to serve beside the probes.
pub fn main(listen: Listen, prepare: impl AsyncFnOnce(&App) -> Result<Router, String>) -> ExitCode {
    let runtime = tokio::runtime::Runtime::new().expect("the system can start threads");
    let outcome = runtime.block_on(run(listen, prepare));
    runtime.shutdown_background();
    outcome.map_or_else(
        |why| {
            eprintln!("error: {why}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

async fn run(listen: Listen, prepare: impl AsyncFnOnce(&App) -> Result<Router, String>) -> Result<(), String> {
    let (config, database, master_key) = Config::from_env(listen)?;
    start_logging(config.log_level);
    let cannot_listen = |error| format!("{}: cannot listen on {}: {error}.", listen.variable, config.listen);
    let listener = TcpListener::bind(config.listen).await.map_err(cannot_listen)?;
    let address = listener.local_addr().map_err(cannot_listen)?;
    let store = Store::open(database, &master_key).await.map_err(|error| match error {
        dlqw_store::Error::WrongKey => error.to_string(),
        _ => format!("DLQW_DATABASE_URL: {error}"),
    })?;

    let [Ok(mut interrupt), Ok(mut terminate)] = [SignalKind::interrupt(), SignalKind::terminate()].map(signal) else {
        return Err("Cannot listen for signals.".into());
    };
    let app = App::new(store, config);
    let routes = probes::router(app.clone()).merge(prepare(&app).await?);
    tokio::spawn(app.clone().keep_house());
    let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
    let serving = axum::serve(listener, routes.into_make_service_with_connect_info::<SocketAddr>());
    app.tasks.spawn(serving.with_graceful_shutdown(app.shutdown.clone().cancelled_owned()).into_future());
    tracing::info!(%address, version = env!("CARGO_PKG_VERSION"), "listening");

    tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    tracing::info!("stopping");
    app.shutdown.cancel();
    app.tasks.close();
    if tokio::time::timeout(LONGEST_GOODBYE, app.tasks.wait()).await.is_err() {
        tracing::warn!("stopped with work unfinished");
    }
    Ok(())
}

fn start_logging(level: tracing::Level) {
    use tracing_subscriber::{filter::Targets, fmt, prelude::*};
    // Libraries log URLs, headers and statements when they are verbose.
    let targets = Targets::new().with_default(level.min(tracing::Level::WARN)).with_target("dlqw", level);
    let lines = fmt::layer().json().flatten_event(true).with_writer(std::io::stderr);
    tracing_subscriber::registry().with(lines).with(targets).init();
    // A panic's own text can quote the data that caused it.
    std::panic::set_hook(Box::new(|panic| tracing::error!(at = panic.location().map(ToString::to_string), "panic")));
}
