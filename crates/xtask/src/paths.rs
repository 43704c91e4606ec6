use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};

pub struct Paths {
    /// The ignored folder that holds the toolchain and all local state.
    pub dev: PathBuf,
    /// The conda prefix made from `environment.yml`.
    pub toolchain: PathBuf,
    pub debug_binaries: PathBuf,
    pub release_binaries: PathBuf,
}

impl Paths {
    pub fn from_env() -> Result<Self> {
        let folder = |name| env::var_os(name).map(PathBuf::from).context("start xtask through ./dev");
        let dev = folder("DLQW_DEV_ROOT")?.join(".dev");
        let target = folder("CARGO_TARGET_DIR")?;
        Ok(Self {
            toolchain: dev.join("toolchain"),
            dev,
            debug_binaries: target.join("debug"),
            release_binaries: target.join("release"),
        })
    }
}
