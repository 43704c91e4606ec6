//! The settings, which come from the environment.

use std::{
    net::{SocketAddr, ToSocketAddrs},
    time::Duration,
};

use dlqw_domain::role::Role;
use dlqw_store::{DatabaseUrl, MasterKey};
use url::Url;

use super::environment::{Read, base_url, flag, megabytes, number, read, required, seconds, text, trimmed};
use crate::outbound;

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
    pub public_url: Option<Url>,
    /// The public URL's path: empty, or such as `/dlq`.
    pub path_prefix: String,
    pub behind_proxy: bool,
    pub sso: Option<SsoConfig>,
    pub trello_url: String,
    pub otlp_url: Option<Url>,
    pub retention_days: Option<u32>,
    /// Zero is never.
    pub survey: Duration,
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

pub struct SsoConfig {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    pub redirect_url: String,
    pub scopes: Vec<String>,
    pub groups_claim: String,
    /// By group.
    pub roles: Vec<(String, Role)>,
}

impl SsoConfig {
    fn from_env(public_url: Option<&Url>) -> Read<Option<Self>> {
        // It must be spelled exactly as the provider does.
        let issuer = read("DLQW_OIDC_ISSUER", "an https URL", |issuer| {
            outbound::web_url(issuer).filter(|url| url.scheme() == "https" || outbound::is_loopback(url))?;
            Some(issuer.to_owned())
        });
        let Some(issuer) = issuer? else { return Ok(None) };
        let public_url = public_url.ok_or("DLQW_PUBLIC_URL is not set, and single sign-on needs it.")?;
        let mut roles = Vec::new();
        for (name, role) in [
            ("DLQW_OIDC_ADMIN_GROUPS", Role::Admin),
            ("DLQW_OIDC_OPERATOR_GROUPS", Role::Operator),
            ("DLQW_OIDC_VIEWER_GROUPS", Role::Viewer),
        ] {
            let groups = text(name)?.unwrap_or_default();
            let groups = groups.split([',', ';', '\n']).map(str::trim).filter(|group| !group.is_empty());
            roles.extend(groups.map(|group| (group.to_owned(), role)));
        }
        if roles.is_empty() {
            return Err("DLQW_OIDC_ADMIN_GROUPS and its like are not set, so nobody could sign in.".into());
        }
        let scopes = text("DLQW_OIDC_SCOPES")?.unwrap_or("profile email".into());
        let scopes = scopes.split([' ', ',']).filter(|scope| !matches!(*scope, "" | "openid"));
        Ok(Some(Self {
            issuer,
            client_id: required("DLQW_OIDC_CLIENT_ID", "the id that the provider gave", |id| Some(id.into()))?,
            client_secret: trimmed("DLQW_OIDC_CLIENT_SECRET")?,
            redirect_url: format!("{public_url}api/v1/sso/callback"),
            scopes: scopes.map(str::to_owned).collect(),
            groups_claim: trimmed("DLQW_OIDC_GROUPS_CLAIM")?.unwrap_or("groups".into()),
            roles,
        }))
    }
}

impl Listen {
    pub(super) fn address(self) -> Read<SocketAddr> {
        let resolve = |address: &str| address.to_socket_addrs().ok()?.next();
        let address = read(self.variable, &format!("an address such as {}", self.default), resolve)?;
        Ok(address.or_else(|| resolve(self.default)).expect("the default is an address"))
    }
}

pub(super) fn master_key(name: &str) -> Read<MasterKey> {
    required(name, "32 bytes in base64, as from `openssl rand -base64 32`", |key| key.parse().ok())
}

impl Config {
    pub(super) fn from_env(listen: Listen) -> Read<(Self, DatabaseUrl, MasterKey)> {
        let database = required("DLQW_DATABASE_URL", "a URL such as postgres://user:password@host/database", |url| {
            url.parse().ok().filter(|_| url.starts_with("postgres"))
        })?;
        let master_key = master_key("DLQW_MASTER_KEY")?;
        let (address, public_url) = (listen.address()?, base_url("DLQW_PUBLIC_URL")?);
        let is_behind_tls = public_url.as_ref().map_or(!address.ip().is_loopback(), |url| url.scheme() == "https");
        let levels = "error, warn, info, debug or trace";
        let config = Self {
            listen: address,
            log_level: read("DLQW_LOG", levels, |level| level.parse().ok())?.unwrap_or(tracing::Level::INFO),
            admin_password: text("DLQW_ADMIN_PASSWORD")?,
            metrics_token: trimmed("DLQW_METRICS_TOKEN")?,
            secure_cookies: flag("DLQW_SECURE_COOKIES")?.unwrap_or(is_behind_tls),
            path_prefix: public_url.as_ref().map_or("", |url| url.path().trim_end_matches('/')).into(),
            behind_proxy: flag("DLQW_BEHIND_PROXY")?.unwrap_or(false),
            sso: SsoConfig::from_env(public_url.as_ref())?,
            public_url,
            trello_url: base_url("DLQW_TRELLO_URL")?.map_or("https://api.trello.com/1/".into(), String::from),
            otlp_url: base_url("DLQW_OTLP_URL")?,
            retention_days: number("DLQW_RETENTION_DAYS", 1..=36_500)?.map(|days| days as u32),
            survey: seconds("DLQW_SURVEY_SECONDS", 0, 60)?,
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
