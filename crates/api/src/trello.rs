use dlqw_domain::cause::Fingerprint;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// `PUT /trello` (admin) checks these with Trello, and gives the [`Trello`]. `DELETE /trello` forgets them.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TrelloInput {
    /// Never returned. Left out, it stays.
    pub api_key: Option<String>,
    /// Never returned. Left out, it stays.
    pub token: Option<String>,
    /// The board's id, its short link or its URL.
    pub board_id: String,
    /// The list that gets new cards.
    pub list_id: String,
    #[serde(default)]
    pub label_ids: Vec<String>,
}

/// `GET /trello` (admin), which gives `null` until it is set up.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Trello {
    pub board_id: String,
    pub board_name: String,
    pub list_id: String,
    pub list_name: String,
    pub label_ids: Vec<String>,
}

/// What a card is about. `POST /inspections/{id}/cards/search` gives its [`Cards`]. `POST /inspections/{id}/cards`
/// (operator) gives a new [`Card`], or the one that was made for it before.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CardSubject {
    /// By its position.
    Message(u32),
    Cause(Fingerprint),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Card {
    pub id: String,
    pub name: String,
    /// Always `https`.
    pub url: String,
    pub list: Option<String>,
    pub members: Vec<String>,
    pub archived: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cards {
    pub cards: Vec<Card>,
    /// Why Trello could not be asked. There may then be more cards than these.
    pub fault: Option<String>,
}
