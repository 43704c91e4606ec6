//! Users, their API tokens, and the count of sign-in attempts.

use dlqw_api::{Access, Token, User};
use dlqw_domain::{DateTime, id::TokenId};

use crate::{
    Change, Result, Store,
    error::{Timed, parse},
    lock_name,
};

/// In a minute. The wider limits are higher, so that a stranger cannot easily lock a user out.
const ATTEMPTS_BY_BOTH: i64 = 5;
const ATTEMPTS_BY_NAME: i64 = 20;
const ATTEMPTS_BY_ADDRESS: i64 = 60;

pub struct Account {
    pub user: User,
    pub password_hash: Option<String>,
    /// A sign-in ends when this rises.
    pub epoch: i32,
}

/// How a user proves who they are.
pub enum Proof<'a> {
    PasswordHash(&'a str),
    Subject(&'a str),
}

#[derive(sqlx::FromRow)]
struct UserRow {
    name: String,
    password_hash: Option<String>,
    role: String,
    connections: Option<Vec<String>>,
    disabled: bool,
    epoch: i32,
    created_at: DateTime,
}

type TokenRow = (String, String, DateTime, DateTime);

fn account(
    UserRow { name, password_hash, role, connections, disabled, epoch, created_at }: UserRow,
) -> Result<Account> {
    let user = User { name, role: parse(&role)?, connections, disabled, sso: password_hash.is_none(), created_at };
    Ok(Account { user, password_hash, epoch })
}

fn token((id, name, created_at, expires_at): TokenRow) -> Result<Token> {
    Ok(Token { id: parse(&id)?, name, created_at, expires_at })
}

impl Store {
    pub async fn users(&self) -> Result<Vec<User>> {
        let sql = "SELECT * FROM users ORDER BY name";
        let rows = sqlx::query_as(sql).fetch_all(&self.pool).timed().await?;
        rows.into_iter().map(|row| Ok(account(row)?.user)).collect()
    }

    pub async fn account(&self, name: &str) -> Result<Option<Account>> {
        let sql = "SELECT * FROM users WHERE name = $1";
        sqlx::query_as(sql).bind(name).fetch_optional(&self.pool).timed().await?.map(account).transpose()
    }

    pub async fn token_owner(&self, secret: &str) -> Result<Option<Account>> {
        let sql = "SELECT users.* FROM users
                   JOIN tokens ON user_name = users.name WHERE secret_hash = $1 AND expires_at > now()";
        let query = sqlx::query_as(sql).bind(self.keys.lookup(secret.as_bytes()));
        query.fetch_optional(&self.pool).timed().await?.map(account).transpose()
    }

    pub async fn tokens(&self, user: &str) -> Result<Vec<Token>> {
        let sql = "SELECT id, name, created_at, expires_at FROM tokens
                   WHERE user_name = $1 AND expires_at > now() ORDER BY created_at DESC";
        sqlx::query_as(sql).bind(user).fetch_all(&self.pool).timed().await?.into_iter().map(token).collect()
    }

    /// Counts an attempt before its password is checked, so that parallel ones count too. `None` is one too many.
    pub async fn begin_sign_in(&self, name: &str, address: &str) -> Result<Option<i64>> {
        let sql = "INSERT INTO sign_in_attempts (name_hash, address)
                   SELECT $1, $2 FROM sign_in_attempts WHERE at > now() - interval '1 minute'
                   HAVING count(*) FILTER (WHERE name_hash = $1 AND address = $2) < $3
                      AND count(*) FILTER (WHERE name_hash = $1) < $4 AND count(*) FILTER (WHERE address = $2) < $5
                   RETURNING id";
        let mut tx = self.pool.begin().timed().await?;
        lock_name(&mut tx, "sign-in").await?;
        let query = sqlx::query_scalar(sql).bind(self.keys.lookup(name.as_bytes())).bind(address);
        let query = query.bind(ATTEMPTS_BY_BOTH).bind(ATTEMPTS_BY_NAME).bind(ATTEMPTS_BY_ADDRESS);
        let attempt = query.fetch_optional(&mut *tx).timed().await?;
        tx.commit().timed().await.map(|()| attempt)
    }
}

impl Change {
    pub async fn forgive_sign_in(&mut self, attempt: i64) -> Result<()> {
        let query = sqlx::query("DELETE FROM sign_in_attempts WHERE id = $1").bind(attempt);
        query.execute(&mut *self.tx).timed().await.map(drop)
    }

    /// Changes to users take turns, so that two admins cannot remove each other at once.
    pub async fn lock_user(&mut self, name: &str) -> Result<Option<Account>> {
        lock_name(&mut self.tx, "users").await?;
        let query = sqlx::query_as("SELECT * FROM users WHERE name = $1").bind(name);
        query.fetch_optional(&mut *self.tx).timed().await?.map(account).transpose()
    }

    pub async fn lock_subject(&mut self, subject: &str) -> Result<Option<Account>> {
        lock_name(&mut self.tx, "users").await?;
        let query = sqlx::query_as("SELECT * FROM users WHERE subject = $1").bind(subject);
        query.fetch_optional(&mut *self.tx).timed().await?.map(account).transpose()
    }

    pub async fn has_admin(&mut self) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT FROM users WHERE role = 'admin' AND NOT disabled)");
        query.fetch_one(&mut *self.tx).timed().await
    }

    /// `None` if the name is taken.
    pub async fn add_user(&mut self, name: &str, proof: Proof<'_>, access: &Access) -> Result<Option<Account>> {
        let sql = "INSERT INTO users (name, password_hash, subject, role, connections) VALUES ($1, $2, $3, $4, $5)
                   ON CONFLICT DO NOTHING RETURNING *";
        let (hash, subject) = match proof {
            Proof::PasswordHash(hash) => (Some(hash), None),
            Proof::Subject(subject) => (None, Some(subject)),
        };
        let query = sqlx::query_as(sql).bind(name).bind(hash).bind(subject).bind(access.role.as_str());
        query.bind(&access.connections).fetch_optional(&mut *self.tx).timed().await?.map(account).transpose()
    }

    pub async fn set_access(&mut self, name: &str, access: &Access) -> Result<Account> {
        let sql = "UPDATE users SET role = $2, connections = $3, disabled = $4 WHERE name = $1 RETURNING *";
        let query = sqlx::query_as(sql).bind(name).bind(access.role.as_str()).bind(&access.connections);
        account(query.bind(access.disabled).fetch_one(&mut *self.tx).timed().await?)
    }

    /// It also ends the user's sign-ins.
    pub async fn set_password(&mut self, name: &str, hash: &str) -> Result<Account> {
        let sql = "UPDATE users SET password_hash = $2, epoch = epoch + 1 WHERE name = $1 RETURNING *";
        account(sqlx::query_as(sql).bind(name).bind(hash).fetch_one(&mut *self.tx).timed().await?)
    }

    /// Ends the user's sign-ins and revokes their tokens.
    pub async fn shut_out(&mut self, name: &str) -> Result<()> {
        let sql = "WITH revoked AS (DELETE FROM tokens WHERE user_name = $1)
                   UPDATE users SET epoch = epoch + 1 WHERE name = $1";
        sqlx::query(sql).bind(name).execute(&mut *self.tx).timed().await.map(drop)
    }

    pub async fn add_token(&mut self, id: &TokenId, user: &str, name: &str, secret: &str, days: i32) -> Result<Token> {
        let sql = "INSERT INTO tokens (id, user_name, name, secret_hash, expires_at)
                   VALUES ($1, $2, $3, $4, now() + make_interval(days => $5)) RETURNING id, name, created_at, expires_at";
        let query = sqlx::query_as(sql).bind(id.as_str()).bind(user).bind(name);
        token(query.bind(self.keys.lookup(secret.as_bytes())).bind(days).fetch_one(&mut *self.tx).timed().await?)
    }

    /// Whether the user had that token.
    pub async fn remove_token(&mut self, id: &TokenId, user: &str) -> Result<bool> {
        let query = sqlx::query("DELETE FROM tokens WHERE id = $1 AND user_name = $2").bind(id.as_str()).bind(user);
        Ok(query.execute(&mut *self.tx).timed().await?.rows_affected() > 0)
    }
}
