//! A connection's settings: checked as they are typed, and ready to dial.

use std::sync::Arc;

use dlqw_api::{Connection, ConnectionInput, Problem};
use percent_encoding::percent_decode_str;
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use rustls_platform_verifier::BuilderVerifierExt;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{
    Error, Result,
    amqp::{Endpoint, Login},
};

const MOST_URLS: usize = 16;
const AMQP_FIELD: &str = "connection.amqp_urls";
const MANAGEMENT_FIELD: &str = "connection.management_urls";

#[derive(Clone, Serialize, Deserialize)]
pub struct Credentials {
    pub password: String,
    pub management_password: Option<String>,
}

pub struct Address {
    pub(super) amqp_urls: Vec<String>,
    pub(super) endpoints: Vec<Endpoint>,
    pub(super) login: Login,
    pub(super) management_urls: Vec<Url>,
    pub(super) management_login: Login,
    pub(super) tls: Arc<ClientConfig>,
    pub(super) read_only: bool,
}

impl Address {
    /// The connection has been through [`normalize`].
    pub fn new(connection: &Connection, credentials: Credentials) -> Result<Self> {
        let parse = |urls: &[String]| urls.iter().filter_map(|url| Url::parse(url).ok()).collect::<Vec<_>>();
        let (amqp, management_urls) = (parse(&connection.amqp_urls), parse(&connection.management_urls));
        let uses_tls = amqp.iter().chain(&management_urls).any(|url| matches!(url.scheme(), "amqps" | "https"));
        let tls = Arc::new(tls_config(connection.ca_certificate.as_deref(), uses_tls).map_err(Error::Refused)?);
        let management_login = Login {
            username: connection.management_username.as_ref().unwrap_or(&connection.username).clone(),
            password: credentials.management_password.unwrap_or_else(|| credentials.password.clone()),
        };
        Ok(Self {
            amqp_urls: connection.amqp_urls.clone(),
            endpoints: amqp.iter().map(|url| Endpoint::new(url, Some(&tls))).collect(),
            login: Login { username: connection.username.clone(), password: credentials.password },
            management_urls,
            management_login,
            tls,
            read_only: connection.read_only,
        })
    }

    pub(super) fn vhost(&self) -> &str {
        &self.endpoints[0].vhost
    }
}

