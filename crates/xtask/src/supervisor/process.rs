use std::fs;
use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use tokio::process::{Child, Command};
use tokio::time::timeout;

const STOP_GRACE: Duration = Duration::from_secs(20);
const LOG_LINES_IN_ERROR: usize = 25;

/// How a process likes to be asked to stop.
#[derive(Clone, Copy)]
pub enum Stop {
    /// It ends its own children, in an order that matters.
    Leader(Signal),
    /// Its children need telling too.
    Group(Signal),
}

pub struct Process {
    pub name: String,
    pub log: Option<PathBuf>,
    child: Child,
    pid: Pid,
    stop: Stop,
}

impl Process {
    pub fn spawn(name: &str, command: &mut Command, stop: Stop, log: Option<PathBuf>) -> Result<Self> {
        // In a group of its own it misses the terminal's Ctrl-C, so that we decide the order of the shutdown.
        command.process_group(0);
        let (Stop::Leader(signal) | Stop::Group(signal)) = stop;
        // SAFETY: between fork and exec the closure makes one system call and allocates nothing.
        #[allow(unsafe_code)]
        unsafe {
            command.pre_exec(move || set_pdeathsig(signal).map_err(io::Error::from));
        }
        let child = command.spawn().with_context(|| format!("could not start {name}"))?;
        let pid = Pid::from_raw(child.id().context("a new process has an id")?.try_into()?);
        Ok(Self { name: name.to_owned(), log, child, pid, stop })
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    pub async fn stop(mut self) {
        // Signalling fails only when the process is gone already.
        let _ = match self.stop {
            Stop::Leader(signal) => kill(self.pid, signal),
            Stop::Group(signal) => killpg(self.pid, signal),
        };
        if timeout(STOP_GRACE, self.child.wait()).await.is_err() {
            crate::progress(format_args!("Killing {}, which did not stop in {STOP_GRACE:?}", self.name));
            let _ = killpg(self.pid, Signal::SIGKILL);
            let _ = self.child.wait().await;
        }
    }

    /// An error about this process, with the end of its log.
    pub fn failure(&self, what_happened: &str) -> anyhow::Error {
        let Some(log) = &self.log else { return anyhow!("{} {what_happened}", self.name) };
        let bytes = fs::read(log).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = text.lines().collect();
        let tail = lines[lines.len().saturating_sub(LOG_LINES_IN_ERROR)..].join("\n");
        anyhow!("{} {what_happened}. The end of {}:\n{tail}", self.name, log.display())
    }
}
