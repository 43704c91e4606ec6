use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader},
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, ExitStatus, Stdio},
    sync::{Arc, Mutex},
    thread::JoinHandle,
};

use nix::{
    sys::{
        prctl::set_pdeathsig,
        signal::{Signal, kill},
    },
    unistd::Pid,
};

use crate::{eventually, http, setting, until};

const LOG_LINES_ON_FAILURE: usize = 40;

/// One of our binaries, with none of the developer's own environment.
pub fn command(binary: &str) -> Command {
    let mut command = Command::new(Path::new(&setting("DLQW_TEST_BIN_DIR")).join(binary));
    die_with_test(command.env_clear().stdin(Stdio::null()));
    command
}

/// The kernel kills the child when the thread that started it ends, even if the test itself is killed.
pub fn die_with_test(command: &mut Command) -> &mut Command {
    // SAFETY: between fork and exec the closure makes one system call and allocates nothing.
    #[allow(unsafe_code)]
    unsafe {
        command.pre_exec(|| set_pdeathsig(Signal::SIGKILL).map_err(io::Error::from))
    }
}

/// A server or a worker. It is killed when dropped, and its log is printed if the test is failing.
pub struct Process {
    /// Such as `http://127.0.0.1:41234`, once it is ready.
    pub url: String,
    binary: String,
    child: Mutex<Child>,
    log: Arc<Mutex<String>>,
    log_reader: JoinHandle<()>,
}

impl Process {
    pub fn spawn(binary: &str, settings: &BTreeMap<String, String>) -> Self {
        let (output, writer) = io::pipe().unwrap();
        let child = command(binary).envs(settings).stdout(writer.try_clone().unwrap()).stderr(writer).spawn();
        let child = child.unwrap_or_else(|error| panic!("could not start {binary} from DLQW_TEST_BIN_DIR: {error}"));
        let log = Arc::<Mutex<String>>::default();
        let written = log.clone();
        let log_reader = std::thread::spawn(move || {
            for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
                *written.lock().unwrap() += &format!("{}\n", String::from_utf8_lossy(&line));
            }
        });
        Self { url: String::new(), binary: binary.into(), child: Mutex::new(child), log, log_reader }
    }

    /// Spawns it and waits until it is ready.
    pub async fn start(binary: &str, settings: &BTreeMap<String, String>) -> Self {
        let mut process = Self::spawn(binary, settings);
        let address = eventually(&format!("{binary} to listen"), async || {
            assert_eq!(process.exit_status(), None, "{binary} ended as it started");
            process.log().lines().find_map(listening_address)
        })
        .await;
        process.url = format!("http://{address}");
        until(&format!("{binary} to be ready"), async || process.get("/health/ready").await.0 == 200).await;
        process
    }

    /// The status and the body.
    pub async fn get(&self, path: &str) -> (u16, String) {
        let response = http().get(format!("{}{path}", self.url)).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }

    /// All that it has written so far, to either stream.
    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    pub fn signal(&self, signal: Signal) {
        let mut child = self.child.lock().unwrap();
        // Once it has been waited for, its id may be somebody else's.
        assert_eq!(child.try_wait().unwrap(), None, "{} has ended already", self.binary);
        kill(Pid::from_raw(child.id().try_into().unwrap()), signal).unwrap();
    }

    /// Waits until it has ended and its log is whole.
    pub async fn ended(&self) -> ExitStatus {
        eventually(&format!("{} to end", self.binary), async || self.exit_status()).await
    }

    fn exit_status(&self) -> Option<ExitStatus> {
        self.child.lock().unwrap().try_wait().unwrap().filter(|_| self.log_reader.is_finished())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let child = self.child.get_mut().unwrap_or_else(|poisoned| poisoned.into_inner());
        let _ = child.kill();
        let _ = child.wait();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            let tail = lines[lines.len().saturating_sub(LOG_LINES_ON_FAILURE)..].join("\n");
            eprintln!("--- the end of {}'s log\n{tail}", self.binary);
        }
    }
}

fn listening_address(line: &str) -> Option<String> {
    let entry: serde_json::Value = serde_json::from_str(line).ok()?;
    Some(entry["address"].as_str().filter(|_| entry["message"] == "listening")?.into())
}
