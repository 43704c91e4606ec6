//! One module for each `./dev` command.

pub mod build;
pub mod console;
pub mod demo;
pub mod lab;
pub mod run;
pub mod services;
pub mod test;

use anyhow::Result;
use tokio::process::Command;
use xtask::supervisor::Supervisor;

/// A command from words that need no quoting.
fn command(line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().expect("a command line names a program"));
    command.args(words);
    command
}

async fn step(supervisor: &mut Supervisor, command: &mut Command) -> Result<()> {
    let words = [command.as_std().get_program()].into_iter().chain(command.as_std().get_args());
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    xtask::progress(&line);
    supervisor.run(&format!("`{line}`"), command).await
}
