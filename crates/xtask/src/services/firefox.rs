use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::shell::quote;
use crate::state_dir::StateDir;

/// Writes a script that starts the toolchain's Firefox with the toolchain's libraries and fonts, and returns its path.
pub fn write_launcher(prefix: &Path, state: &StateDir) -> Result<PathBuf> {
    // Firefox refuses to run as root from a home that belongs to someone else, and should not litter the user's.
    let home = state.data.join("firefox");
    fs::create_dir_all(&home)?;
    let launcher = home.join("firefox");
    let (prefix, home) = (quote(&prefix.to_string_lossy()), quote(&home.to_string_lossy()));
    let script = format!(
        r#"#!/bin/sh
unset XAUTHORITY XDG_CACHE_HOME XDG_CONFIG_HOME XDG_RUNTIME_DIR
export HOME={home} LD_LIBRARY_PATH={prefix}/lib FONTCONFIG_PATH={prefix}/etc/fonts
exec {prefix}/bin/FirefoxApp/firefox "$@"
"#
    );
    fs::write(&launcher, script)?;
    fs::set_permissions(&launcher, Permissions::from_mode(0o755))?;
    Ok(launcher)
}
