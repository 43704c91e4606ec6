//! The commands that are programs of `crates/lab`.

use anyhow::Result;
use tokio::process::Command;
use xtask::paths::Paths;
use xtask::supervisor::Supervisor;

use super::{build, test};

/// Runs `program` on the release binaries.
pub async fn run(supervisor: &mut Supervisor, paths: &Paths, program: &str, arguments: &[String]) -> Result<()> {
    let wants_help = arguments.iter().any(|argument| argument == "--help" || argument == "-h");
    let product = if wants_help { &[][..] } else { &build::PRODUCT };
    build::release(supervisor, product.iter().copied().chain([program])).await?;
    supervisor.run(program, Command::new(paths.release_binaries.join(program)).args(arguments)).await
}

pub async fn shop(supervisor: &mut Supervisor, paths: &Paths) -> Result<()> {
    test::build(supervisor).await?;
    supervisor.run("the shop", &mut Command::new(paths.debug_binaries.join("shop"))).await
}
