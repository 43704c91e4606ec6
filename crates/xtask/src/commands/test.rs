use anyhow::{Context, Result};
use tokio::process::Command;
use xtask::paths::Paths;
use xtask::progress;
use xtask::services::for_tests;
use xtask::services::rabbitmq::Version;
use xtask::state_dir::StateDir;
use xtask::supervisor::{Supervisor, output_of};

use super::{command, step};

/// Cargo unifies features over the selected packages, so one selection for every step compiles each dependency once.
const NATIVE_PACKAGES: &str = "--locked --workspace --exclude dlqw-frontend";
const FRONTEND: &str = "--locked -p dlqw-frontend --target wasm32-unknown-unknown";

pub async fn everything(supervisor: &mut Supervisor, paths: &Paths) -> Result<()> {
    lint(supervisor, paths).await?;
    build(supervisor).await?;
    for version in [Version::V4_2, Version::V3_13] {
        nextest(supervisor, paths, version, &[]).await?;
    }
    progress("Running the short chaos suite");
    supervisor.run("the chaos suite", &mut Command::new(paths.debug_binaries.join("chaos"))).await
}

pub async fn only(supervisor: &mut Supervisor, paths: &Paths, version: Version, arguments: &[String]) -> Result<()> {
    build(supervisor).await?;
    nextest(supervisor, paths, version, arguments).await
}

pub async fn build(supervisor: &mut Supervisor) -> Result<()> {
    step(supervisor, &mut command(&format!("cargo build {NATIVE_PACKAGES} --bins --tests"))).await
}

async fn lint(supervisor: &mut Supervisor, paths: &Paths) -> Result<()> {
    for line in [
        "cargo fmt --all --check",
        "shellcheck dev .ci/run deploy/make-secrets deploy/demo/connect",
        "cargo deny --locked check --hide-inclusion-graph licenses bans sources",
        "ruff check --no-cache --config .config/ruff.toml crates tests",
        "ruff format --check --no-cache --config .config/ruff.toml crates tests",
        "biome lint --error-on-warnings frontend/static/start.js tests/it tests/src",
    ] {
        step(supervisor, &mut command(line)).await?;
    }
    // Prometheus from conda-forge comes without it.
    if output_of("promtool", &mut command("promtool --version")).await.is_ok() {
        step(supervisor, &mut command("promtool test rules deploy/prometheus/alerts.test.yml")).await?;
    } else {
        progress("promtool is not on PATH, so the alert rules are loaded and evaluated, but their cases are not run");
    }
    // Clippy runs the server's build script for itself, and has no use for the bundle.
    let mut native = command(&format!("cargo clippy {NATIVE_PACKAGES} --all-targets -- -D warnings"));
    step(supervisor, native.env("DLQW_SKIP_UI", "1")).await?;
    // In the folder and profile of that build script, so that the two compile Leptos's macros once.
    let mut frontend = command(&format!("cargo clippy {FRONTEND} --profile wasm -- -D warnings"));
    step(supervisor, frontend.env("CARGO_TARGET_DIR", paths.target.join("ui"))).await
}

async fn nextest(supervisor: &mut Supervisor, paths: &Paths, version: Version, arguments: &[String]) -> Result<()> {
    let state = StateDir::fresh_numbered(supervisor, paths, &format!("test-{version}"))?;
    let variables = for_tests::start(supervisor, paths, &state, version).await?;
    progress(format_args!("Running the tests on RabbitMQ {version}"));
    let profile = if version == Version::default() { "default" } else { "older-broker" };
    let mut nextest = command(&format!("cargo nextest run {NATIVE_PACKAGES} --bins --tests --profile {profile}"));
    let outcome = supervisor.run("the tests", nextest.args(arguments).envs(variables)).await;
    supervisor.stop_all().await;
    outcome.with_context(|| format!("see the services' logs in {}", state.logs.display()))
}
