//! Trello's settings, the cards that we made, and the count of requests that all servers share.

use dlqw_api::Card;
use serde::{Serialize, de::DeserializeOwned};

use crate::{Change, Result, Store, error::Timed, keys::Keys};

const SETTINGS_ROW: &str = "trello";
/// Trello allows a token 100 in any 10 seconds, which may span two of our windows.
const REQUESTS_PER_WINDOW: i32 = 45;

fn card_row(keys: &Keys, subject: &str) -> ([u8; 32], String) {
    let row = format!("card {subject}");
    (keys.lookup(row.as_bytes()), row)
}

impl Store {
    pub async fn trello<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let query = sqlx::query_scalar("SELECT sealed_trello FROM installation");
        let sealed: Option<Vec<u8>> = query.fetch_one(&self.pool).timed().await?;
        sealed.map(|sealed| self.keys.data.open_json(SETTINGS_ROW, &sealed)).transpose()
    }

    /// Counts a request, unless it would be one too many.
    pub async fn may_ask_trello(&self) -> Result<bool> {
        let sql =
            "UPDATE trello_requests SET count = CASE WHEN since < now() - interval '10 s' THEN 1 ELSE count + 1 END,
                     since = CASE WHEN since < now() - interval '10 s' THEN now() ELSE since END
                   WHERE since < now() - interval '10 s' OR count < $1";
        Ok(sqlx::query(sql).bind(REQUESTS_PER_WINDOW).execute(&self.pool).timed().await?.rows_affected() > 0)
    }

    /// Allows no request for a whole window.
    pub async fn back_off_trello(&self) -> Result<()> {
        let query = sqlx::query("UPDATE trello_requests SET since = now(), count = $1").bind(REQUESTS_PER_WINDOW);
        query.execute(&self.pool).timed().await.map(drop)
    }

    pub async fn card(&self, subject: &str) -> Result<Option<Card>> {
        let (hash, row) = card_row(&self.keys, subject);
        let query = sqlx::query_scalar("SELECT sealed FROM trello_cards WHERE subject = $1 AND sealed IS NOT NULL");
        let sealed: Option<Vec<u8>> = query.bind(hash).fetch_optional(&self.pool).timed().await?;
        sealed.map(|sealed| self.keys.data.open_json(&row, &sealed)).transpose()
    }

    /// False if there is a card, or someone is making one. Trello has no idempotency key.
    pub async fn reserve_card(&self, subject: &str) -> Result<bool> {
        let sql = "INSERT INTO trello_cards VALUES ($1) ON CONFLICT (subject) DO UPDATE SET created_at = now()
                   WHERE trello_cards.sealed IS NULL AND trello_cards.created_at < now() - interval '30 seconds'";
        let query = sqlx::query(sql).bind(card_row(&self.keys, subject).0);
        Ok(query.execute(&self.pool).timed().await?.rows_affected() > 0)
    }

    pub async fn forget_card(&self, subject: &str) -> Result<()> {
        let query = sqlx::query("DELETE FROM trello_cards WHERE subject = $1").bind(card_row(&self.keys, subject).0);
        query.execute(&self.pool).timed().await.map(drop)
    }
}

impl Change {
    pub async fn set_trello(&mut self, settings: Option<&(impl Serialize + Sync)>) -> Result<()> {
        let sealed = settings.map(|settings| self.keys.data.seal_json(SETTINGS_ROW, settings));
        let query = sqlx::query("UPDATE installation SET sealed_trello = $1").bind(sealed);
        query.execute(&mut *self.tx).timed().await.map(drop)
    }

    pub async fn remember_card(&mut self, subject: &str, card: &Card) -> Result<()> {
        let (hash, row) = card_row(&self.keys, subject);
        let query = sqlx::query("UPDATE trello_cards SET sealed = $2 WHERE subject = $1").bind(hash);
        query.bind(self.keys.data.seal_json(&row, card)).execute(&mut *self.tx).timed().await.map(drop)
    }
}
