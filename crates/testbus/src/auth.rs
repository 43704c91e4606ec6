//! Shared access signatures, and tokens that stand for Microsoft Entra's.

use std::collections::HashMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rights {
    /// Includes the others.
    Manage,
    ListenAndSend,
    Listen,
    Send,
}

impl Rights {
    const ALL: [Self; 4] = [Self::Manage, Self::ListenAndSend, Self::Listen, Self::Send];

    pub(crate) fn policy(self) -> String {
        format!("{self:?}")
    }

    pub fn key(self) -> String {
        BASE64_STANDARD.encode(format!("the key of {self:?}"))
    }

    /// What a mock of Entra hands out for the role with these rights.
    pub fn bearer_token(self) -> String {
        format!("header.{self:?}.signature")
    }

    pub(crate) fn include(self, needed: Self) -> bool {
        self == needed || self == Self::Manage || (self == Self::ListenAndSend && needed != Self::Manage)
    }
}

/// An address without its scheme and host, in lower case.
pub fn path_of(address: &str) -> String {
    let path = address.split_once("://").map_or(address, |(_, rest)| rest.split_once('/').unwrap_or_default().1);
    path.trim_matches('/').to_lowercase()
}

pub fn covers(scope: &str, path: &str) -> bool {
    scope.is_empty() || path.strip_prefix(scope).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// What the token allows at this path.
pub fn verify(token: &str, path: &str) -> Option<Rights> {
    let Some(signed) = token.strip_prefix("SharedAccessSignature ") else {
        return Rights::ALL.into_iter().find(|rights| rights.bearer_token() == token);
    };
    let decoded: HashMap<_, _> = url::form_urlencoded::parse(signed.as_bytes()).collect();
    let resource_as_sent = signed.split('&').find_map(|pair| pair.strip_prefix("sr="))?;
    let rights =
        Rights::ALL.into_iter().find(|rights| decoded.get("skn").is_some_and(|name| *name == rights.policy()))?;
    let expiry = decoded.get("se")?;
    let mac = Hmac::<Sha256>::new_from_slice(rights.key().as_bytes()).ok()?;
    let signature = BASE64_STANDARD.decode(decoded.get("sig")?.as_bytes()).ok()?;
    mac.chain_update(format!("{resource_as_sent}\n{expiry}")).verify_slice(&signature).ok()?;
    let is_valid = expiry.parse::<i64>().ok()? > chrono::Utc::now().timestamp();
    (is_valid && covers(&path_of(decoded.get("sr")?), path)).then_some(rights)
}
