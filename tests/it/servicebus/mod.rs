//! Azure Service Bus, as the test bus plays it. The tests in `sdk` can also be pointed at a real namespace.

mod connections;
mod dump;
mod dump_rabbitmq;
mod entra;
mod plans;
mod sdk;
mod topics;

use std::{ops::Range, path::PathBuf, process::Stdio};

use dlqw_api::{Connection, ConnectionInput};
use dlqw_domain::selection::Selection;
use dlqw_testbus::{Letter, Rights, Settings, TestBus};
use dlqw_tests::{App, CONNECTION, command, in_time};
use serde_json::Value;
use tempfile::TempDir;
use tokio::{io::AsyncWriteExt, process::Command};

const QUEUE: &str = "orders";
const DEAD: &str = "orders/$DeadLetterQueue";

/// A namespace whose [`QUEUE`] has the dead letters numbered `0..count`.
fn bus_with(count: u64, settings: Settings) -> TestBus {
    let bus = TestBus::start();
    bus.declare_queue(QUEUE, settings);
    bus.dead_letter(QUEUE, (0..count).map(Letter::number));
    bus
}

fn input(connection_string: String) -> ConnectionInput {
    let connection =
        Connection { name: CONNECTION.into(), service_bus: Some(Default::default()), ..Default::default() };
    ConnectionInput { connection, password: Some(connection_string), management_password: None }
}

/// Makes the app's connection lead to the bus.
async fn connect(app: App, bus: &TestBus, rights: Rights) -> App {
    app.admin.edit_connection(&input(bus.connection_string(rights))).await.unwrap();
    app
}

async fn app_on(bus: &TestBus) -> App {
    connect(App::start().await, bus, Rights::Manage).await
}

/// The `n` of each body, sorted.
fn numbers_in(bus: &TestBus, path: &str) -> Vec<u64> {
    let number =
        |letter: &Letter| serde_json::from_slice::<Value>(letter.sections()[0]).unwrap()["n"].as_u64().unwrap();
    let mut numbers = Vec::from_iter(bus.letters(path).iter().map(number));
    numbers.sort_unstable();
    numbers
}

fn numbered_in(range: Range<u64>) -> Selection {
    Selection { search: Some(format!("$n >= {} and $n < {}", range.start, range.end)), ..Default::default() }
}

/// Runs `dlqw` in a folder of its own.
struct Shell {
    folder: TempDir,
    variables: Vec<(&'static str, String)>,
}

#[derive(Debug)]
struct Ran {
    status: i32,
    text: String,
}

impl Shell {
    fn new(variables: impl IntoIterator<Item = (&'static str, String)>) -> Self {
        Self { folder: TempDir::new().unwrap(), variables: variables.into_iter().collect() }
    }

    /// With no more than the Data Receiver role allows.
    fn on(bus: &TestBus) -> Self {
        Self::new([("DLQW_CONNECTION_STRING", bus.connection_string(Rights::Listen))])
    }

    fn command(&self, line: &str) -> Command {
        let mut dlqw = Command::from(command("dlqw"));
        // No program of the developer's, such as az, can be found.
        dlqw.args(line.split(' '))
            .current_dir(&self.folder)
            .env("PATH", self.folder.path())
            .envs(self.variables.clone());
        dlqw.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        dlqw
    }

    async fn piping(&self, input: &str, line: &str) -> Ran {
        let mut child = self.command(line).spawn().unwrap();
        // A command that does not read its input may have ended already.
        _ = child.stdin.take().unwrap().write_all(input.as_bytes()).await;
        let output = in_time(line, child.wait_with_output()).await.unwrap();
        Ran {
            status: output.status.code().unwrap(),
            text: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        }
    }

    async fn run(&self, line: &str) -> Ran {
        self.piping("", line).await
    }

    async fn dump(&self, options: &str) -> Vec<Value> {
        self.run(&format!("dump-dlq -o dump.json {options}")).await.says(0, "Dumped");
        self.dumped()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn dumped(&self) -> Vec<Value> {
        serde_json::from_slice(&std::fs::read(self.path("dump.json")).unwrap()).unwrap()
    }

    fn files(&self) -> Vec<String> {
        std::fs::read_dir(&self.folder)
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect()
    }
}

impl Ran {
    /// Any run of white space counts as one space.
    #[track_caller]
    fn says(&self, status: i32, text: &str) -> &Self {
        let said = Vec::from_iter(self.text.split_whitespace()).join(" ");
        assert!(
            self.status == status && said.contains(text),
            "expected {status} and {text}, got {}:\n{}",
            self.status,
            self.text
        );
        self
    }
}

fn bodies(dumped: &[Value]) -> Vec<u64> {
    dumped.iter().map(|element| element["body"]["n"].as_u64().unwrap()).collect()
}
