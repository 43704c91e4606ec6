use anyhow::Result;
use clap::{Args, Subcommand};
use dlqw_api::CreatedToken;
use dlqw_cli::Client;
use dlqw_domain::id::TokenId;
use serde_json::json;

use crate::{
    output::Output,
    password::PasswordSource,
    values::{number, show_time},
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

pub async fn change_password(client: &Client, output: Output, source: PasswordSource) -> Result<()> {
    let session = client.change_password(&source.read("current password")?, &source.read_new()?).await?;
    output.show(&session, |page, _| page.line("Changed. Your sign-ins in browsers have ended; your tokens still work."))
}

#[derive(Subcommand)]
pub enum TokenCommand {
    /// List your tokens
    List,
    /// Create a token, and print it this once
    #[command(after_help = "Example:\n  dlqw token create nightly-export --days 30")]
    Create {
        name: String,
        /// Until it expires: 90 by default, 365 at most
        #[arg(long, value_name = "N", value_parser = number::<u32>)]
        days: Option<u32>,
    },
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
            Self::Create { name, days } => show_secret(output, &client.create_token_for(&name, days).await?),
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
