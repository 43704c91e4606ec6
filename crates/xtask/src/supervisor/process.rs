use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use tokio::process::{Child, Command};
use tokio::time::timeout;

const STOP_GRACE: Duration = Duration::from_secs(60);

/// How a process likes to be asked to stop.
#[derive(Clone, Copy)]
pub enum Stop {
    /// It ends its own children, in an order that matters.
    Leader(Signal),
    /// Its children need telling too.
    Group(Signal),
}

impl Stop {
    /// Arranges that `command` is asked to stop even if we are killed.
    pub(super) fn prepare(self, command: &mut Command) {
        // In a group of its own it misses the terminal's Ctrl-C, so that we decide the order of the shutdown.
        command.process_group(0);
        let (Self::Leader(signal) | Self::Group(signal)) = self;
        // SAFETY: between fork and exec the closure makes one system call and allocates nothing.
        #[allow(unsafe_code)]
        unsafe {
            command.pre_exec(move || set_pdeathsig(signal).map_err(io::Error::from));
        }
    }
}

pub struct Process {
    pub pid: Pid,
    name: String,
    child: Child,
    stop: Stop,
}

impl Process {
    pub fn spawn(name: &str, command: &mut Command, stop: Stop) -> Result<Self> {
        let child = command.spawn().with_context(|| format!("could not start {name}"))?;
        let pid = Pid::from_raw(child.id().context("a new process has an id")?.try_into()?);
        Ok(Self { pid, name: name.to_owned(), child, stop })
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    pub async fn stop(&mut self) {
        // The id of a process that has been waited for may be another's by now.
        if self.exit_status().is_some() {
            return;
        }
        // Signalling fails only when the process is gone already.
        let _ = match self.stop {
            Stop::Leader(signal) => kill(self.pid, signal),
            Stop::Group(signal) => killpg(self.pid, signal),
        };
        // A frozen process would never see the request.
        let _ = kill(self.pid, Signal::SIGCONT);
        if timeout(STOP_GRACE, self.child.wait()).await.is_err() {
            crate::progress(format_args!("Killing {}, which did not stop in {STOP_GRACE:?}", self.name));
            self.kill().await;
        }
    }

    pub async fn kill(&mut self) {
        if self.exit_status().is_none() {
            let _ = killpg(self.pid, Signal::SIGKILL);
            let _ = self.child.wait().await;
        }
    }
}
