//! A Service Bus connection's settings: checked as they are typed, and ready to dial.

use std::sync::Arc;

use dlqw_api::{Connection, ConnectionInput, Identity, Problem, ServiceBusSettings};
use rustls::ClientConfig;
use url::Url;

use crate::{
    Error, Result,
    amqp::split_host,
    rabbitmq::address::{check_authority, clean_management_urls, tls_config},
};

const NAMESPACE_FIELD: &str = "connection.service_bus.namespace";
const PUBLIC_CLOUD: &str = ".servicebus.windows.net";
const CLOUDS: [&str; 3] = [PUBLIC_CLOUD, ".servicebus.usgovcloudapi.net", ".servicebus.chinacloudapi.cn"];
pub(super) const SIGNATURE_PREFIX: &str = "SharedAccessSignature ";

pub(super) struct Address {
    /// The host, with its port if one was given.
    pub namespace: String,
    pub host: String,
    pub port: u16,
    pub tls: Arc<ClientConfig>,
    pub is_plain: bool,
    pub management_url: String,
    pub entity_path: Option<String>,
    pub read_only: bool,
}

impl Address {
    pub fn new(connection: &Connection, settings: &ServiceBusSettings) -> Result<Self> {
        let ServiceBusSettings { namespace, emulator, entity_path, .. } = settings;
        let url =
            Url::parse(&format!("sb://{namespace}")).map_err(|why| Error::Refused(format!("Bad namespace: {why}.")))?;
        let (host, port) = split_host(&url, if *emulator { 5672 } else { 5671 });
        let usual = format!("{}://{namespace}", if *emulator { "http" } else { "https" });
        Ok(Self {
            namespace: namespace.clone(),
            host,
            port,
            tls: Arc::new(tls_config(connection.ca_certificate.as_deref(), !emulator).map_err(Error::Refused)?),
            is_plain: *emulator,
            management_url: connection.management_urls.first().cloned().unwrap_or(usual),
            entity_path: entity_path.clone(),
            read_only: connection.read_only,
        })
    }
}

/// Checks what was typed. A connection string is taken apart, and only its key or signature stays as the password.
pub fn normalize(input: &mut ConnectionInput) -> std::result::Result<(), Problem> {
    let ConnectionInput { connection, password, management_password } = input;
    if connection.amqp_urls.iter().any(|url| !url.trim().is_empty()) {
        return Err(Problem::invalid("connection.amqp_urls", "Service Bus takes a namespace, and no AMQP URL."));
    }
    (connection.amqp_urls, connection.management_username, *management_password) = (Vec::new(), None, None);
    clean_management_urls(connection)?;
    check_authority(connection)?;

    let settings = connection.service_bus.get_or_insert_default();
    for text in [&mut *password, &mut settings.tenant_id, &mut settings.client_id, &mut settings.entity_path] {
        *text = text.take().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
    }
    match (settings.identity, password.take_if(|_| settings.identity != Identity::ClientSecret)) {
        (Identity::ConnectionString, Some(text)) => {
            let parts = ConnectionString::parse(&text).map_err(|why| Problem::invalid("password", why))?;
            let no_key =
                "The connection string has no SharedAccessKeyName and SharedAccessKey, nor a SharedAccessSignature.";
            let (key_name, secret) = parts.key.ok_or_else(|| Problem::invalid("password", no_key))?;
            (*settings, connection.username, *password) = (parts.settings, key_name, Some(secret));
        }
        (Identity::ConnectionString, None) if settings.namespace.trim().is_empty() => {
            return Err(Problem::invalid("password", "Give the connection string."));
        }
        (Identity::ConnectionString, None) => {}
        _ => connection.username.clear(),
    }
    settings.namespace = clean_namespace(&settings.namespace, settings.emulator).ok_or_else(|| {
        Problem::invalid(NAMESPACE_FIELD, "Expected a namespace, such as shop.servicebus.windows.net.")
    })?;
    check_identity(settings, &connection.management_urls)
}

fn check_identity(settings: &ServiceBusSettings, management_urls: &[String]) -> std::result::Result<(), Problem> {
    if settings.identity == Identity::ClientSecret {
        for (name, id) in [("tenant", &settings.tenant_id), ("client", &settings.client_id)] {
            if id.is_none() {
                let field = format!("connection.service_bus.{name}_id");
                return Err(Problem::invalid(&field, format!("Give the app registration's {name} id.")));
            }
        }
    }
    // An Entra token opens every namespace of its identity, so whoever received one could use it on all of them.
    let is_trusted = |url: &String| {
        let Ok(url) = Url::parse(url) else { return false };
        let (host, _) = split_host(&url, 0);
        let is_local = host == "localhost" || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback());
        is_local || (url.scheme() == "https" && CLOUDS.iter().any(|cloud| host.ends_with(cloud)))
    };
    let own = format!("{}://{}", if settings.emulator { "http" } else { "https" }, settings.namespace);
    if settings.identity != Identity::ConnectionString && !management_urls.iter().chain([&own]).all(is_trusted) {
        let why = "An Entra token is sent only to an Azure namespace, such as shop.servicebus.windows.net.";
        return Err(Problem::invalid(NAMESPACE_FIELD, why));
    }
    Ok(())
}

