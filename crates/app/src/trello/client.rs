//! Trello's REST API, within its rate limits.

use dlqw_api::{Card, Problem, ProblemKind};
use reqwest::{Method, RequestBuilder, StatusCode, header};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{App, Result, outbound};

const CARD_FIELDS: &str = "name,desc,shortUrl,closed,idList";

#[derive(Serialize, Deserialize)]
pub struct Credentials {
    pub api_key: String,
    pub token: String,
}

/// A board, a list, a label or a member.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Thing {
    pub id: String,
    pub name: String,
    pub id_board: String,
    full_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TrelloCard {
    id: String,
    name: String,
    desc: String,
    short_url: String,
    closed: bool,
    list: Option<Thing>,
    members: Vec<Thing>,
}

impl From<TrelloCard> for Card {
    fn from(card: TrelloCard) -> Self {
        // The console makes a link of it.
        let is_web = card.short_url.starts_with("https://");
        Self {
            url: if is_web { card.short_url } else { format!("https://trello.com/c/{}", card.id) },
            id: card.id,
            name: card.name,
            list: card.list.map(|list| list.name),
            members: card.members.into_iter().map(|member| member.full_name).collect(),
            archived: card.closed,
        }
    }
}

/// Trello matches words, so `order-1` may also find `order-12` and `order 1`.
fn mentions(text: &str, id: &str) -> bool {
    let continues = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
    text.match_indices(id)
        .any(|(at, _)| !text[..at].ends_with(continues) && !text[at + id.len()..].starts_with(continues))
}

fn unavailable(why: impl std::fmt::Display) -> Problem {
    Problem::new(ProblemKind::IntegrationUnavailable, format!("Trello {why}."))
}

fn unreachable(fault: impl Into<outbound::Fault>) -> Problem {
    unavailable(format_args!("could not be reached: {}", fault.into()))
}

pub struct Client<'a> {
    pub app: &'a App,
    pub credentials: &'a Credentials,
}

impl Client<'_> {
    /// `None` if Trello has no such thing.
    async fn ask<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        complete: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Option<T>> {
        let too_many =
            || Problem::new(ProblemKind::Throttled, "Trello's rate limit is used up. Try again in 10 seconds.");
        if !self.app.store.may_ask_trello().await? {
            return Err(too_many());
        }
        let (url, Credentials { api_key, token }) = (format!("{}{path}", self.app.config.trello_url), self.credentials);
        let request = outbound::client(&url).map_err(unreachable)?.request(method, url);
        let authorization = format!(r#"OAuth oauth_consumer_key="{api_key}", oauth_token="{token}""#);
        let response =
            complete(request.header(header::AUTHORIZATION, authorization)).send().await.map_err(unreachable)?;
        match response.status() {
            status if status.is_success() => response.json().await.map(Some).map_err(unreachable),
            // An id of the wrong shape gives 400.
            StatusCode::NOT_FOUND | StatusCode::BAD_REQUEST => Ok(None),
            StatusCode::UNAUTHORIZED => Err(unavailable("refused the API key and token, or they lack permission")),
            StatusCode::TOO_MANY_REQUESTS => self.app.store.back_off_trello().await.map(|()| Err(too_many()))?,
            status => Err(unavailable(format_args!("answered {status}"))),
        }
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        self.ask(Method::GET, path, |request| request).await
    }

    pub async fn card(&self, id: &str) -> Result<Option<Card>> {
        let path = format!("cards/{id}?fields={CARD_FIELDS}&list=true&members=true&member_fields=fullName");
        Ok(self.get::<TrelloCard>(&path).await?.map(Card::from))
    }

    /// The board's cards in which this id stands.
    pub async fn search(&self, board: &str, id: &str) -> Result<Vec<Card>> {
        #[derive(Deserialize)]
        struct Found {
            cards: Vec<TrelloCard>,
        }
        // Quoted, since words such as `-x`, `@me` and `is:open` are Trello's operators.
        let phrase = format!("\"{}\"", id.replace('"', " "));
        let query = json!({"query": phrase, "modelTypes": "cards", "idBoards": board, "card_list": true,
            "card_members": true, "card_fields": CARD_FIELDS, "cards_limit": 50});
        let found: Option<Found> = self.ask(Method::GET, "search", |request| request.query(&query)).await?;
        let cards = found.ok_or_else(|| unavailable("refused the search; the board may be gone"))?.cards.into_iter();
        Ok(cards.filter(|card| mentions(&card.name, id) || mentions(&card.desc, id)).map(Card::from).collect())
    }

    pub async fn create(&self, card: &Value) -> Result<Card> {
        let created: Option<TrelloCard> = self.ask(Method::POST, "cards", |request| request.json(card)).await?;
        created.map(Card::from).ok_or_else(|| unavailable("refused the card; its list or a label may be gone"))
    }
}
