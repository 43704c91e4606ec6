//! Reaching a host, with each stage that can fail told apart.

use std::{sync::Arc, time::Duration};

use dlqw_api::Stage;
use percent_encoding::percent_decode_str;
use rustls::{ClientConfig, pki_types::ServerName};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpStream, lookup_host},
    time::timeout,
};
use tokio_rustls::TlsConnector;
use url::{Host, Url};

use super::{Error, Result};

pub const STAGE_TIME: Duration = Duration::from_secs(4);

pub trait Stream: AsyncRead + AsyncWrite + std::fmt::Debug + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + std::fmt::Debug + Send + Unpin> Stream for T {}

#[derive(Clone)]
pub struct Login {
    pub username: String,
    pub password: String,
}

#[derive(Clone)]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
    pub vhost: String,
    pub tls: Option<Arc<ClientConfig>>,
}

impl Endpoint {
    /// `tls` is used if the scheme is `amqps`.
    pub fn new(url: &Url, tls: Option<&Arc<ClientConfig>>) -> Self {
        let is_secure = url.scheme() == "amqps";
        let (host, port) = split_host(url, if is_secure { 5671 } else { 5672 });
        let path = percent_decode_str(url.path().strip_prefix('/').unwrap_or_default()).decode_utf8_lossy();
        let vhost = if path.is_empty() { "/".into() } else { path.into() };
        Self { host, port, vhost, tls: tls.filter(|_| is_secure).cloned() }
    }
}

/// The host as a resolver takes it, and the port.
pub fn split_host(url: &Url, default_port: u16) -> (String, u16) {
    let host = match url.host() {
        Some(Host::Ipv6(address)) => address.to_string(),
        _ => url.host_str().unwrap_or_default().to_owned(),
    };
    (host, url.port_or_known_default().unwrap_or(default_port))
}

async fn stage<T>(stage: Stage, what: String, step: impl Future<Output = std::io::Result<T>>) -> Result<T> {
    let why = match timeout(STAGE_TIME, step).await {
        Ok(Ok(done)) => return Ok(done),
        Ok(Err(error)) => error.to_string(),
        Err(_) => format!("no answer in {} seconds", STAGE_TIME.as_secs()),
    };
    Err(Error::Connect { stage, message: format!("{what}: {why}.") })
}

pub async fn open_stream(host: &str, port: u16, tls: Option<&Arc<ClientConfig>>) -> Result<Box<dyn Stream>> {
    let found = stage(Stage::Dns, format!("The name {host} could not be resolved"), lookup_host((host, port))).await?;
    let addresses: Vec<_> = found.collect();
    let connect = async {
        let stream = TcpStream::connect(&addresses[..]).await?;
        stream.set_nodelay(true).map(|()| stream)
    };
    let stream = stage(Stage::Tcp, format!("{host}:{port} could not be reached"), connect).await?;
    let Some(tls) = tls else { return Ok(Box::new(stream)) };
    let secure = async {
        let name = ServerName::try_from(host.to_owned()).map_err(std::io::Error::other)?;
        TlsConnector::from(tls.clone()).connect(name, stream).await
    };
    Ok(Box::new(stage(Stage::Tls, format!("TLS with {host}:{port} failed"), secure).await?))
}
