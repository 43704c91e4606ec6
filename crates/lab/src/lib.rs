//! What the sample shop, the chaos suite, the benchmarks and the packager share. They use the product from outside, and reach
//! the broker with lapin rather than with the product's own client.

pub mod broker;
pub mod command_line;
pub mod events;
pub mod exceptions;
pub mod management;
pub mod product;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

/// Polls `is_done`, and fails after `limit`.
pub async fn until(what: &str, limit: Duration, mut is_done: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
    let started = Instant::now();
    while !is_done().await? {
        ensure!(started.elapsed() < limit, "waited {limit:?} in vain for {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Ok(())
}
