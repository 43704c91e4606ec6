use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};

pub struct Paths {
    pub root: PathBuf,
    /// The ignored folder that holds the toolchain and all local state.
    pub dev: PathBuf,
    /// The conda prefix made from `environment.yml`.
    pub toolchain: PathBuf,
    pub target: PathBuf,
    pub debug_binaries: PathBuf,
    pub release_binaries: PathBuf,
}

impl Paths {
    pub fn from_env() -> Result<Self> {
        let folder = |name| env::var_os(name).map(PathBuf::from).context("start this through ./dev");
        let (root, target) = (folder("DLQW_DEV_ROOT")?, folder("CARGO_TARGET_DIR")?);
        Ok(Self {
            dev: root.join(".dev"),
            toolchain: root.join(".dev/toolchain"),
            debug_binaries: target.join("debug"),
            release_binaries: target.join("release"),
            root,
            target,
        })
    }
}
