use anyhow::{Context, Result};

use super::command;
use crate::paths::Paths;
use crate::progress;
use crate::services::for_tests;
use crate::state_dir::StateDir;
use crate::supervisor::Supervisor;

/// Cargo unifies features over the selected packages, so one selection for every step compiles each dependency once.
const NATIVE_PACKAGES: &str = "--locked --workspace --exclude dlqw-frontend";
const FRONTEND: &str = "--locked -p dlqw-frontend --target wasm32-unknown-unknown";

pub async fn run(supervisor: &mut Supervisor, paths: &Paths, nextest_args: &[String]) -> Result<()> {
    if nextest_args.is_empty() {
        step(supervisor, "cargo fmt --all --check").await?;
        step(supervisor, "shellcheck dev .ci/run .cargo/toolchain-gcc").await?;
        step(supervisor, &format!("cargo clippy {NATIVE_PACKAGES} --all-targets -- -D warnings")).await?;
        step(supervisor, &format!("cargo clippy {FRONTEND} -- -D warnings")).await?;
    }
    step(supervisor, &format!("cargo build {NATIVE_PACKAGES} --all-targets")).await?;

    let state = StateDir::fresh_numbered(supervisor, paths, "test")?;
    let variables = for_tests::start(supervisor, paths, &state).await?;
    progress("Running the tests");
    let mut nextest = command(&format!("cargo nextest run {NATIVE_PACKAGES}"));
    let outcome = supervisor.run("the tests", nextest.args(nextest_args).envs(variables)).await;
    outcome.with_context(|| format!("see the services' logs in {}", state.logs.display()))
}

async fn step(supervisor: &mut Supervisor, line: &str) -> Result<()> {
    progress(line);
    supervisor.run(&format!("`{line}`"), &mut command(line)).await
}
