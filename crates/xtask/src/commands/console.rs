//! The commands that look at the web console in Firefox, beside the sample shop.

use std::path::Path;

use anyhow::Result;
use tokio::process::Command;
use xtask::paths::Paths;
use xtask::release::PRODUCT;
use xtask::services::for_tests;
use xtask::services::rabbitmq::Version;
use xtask::state_dir::StateDir;
use xtask::supervisor::Supervisor;

use super::{build, test};

pub async fn screenshots(supervisor: &mut Supervisor, paths: &Paths) -> Result<()> {
    look(supervisor, paths, &paths.debug_binaries, &["screenshots", "docs/images"]).await
}

pub async fn speed(supervisor: &mut Supervisor, paths: &Paths) -> Result<()> {
    build::release(supervisor, PRODUCT.into_iter().chain(["shop"])).await?;
    look(supervisor, paths, &paths.release_binaries, &["speed"]).await
}

async fn look(supervisor: &mut Supervisor, paths: &Paths, product: &Path, arguments: &[&str]) -> Result<()> {
    test::build(supervisor).await?;
    let state = StateDir::fresh_numbered(supervisor, paths, "console")?;
    let variables = for_tests::start(supervisor, paths, &state, Version::default()).await?;
    let mut console = Command::new(paths.debug_binaries.join("console"));
    supervisor.run("the browser", console.args(arguments).envs(variables).env("DLQW_TEST_BIN_DIR", product)).await
}
