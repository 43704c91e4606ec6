//! Runs one of the small applications in `clients/`, each written with a framework's real client.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use dlqw_tests::{App, die_with_test, eventually, node_modules, python_packages};

fn sources() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("it/frameworks/clients")
}

fn state() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../.dev/clients")
}

pub fn python(script: &str) -> Command {
    let mut command = Command::new("python");
    command.env("PYTHONPATH", python_packages());
    command.arg(sources().join(script));
    command
}

pub fn node(script: &str) -> Command {
    let mut command = Command::new("node");
    command.env("NODE_PATH", node_modules());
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
