//! One module for each `./dev` command.

pub mod build;
pub mod demo;
pub mod run;
pub mod services;
pub mod shop;
pub mod test;

use tokio::process::Command;

/// A command from words that need no quoting.
fn command(line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().expect("a command line names a program"));
    command.args(words);
    command
}
