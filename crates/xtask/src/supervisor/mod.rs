//! Owns every long-running child process, so that all of them stop however a command ends.

mod process;
mod service;

use std::process::{ExitCode, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
pub use nix::sys::signal::Signal;
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::sleep;

use self::process::Process;
pub use self::process::Stop;
pub use self::service::{Ready, Service};
use crate::progress;

const START_LIMIT: Duration = Duration::from_secs(300);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Runs `task` until it ends or we are told to, then stops all that it started.
pub fn supervise(task: impl AsyncFnOnce(&mut Supervisor) -> Result<()>) -> Result<ExitCode> {
    // One thread, because Linux ties a child's parent-death signal to the thread that spawned it.
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut hangup = signal(SignalKind::hangup())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut supervisor = Supervisor::default();
        let outcome = tokio::select! {
            outcome = task(&mut supervisor) => outcome.map(|()| 0),
            _ = hangup.recv() => Ok(129),
            _ = interrupt.recv() => Ok(130),
            _ = terminate.recv() => Ok(143),
        };
        supervisor.stop_all().await;
        Ok(ExitCode::from(outcome.unwrap_or_else(|error| {
            eprintln!("error: {error:#}");
            1
        })))
    })
}

#[derive(Clone, Copy, PartialEq)]
pub struct ServiceId(usize);

#[derive(Default)]
pub struct Supervisor {
    foreground: Option<Process>,
    services: Vec<Service>,
    cleanups: Vec<Box<dyn FnOnce()>>,
}

impl Supervisor {
    /// Runs a command to its end, on our own terminal.
    pub async fn run(&mut self, name: &str, command: &mut Command) -> Result<()> {
        let stop = Stop::Group(Signal::SIGTERM);
        stop.prepare(command.stdin(Stdio::null()));
        let status = self.foreground.insert(Process::spawn(name, command, stop)?).wait().await?;
        self.foreground = None;
        ensure!(status.success(), "{name} failed ({status})");
        Ok(())
    }

    /// Starts a service and waits until it is ready.
    pub async fn start(&mut self, service: Service) -> Result<ServiceId> {
        let id = self.launch(service)?;
        self.await_ready(id).await?;
        Ok(id)
    }

    /// Starts a service without waiting, so that several can boot at once.
    pub fn launch(&mut self, mut service: Service) -> Result<ServiceId> {
        progress(format_args!("Starting {}", service.name));
        service.launch()?;
        self.services.push(service);
        Ok(ServiceId(self.services.len() - 1))
    }

    pub async fn await_ready(&mut self, id: ServiceId) -> Result<()> {
        let started = Instant::now();
        while !self.service(id).is_ready().await {
            self.check_all_running()?;
            if started.elapsed() > START_LIMIT {
                return Err(self.service(id).failure(&format!("was not ready after {START_LIMIT:?}")));
            }
            sleep(POLL_INTERVAL).await;
        }
        Ok(())
    }

    /// Starts a service that was stopped or killed, with the same ports and data, and waits until it is ready.
    pub async fn revive(&mut self, id: ServiceId) -> Result<()> {
        self.service(id).launch()?;
        self.await_ready(id).await
    }

    pub fn service(&mut self, id: ServiceId) -> &mut Service {
        &mut self.services[id.0]
    }

    /// Returns only when a service has ended by itself, which is an error.
    pub async fn watch(&mut self) -> Result<()> {
        loop {
            self.check_all_running()?;
            sleep(POLL_INTERVAL * 5).await;
        }
    }

    pub fn check_all_running(&mut self) -> Result<()> {
        self.services.iter_mut().try_for_each(Service::check_running)
    }

    pub fn after_stop(&mut self, cleanup: impl FnOnce() + 'static) {
        self.cleanups.push(Box::new(cleanup));
    }

    /// Stops the newest first, since it may depend on those before it. No `ServiceId` is valid afterwards.
    pub async fn stop_all(&mut self) {
        if let Some(process) = &mut self.foreground {
            process.stop().await;
        }
        while let Some(service) = self.services.last_mut() {
            if service.is_running() {
                progress(format_args!("Stopping {}", service.name));
                service.stop().await;
            }
            self.services.pop();
        }
        self.cleanups.drain(..).rev().for_each(|cleanup| cleanup());
    }
}

/// Runs a brief command quietly and returns what it printed. Its complaints go into the error.
pub async fn output_of(name: &str, command: &mut Command) -> Result<String> {
    let output = command.kill_on_drop(true).output().await.with_context(|| format!("could not start {name}"))?;
    let complaints = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{name} failed ({}): {}", output.status, complaints.trim());
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use std::path::{Path, PathBuf};

    use super::*;

    fn script(test: &str, script: &str) -> (Service, PathBuf) {
        let log = std::env::temp_dir().join(format!("xtask-{test}-{}.log", std::process::id()));
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        (Service::new(test, command, Stop::Group(Signal::SIGTERM), Ready::Logged("ready"), log.clone()), log)
    }

    #[tokio::test]
    async fn a_service_that_dies_while_starting_is_reported_with_its_log() {
        let (service, log) = script("dies", "echo no such setting; exit 3");
        let error = Supervisor::default().start(service).await.err().unwrap().to_string();
        std::fs::remove_file(log).unwrap();
        assert!(error.contains("exit status: 3") && error.contains("no such setting"), "{error}");
    }

    #[tokio::test]
    async fn a_revived_service_must_get_ready_anew_and_is_stopped_even_when_frozen() {
        let (service, log) = script("revived", "sleep 0.2; echo ready; exec sleep 600");
        let mut supervisor = Supervisor::default();
        let id = supervisor.start(service).await.unwrap();
        supervisor.service(id).kill().await;
        supervisor.check_all_running().unwrap();
        supervisor.revive(id).await.unwrap();
        assert_eq!(std::fs::read_to_string(&log).unwrap(), "ready\nready\n");

        let pid = supervisor.service(id).pid().unwrap();
        supervisor.service(id).signal(Signal::SIGSTOP).unwrap();
        supervisor.stop_all().await;
        std::fs::remove_file(log).unwrap();
        assert!(!Path::new(&format!("/proc/{pid}")).exists());
    }
}
