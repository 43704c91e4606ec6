//! Connections to brokers.

use std::{collections::HashMap, sync::Arc};

use dlqw_api::{Connection, ConnectionInput, ConnectionTest, Problem};
use dlqw_broker::{
    Broker,
    rabbitmq::{self, Address, Credentials, RabbitMq},
};
use dlqw_domain::{audit::AuditAction, id::ConnectionId, role::Role};
use dlqw_store::{StoredConnection, random};
use parking_lot::Mutex;

use crate::{Actor, App, Result, not_found, refused};

/// By name, each with the id and revision that it was made from.
pub(crate) type Brokers = Mutex<HashMap<String, ((ConnectionId, i32), Arc<dyn Broker>)>>;

#[derive(Clone)]
pub(crate) struct Connected {
    pub id: ConnectionId,
    pub settings: Connection,
    pub broker: Arc<dyn Broker>,
}

fn missing(name: &str) -> Problem {
    not_found(format!("There is no connection {name}."))
}

fn broker_of(settings: &Connection, credentials: Credentials) -> Result<Arc<dyn Broker>> {
    Ok(Arc::new(RabbitMq::new(Address::new(settings, credentials)?)?))
}

fn check_name(name: &str) -> Result<()> {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    if name.len() <= 64 && name.starts_with(|first: char| first.is_ascii_alphanumeric()) && name.chars().all(is_allowed)
    {
        return Ok(());
    }
    Err(Problem::invalid("connection.name", "Expected a letter or digit, then up to 63 letters, digits and - _ ."))
}

/// Whether a saved password would go only where it has gone before.
fn has_same_receivers(old: &Connection, new: &Connection) -> bool {
    let host = |url: &String| url.splitn(4, '/').take(3).collect::<Vec<_>>().join("/");
    let known: Vec<_> = old.amqp_urls.iter().chain(&old.management_urls).map(host).collect();
    new.amqp_urls.iter().chain(&new.management_urls).all(|url| known.contains(&host(url)))
        && (&old.username, &old.management_username, &old.ca_certificate)
            == (&new.username, &new.management_username, &new.ca_certificate)
}

impl App {
    pub(crate) async fn stored_connection(&self, name: &str) -> Result<StoredConnection> {
        self.store.connection(name).await?.ok_or_else(|| missing(name))
    }

    pub(crate) async fn connect(&self, name: &str) -> Result<Connected> {
        let stored = self.stored_connection(name).await?;
        let version = (stored.id.clone(), stored.revision);
        let known =
            self.brokers.lock().get(name).filter(|(known, _)| *known == version).map(|(_, broker)| broker.clone());
        let broker = known.map_or_else(|| broker_of(&stored.settings, self.store.credentials(&stored)?), Ok)?;
        self.brokers.lock().insert(name.into(), (version, broker.clone()));
        Ok(Connected { id: stored.id, settings: stored.settings, broker })
    }

    /// Checks the input, and fills in the passwords that it may leave out.
    fn complete(
        &self,
        mut input: ConnectionInput,
        saved: Option<&StoredConnection>,
    ) -> Result<(Connection, Credentials)> {
        rabbitmq::normalize(&mut input)?;
        let ConnectionInput { connection, password, management_password } = input;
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

    pub async fn connections(&self, _: &Actor) -> Result<Vec<Connection>> {
        Ok(self.store.connections().await?.into_iter().map(|stored| stored.settings).collect())
    }

    pub async fn test_connection(&self, actor: &Actor, input: ConnectionInput) -> Result<ConnectionTest> {
        actor.require(Role::Admin)?;
        let saved = self.store.connection(input.connection.name.trim()).await?;
        let (settings, credentials) = self.complete(input, saved.as_ref())?;
        let mut event = actor.did(AuditAction::ConnectionTested);
        event.connection = saved.map(|saved| saved.settings.name);
        self.store
            .audit(event.with("amqp_urls", &settings.amqp_urls).with("management_urls", &settings.management_urls))
            .await?;
        Ok(broker_of(&settings, credentials)?.test().await)
    }

    pub async fn add_connection(&self, actor: &Actor, mut input: ConnectionInput) -> Result<Connection> {
        actor.require(Role::Admin)?;
        input.connection.name = input.connection.name.trim().into();
        check_name(&input.connection.name)?;
        let (settings, credentials) = self.complete(input, None)?;
        let mut change = self.store.begin().await?;
        if !change.save_connection(&ConnectionId::from_random(random()), &settings, &credentials).await? {
            return Err(refused(format!("There is a connection {} already.", settings.name)));
        }
        change.commit(describe(actor, AuditAction::ConnectionAdded, &settings)).await?;
        Ok(settings)
    }

    pub async fn change_connection(&self, actor: &Actor, name: &str, input: ConnectionInput) -> Result<Connection> {
        actor.require(Role::Admin)?;
        let mut change = self.store.begin().await?;
        let saved = change.lock_connection(name).await?.ok_or_else(|| missing(name))?;
        if input.connection.name != name {
            return Err(Problem::invalid("connection.name", "A connection cannot be renamed."));
        }
        let (settings, credentials) = self.complete(input, Some(&saved))?;
        change.save_connection(&saved.id, &settings, &credentials).await?;
        change.commit(describe(actor, AuditAction::ConnectionChanged, &settings)).await?;
        Ok(settings)
    }

    pub async fn delete_connection(&self, actor: &Actor, name: &str) -> Result<()> {
        actor.require(Role::Admin)?;
        let mut change = self.store.begin().await?;
        let saved = change.lock_connection(name).await?.ok_or_else(|| missing(name))?;
        if change.has_active_plan(&saved.id).await? {
            return Err(refused(format!("{name} has an active plan. Let it end, or cancel it.")));
        }
        if change.has_vault_rows_or_rules(&saved.id).await? {
            return Err(refused(format!(
                "{name} has rules, or messages in the vault. Remove the rules, and restore or erase the messages."
            )));
        }
        change.remove_connection(&saved.id).await?;
        change.commit(actor.did(AuditAction::ConnectionDeleted).on_connection(name)).await?;
        self.brokers.lock().remove(name);
        Ok(())
    }
}

fn describe(actor: &Actor, action: AuditAction, settings: &Connection) -> dlqw_domain::audit::AuditEvent {
    actor
        .did(action)
        .on_connection(&settings.name)
        .with("amqp_urls", &settings.amqp_urls)
        .with("management_urls", &settings.management_urls)
        .with("read_only", settings.read_only)
        .with("second_approver_above", settings.second_approver_above)
}
