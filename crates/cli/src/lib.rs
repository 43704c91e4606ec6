//! A typed client for the DLQ Workbench HTTP API, used by `dlqw`, the tests and the benchmarks.

mod client;
mod error;
mod routes;
mod team_routes;
mod vault_routes;
mod waiting;

pub use client::Client;
pub use error::{Error, Result};
pub use vault_routes::Download;
pub use waiting::is_at_rest;
