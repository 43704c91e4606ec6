use anyhow::{Context, Result, ensure};
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use serde_json::Value;
use url::Url;

/// RabbitMQ's management API, signed in as the user of an AMQP URL.
pub struct Management {
    client: Client,
    management_url: String,
    amqp_url: Url,
}

impl Management {
    pub fn new(management_url: &str, amqp_url: &str) -> Result<Self> {
        // This fails only when a provider is installed already.
        #[allow(deprecated, reason = "reqwest wants a provider even where it makes no TLS connection")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // Plain HTTP on loopback must neither use a proxy nor need the system's certificates.
        let client =
            Client::builder().no_proxy().tls_certs_only([]).pool_idle_timeout(dlqw_api::HTTP_IDLE_TIME).build()?;
        Ok(Self { client, management_url: management_url.to_owned(), amqp_url: amqp_url.parse()? })
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        Ok(self.request(Method::GET, path).send().await?.error_for_status()?.json().await?)
    }

    pub async fn put(&self, path: &str, body: &Value) -> Result<()> {
        self.send(Method::PUT, path, body).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<()> {
        self.send(Method::POST, path, body).await
    }

    pub async fn delete_if_present(&self, path: &str) -> Result<()> {
        let response = self.request(Method::DELETE, path).send().await.context("could not reach the management API")?;
        if response.status() != StatusCode::NOT_FOUND {
            response.error_for_status()?;
        }
        Ok(())
    }

    async fn send(&self, method: Method, path: &str, body: &Value) -> Result<()> {
        let response = self.request(method, path).json(body).send().await?;
        let status = response.status();
        ensure!(status.is_success(), "/api/{path} answered {status}: {}", response.text().await?);
        Ok(())
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let url = format!("{}/api/{path}", self.management_url);
        self.client.request(method, url).basic_auth(self.amqp_url.username(), self.amqp_url.password())
    }
}
