//! HTTP requests to what an admin has set up: the identity provider, Trello, and receivers of alerts and traces.

use std::{sync::OnceLock, time::Duration};

use reqwest::{Client, redirect};
use url::{Host, Url};

const LONGEST_REQUEST: Duration = Duration::from_secs(8);

/// It names neither the URL, which may be a secret, nor anything that was answered.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Fault(String);

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        if error.is_decode() {
            return Self("its answer could not be read".into());
        }
        let error = error.without_url();
        let root = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
        Self(root.map(ToString::to_string).unwrap_or_default())
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

pub fn web_url(text: &str) -> Option<Url> {
    Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// A client that suits the URL. It follows no redirect, which would carry a secret to a host that nobody chose.
pub fn client(url: &str) -> Result<&'static Client, Fault> {
    static CLIENTS: [OnceLock<Client>; 4] = [const { OnceLock::new() }; 4];
    let url = web_url(url).ok_or_else(|| Fault("its URL is not an HTTP one".into()))?;
    let (is_local, is_plain) = (is_loopback(&url), url.scheme() == "http");
    let slot = &CLIENTS[usize::from(is_local) * 2 + usize::from(is_plain)];
    if let Some(client) = slot.get() {
        return Ok(client);
    }
    let builder = Client::builder().redirect(redirect::Policy::none()).timeout(LONGEST_REQUEST);
    let builder = builder.pool_idle_timeout(dlqw_api::HTTP_IDLE_TIME);
    let builder = if is_local { builder.no_proxy() } else { builder };
    // The system's certificates are slow to load, and a container may have none.
    let client = if is_plain { builder.tls_certs_only([]) } else { builder }.build()?;
    Ok(slot.get_or_init(|| client))
}
