//! What the server and the worker share as processes: settings, logs, probes, start and end.

mod commands;
mod config;
mod environment;
mod metrics;
mod probes;
mod telemetry;

pub use config::{Config, Listen, SsoConfig};
pub use metrics::Metrics;
pub use telemetry::continue_trace;
pub(crate) use telemetry::current_trace;

use std::{net::SocketAddr, process::ExitCode, time::Duration};

use axum::{Router, serve::ListenerExt};
use clap::{CommandFactory, FromArgMatches};
use dlqw_store::{DatabaseUrl, MasterKey, Store};
use futures_util::future::LocalBoxFuture;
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

/// Without a command, it runs until SIGTERM or Ctrl-C. Its settings are environment variables that start with DLQW_.
#[derive(clap::Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<commands::Command>,
}

/// Gives all that is served, the probes that it is handed included. Not generic, so that both binaries share one
/// compiled copy of all that surrounds it.
type Prepare = fn(&App, Router) -> LocalBoxFuture<'_, Result<Router, String>>;

pub fn main(name: &'static str, listen: Listen, prepare: Prepare) -> ExitCode {
    let arguments = Arguments::from_arg_matches(&Arguments::command().name(name).get_matches());
    let Arguments { command } = arguments.unwrap_or_else(|error| error.exit());
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is the workspace's provider")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let runtime = tokio::runtime::Runtime::new().expect("the system can start threads");
    let outcome = match command {
        Some(command) => runtime.block_on(command.run(listen)).map(|report| println!("{report}")),
        None => runtime.block_on(serve(name, listen, prepare)),
    };
    runtime.shutdown_background();
    outcome.map_or_else(
        |why| {
            eprintln!("error: {why}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

async fn open(database: DatabaseUrl, master_key: &MasterKey) -> Result<Store, String> {
    Store::open(database, master_key).await.map_err(|error| match error {
        dlqw_store::Error::WrongKey => error.to_string(),
        _ => format!("DLQW_DATABASE_URL: {error}"),
    })
}

async fn serve(name: &'static str, listen: Listen, prepare: Prepare) -> Result<(), String> {
    let (config, database, master_key) = Config::from_env(listen)?;
    let traces = telemetry::start(name, &config)?;
    let cannot_listen = |error| format!("{}: cannot listen on {}: {error}.", listen.variable, config.listen);
    let listener = TcpListener::bind(config.listen).await.map_err(cannot_listen)?;
    let address = listener.local_addr().map_err(cannot_listen)?;
    let store = open(database, &master_key).await?;

    let [Ok(mut interrupt), Ok(mut terminate)] = [SignalKind::interrupt(), SignalKind::terminate()].map(signal) else {
        return Err("Cannot listen for signals.".into());
    };
    let app = App::new(store, config);
    let routes = prepare(&app, probes::router(app.clone())).await?;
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
    if let Some(traces) = traces {
        _ = crate::compute(move || traces.shutdown_with_timeout(Duration::from_secs(3))).await;
    }
    Ok(())
}
