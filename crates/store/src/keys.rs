//! The master key wraps data keys that are kept in the database, so changing it rewrites no data and no hash.

use aes_gcm::{
    Aes256Gcm, KeyInit,
    aead::{Aead, Payload},
};
use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use sqlx::PgConnection;

use crate::{Change, Error, Result, Store, error::Timed};

const NONCE_SIZE: usize = 12;

pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

pub struct MasterKey(Cipher);

impl std::str::FromStr for MasterKey {
    type Err = ();

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let bytes = BASE64_STANDARD_NO_PAD.decode(text.trim().trim_end_matches('=')).ok();
        let key = bytes.and_then(|bytes| bytes.try_into().ok());
        key.map(|key| Self(Cipher::new(key))).ok_or(())
    }
}

pub(crate) struct Cipher(Aes256Gcm);

impl Cipher {
    fn new(key: [u8; 32]) -> Self {
        Self(Aes256Gcm::new(&key.into()))
    }

    /// `row` names where the result is kept, so that it opens nowhere else.
    pub fn seal(&self, row: &str, plain: &[u8]) -> Vec<u8> {
        let nonce = random::<NONCE_SIZE>();
        let sealed = self.0.encrypt(&nonce.into(), Payload { msg: plain, aad: row.as_bytes() });
        [&nonce[..], &sealed.expect("nothing that we seal nears AES-GCM's 64 GiB")].concat()
    }

    pub fn open(&self, row: &str, sealed: &[u8]) -> Result<Vec<u8>> {
        let opened = sealed
            .split_first_chunk::<NONCE_SIZE>()
            .and_then(|(nonce, msg)| self.0.decrypt(&(*nonce).into(), Payload { msg, aad: row.as_bytes() }).ok());
        opened.ok_or(Error::Damaged("encrypted value"))
    }

    pub fn seal_json(&self, row: &str, value: &impl serde::Serialize) -> Vec<u8> {
        self.seal(row, serde_json::json!(value).to_string().as_bytes())
    }

    pub fn open_json<T: serde::de::DeserializeOwned>(&self, row: &str, sealed: &[u8]) -> Result<T> {
        serde_json::from_slice(&self.open(row, sealed)?).map_err(|_| Error::Damaged("encrypted value"))
    }
}

pub(crate) struct Keys {
    pub data: Cipher,
    pub message_hash: [u8; 32],
    lookup: [u8; 32],
}

impl Keys {
    pub async fn load(database: &mut PgConnection, master: &MasterKey) -> Result<Self> {
        Ok(Self {
            data: Cipher::new(data_key(database, master, "data").await?),
            message_hash: data_key(database, master, "message hash").await?,
            lookup: data_key(database, master, "lookup").await?,
        })
    }

    /// Finds a row by a secret without keeping the secret.
    pub fn lookup(&self, secret: &[u8]) -> [u8; 32] {
        blake3::keyed_hash(&self.lookup, secret).into()
    }
}

async fn data_key(database: &mut PgConnection, master: &MasterKey, purpose: &str) -> Result<[u8; 32]> {
    // The idle update makes the statement return the key that is there already.
    let sql =
        "INSERT INTO data_keys VALUES ($1, $2) ON CONFLICT (purpose) DO UPDATE SET purpose = $1 RETURNING wrapped";
    let fresh = master.0.seal(purpose, &random::<32>());
    let wrapped: Vec<u8> = sqlx::query_scalar(sql).bind(purpose).bind(fresh).fetch_one(database).timed().await?;
    master.0.open(purpose, &wrapped).ok().and_then(|key| key.try_into().ok()).ok_or(Error::WrongKey)
}

impl Store {
    /// For what a browser keeps for us.
    pub fn seal(&self, purpose: &str, value: &impl serde::Serialize) -> Vec<u8> {
        self.keys.data.seal_json(purpose, value)
    }

    pub fn unseal<T: serde::de::DeserializeOwned>(&self, purpose: &str, sealed: &[u8]) -> Result<T> {
        self.keys.data.open_json(purpose, sealed)
    }
}

impl Change {
    pub async fn rewrap_keys(&mut self, old: &MasterKey, new: &MasterKey) -> Result<()> {
        let query = sqlx::query_as("SELECT purpose, wrapped FROM data_keys ORDER BY purpose FOR UPDATE");
        let keys: Vec<(String, Vec<u8>)> = query.fetch_all(&mut *self.tx).timed().await?;
        for (purpose, wrapped) in keys {
            let key = old.0.open(&purpose, &wrapped).map_err(|_| Error::WrongKey)?;
            let query = sqlx::query("UPDATE data_keys SET wrapped = $2 WHERE purpose = $1");
            query.bind(&purpose).bind(new.0.seal(&purpose, &key)).execute(&mut *self.tx).timed().await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sealed_value_opens_only_in_its_row_and_with_its_key() {
        let sealed = Cipher::new([1; 32]).seal("connection a", b"hunter2");
        assert_eq!(Cipher::new([1; 32]).open("connection a", &sealed).unwrap(), b"hunter2");
        assert!(Cipher::new([1; 32]).open("connection b", &sealed).is_err());
        assert!(Cipher::new([2; 32]).open("connection a", &sealed).is_err());
    }
}
