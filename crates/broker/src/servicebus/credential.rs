//! Tokens: shared access signatures, and those of Microsoft Entra.

use std::{sync::Arc, time::Duration};

use azure_core::{
    credentials::{Secret, TokenCredential},
    http::{ClientOptions, Transport},
};
use azure_identity::{
    ClientAssertionCredentialOptions, ClientSecretCredential, ClientSecretCredentialOptions, DeveloperToolsCredential,
    ManagedIdentityCredential, ManagedIdentityCredentialOptions, UserAssignedId, WorkloadIdentityCredential,
    WorkloadIdentityCredentialOptions,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use dlqw_api::{Identity, ServiceBusSettings, Stage};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use tokio::sync::Mutex;

use super::{address::SIGNATURE_PREFIX, fault::Fault};
use crate::{Error, Result};

const SCOPE: &str = "https://servicebus.azure.net/.default";
const SIGNATURE_SECONDS: i64 = 3600;
/// A token is replaced this long before it expires.
const MARGIN_SECONDS: i64 = 270;
const LONGEST_SIGN_IN: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Token {
    pub text: String,
    /// In Unix seconds.
    pub expires_at: i64,
}

impl Token {
    pub fn is_fresh(&self) -> bool {
        chrono::Utc::now().timestamp() < self.expires_at - MARGIN_SECONDS
    }

    pub fn is_signature(&self) -> bool {
        self.text.starts_with(SIGNATURE_PREFIX)
    }
}

pub enum Credential {
    Key {
        name: String,
        key: String,
    },
    Signature(String),
    /// With its latest token, since the command-line tools would be started for every request.
    Entra(Arc<dyn TokenCredential>, Mutex<Option<Token>>),
}

impl Credential {
    /// Asks nobody yet.
    pub fn new(settings: &ServiceBusSettings, key_name: &str, secret: String, http: &reqwest::Client) -> Result<Self> {
        let client_options =
            ClientOptions { transport: Some(Transport::new(Arc::new(http.clone()))), ..Default::default() };
        let (tenant_id, client_id) = (settings.tenant_id.clone(), settings.client_id.clone());
        let source: azure_core::Result<Arc<dyn TokenCredential>> = match settings.identity {
            Identity::ConnectionString if key_name.is_empty() => return Ok(Self::Signature(secret)),
            Identity::ConnectionString => return Ok(Self::Key { name: key_name.into(), key: secret }),
            Identity::ClientSecret => {
                let options = Some(ClientSecretCredentialOptions { client_options });
                let (tenant, client) = (tenant_id.unwrap_or_default(), client_id.unwrap_or_default());
                ClientSecretCredential::new(&tenant, client, Secret::new(secret), options).map(|it| it as _)
            }
            Identity::Managed => {
                let user_assigned_id = client_id.map(UserAssignedId::ClientId);
                let options = ManagedIdentityCredentialOptions { user_assigned_id, client_options };
                ManagedIdentityCredential::new(Some(options)).map(|it| it as _)
            }
            Identity::Workload => {
                let credential_options = ClientAssertionCredentialOptions { client_options };
                let options = WorkloadIdentityCredentialOptions {
                    credential_options,
                    client_id,
                    tenant_id,
                    token_file_path: None,
                };
                WorkloadIdentityCredential::new(Some(options)).map(|it| it as _)
            }
            Identity::AzureCli => DeveloperToolsCredential::new(None).map(|it| it as _),
        };
        let source = source.map_err(|why| Error::Refused(format!("The Entra identity cannot be used: {why}.")))?;
        Ok(Self::Entra(source, Mutex::default()))
    }

    pub async fn token(&self, audience: &str) -> std::result::Result<Token, Fault> {
        let (source, latest) = match self {
            Self::Key { name, key } => {
                return Ok(sign(audience, name, key, chrono::Utc::now().timestamp() + SIGNATURE_SECONDS));
            }
            // There is none to replace it with.
            Self::Signature(text) => return Ok(Token { text: text.clone(), expires_at: i64::MAX }),
            Self::Entra(source, latest) => (source, latest),
        };
        let mut latest = latest.lock().await;
        if let Some(token) = latest.as_ref().filter(|token| token.is_fresh()) {
            return Ok(token.clone());
        }
        let why = match tokio::time::timeout(LONGEST_SIGN_IN, source.get_token(&[SCOPE], None)).await {
            Ok(Ok(given)) => {
                let token = Token { text: given.token.secret().into(), expires_at: given.expires_on.unix_timestamp() };
                return Ok(latest.insert(token).clone());
            }
            Ok(Err(error)) => error.to_string().split_whitespace().collect::<Vec<_>>().join(" "),
            Err(_) => format!("no answer in {} seconds.", LONGEST_SIGN_IN.as_secs()),
        };
        Err(Fault::Connect { stage: Stage::Login, message: format!("Microsoft Entra gave no token: {why}") })
    }
}

fn sign(audience: &str, name: &str, key: &str, expires_at: i64) -> Token {
    let encode = |text: &str| url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
    let resource = encode(audience);
    // The key looks like base64, but is used as text.
    let mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).expect("HMAC takes a key of any length");
    let signature =
        BASE64_STANDARD.encode(mac.chain_update(format!("{resource}\n{expires_at}")).finalize().into_bytes());
    let text =
        format!("{SIGNATURE_PREFIX}sr={resource}&sig={}&se={expires_at}&skn={}", encode(&signature), encode(name));
    Token { text, expires_at }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_signature_is_the_one_that_microsofts_python_sdk_makes() {
        assert_eq!(
            super::sign("https://localhost:1", "a", "b", 1799175921).text,
            "SharedAccessSignature sr=https%3A%2F%2Flocalhost%3A1&sig=v6Ij3Zz2ni7E%2BzRf1WhtSrIrgQIdYIGkPvFtNHn20R8%3D&se=1799175921&skn=a"
        );
    }
}
