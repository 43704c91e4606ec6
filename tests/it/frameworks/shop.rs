//! Runs one of the small applications in `clients/`, each written with a framework's real client.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use dlqw_tests::{App, die_with_test, eventually};

fn sources() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("it/frameworks/clients")
}

fn state() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../.dev/clients")
}

/// Installs what `manifest` pins into a folder of its own, unless that is done already.
fn installed(folder: &str, manifest: &str, installer: &[&str]) -> PathBuf {
    fs::create_dir_all(state()).unwrap();
    let lock = File::create(state().join(format!("{folder}.lock"))).unwrap();
    lock.lock().unwrap();
    let (folder, pins) = (state().join(folder), fs::read(sources().join(manifest)).unwrap());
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

pub fn python(script: &str) -> Command {
    let pip = ["python", "-m", "pip", "install", "--target", "packages", "--requirement", "requirements.txt"];
    let mut command = Command::new("python");
    command.env("PYTHONPATH", installed("python", "requirements.txt", &pip).join("packages"));
    command.arg(sources().join(script));
    command
}

pub fn node(script: &str) -> Command {
    let npm = ["npm", "install", "--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund"];
    let mut command = Command::new("node");
    command.env("NODE_PATH", installed("node", "package.json", &npm).join("node_modules"));
    command.arg(sources().join(script));
    command
}

/// It sends three orders to its queue `billing`, and fails them until [`Self::end_outage`].
pub struct Shop {
    process: Child,
    folder: PathBuf,
}

impl Shop {
    pub fn start(mut command: Command, app: &App) -> Self {
        let folder = state().join(&app.broker.vhost);
        fs::create_dir_all(&folder).unwrap();
        for (variable, file) in [("OUTAGE", "outage"), ("CHARGED", "charged")] {
            File::create(folder.join(file)).unwrap();
            command.env(variable, folder.join(file));
        }
        command.env("AMQP_URL", app.broker.url_with_credentials()).stdin(Stdio::null());
        Self { process: die_with_test(&mut command).spawn().unwrap(), folder }
    }

    pub fn end_outage(&self) {
        fs::remove_file(self.folder.join("outage")).unwrap();
    }

    /// Waits for three successes, and gives the line that the consumer wrote for each.
    pub async fn charged(&self) -> Vec<String> {
        let mut lines = eventually("three charges", async || {
            let charged = fs::read_to_string(self.folder.join("charged")).unwrap();
            (charged.matches('\n').count() >= 3).then(|| charged.lines().map(str::to_owned).collect::<Vec<_>>())
        })
        .await;
        lines.sort();
        lines
    }
}

impl Drop for Shop {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        let _ = fs::remove_dir_all(&self.folder);
    }
}
