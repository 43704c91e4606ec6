//! The commands that are programs of `crates/lab`.

use anyhow::Result;
use tokio::process::Command;
use xtask::paths::Paths;
use xtask::release::PRODUCT;
use xtask::supervisor::Supervisor;

use super::{build, test};

/// Runs the first of `programs` on the release binaries. It calls the others itself.
pub async fn run(supervisor: &mut Supervisor, paths: &Paths, programs: &[&str], arguments: &[String]) -> Result<()> {
    let wants_help = arguments.iter().any(|argument| argument == "--help" || argument == "-h");
    let product = if wants_help { &[][..] } else { &PRODUCT };
    build::release(supervisor, product.iter().chain(programs).copied()).await?;
    let program = programs[0];
    supervisor.run(program, Command::new(paths.release_binaries.join(program)).args(arguments)).await
}

pub async fn shop(supervisor: &mut Supervisor, paths: &Paths) -> Result<()> {
    test::build(supervisor).await?;
    supervisor.run("the shop", &mut Command::new(paths.debug_binaries.join("shop"))).await
}