/// People paste the bare name, the host, or the portal's `https://NAME.servicebus.windows.net:443/`.
fn clean_namespace(text: &str, is_emulator: bool) -> Option<String> {
    let text = text.trim().to_ascii_lowercase();
    let authority = text.split_once("://").map_or(&*text, |(_, rest)| rest).trim_end_matches('/');
    let authority = authority
        .strip_suffix(":443")
        .or(authority.strip_suffix(":5671").filter(|_| !is_emulator))
        .unwrap_or(authority);
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.:[]".contains(letter);
    if !authority.chars().all(is_allowed) || !Url::parse(&format!("sb://{authority}")).ok()?.has_host() {
        return None;
    }
    let is_bare = !is_emulator && !authority.contains(['.', ':']) && authority != "localhost";
    Some(format!("{authority}{}", if is_bare { PUBLIC_CLOUD } else { "" }))
}

pub struct ConnectionString {
    pub settings: ServiceBusSettings,
    /// The key's name and the key, or no name and a signature.
    pub key: Option<(String, String)>,
}

impl ConnectionString {
    /// No error repeats the text, which holds a secret.
    pub fn parse(text: &str) -> std::result::Result<Self, &'static str> {
        let pairs = text.trim().trim_matches(['"', '\'']).split(';').filter_map(|pair| pair.split_once('='));
        let get = |wanted: &str| {
            let (_, value) = pairs.clone().find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted))?;
            Some(value.trim().to_owned()).filter(|value| !value.is_empty())
        };
        let namespace = get("Endpoint").ok_or(
            "Expected a connection string: Endpoint=sb://NAME.servicebus.windows.net/;SharedAccessKeyName=...;SharedAccessKey=...",
        )?;
        let key = match (get("SharedAccessKeyName"), get("SharedAccessKey"), get("SharedAccessSignature")) {
            (Some(name), Some(key), None) => Some((name, key)),
            (None, None, Some(signature)) if signature.starts_with(SIGNATURE_PREFIX) => {
                Some((String::new(), signature))
            }
            (None, None, Some(signature)) => Some((String::new(), format!("{SIGNATURE_PREFIX}{signature}"))),
            (None, None, None) => None,
            _ => return Err("Expected either SharedAccessKeyName with SharedAccessKey, or SharedAccessSignature."),
        };
        let emulator = get("UseDevelopmentEmulator").is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
        let settings = ServiceBusSettings { namespace, emulator, entity_path: get("EntityPath"), ..Default::default() };
        Ok(Self { settings, key })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn normalized(settings: ServiceBusSettings, password: &str) -> std::result::Result<ConnectionInput, Problem> {
        let connection = Connection { service_bus: Some(settings), ..Default::default() };
        let mut input = ConnectionInput { connection, password: Some(password.into()), management_password: None };
        normalize(&mut input).map(|()| input)
    }

    #[test]
    fn only_the_key_of_a_connection_string_is_kept_secret() {
        let text = " \"endpoint=sb://Shop.servicebus.windows.net/; SharedAccessKeyName=ops;SharedAccessKey=a+b=;EntityPath=orders;\"\n";
        let input = normalized(Default::default(), text).unwrap();
        let settings = input.connection.service_bus.unwrap();
        assert_eq!(
            (&*settings.namespace, settings.entity_path.as_deref()),
            ("shop.servicebus.windows.net", Some("orders"))
        );
        assert_eq!((&*input.connection.username, input.password.as_deref()), ("ops", Some("a+b=")));
    }

    #[test]
    fn a_broken_connection_string_is_not_repeated() {
        for text in
            ["hunter2", "Endpoint=sb://x/;SharedAccessKey=hunter2", "Endpoint=sb://x/ hunter2;SharedAccessSignature=s"]
        {
            assert!(!normalized(Default::default(), text).err().unwrap().message.contains("hunter2"));
        }
    }

    #[test]
    fn an_entra_token_goes_only_to_azure() {
        let with = |namespace: &str, emulator| {
            let settings = ServiceBusSettings {
                identity: Identity::AzureCli,
                namespace: namespace.into(),
                emulator,
                ..Default::default()
            };
            normalized(settings, "").map(|input| input.connection.service_bus.unwrap().namespace).ok()
        };
        for typed in [" Shop ", "shop.servicebus.windows.net", "https://shop.servicebus.windows.net:443/"] {
            assert_eq!(with(typed, false).as_deref(), Some("shop.servicebus.windows.net"));
        }
        for typed in
            ["", "bus.example.com", "shop.servicebus.windows.net.example.com", "example.com/.servicebus.windows.net"]
        {
            assert_eq!(with(typed, false), None, "{typed}");
        }
        assert_eq!(with("shop.servicebus.windows.net", true), None);
    }
}
