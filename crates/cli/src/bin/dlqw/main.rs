//! The command line of DLQ Workbench.

mod account;
mod alert;
mod audit;
mod connection;
mod dump;
mod files;
mod inspect;
mod note;
mod output;
mod password;
mod plan;
mod progress;
mod rule;
mod source;
mod status;
mod trello;
mod user;
mod values;
mod vault;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};
use dlqw_api::ProblemKind;
use dlqw_cli::Client;
use serde_json::json;

use output::Output;

const HELP: &str = "\
Example:
  export DLQW_TOKEN=$(dlqw login --user admin)
  dlqw queues shop
  dlqw inspect shop orders.dlq
  dlqw plan create replay shop orders.dlq --cause 3f9a1c07be52d648
  dlqw plan dry-run plan_7h2k9m4qx0za
  dlqw plan approve plan_7h2k9m4qx0za --count 1200
  dlqw plan run plan_7h2k9m4qx0za --wait

Exit status: 0 done, 1 refused or failed, 2 wrong usage, 3 the dry run found a blocker, 4 --wait ended with work undone.";

/// See why dead letters failed, and replay them safely.
#[derive(Parser)]
#[command(name = "dlqw", version, after_help = HELP)]
struct Arguments {
    /// The server. Its API token is read from DLQW_TOKEN
    #[arg(long, global = true, env = "DLQW_URL", hide_env_values = true, default_value = "http://127.0.0.1:8080")]
    #[arg(help_heading = "Everywhere")]
    url: String,
    /// Print JSON instead of text
    #[arg(long, global = true, help_heading = "Everywhere")]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Sign in, and print an API token for DLQW_TOKEN
    Login(account::Login),
    /// Add, list, test, edit and remove brokers
    #[command(subcommand, alias = "connections")]
    Connection(connection::Command),
    /// List a broker's queues, dead-letter queues first
    Queues { connection: String },
    /// Read a queue and list why its messages failed
    Inspect(inspect::Inspect),
    /// Print a queue's masked messages, one JSON object a line
    Messages(inspect::Messages),
    /// Print one message unmasked, as JSON (admin; audited)
    Reveal(inspect::Reveal),
    /// List the notes on a queue's causes, or write one
    Note(note::Note),
    /// Create, check, approve, run and follow replays, parks and discards
    #[command(subcommand, alias = "plans")]
    Plan(plan::Command),
    /// List what the vault holds; read it with --vault or --discarded
    Vault,
    /// Write messages to a file without removing them
    Export(files::Export),
    /// Write a queue's dead letters to a JSON file, straight from the broker; needs no server
    DumpDlq(Box<dump::Dump>),
    /// Park a raw export in the vault, all of it or none (admin)
    Import(files::Import),
    /// Retry a queue's dead letters automatically, and park the rest
    #[command(subcommand, alias = "rules")]
    Rule(rule::Command),
    /// Show who you are, how many workers are alive, and whether all plans are paused
    Status,
    /// Hold every plan and rule until resume-all
    PauseAll,
    /// Let plans and rules run again
    ResumeAll,
    /// List who did what, newest first
    Audit(audit::Audit),
    /// List, add, change and disable users (admin)
    #[command(subcommand, alias = "users")]
    User(user::Command),
    /// Change your password
    Password(password::PasswordSource),
    /// List, create and revoke your API tokens
    #[command(subcommand, alias = "tokens")]
    Token(account::TokenCommand),
    /// Manage the channels that get alerts (admin)
    #[command(subcommand, alias = "alerts")]
    Alert(alert::Command),
    /// Set up Trello (admin)
    #[command(subcommand)]
    Trello(trello::Command),
    /// Print a script that completes this command in your shell
    #[command(after_help = "Example:\n  source <(dlqw completions bash)")]
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

#[derive(Clone, Copy)]
enum Exit {
    Done = 0,
    Failed = 1,
    Blocked = 3,
    Undone = 4,
    /// What a shell reports for a program that SIGPIPE ended.
    ClosedPipe = 141,
}

// The worker talks to the broker while a dump is being written.
#[tokio::main(worker_threads = 1)]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let output = Output { json: arguments.json };
    let exit = run(arguments, output).await.unwrap_or_else(|error| report(&error, output));
    ExitCode::from(exit as u8)
}

