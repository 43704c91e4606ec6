use dlqw_api::Connection;
use dlqw_domain::{cause::QueueOptions, id::ConnectionId};
use serde::{Serialize, de::DeserializeOwned};
use sqlx::types::Json;

use crate::{
    Change, Result, Store,
    error::{Timed, parse},
};

pub struct StoredConnection {
    pub id: ConnectionId,
    pub settings: Connection,
    /// Rises with every change.
    pub revision: i32,
    sealed: Vec<u8>,
}

type Row = (String, Json<Connection>, i32, Vec<u8>);

fn stored((id, Json(settings), revision, sealed): Row) -> Result<StoredConnection> {
    Ok(StoredConnection { id: parse(&id)?, settings, revision, sealed })
}

/// Names the hosts too, so that editing the row cannot send the password elsewhere.
fn row_name(id: &ConnectionId, settings: &Connection) -> String {
    format!(
        "connection {id} {}",
        serde_json::json!([settings.amqp_urls, settings.management_urls, settings.service_bus])
    )
}

impl Store {
    pub async fn connections(&self) -> Result<Vec<StoredConnection>> {
        let query = sqlx::query_as("SELECT id, settings, revision, sealed FROM connections ORDER BY name");
        query.fetch_all(&self.pool).timed().await?.into_iter().map(stored).collect()
    }

    pub async fn connection(&self, name: &str) -> Result<Option<StoredConnection>> {
        let query = sqlx::query_as("SELECT id, settings, revision, sealed FROM connections WHERE name = $1");
        query.bind(name).fetch_optional(&self.pool).timed().await?.map(stored).transpose()
    }

    pub fn credentials<T: DeserializeOwned>(&self, connection: &StoredConnection) -> Result<T> {
        self.keys.data.open_json(&row_name(&connection.id, &connection.settings), &connection.sealed)
    }

    pub async fn queue_options(&self, connection: &ConnectionId, queue: &str) -> Result<QueueOptions> {
        let query = sqlx::query_scalar("SELECT options FROM queue_options WHERE connection_id = $1 AND queue = $2");
        let options = query.bind(connection.as_str()).bind(queue).fetch_optional(&self.pool).timed().await?;
        Ok(options.map(|Json(options)| options).unwrap_or_default())
    }
}

impl Change {
    pub async fn lock_connection(&mut self, name: &str) -> Result<Option<StoredConnection>> {
        let query = sqlx::query_as("SELECT id, settings, revision, sealed FROM connections WHERE name = $1 FOR UPDATE");
        query.bind(name).fetch_optional(&mut *self.tx).timed().await?.map(stored).transpose()
    }

    /// Adds or changes it. False if another connection has the name.
    pub async fn save_connection(
        &mut self,
        id: &ConnectionId,
        settings: &Connection,
        credentials: &(impl Serialize + Sync),
    ) -> Result<bool> {
        let sql = "INSERT INTO connections (id, name, settings, sealed) VALUES ($1, $2, $3, $4)
                   ON CONFLICT (name) DO UPDATE SET settings = $3, sealed = $4, revision = connections.revision + 1
                   WHERE connections.id = $1";
        let sealed = self.keys.data.seal_json(&row_name(id, settings), credentials);
        let query = sqlx::query(sql).bind(id.as_str()).bind(&settings.name).bind(Json(settings)).bind(sealed);
        Ok(query.execute(&mut *self.tx).timed().await?.rows_affected() > 0)
    }

    pub async fn remove_connection(&mut self, id: &ConnectionId) -> Result<()> {
        // A later connection of that name is not the one that a user was given.
        let sql = "WITH gone AS (DELETE FROM connections WHERE id = $1 RETURNING name)
                   UPDATE users SET connections = array_remove(connections, gone.name) FROM gone";
        let query = sqlx::query(sql).bind(id.as_str());
        query.execute(&mut *self.tx).timed().await.map(drop)
    }

    pub async fn set_queue_options(
        &mut self,
        connection: &ConnectionId,
        queue: &str,
        options: &QueueOptions,
    ) -> Result<()> {
        let sql = "INSERT INTO queue_options VALUES ($1, $2, $3) ON CONFLICT (connection_id, queue) DO UPDATE SET options = $3";
        let query = sqlx::query(sql).bind(connection.as_str()).bind(queue).bind(Json(options));
        query.execute(&mut *self.tx).timed().await.map(drop)
    }
}
