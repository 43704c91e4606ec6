//! What a connection's settings mean for each kind of broker.

use std::sync::Arc;

use dlqw_api::{Connection, ConnectionInput, Problem};
use dlqw_broker::{
    Broker,
    rabbitmq::{self, Address, Credentials, RabbitMq},
    servicebus::{self, ServiceBus},
};
use dlqw_domain::audit::AuditEvent;
use dlqw_store::StoredConnection;

use crate::{App, Result};

pub(crate) fn broker_of(settings: &Connection, credentials: Credentials) -> Result<Arc<dyn Broker>> {
    Ok(match settings.service_bus {
        Some(_) => Arc::new(ServiceBus::new(settings, credentials.password)?),
        None => Arc::new(RabbitMq::new(Address::new(settings, credentials)?)?),
    })
}

/// Whether a saved password would go only where it has gone before.
fn has_same_receivers(old: &Connection, new: &Connection) -> bool {
    let host = |url: &String| url.splitn(4, '/').take(3).collect::<Vec<_>>().join("/");
    let known: Vec<_> = old.amqp_urls.iter().chain(&old.management_urls).map(host).collect();
    new.amqp_urls.iter().chain(&new.management_urls).all(|url| known.contains(&host(url)))
        && (&old.service_bus, &old.username, &old.management_username, &old.ca_certificate)
            == (&new.service_bus, &new.username, &new.management_username, &new.ca_certificate)
}

impl App {
    /// Checks the input, and fills in the passwords that it may leave out.
    pub(crate) fn complete(
        &self,
        mut input: ConnectionInput,
        saved: Option<&StoredConnection>,
    ) -> Result<(Connection, Credentials)> {
        match input.connection.service_bus {
            Some(_) => servicebus::normalize(&mut input)?,
            None => rabbitmq::normalize(&mut input)?,
        }
        let ConnectionInput { connection, password, management_password } = input;
        if connection.service_bus.as_ref().is_some_and(|settings| !settings.identity.has_secret()) {
            return Ok((connection, Credentials { password: String::new(), management_password: None }));
        }
        let kept = saved.filter(|saved| has_same_receivers(&saved.settings, &connection));
        let kept: Option<Credentials> = kept.map(|saved| self.store.credentials(saved)).transpose()?;
        let ask = |field| match saved {
            Some(_) => Problem::invalid(field, "A host, login or authority has changed, so give the password again."),
            None => Problem::invalid(field, "Give the password."),
        };
        let password = password.or(kept.clone().map(|kept| kept.password)).ok_or_else(|| ask("password"))?;
        let management_password = management_password.or(kept.and_then(|kept| kept.management_password));
        if connection.management_username.is_some() && management_password.is_none() {
            return Err(ask("management_password"));
        }
        Ok((connection, Credentials { password, management_password }))
    }
}

/// Adds where the connection leads, and its guards.
pub(crate) fn describe(event: AuditEvent, settings: &Connection) -> AuditEvent {
    event
        .with("service_bus", &settings.service_bus)
        .with("amqp_urls", &settings.amqp_urls)
        .with("management_urls", &settings.management_urls)
        .with("read_only", settings.read_only)
        .with("second_approver_above", settings.second_approver_above)
}
