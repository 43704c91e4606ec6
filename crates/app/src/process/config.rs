//! Settings from the environment. No complaint repeats a value, since some are secrets.

use std::{
    net::{SocketAddr, ToSocketAddrs},
    ops::RangeInclusive,
    time::Duration,
};

use dlqw_store::{DatabaseUrl, MasterKey};

#[derive(Debug, Clone, Copy)]
pub struct Listen {
    pub variable: &'static str,
    pub default: &'static str,
}

pub struct Config {
    pub listen: SocketAddr,
    pub log_level: tracing::Level,
    pub admin_password: Option<String>,
    pub metrics_token: Option<String>,
    pub secure_cookies: bool,
    pub lease: Duration,
    pub approval: Duration,
    pub canary: Duration,
    /// The longest that a plan holds a message.
    pub hold: Duration,
    pub has_vault: bool,
    pub discard_days: u32,
    pub read_budget: Option<u64>,
    pub snapshot_memory: u64,
    pub snapshot_lifetime: Duration,
}

fn text(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn read<T>(name: &str, expected: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>, String> {
    text(name).map(|value| parse(value.trim()).ok_or_else(|| format!("{name}: expected {expected}."))).transpose()
}

fn required<T>(name: &str, expected: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<T, String> {
    read(name, expected, parse)?.ok_or_else(|| format!("{name} is not set: expected {expected}."))
}

fn number(name: &str, range: RangeInclusive<u64>) -> Result<Option<u64>, String> {
    let expected = format!("a whole number from {} to {}", range.start(), range.end());
    read(name, &expected, |value| value.parse().ok().filter(|number| range.contains(number)))
}

fn seconds(name: &str, least: u64, default: u64) -> Result<Duration, String> {
    Ok(Duration::from_secs(number(name, least..=30 * 86_400)?.unwrap_or(default)))
}

fn megabytes(name: &str) -> Result<Option<u64>, String> {
    Ok(number(name, 1..=1 << 20)?.map(|megabytes| megabytes << 20))
}

fn flag(name: &str) -> Result<Option<bool>, String> {
    read(name, "true or false", |value| match &*value.to_ascii_lowercase() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    })
}

impl Config {
    pub(super) fn from_env(listen: Listen) -> Result<(Self, DatabaseUrl, MasterKey), String> {
        let database = required("DLQW_DATABASE_URL", "a URL such as postgres://user:password@host/database", |url| {
            url.parse().ok().filter(|_| url.starts_with("postgres"))
        })?;
        let key_form = "32 bytes in base64, as from `openssl rand -base64 32`";
        let master_key = required("DLQW_MASTER_KEY", key_form, |key| key.parse().ok())?;
        let resolve = |address: &str| address.to_socket_addrs().ok()?.next();
        let address = read(listen.variable, &format!("an address such as {}", listen.default), resolve)?;
        let address = address.or_else(|| resolve(listen.default)).expect("the default is an address");
        let levels = "error, warn, info, debug or trace";
        let config = Self {
            listen: address,
            log_level: read("DLQW_LOG", levels, |level| level.parse().ok())?.unwrap_or(tracing::Level::INFO),
            admin_password: text("DLQW_ADMIN_PASSWORD"),
            metrics_token: text("DLQW_METRICS_TOKEN").map(|token| token.trim().into()),
            secure_cookies: flag("DLQW_SECURE_COOKIES")?.unwrap_or(!address.ip().is_loopback()),
            lease: seconds("DLQW_LEASE_SECONDS", 2, 15)?,
            approval: seconds("DLQW_APPROVAL_SECONDS", 1, 3600)?,
            canary: seconds("DLQW_CANARY_SECONDS", 1, 30)?,
            hold: seconds("DLQW_HOLD_SECONDS", 1, 300)?,
            has_vault: flag("DLQW_VAULT")?.unwrap_or(true),
            discard_days: number("DLQW_DISCARD_DAYS", 1..=3650)?.unwrap_or(30) as u32,
            read_budget: megabytes("DLQW_READ_BUDGET_MB")?,
            snapshot_memory: megabytes("DLQW_SNAPSHOT_MEMORY_MB")?.unwrap_or(1 << 30),
            snapshot_lifetime: seconds("DLQW_SNAPSHOT_SECONDS", 1, 1800)?,
        };
        Ok((config, database, master_key))
    }
}
