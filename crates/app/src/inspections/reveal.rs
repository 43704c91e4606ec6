//! Shows an admin one raw message. No raw message is kept, so it is read from the broker again.

use base64::{Engine, prelude::BASE64_STANDARD};
use dlqw_api::{Problem, ProblemKind, RevealedMessage};
use dlqw_domain::{
    audit::AuditAction,
    id::InspectionId,
    message::{Message, MessageHash},
    role::Role,
};
use serde_json::value::RawValue;

use crate::{
    Actor, App, Result, compute, not_found,
    reading::{Look, Place, Purpose},
};

impl App {
    pub async fn reveal(&self, actor: &Actor, id: &InspectionId, position: u32) -> Result<RevealedMessage> {
        actor.require(Role::Admin)?;
        let entry = self.current_inspection(actor, id).await?;
        let hash = entry.snapshot.hash_at(position).ok_or_else(|| super::no_message(position))?;
        let connection = self.connect(&entry.place.connection.settings.name).await?;
        let place = Place { connection, ..entry.place.clone() };
        let message = self.detached(self.clone().find(place, actor.name.clone(), hash)).await?;
        self.store.audit(entry.event(actor.did(AuditAction::MessageRevealed)).with("position", position)).await?;

        let body_base64 = BASE64_STANDARD.encode(&message.body);
        let revealed = compute(move || dlqw_payload::reveal(&message)).await?;
        let json = |text| {
            RawValue::from_string(text)
                .map_err(|_| Problem::new(ProblemKind::Internal, "The message could not be shown."))
        };
        let (properties, headers) = (json(revealed.properties)?, json(revealed.headers)?);
        Ok(RevealedMessage { properties, headers, body: revealed.body.map(json).transpose()?, body_base64 })
    }

    async fn find(self, place: Place, actor: String, hash: MessageHash) -> Result<Message> {
        let purpose = Purpose::of_person("a reveal", &actor);
        let look = Look::open(&self, &place, purpose, &|_| ()).await?;
        let (key, mut found) = (self.store.message_hash_key(), None);
        let scanned = look.scan(|deliveries| {
            let mut messages = deliveries.iter().map(|delivery| &delivery.message);
            found = messages.find(|message| MessageHash::of(message, &key) == hash).cloned();
            found.is_none()
        });
        let scanned = scanned.await;
        look.close(scanned.is_err()).await?;
        let why = scanned?.unwrap_or("It has left the queue.");
        found.ok_or_else(|| not_found(format!("The message was not found. {why}")))
    }
}
