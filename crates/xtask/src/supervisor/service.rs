use std::fs::{self, OpenOptions};
use std::io;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::process::Command;
use tokio::time::timeout;

use super::process::{Process, Stop};
use crate::progress;

const PROBE_LIMIT: Duration = Duration::from_secs(10);
const LOG_LINES_IN_ERROR: usize = 25;

/// How to tell that a service has started.
pub enum Ready {
    Listening(u16),
    /// `/health/ready` on this port answers 200.
    Healthy(u16),
    Logged(&'static str),
}

/// A program with its output in a log. It can be stopped and launched again.
pub struct Service {
    pub name: String,
    command: Command,
    stop: Stop,
    ready: Ready,
    log: PathBuf,
    /// Where in the log the latest run begins.
    log_start: usize,
    process: Option<Process>,
    is_essential: bool,
}

impl Service {
    pub fn new(name: &str, mut command: Command, stop: Stop, ready: Ready, log: PathBuf) -> Self {
        stop.prepare(&mut command);
        Self { name: name.to_owned(), command, stop, ready, log, log_start: 0, process: None, is_essential: true }
    }

    /// From now on its end is reported, but is no error.
    pub fn may_end(&mut self) {
        self.is_essential = false;
    }

    pub fn pid(&self) -> Result<Pid> {
        Ok(self.process.as_ref().with_context(|| format!("{} is not running", self.name))?.pid)
    }

    pub fn is_running(&mut self) -> bool {
        self.process.as_mut().is_some_and(|process| process.exit_status().is_none())
    }

    /// Signals it and its children.
    pub fn signal(&self, signal: Signal) -> Result<()> {
        Ok(killpg(self.pid()?, signal)?)
    }

    pub async fn stop(&mut self) {
        if let Some(process) = &mut self.process {
            process.stop().await;
        }
        self.process = None;
    }

    pub async fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().await;
        }
    }

    /// What it has written since it was last launched.
    pub fn output(&self) -> String {
        let bytes = fs::read(&self.log).unwrap_or_default();
        String::from_utf8_lossy(bytes.get(self.log_start..).unwrap_or_default()).into_owned()
    }

    pub(super) fn launch(&mut self) -> Result<()> {
        ensure!(self.process.is_none(), "{} is running already", self.name);
        let log = OpenOptions::new().append(true).create(true).open(&self.log)?;
        self.log_start = log.metadata()?.len().try_into()?;
        self.command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        self.process = Some(Process::spawn(&self.name, &mut self.command, self.stop)?);
        Ok(())
    }

    pub(super) async fn is_ready(&self) -> bool {
        match self.ready {
            Ready::Listening(port) => TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.is_ok(),
            Ready::Healthy(port) => matches!(timeout(PROBE_LIMIT, is_healthy(port)).await, Ok(Ok(true))),
            Ready::Logged(text) => self.output().contains(text),
        }
    }

    pub(super) fn check_running(&mut self) -> Result<()> {
        let Some(status) = self.process.as_mut().and_then(Process::exit_status) else { return Ok(()) };
        self.process = None;
        let failure = self.failure(&format!("ended unexpectedly ({status})"));
        if self.is_essential {
            return Err(failure);
        }
        progress(failure);
        Ok(())
    }

    /// An error about this service, with the end of its log.
    pub(super) fn failure(&self, what_happened: &str) -> anyhow::Error {
        let output = self.output();
        let lines: Vec<_> = output.lines().collect();
        let tail = lines[lines.len().saturating_sub(LOG_LINES_IN_ERROR)..].join("\n");
        anyhow!("{} {what_happened}. The end of {}:\n{tail}", self.name, self.log.display())
    }
}

/// By hand, because an HTTP client would take longer to compile than all the rest of this crate.
async fn is_healthy(port: u16) -> io::Result<bool> {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    stream.write_all(b"GET /health/ready HTTP/1.1\r\nhost: 127.0.0.1\r\nconnection: close\r\n\r\n").await?;
    let mut status_line = [0; 12];
    stream.read_exact(&mut status_line).await?;
    Ok(&status_line == b"HTTP/1.1 200")
}
