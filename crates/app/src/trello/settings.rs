use dlqw_api::{Problem, Trello, TrelloInput};
use dlqw_domain::{audit::AuditAction, role::Role};
use serde::{Deserialize, Serialize};

use super::client::{Client, Credentials, Thing};
use crate::{Actor, App, Result};

#[derive(Serialize, Deserialize)]
pub struct Settings {
    pub credentials: Credentials,
    pub shown: Trello,
}

/// These go into a URL's path or a header.
fn word(field: &str, text: &str) -> Result<String> {
    let text = text.trim();
    let is_word = (1..=512).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric());
    is_word
        .then(|| text.into())
        .ok_or_else(|| Problem::invalid(field, "Expected letters and digits, as Trello gives them."))
}

impl App {
    pub async fn trello(&self, actor: &Actor) -> Result<Option<Trello>> {
        actor.require(Role::Admin)?;
        Ok(self.store.trello().await?.map(|settings: Settings| settings.shown))
    }

    pub async fn set_trello(&self, actor: &Actor, input: TrelloInput) -> Result<Trello> {
        actor.require(Role::Admin)?;
        let saved =
            self.store.trello().await?.map(|saved: Settings| (saved.credentials.api_key, saved.credentials.token));
        let (saved_key, saved_token) = saved.unzip();
        let secret = |field, given: Option<String>, saved: Option<String>| {
            word(field, &given.filter(|given| !given.trim().is_empty()).or(saved).unwrap_or_default())
        };
        let api_key = secret("api_key", input.api_key, saved_key)?;
        let credentials = Credentials { api_key, token: secret("token", input.token, saved_token)? };
        let board = input.board_id.split_once("/b/").and_then(|(_, rest)| rest.split(['/', '.', '?']).next());
        let (board, list) = (word("board_id", board.unwrap_or(&input.board_id))?, word("list_id", &input.list_id)?);

        let client = Client { app: self, credentials: &credentials };
        let board: Option<Thing> = client.get(&format!("boards/{board}?fields=name")).await?;
        let board = board.ok_or_else(|| Problem::invalid("board_id", "Trello has no such board."))?;
        let list: Option<Thing> = client.get(&format!("lists/{list}?fields=name,idBoard")).await?;
        let list = list.filter(|list| list.id_board == board.id);
        let list = list.ok_or_else(|| Problem::invalid("list_id", "That board has no such list."))?;
        let label_ids = input.label_ids.iter().map(|id| id.trim().to_lowercase()).filter(|id| !id.is_empty());
        let label_ids = Vec::from_iter(label_ids);
        if !label_ids.is_empty() {
            let labels: Option<Vec<Thing>> = client.get(&format!("boards/{}/labels?limit=1000", board.id)).await?;
            if let Some(id) = label_ids.iter().find(|id| labels.iter().flatten().all(|label| label.id != **id)) {
                return Err(Problem::invalid("label_ids", format!("That board has no label {id}.")));
            }
        }
        let shown =
            Trello { board_id: board.id, board_name: board.name, list_id: list.id, list_name: list.name, label_ids };
        self.save_trello(actor, Some(&Settings { credentials, shown: shown.clone() })).await.map(|()| shown)
    }

    pub async fn forget_trello(&self, actor: &Actor) -> Result<()> {
        actor.require(Role::Admin)?;
        self.save_trello(actor, None).await
    }

    async fn save_trello(&self, actor: &Actor, settings: Option<&Settings>) -> Result<()> {
        let mut change = self.store.begin().await?;
        change.set_trello(settings).await?;
        let changed = actor.did(AuditAction::TrelloChanged).with("removed", settings.is_none());
        Ok(change.commit(changed.with("settings", settings.map(|settings| &settings.shown))).await?)
    }
}
