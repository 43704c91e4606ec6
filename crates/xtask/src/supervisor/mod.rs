//! Owns every long-running child process, so that all of them stop however a command ends.

mod process;

use std::fs::OpenOptions;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::Signal;
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use self::process::Process;
pub use self::process::Stop;
use crate::progress;

const START_LIMIT: Duration = Duration::from_secs(180);
const PROBE_LIMIT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Supervisor {
    processes: Vec<Process>,
    cleanups: Vec<Box<dyn FnOnce()>>,
}

impl Supervisor {
    /// Runs a command to its end, on our own terminal.
    pub async fn run(&mut self, name: &str, command: &mut Command) -> Result<()> {
        let process = Process::spawn(name, command.stdin(Stdio::null()), Stop::Group(Signal::SIGTERM), None)?;
        let status = self.processes.push_mut(process).wait().await?;
        self.processes.pop();
        ensure!(status.success(), "{name} failed ({status})");
        Ok(())
    }

    /// Starts a service with its output in `log`, and waits until `is_ready`.
    pub async fn start(
        &mut self,
        name: &str,
        command: &mut Command,
        stop: Stop,
        log: PathBuf,
        is_ready: impl AsyncFn() -> bool,
    ) -> Result<()> {
        progress(format_args!("Starting {name}"));
        let output = OpenOptions::new().append(true).create(true).open(&log)?;
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        let index = self.processes.len();
        self.processes.push(Process::spawn(name, command, stop, Some(log))?);

        let started = Instant::now();
        while !timeout(PROBE_LIMIT, is_ready()).await.unwrap_or(false) {
            self.check_all_running()?;
            if started.elapsed() > START_LIMIT {
                return Err(self.processes[index].failure(&format!("was not ready after {START_LIMIT:?}")));
            }
            sleep(POLL_INTERVAL).await;
        }
        Ok(())
    }

    /// Returns only when a service has ended by itself, which is an error.
    pub async fn watch(&mut self) -> Result<()> {
        loop {
            self.check_all_running()?;
            sleep(POLL_INTERVAL).await;
        }
    }

    pub fn after_stop(&mut self, cleanup: impl FnOnce() + 'static) {
        self.cleanups.push(Box::new(cleanup));
    }

    /// Stops the newest first, since it may depend on those before it.
    pub async fn stop_all(self) {
        for mut process in self.processes.into_iter().rev() {
            if process.exit_status().is_none() {
                progress(format_args!("Stopping {}", process.name));
                process.stop().await;
            }
        }
        self.cleanups.into_iter().rev().for_each(|cleanup| cleanup());
    }

    fn check_all_running(&mut self) -> Result<()> {
        self.processes.iter_mut().try_for_each(|process| match process.exit_status() {
            Some(status) => Err(process.failure(&format!("ended unexpectedly ({status})"))),
            None => Ok(()),
        })
    }
}

/// Runs a brief command quietly and returns what it printed. Its complaints go into the error.
pub async fn output_of(name: &str, command: &mut Command) -> Result<String> {
    let output = command.kill_on_drop(true).output().await.with_context(|| format!("could not start {name}"))?;
    let complaints = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{name} failed ({}): {}", output.status, complaints.trim());
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
