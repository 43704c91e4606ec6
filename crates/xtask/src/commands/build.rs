use anyhow::Result;
use xtask::paths::Paths;
use xtask::progress;
use xtask::supervisor::Supervisor;

use super::command;

/// Cargo unifies features over the selected packages, so one selection for all commands compiles each dependency once.
const RELEASE_BUILD: &str = "cargo build --locked --release -p dlqw-cli -p dlqw-server -p dlqw-worker -p dlqw-lab";
pub const PRODUCT: [&str; 3] = ["dlqw", "dlqw-server", "dlqw-worker"];

pub async fn run(supervisor: &mut Supervisor, paths: &Paths) -> Result<()> {
    release(supervisor, PRODUCT).await?;
    progress(format_args!("dlqw, dlqw-server and dlqw-worker are in {}", paths.release_binaries.display()));
    Ok(())
}

pub async fn release(supervisor: &mut Supervisor, binaries: impl IntoIterator<Item = &str>) -> Result<()> {
    progress("Building the release binaries; the first time takes several minutes");
    let mut build = command(RELEASE_BUILD);
    supervisor.run("the release build", build.args(binaries.into_iter().flat_map(|name| ["--bin", name]))).await
}
