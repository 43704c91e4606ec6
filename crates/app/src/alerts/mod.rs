//! Alert channels. `raise` decides what they are told, and `deliver` tells them.

mod deliver;
mod raise;

pub(crate) use raise::{MOST_CAUSES, MetCause};

use base64::{Engine, prelude::BASE64_STANDARD};
use dlqw_api::{AlertDelivery, AlertKind, Channel, ChannelFormat, ChannelInput, ChannelSettings, Problem};
use dlqw_domain::{
    audit::{AuditAction, AuditEvent},
    id::ChannelId,
    role::Role,
};
use dlqw_store::{Alarm, Receiver, StoredChannel, random};

use crate::{Actor, App, Result, check_label, not_found, outbound};

fn view(StoredChannel { id, settings, receiver }: StoredChannel) -> Channel {
    let host = outbound::web_url(&receiver.url).and_then(|url| url.host_str().map(str::to_owned)).unwrap_or_default();
    Channel { id, settings, host, signing_secret: None }
}

fn event(actor: &Actor, action: AuditAction, channel: &Channel) -> AuditEvent {
    actor.did(action).with("channel", &channel.id).with("host", &channel.host).with("settings", &channel.settings)
}

fn check_url(url: &str) -> Result<String> {
    let expected = || Problem::invalid("url", "Expected a URL that starts with https:// or http://");
    outbound::web_url(url).map(String::from).ok_or_else(expected)
}

impl App {
    pub async fn channels(&self, actor: &Actor) -> Result<Vec<Channel>> {
        actor.require(Role::Admin)?;
        Ok(self.store.channels().await?.into_iter().map(view).collect())
    }

    async fn channel(&self, actor: &Actor, id: &ChannelId) -> Result<StoredChannel> {
        actor.require(Role::Admin)?;
        let found = self.store.channels().await?.into_iter().find(|channel| channel.id == *id);
        found.ok_or_else(|| not_found(format!("There is no channel {id}.")))
    }

    async fn check_channel(&self, settings: &mut ChannelSettings) -> Result<()> {
        settings.name = check_label("settings.name", &settings.name)?.into();
        settings.kinds.retain(|kind| *kind != AlertKind::Test);
        settings.kinds.sort();
        settings.kinds.dedup();
        for name in [&mut settings.connection, &mut settings.queue] {
            *name = name.take().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty());
        }
        let lacks = |kind, threshold: Option<u64>| settings.kinds.contains(&kind) && threshold.is_none();
        let (field, why) = match &settings.connection {
            _ if settings.kinds.is_empty() => ("kinds", "Choose at least one kind of alert.".into()),
            _ if lacks(AlertKind::Depth, settings.depth_above) => {
                ("depth_above", "Give the depth to alert above.".into())
            }
            _ if lacks(AlertKind::Growth, settings.growth_above) => {
                ("growth_above", "Give the growth in ten minutes to alert above.".into())
            }
            Some(name) if self.store.connection(name).await?.is_none() => {
                ("connection", format!("There is no connection {name}."))
            }
            _ => return Ok(()),
        };
        Err(Problem::invalid(&format!("settings.{field}"), why))
    }

    async fn save_channel(&self, actor: &Actor, action: AuditAction, mut stored: StoredChannel) -> Result<Channel> {
        self.check_channel(&mut stored.settings).await?;
        let mut change = self.store.begin().await?;
        change.save_channel(&stored).await?;
        let channel = view(stored);
        change.commit(event(actor, action, &channel)).await?;
        Ok(channel)
    }

    pub async fn add_channel(&self, actor: &Actor, input: ChannelInput) -> Result<Channel> {
        actor.require(Role::Admin)?;
        let receiver = Receiver { url: check_url(&input.url.unwrap_or_default())?, signing_key: random() };
        let signing_secret = (input.settings.format == ChannelFormat::Webhook)
            .then(|| format!("whsec_{}", BASE64_STANDARD.encode(receiver.signing_key)));
        let stored = StoredChannel { id: ChannelId::from_random(random()), settings: input.settings, receiver };
        Ok(Channel { signing_secret, ..self.save_channel(actor, AuditAction::ChannelAdded, stored).await? })
    }

    pub async fn change_channel(&self, actor: &Actor, id: &ChannelId, input: ChannelInput) -> Result<Channel> {
        let mut stored = self.channel(actor, id).await?;
        if input.settings.format != stored.settings.format {
            return Err(Problem::invalid("settings.format", "A channel keeps its format. Add a new one instead."));
        }
        if let Some(url) = input.url.filter(|url| !url.trim().is_empty()) {
            stored.receiver.url = check_url(&url)?;
        }
        self.save_channel(actor, AuditAction::ChannelChanged, StoredChannel { settings: input.settings, ..stored })
            .await
    }

    pub async fn delete_channel(&self, actor: &Actor, id: &ChannelId) -> Result<()> {
        let (channel, mut change) = (view(self.channel(actor, id).await?), self.store.begin().await?);
        change.remove_channel(id).await?;
        Ok(change.commit(event(actor, AuditAction::ChannelDeleted, &channel)).await?)
    }

    pub async fn test_channel(&self, actor: &Actor, id: &ChannelId) -> Result<AlertDelivery> {
        let (channel, mut change) = (view(self.channel(actor, id).await?), self.store.begin().await?);
        let text = format!("{} is testing the channel {}. Nothing is wrong.", actor.name, channel.settings.name);
        let alert = raise::alert(AlertKind::Test, None, text, self.config.public_url.clone().map(String::from));
        let alert = change.add_alert(&Alarm { channel: id.clone(), alert, once: None }).await?;
        change.commit(event(actor, AuditAction::ChannelTested, &channel)).await?;
        self.store.deliveries(Some(&alert)).await?.pop().ok_or_else(|| not_found("The channel has been deleted."))
    }

    pub async fn alerts(&self, actor: &Actor) -> Result<Vec<AlertDelivery>> {
        actor.require(Role::Admin)?;
        Ok(self.store.deliveries(None).await?)
    }
}
