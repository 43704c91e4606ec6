//! One Trello board, as Trello's API documentation describes it.

use std::sync::{Arc, Mutex, MutexGuard};

use dlqw_api::TrelloInput;
use serde_json::{Value, json};

use crate::{Heard, Mock};

const KEY: &str = "0123456789abcdef0123456789abcdef";
const TOKEN: &str = "ATTA9f8e7d6c5b4a39281706f5e4d3c2b1a0";
const BOARD: &str = "5abbe4b7ddc1b351ef961414";
const SHORT_LINK: &str = "d2EnEWSY";
const LIST: &str = "5abbe4b7ddc1b351ef961415";
const LABEL: &str = "5abbe4b7ddc1b351ef961416";

#[derive(Default)]
pub struct Board {
    pub cards: Vec<Value>,
    /// The search lags: it knows only the first so many cards.
    pub indexed: usize,
    /// Every request gets this status.
    pub outage: Option<u16>,
}

pub struct TrelloBoard {
    pub mock: Mock,
    board: Arc<Mutex<Board>>,
}

impl TrelloBoard {
    pub async fn start() -> Self {
        let board = Arc::<Mutex<Board>>::default();
        let served = board.clone();
        Self { mock: Mock::start(move |request| served.lock().unwrap().answer(request)).await, board }
    }

    /// For `DLQW_TRELLO_URL`.
    pub fn url(&self) -> String {
        format!("{}/1", self.mock.url)
    }

    pub fn input() -> TrelloInput {
        TrelloInput {
            api_key: Some(KEY.into()),
            token: Some(TOKEN.into()),
            board_id: format!("https://trello.com/b/{SHORT_LINK}/incidents"),
            list_id: LIST.into(),
            label_ids: vec![LABEL.into()],
        }
    }

    pub fn board(&self) -> MutexGuard<'_, Board> {
        self.board.lock().unwrap()
    }

    /// A card that somebody made earlier, in the list Doing, with the member On Call.
    pub fn add_card(&self, name: &str, description: &str) {
        let mut board = self.board();
        board.add(json!({"name": name, "desc": description}), "Doing", json!([{"fullName": "On Call"}]));
        board.indexed = board.cards.len();
    }
}

fn words(text: &str) -> Vec<String> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|it| !it.is_empty()).map(str::to_lowercase).collect()
}

impl Board {
    fn add(&mut self, mut card: Value, list: &str, members: Value) -> Value {
        let number = self.cards.len() + 1;
        (card["id"], card["closed"]) = (json!(format!("{number:024x}")), json!(false));
        card["shortUrl"] = json!(format!("https://trello.com/c/card{number}"));
        let created = card.clone();
        (card["list"], card["members"]) = (json!({"name": list}), members);
        self.cards.push(card);
        created
    }

    fn answer(&mut self, request: &Heard) -> (u16, String) {
        if let Some(status) = self.outage {
            return (status, json!({"error": "API_TOKEN_LIMIT_EXCEEDED", "message": "Rate limit"}).to_string());
        }
        if request.header("authorization") != format!(r#"OAuth oauth_consumer_key="{KEY}", oauth_token="{TOKEN}""#) {
            return (401, "invalid token".into());
        }
        let path = Vec::from_iter(request.uri.path().split('/').skip(1));
        let found = match (request.method.as_str(), &path[..]) {
            ("GET", ["1", "boards", BOARD | SHORT_LINK]) => Some(json!({"id": BOARD, "name": "Incidents"})),
            ("GET", ["1", "boards", BOARD, "labels"]) => Some(json!([{"id": LABEL, "name": "dead letters"}])),
            ("GET", ["1", "lists", LIST]) => Some(json!({"id": LIST, "name": "New", "idBoard": BOARD})),
            ("GET", ["1", "cards", id]) => self.cards.iter().find(|card| card["id"] == *id).cloned(),
            ("GET", ["1", "search"]) if request.parameter("idBoards").as_deref() == Some(BOARD) => {
                let wanted = words(&request.parameter("query").unwrap());
                let matches = self.cards[..self.indexed].iter().filter(|card| {
                    let text = words(&format!("{} {}", card["name"], card["desc"].as_str().unwrap()));
                    wanted.iter().all(|word| text.contains(word))
                });
                Some(json!({"cards": Vec::from_iter(matches)}))
            }
            ("POST", ["1", "cards"]) if request.json()["idList"] == LIST => {
                Some(self.add(request.json(), "New", json!([])))
            }
            _ => None,
        };
        found.map_or((404, "The requested resource was not found.".into()), |found| (200, found.to_string()))
    }
}
