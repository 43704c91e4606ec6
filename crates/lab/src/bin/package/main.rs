//! The two ways to get the binaries without this checkout: a tarball, and `cargo install`. Each is tried out.

mod components;
mod trial;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result};
use clap::Parser;
use dlqw_lab::product::Place;
use tokio::process::Command;
use xtask::paths::Paths;
use xtask::release::PRODUCT;
use xtask::state_dir::StateDir;
use xtask::supervisor::{Supervisor, output_of, supervise};
use xtask::{progress, secret};

use self::components::Components;

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// What goes in beside the binaries.
const FILES: [&str; 6] = ["README.md", "CHANGELOG.md", "SECURITY.md", "docs", "deploy/grafana", "deploy/prometheus"];

/// Makes a tarball of the release binaries, unpacks it elsewhere, and replays dead letters with it.
#[derive(Parser)]
#[command(bin_name = "./dev package")]
struct Options {
    /// Instead, try `cargo install --git` on this checkout's latest commit
    #[arg(long)]
    try_cargo_install: bool,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    supervise(async |supervisor| {
        let paths = Paths::from_env()?;
        let state = StateDir::fresh(supervisor, &paths, "package")?;
        let elsewhere = env::temp_dir().join(format!("dlqw-{}", secret::password()));
        fs::create_dir(&elsewhere)?;
        let folder = elsewhere.clone();
        supervisor.after_stop(move || drop(fs::remove_dir_all(folder)));

        let what = if options.try_cargo_install {
            install(supervisor, &paths, &elsewhere).await?;
            "What `cargo install` installed".into()
        } else {
            let tarball = pack(&paths, &state).await?;
            let mut tar = Command::new("tar");
            output_of("tar", tar.current_dir(&elsewhere).args(["--strip-components=1", "-xf"]).arg(&tarball)).await?;
            tarball.display().to_string()
        };
        trial::run(supervisor, &Place { paths, binaries: elsewhere.join("bin"), state }).await?;
        println!("{what} served the console and replayed dead letters, from {}.", elsewhere.display());
        Ok(())
    })
}

async fn pack(paths: &Paths, state: &StateDir) -> Result<PathBuf> {
    progress("Collecting the licences");
    let name = format!("dlq-workbench-{VERSION}-linux-{}", env::consts::ARCH);
    let folder = state.data.join(&name);
    fs::create_dir_all(folder.join("bin"))?;
    for binary in PRODUCT {
        fs::copy(paths.release_binaries.join(binary), folder.join("bin").join(binary))?;
    }
    let mut copy = Command::new("cp");
    copy.current_dir(&paths.root)
        .args(["--recursive", "--parents"])
        .args(FILES)
        .args(components::licence_files(&paths.root)?);
    output_of("cp", copy.arg(&folder)).await?;
    let components = Components::of_the_product().await?;
    fs::write(folder.join("THIRD-PARTY-LICENSES.txt"), components.licences()?)?;
    fs::write(folder.join("sbom.cdx.json"), format!("{:#}\n", components.bill_of_materials(VERSION)))?;

    let tarball = paths.target.join(format!("package/{name}.tar.gz"));
    let packages = tarball.parent().context("it is in a folder")?;
    fs::create_dir_all(packages)?;
    let mut tar = Command::new("tar");
    tar.current_dir(&state.data).args(["--sort=name", "--owner=0", "--group=0", "--numeric-owner", "-czf"]);
    output_of("tar", tar.arg(&tarball).arg(&name)).await?;
    let mut sha256sum = Command::new("sha256sum");
    let checksum = output_of("sha256sum", sha256sum.current_dir(packages).arg(format!("{name}.tar.gz"))).await?;
    fs::write(tarball.with_added_extension("sha256"), checksum + "\n")?;
    Ok(tarball)
}

async fn install(supervisor: &mut Supervisor, paths: &Paths, root: &Path) -> Result<()> {
    let mut cargo = Command::new("cargo");
    cargo.current_dir(root).args(["install", "--locked", "--git", &format!("file://{}", paths.root.display())]);
    cargo.args(["dlqw-server", "dlqw-worker", "dlqw-cli", "--root"]).arg(root);
    supervisor.run("cargo install", &mut cargo).await
}
