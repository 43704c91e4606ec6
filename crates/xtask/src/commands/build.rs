use anyhow::Result;
use xtask::paths::Paths;
use xtask::progress;
use xtask::release::{PACKAGES, PRODUCT};
use xtask::supervisor::Supervisor;

use super::command;

pub async fn run(supervisor: &mut Supervisor, paths: &Paths) -> Result<()> {
    release(supervisor, PRODUCT).await?;
    progress(format_args!("dlqw, dlqw-server and dlqw-worker are in {}", paths.release_binaries.display()));
    Ok(())
}

pub async fn release(supervisor: &mut Supervisor, binaries: impl IntoIterator<Item = &str>) -> Result<()> {
    progress("Building the release binaries; the first time takes several minutes");
    let mut build = command(&format!("cargo build --locked --release {PACKAGES}"));
    supervisor.run("the release build", build.args(binaries.into_iter().flat_map(|name| ["--bin", name]))).await
}