async fn run(arguments: Arguments, output: Output) -> Result<Exit> {
    let anonymous = Client::new(&arguments.url)?;
    let client = || {
        let token = std::env::var("DLQW_TOKEN").ok().filter(|token| !token.trim().is_empty());
        let token = token.context("DLQW_TOKEN is not set. Try: export DLQW_TOKEN=$(dlqw login --user NAME)")?;
        anyhow::Ok(anonymous.with_token(&token)?)
    };
    match arguments.command {
        Command::Login(login) => login.run(&anonymous, output).await,
        Command::Connection(command) => return command.run(&client()?, output).await,
        Command::Queues { connection } => connection::queues(&client()?, output, &connection).await,
        Command::Inspect(command) => command.run(&client()?, output).await,
        Command::Messages(command) => command.run(&client()?, output).await,
        Command::Reveal(command) => command.run(&client()?).await,
        Command::Plan(command) => return command.run(&client()?, output).await,
        Command::Vault => vault::show(&client()?, output).await,
        Command::Export(command) => command.run(&client()?, output).await,
        Command::DumpDlq(command) => command.run(output).await,
        Command::Import(command) => command.run(&client()?, output).await,
        Command::Rule(command) => command.run(&client()?, output).await,
        Command::Status => status::show(&client()?, output).await,
        Command::PauseAll => status::pause_all(&client()?, output, true).await,
        Command::ResumeAll => status::pause_all(&client()?, output, false).await,
        Command::Audit(command) => command.run(&client()?, output).await,
        Command::User(command) => command.run(&client()?, output).await,
        Command::Token(command) => command.run(&client()?, output).await,
        Command::Password(source) => account::change_password(&client()?, output, source).await,
        Command::Note(command) => command.run(&client()?, output).await,
        Command::Alert(command) => command.run(&client()?, output).await,
        Command::Trello(command) => command.run(&client()?, output).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "dlqw", &mut script);
            output::print(&script)
        }
    }?;
    Ok(Exit::Done)
}

fn report(error: &anyhow::Error, output: Output) -> Exit {
    if error.is::<output::ClosedPipe>() {
        return Exit::ClosedPipe;
    }
    let problem = error.downcast_ref::<dlqw_cli::Error>().and_then(dlqw_cli::Error::problem).or(error.downcast_ref());
    let message = format!("{error:#}");
    if output.json {
        let (kind, field) = (problem.map(|problem| problem.kind), problem.and_then(|problem| problem.field.as_ref()));
        output::complain_in_json(&json!({"kind": kind, "message": message, "field": field}));
    } else {
        output::note(&format!("error: {message}"));
        if problem.is_some_and(|problem| problem.kind == ProblemKind::Unauthenticated) {
            output.hint("To get a token: export DLQW_TOKEN=$(dlqw login --user NAME)");
        }
    }
    Exit::Failed
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The arguments of each line of help that starts with `dlqw`.
    fn examples(command: &clap::Command) -> Vec<Vec<String>> {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let lines = help.lines().map(str::trim).filter(|line| line.starts_with("dlqw "));
        let own = lines.map(|line| {
            let line = line.split(" | ").next().unwrap().split(" < ").next().unwrap();
            let words = |(index, part): (usize, &str)| match index % 2 {
                0 => part.split_whitespace().map(String::from).collect(),
                _ => vec![part.to_owned()],
            };
            line.split('\'').enumerate().flat_map(words).collect()
        });
        own.chain(command.get_subcommands().flat_map(examples)).collect()
    }

    #[test]
    fn every_example_in_the_help_parses() {
        let examples = examples(&Arguments::command());
        assert!(examples.len() > 15);
        for example in examples {
            assert_eq!(Arguments::try_parse_from(&example).err().map(|error| error.to_string()), None, "{example:?}");
        }
    }
}
