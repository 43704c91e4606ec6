use std::time::Duration;

use reqwest::{
    Method, RequestBuilder, Response,
    header::{AUTHORIZATION, HeaderValue},
    redirect,
};
use serde::{Serialize, de::DeserializeOwned};
use url::{Host, Url};

use crate::error::{Error, Result, root_cause};

/// There is no limit on the answer: a dry run takes as long as its queue does.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Clones share their connections.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    base: Url,
    authorization: Option<HeaderValue>,
}

impl Client {
    /// A client without credentials. `address` may have a path, for a server behind a reverse proxy.
    pub fn new(address: &str) -> Result<Self> {
        let base = parse_address(address)?;
        // This fails only when a provider is installed already.
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is the workspace's provider")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // Following a redirect would send a password on to wherever it points.
        let mut http = reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT).redirect(redirect::Policy::none());
        http = http.pool_idle_timeout(dlqw_api::HTTP_IDLE_TIME);
        if is_loopback(&base) {
            http = http.no_proxy();
        }
        if base.scheme() == "http" {
            // The system's certificates are slow to load, and a container may have none.
            http = http.tls_certs_only([]);
        }
        let http =
            http.build().map_err(|error| Error::Unreachable { url: base.to_string(), cause: root_cause(&error) })?;
        Ok(Self { http, base, authorization: None })
    }

    pub fn with_token(&self, token: &str) -> Result<Self> {
        let mut header = HeaderValue::try_from(format!("Bearer {}", token.trim())).map_err(|_| Error::BadToken)?;
        header.set_sensitive(true);
        Ok(Self { authorization: Some(header), ..self.clone() })
    }

    /// A request to the path under `/api/v1` made of these segments, each of which is escaped.
    pub fn request(&self, method: Method, segments: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().extend(["api", "v1"]).extend(segments);
        let request = self.http.request(method, url);
        match &self.authorization {
            Some(header) => request.header(AUTHORIZATION, header),
            None => request,
        }
    }

    pub(crate) async fn get<T: DeserializeOwned>(&self, segments: &[&str]) -> Result<T> {
        self.answer(self.request(Method::GET, segments)).await
    }

    pub(crate) async fn find<T: DeserializeOwned>(&self, segments: &[&str], query: &impl Serialize) -> Result<T> {
        self.answer(self.request(Method::GET, segments).query(query)).await
    }

    pub(crate) async fn post<T: DeserializeOwned>(&self, segments: &[&str], body: &impl Serialize) -> Result<T> {
        self.answer(self.request(Method::POST, segments).json(body)).await
    }

    pub(crate) async fn trigger<T: DeserializeOwned>(&self, segments: &[&str]) -> Result<T> {
        self.answer(self.request(Method::POST, segments)).await
    }

    pub(crate) async fn put<T: DeserializeOwned>(&self, segments: &[&str], body: &impl Serialize) -> Result<T> {
        self.answer(self.request(Method::PUT, segments).json(body)).await
    }

    pub(crate) async fn delete(&self, segments: &[&str]) -> Result<()> {
        self.send(self.request(Method::DELETE, segments)).await.map(drop)
    }

    pub(crate) async fn answer<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        let body = self.send(request).await?.bytes().await.map_err(|error| self.unreachable(&error))?;
        serde_json::from_slice(&body).map_err(|error| self.unexpected(error.to_string()))
    }

    pub(crate) async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await.map_err(|error| self.unreachable(&error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        Err(match response.json().await {
            Ok(problem) => Error::Problem { status: status.as_u16(), problem },
            Err(_) => self.unexpected(format!("HTTP {status}")),
        })
    }

    pub(crate) fn unreachable(&self, error: &reqwest::Error) -> Error {
        Error::Unreachable { url: self.base.to_string(), cause: root_cause(error) }
    }

    fn unexpected(&self, detail: String) -> Error {
        Error::Unexpected { url: self.base.to_string(), detail }
    }
}

fn parse_address(address: &str) -> Result<Url> {
    let address = address.trim();
    let parse = |text: &str| Url::parse(text).map_err(|_| Error::BadAddress("is not a URL such as https://host:8080"));
    let mut url = if address.contains("://") {
        parse(address)?
    } else {
        // Credentials leave this machine in the clear only if the user typed `http://`.
        let plain = parse(&format!("http://{address}"))?;
        if is_loopback(&plain) { plain } else { parse(&format!("https://{address}"))? }
    };
    if !matches!(url.scheme(), "http" | "https") {
        return Err(Error::BadAddress("must start with http:// or https://"));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Error::BadAddress("must not hold credentials; use an API token"));
    }
    let path = url.path().trim_end_matches('/').trim_end_matches("/api/v1").to_owned();
    url.set_path(&path);
    url.set_query(None);
    url.set_fragment(None);
    Ok(url)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_work_as_people_type_them() {
        for (typed, meant) in [
            (" localhost:8080 ", "http://localhost:8080/"),
            ("dlq.example", "https://dlq.example/"),
            ("HTTP://dlq.example/tools/dlq/", "http://dlq.example/tools/dlq"),
            ("https://dlq.example/api/v1/?page=2#top", "https://dlq.example/"),
        ] {
            assert_eq!(parse_address(typed).unwrap().as_str(), meant);
        }
        for typed in ["", "amqp://dlq.example", "https://admin:hunter2@dlq.example"] {
            assert!(!parse_address(typed).unwrap_err().to_string().contains("hunter2"));
        }
    }

    #[test]
    fn a_name_stays_one_segment_of_the_path() {
        let client = Client::new("http://localhost/dlq").unwrap();
        let request = client.request(Method::GET, &["connections", "a/b?c#d%"]).build().unwrap();
        assert_eq!(request.url().path(), "/dlq/api/v1/connections/a%2Fb%3Fc%23d%25");
    }
}
