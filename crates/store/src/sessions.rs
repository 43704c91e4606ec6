//! Login sessions. Saving never inserts, so a request in flight cannot revive a session after its sign-out.

use dlqw_domain::DateTime;

use crate::{Result, Store, error::Timed};

impl Store {
    fn session_row(&self, id: &str) -> ([u8; 32], String) {
        (self.keys.lookup(id.as_bytes()), format!("session {id}"))
    }

    async fn write_session(&self, sql: &'static str, id: &str, data: &[u8], expires_at: DateTime) -> Result<()> {
        let (hash, row) = self.session_row(id);
        let query = sqlx::query(sql).bind(hash).bind(self.keys.data.seal(&row, data)).bind(expires_at);
        query.execute(&self.pool).timed().await.map(drop)
    }

    pub async fn create_session(&self, id: &str, data: &[u8], expires_at: DateTime) -> Result<()> {
        self.write_session("INSERT INTO sessions VALUES ($1, $2, $3)", id, data, expires_at).await
    }

    pub async fn update_session(&self, id: &str, data: &[u8], expires_at: DateTime) -> Result<()> {
        let sql = "UPDATE sessions SET sealed = $2, expires_at = $3 WHERE id_hash = $1";
        self.write_session(sql, id, data, expires_at).await
    }

    pub async fn session(&self, id: &str) -> Result<Option<Vec<u8>>> {
        let (hash, row) = self.session_row(id);
        let query = sqlx::query_scalar("SELECT sealed FROM sessions WHERE id_hash = $1 AND expires_at > now()");
        let sealed: Option<Vec<u8>> = query.bind(hash).fetch_optional(&self.pool).timed().await?;
        sealed.map(|sealed| self.keys.data.open(&row, &sealed)).transpose()
    }

    pub async fn delete_session(&self, id: &str) -> Result<()> {
        let query = sqlx::query("DELETE FROM sessions WHERE id_hash = $1").bind(self.session_row(id).0);
        query.execute(&self.pool).timed().await.map(drop)
    }
}