pub(crate) fn tls_config(authority: Option<&str>, uses_tls: bool) -> std::result::Result<ClientConfig, String> {
    #[allow(deprecated, reason = "ring lacks only post-quantum key exchange, and builds minutes faster")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| error.to_string())?;
    if uses_tls && authority.is_none() {
        let verified = builder.with_platform_verifier();
        let verified = verified.map_err(|error| format!("The system's authorities could not be loaded: {error}."))?;
        return Ok(verified.with_no_client_auth());
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(authority.unwrap_or_default().as_bytes()).flatten());
    if authority.is_some() && roots.is_empty() {
        return Err("Expected a certificate in PEM, from -----BEGIN CERTIFICATE----- on.".into());
    }
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

/// Checks what was typed, and moves credentials from the URLs to their own fields.
pub fn normalize(input: &mut ConnectionInput) -> std::result::Result<(), Problem> {
    let ConnectionInput { connection, password, management_password } = input;
    let amqp_login = clean_urls(&mut connection.amqp_urls, AMQP_FIELD, ["amqp", "amqps"])?;
    let management_login = clean_management_urls(connection)?;

    let vhost = |url: &String| Url::parse(url).map(|url| Endpoint::new(&url, None).vhost).unwrap_or_default();
    let Some(first_vhost) = connection.amqp_urls.first().map(vhost) else {
        return Err(Problem::invalid(AMQP_FIELD, "Give at least one URL, such as amqps://broker.example.com/shop."));
    };
    if connection.amqp_urls.iter().any(|url| vhost(url) != first_vhost) {
        return Err(Problem::invalid(AMQP_FIELD, "All URLs must name the same vhost."));
    }

    for text in [&mut *password, &mut *management_password, &mut connection.management_username] {
        text.take_if(|text| text.is_empty());
    }
    connection.username = connection.username.trim().into();
    if let Some((user, secret)) = amqp_login {
        if !connection.username.is_empty() && connection.username != user {
            return Err(Problem::invalid("connection.username", "The URL names another user. Give only one."));
        }
        (connection.username, *password) = (user, password.take().or(secret));
    }
    if let Some((user, secret)) = management_login {
        connection.management_username = connection.management_username.take().or(Some(user));
        *management_password = management_password.take().or(secret);
    }
    if connection.username.is_empty() || connection.username.contains('\0') {
        return Err(Problem::invalid("connection.username", "Give the broker's user name, here or in the URL."));
    }
    if connection.management_username.as_ref() == Some(&connection.username) {
        connection.management_username = None;
        *password = password.take().or(management_password.take());
    }
    if connection.management_username.is_none() {
        *management_password = None;
    }

    check_authority(connection)
}

pub(crate) fn check_authority(connection: &mut Connection) -> std::result::Result<(), Problem> {
    connection.ca_certificate.take_if(|pem| pem.trim().is_empty());
    if let Some(pem) = &connection.ca_certificate {
        let field = "connection.ca_certificate";
        if pem.contains("PRIVATE KEY") {
            return Err(Problem::invalid(field, "This holds a private key. Give the certificate alone."));
        }
        tls_config(Some(pem), true).map_err(|why| Problem::invalid(field, why))?;
    }
    Ok(())
}

type UrlLogin = (String, Option<String>);

pub(crate) fn clean_management_urls(connection: &mut Connection) -> std::result::Result<Option<UrlLogin>, Problem> {
    clean_urls(&mut connection.management_urls, MANAGEMENT_FIELD, ["http", "https"])
}

/// No message repeats a URL, since one that does not parse may hold a password anywhere.
fn clean_urls(
    urls: &mut Vec<String>,
    field: &str,
    schemes: [&str; 2],
) -> std::result::Result<Option<UrlLogin>, Problem> {
    urls.retain(|url| !url.trim().is_empty());
    if urls.len() > MOST_URLS {
        return Err(Problem::invalid(field, format!("Give at most {MOST_URLS} URLs.")));
    }
    let mut login = None;
    for text in urls {
        let expected = format!(
            "Expected {}://host[:port] or {}://host[:port]. Write a password's /, ?, # and @ percent-encoded.",
            schemes[0], schemes[1]
        );
        let parsed = Url::parse(text.trim()).ok().filter(|url| schemes.contains(&url.scheme()) && url.has_host());
        let parsed = parsed.filter(|url| !url[url::Position::BeforePath..].contains('@'));
        let mut url = parsed.ok_or_else(|| Problem::invalid(field, expected))?;
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        if !url.username().is_empty() {
            login = Some((decode(url.username()), url.password().map(decode)));
        }
        _ = (url.set_username(""), url.set_password(None));
        url.set_query(None);
        url.set_fragment(None);
        *text = match field {
            // People paste the address of the management page, or of its API.
            MANAGEMENT_FIELD => {
                let path = url.path().trim_end_matches('/');
                format!("{}{}", &url[..url::Position::BeforePath], path.strip_suffix("/api").unwrap_or(path))
            }
            _ => url.into(),
        };
    }
    Ok(login)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn normalized(amqp: &str, management: &str) -> std::result::Result<ConnectionInput, Problem> {
        let connection =
            Connection { amqp_urls: vec![amqp.into()], management_urls: vec![management.into()], ..Default::default() };
        let mut input = ConnectionInput { connection, ..Default::default() };
        normalize(&mut input).map(|()| input)
    }

    #[test]
    fn credentials_leave_the_urls() {
        let input =
            normalized(" AMQPS://shop:p%40ss@mq:5671/a%2Fb?heartbeat=5 ", "https://mq/rabbit/api/#/queues").unwrap();
        assert_eq!(input.connection.amqp_urls, ["amqps://mq:5671/a%2Fb"]);
        assert_eq!(input.connection.management_urls, ["https://mq/rabbit"]);
        assert_eq!((input.connection.username.as_str(), input.password.as_deref()), ("shop", Some("p@ss")));
    }

    #[test]
    fn a_password_that_breaks_the_url_is_neither_kept_nor_repeated() {
        for url in
            ["amqp://shop:12/hunter2@mq", "amqp://shop:hun#ter2@mq", "shop:hunter2@mq", "amqp://shop:1?hunter2@mq"]
        {
            let problem = normalized(url, "http://mq").err().unwrap();
            assert_eq!(problem.field.as_deref(), Some(AMQP_FIELD));
            assert!(!problem.message.contains("ter2"));
        }
    }
}
