use sqlx::{AssertSqlSafe, Connection, PgConnection};
use url::Url;

use crate::services::{clean_up, setting, unique};

/// An empty database, dropped with this value.
pub struct Database {
    pub url: String,
    name: String,
}

impl Database {
    pub async fn create() -> Self {
        let name = unique("test");
        on_the_cluster(format!("CREATE DATABASE {name}")).await;
        let mut url = Url::parse(&setting("DLQW_TEST_DATABASE_URL")).unwrap();
        url.set_path(&name);
        Self { url: url.into(), name }
    }

    pub async fn connect(&self) -> PgConnection {
        PgConnection::connect(&self.url).await.unwrap()
    }

    /// Every row of every table, as PostgreSQL prints it: `bytea` comes out in hex.
    pub async fn dump(&self) -> String {
        let mut connection = self.connect().await;
        let tables = "SELECT format('%I.%I', schemaname, tablename) FROM pg_tables
                      WHERE schemaname NOT IN ('pg_catalog', 'information_schema')";
        let mut dump = String::new();
        for table in sqlx::query_scalar::<_, String>(tables).fetch_all(&mut connection).await.unwrap() {
            let rows = AssertSqlSafe(format!("SELECT whole::text FROM {table} whole"));
            for row in sqlx::query_scalar::<_, String>(rows).fetch_all(&mut connection).await.unwrap() {
                dump += &format!("{table} {row}\n");
            }
        }
        dump
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let statement = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        clean_up(on_the_cluster(statement));
    }
}

async fn on_the_cluster(statement: String) {
    let mut connection = PgConnection::connect(&setting("DLQW_TEST_DATABASE_URL")).await.unwrap();
    sqlx::query(AssertSqlSafe(statement)).execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();
}
