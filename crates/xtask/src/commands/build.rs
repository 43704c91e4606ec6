use anyhow::Result;

use super::command;
use crate::paths::Paths;
use crate::progress;
use crate::supervisor::Supervisor;

pub async fn run(supervisor: &mut Supervisor, paths: &Paths) -> Result<()> {
    progress("Building the release binaries; the first time takes several minutes");
    let mut build = command("cargo build --locked --release -p dlqw-cli -p dlqw-server -p dlqw-worker");
    supervisor.run("the release build", &mut build).await?;
    progress(format_args!("dlqw, dlqw-server and dlqw-worker are in {}", paths.release_binaries.display()));
    Ok(())
}
