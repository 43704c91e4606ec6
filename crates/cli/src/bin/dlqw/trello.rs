use anyhow::Result;
use clap::Subcommand;
use dlqw_api::TrelloInput;
use dlqw_cli::Client;

use crate::{output::Output, password::secret};

#[derive(Subcommand)]
pub enum Command {
    /// Choose the board. The API key and the token are asked for, or read from two lines of standard input
    #[command(after_help = "Example:\n  dlqw trello set --board d2EnEWSY --list 5abbe4b7ddc1b351ef961415")]
    Set {
        /// Its id, short link or URL
        #[arg(long)]
        board: String,
        /// The list that gets new cards
        #[arg(long, value_name = "ID")]
        list: String,
        /// A label for new cards. Repeatable
        #[arg(long, value_name = "ID", value_delimiter = ',')]
        label: Vec<String>,
    },
    /// Show the board and the list
    Show,
    /// Forget the board and the credentials
    #[command(alias = "delete")]
    Remove,
}

impl Command {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let settings = match self {
            Self::Set { board: board_id, list: list_id, label: label_ids } => {
                let (api_key, token) = (Some(secret("API key")?), Some(secret("token")?));
                Some(client.set_trello(&TrelloInput { api_key, token, board_id, list_id, label_ids }).await?)
            }
            Self::Show => client.trello().await?,
            Self::Remove => client.forget_trello().await.map(|()| None)?,
        };
        output.show(&settings, |page, settings| match settings {
            Some(it) => page.line(format!("New cards go to the list {} of the board {}.", it.list_name, it.board_name)),
            None => page.line("Trello is not set up."),
        })
    }
}
