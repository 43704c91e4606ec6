use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use dlqw_api::{CreatedToken, NewUser};
use dlqw_cli::Client;
use dlqw_domain::{id::TokenId, role::Role};
use serde_json::json;

use crate::{
    output::Output,
    password::PasswordSource,
    values::{show_time, word},
};

#[derive(Args)]
#[command(after_help = "Examples:
  export DLQW_TOKEN=$(dlqw login --user admin)
  dlqw login --user admin --password-stdin < password.txt")]
pub struct Login {
    #[arg(long, value_name = "NAME")]
    user: String,
    #[command(flatten)]
    password: PasswordSource,
}

impl Login {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        show_secret(output, &client.login(&self.user, &self.password.read("password")?).await?)
    }
}

#[derive(Subcommand)]
pub enum UserCommand {
    /// List the users (admin)
    List,
    /// Add a user (admin)
    #[command(after_help = "Example:\n  dlqw user add on-call --role operator")]
    Add {
        name: String,
        /// viewer, operator or admin
        #[arg(long, value_parser = word(Role::ALL))]
        role: Role,
        #[command(flatten)]
        password: PasswordSource,
    },
}

impl UserCommand {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        match self {
            Self::List => output.show(&client.users().await?, |page, users| {
                let rows = users.iter().map(|it| [it.name.clone(), it.role.to_string(), show_time(it.created_at)]);
                page.table(&["NAME", "ROLE", "ADDED"], rows, "There are no users.");
            }),
            Self::Add { name, role, password: source } => {
                let password = source.read("new user's password")?;
                let is_confirmed = source.password_stdin || source.read("same password again")? == password;
                ensure!(is_confirmed, "the two passwords differ");
                let user = client.create_user(&NewUser { name, password, role, connections: None }).await?;
                output.show(&user, |page, user| page.line(format!("Added the {} {}.", user.role, user.name)))
            }
        }
    }
}

#[derive(Subcommand)]
pub enum TokenCommand {
    /// List your tokens
    List,
    /// Create a token, and print it this once
    Create { name: String },
    /// Revoke one of your tokens
    Revoke { id: TokenId },
}

impl TokenCommand {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        match self {
            Self::List => output.show(&client.tokens().await?, |page, tokens| {
                let rows = tokens
                    .iter()
                    .map(|it| [it.id.to_string(), show_time(it.created_at), show_time(it.expires_at), it.name.clone()]);
                page.table(&["ID", "CREATED", "EXPIRES", "NAME"], rows, "You have no tokens.");
            }),
            Self::Create { name } => show_secret(output, &client.create_token(&name).await?),
            Self::Revoke { id } => {
                client.revoke_token(&id).await?;
                output.show(&json!({"revoked": id}), |page, _| page.line(format!("Revoked {id}.")))
            }
        }
    }
}

/// Only the secret, so that a shell can capture it.
fn show_secret(output: Output, created: &CreatedToken) -> Result<()> {
    output.show(created, |page, created| page.line(&created.secret))
}
