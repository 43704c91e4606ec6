//! Connections to brokers.

use std::{collections::HashMap, sync::Arc};

use dlqw_api::{Connection, ConnectionInput, ConnectionTest, Problem};
use dlqw_broker::Broker;
use dlqw_domain::{audit::AuditAction, id::ConnectionId, role::Role};
use dlqw_store::{StoredConnection, random};
use parking_lot::Mutex;

use crate::{
    Actor, App, Result,
    brokers::{broker_of, describe},
    not_found, refused,
};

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

fn check_name(name: &str) -> Result<()> {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    if name.len() <= 64 && name.starts_with(|first: char| first.is_ascii_alphanumeric()) && name.chars().all(is_allowed)
    {
        return Ok(());
    }
    Err(Problem::invalid("connection.name", "Expected a letter or digit, then up to 63 letters, digits and - _ ."))
}

impl App {
    pub(crate) async fn connection_for(&self, actor: &Actor, name: &str) -> Result<StoredConnection> {
        self.store.connection(name).await?.filter(|_| actor.sees(name)).ok_or_else(|| missing(name))
    }

    /// For the workbench's own work, and where the actor's access has been checked.
    pub(crate) async fn connect(&self, name: &str) -> Result<Connected> {
        self.connect_for(&Actor::system(), name).await
    }

    pub(crate) async fn connect_for(&self, actor: &Actor, name: &str) -> Result<Connected> {
        let stored = self.connection_for(actor, name).await?;
        let version = (stored.id.clone(), stored.revision);
        let known =
            self.brokers.lock().get(name).filter(|(known, _)| *known == version).map(|(_, broker)| broker.clone());
        let broker = known.map_or_else(|| broker_of(&stored.settings, self.store.credentials(&stored)?), Ok)?;
        self.brokers.lock().insert(name.into(), (version, broker.clone()));
        Ok(Connected { id: stored.id, settings: stored.settings, broker })
    }

    pub async fn connections(&self, actor: &Actor) -> Result<Vec<Connection>> {
        let all = self.store.connections().await?.into_iter().map(|stored| stored.settings);
        Ok(all.filter(|connection| actor.sees(&connection.name)).collect())
    }

    pub async fn test_connection(&self, actor: &Actor, input: ConnectionInput) -> Result<ConnectionTest> {
        actor.require(Role::Admin)?;
        let saved = self.store.connection(input.connection.name.trim()).await?;
        let (settings, credentials) = self.complete(input, saved.as_ref())?;
        let mut event = actor.did(AuditAction::ConnectionTested);
        event.connection = saved.map(|saved| saved.settings.name);
        self.store.audit(describe(event, &settings)).await?;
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
        change
            .commit(describe(actor.did(AuditAction::ConnectionAdded).on_connection(&settings.name), &settings))
            .await?;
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
        change.commit(describe(actor.did(AuditAction::ConnectionChanged).on_connection(name), &settings)).await?;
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
