//! Other people's programs that tests run, from npm and PyPI. `tests/clients` pins them.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

/// For `NODE_PATH`.
pub fn node_modules() -> PathBuf {
    let npm = ["npm", "install", "--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund"];
    installed("node", "package.json", &npm).join("node_modules")
}

/// For `PYTHONPATH`.
pub fn python_packages() -> PathBuf {
    let pip = ["python", "-m", "pip", "install", "--target", "packages", "--requirement", "requirements.txt"];
    installed("python", "requirements.txt", &pip).join("packages")
}

/// Installs what `manifest` pins into a folder of its own, unless that is done already.
fn installed(folder: &str, manifest: &str, installer: &[&str]) -> PathBuf {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (state, sources) = (tests.join("../.dev/clients"), tests.join("clients"));
    fs::create_dir_all(&state).unwrap();
    let lock = File::create(state.join(format!("{folder}.lock"))).unwrap();
    lock.lock().unwrap();
    let (folder, pins) = (state.join(folder), fs::read(sources.join(manifest)).unwrap());
    if fs::read(folder.join("installed")).ok().as_ref() != Some(&pins) {
        if folder.exists() {
            fs::remove_dir_all(&folder).unwrap();
        }
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join(manifest), &pins).unwrap();
        let output = Command::new(installer[0]).args(&installer[1..]).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{installer:?} failed: {}", String::from_utf8_lossy(&output.stderr));
        fs::write(folder.join("installed"), pins).unwrap();
    }
    folder
}
