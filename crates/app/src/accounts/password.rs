use std::{ops::RangeInclusive, sync::LazyLock};

use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use dlqw_api::Problem;
use tokio::sync::Semaphore;

use crate::{App, Result, compute};

const LENGTHS: RangeInclusive<usize> = 12..=1024;

/// Each hash takes 19 MB and a core, so a flood of them waits its turn.
static HASHING: Semaphore = Semaphore::const_new(2);
/// Checked for a name that nobody has, so that the time taken does not tell who exists.
static DECOY: LazyLock<String> = LazyLock::new(|| argon(&App::new_secret()));

fn argon(password: &str) -> String {
    Argon2::default().hash_password(password.as_bytes()).expect("the default parameters are valid").to_string()
}

async fn in_turn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let turn = HASHING.acquire().await;
    compute(move || {
        let _turn = turn;
        work()
    })
    .await
}

pub async fn hash(password: String) -> Result<String> {
    if !LENGTHS.contains(&password.chars().count()) {
        return Err(Problem::invalid("password", "Expected 12 to 1,024 characters."));
    }
    in_turn(move || argon(&password)).await
}

pub async fn is_right(password: String, hash: Option<String>) -> Result<bool> {
    in_turn(move || {
        Argon2::default().verify_password(password.as_bytes(), hash.as_deref().unwrap_or_else(|| &DECOY)).is_ok()
    })
    .await
}
