//! Trello: its settings, and the cards of messages and causes. Nothing else ever waits for it.

mod client;
mod settings;
mod subject;

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use dlqw_api::{Card, CardSubject, Cards};
use dlqw_domain::{audit::AuditAction, id::InspectionId, role::Role};
use parking_lot::Mutex;

use self::{client::Client, settings::Settings, subject::Subject};
use crate::{Actor, App, Result, refused};

const FRESH_FOR: Duration = Duration::from_secs(30);

/// What Trello said of each subject lately. Its rate limit bounds the size.
pub(crate) type RecentCards = Mutex<HashMap<String, (Instant, Vec<Card>)>>;

impl App {
    async fn prepare_card(&self, actor: &Actor, id: &InspectionId, about: CardSubject) -> Result<(Settings, Subject)> {
        let entry = self.current_inspection(actor, id).await?;
        let settings: Settings =
            self.store.trello().await?.ok_or_else(|| refused("An admin must set up Trello first."))?;
        let subject = Subject::of(self, entry, &settings.shown.board_id, about).await?;
        Ok((settings, subject))
    }

    pub async fn find_cards(&self, actor: &Actor, id: &InspectionId, about: CardSubject) -> Result<Cards> {
        let (settings, subject) = self.prepare_card(actor, id, about).await?;
        let ours = self.store.card(&subject.key).await?;
        let recent = {
            let mut recent = self.recent_cards.lock();
            recent.retain(|_, (at, _)| at.elapsed() < FRESH_FOR);
            recent.get(&subject.key).map(|(_, cards)| cards.clone())
        };
        if let Some(cards) = recent.filter(|cards| ours.iter().all(|ours| cards.iter().any(|card| card.id == ours.id)))
        {
            return Ok(Cards { cards, fault: None });
        }
        Ok(match self.ask_for_cards(&settings, &subject, ours.as_ref()).await {
            Ok(cards) => {
                self.recent_cards.lock().insert(subject.key, (Instant::now(), cards.clone()));
                Cards { cards, fault: None }
            }
            Err(problem) => Cards { cards: Vec::from_iter(ours), fault: Some(problem.message) },
        })
    }

    async fn ask_for_cards(&self, settings: &Settings, subject: &Subject, ours: Option<&Card>) -> Result<Vec<Card>> {
        let client = Client { app: self, credentials: &settings.credentials };
        let mut cards = match &subject.search {
            Some(id) => client.search(&settings.shown.board_id, id).await?,
            None => Vec::new(),
        };
        // The search lags behind new cards.
        if let Some(ours) = ours.filter(|ours| cards.iter().all(|card| card.id != ours.id)) {
            match client.card(&ours.id).await? {
                Some(card) => cards.insert(0, card),
                None => self.store.forget_card(&subject.key).await?,
            }
        }
        Ok(cards)
    }

    pub async fn create_card(&self, actor: &Actor, id: &InspectionId, about: CardSubject) -> Result<Card> {
        actor.require(Role::Operator)?;
        let (settings, subject) = self.prepare_card(actor, id, about).await?;
        let (app, created) = (self.clone(), actor.did(AuditAction::CardCreated));
        self.detached(async move {
            let client = Client { app: &app, credentials: &settings.credentials };
            if let Some(ours) = app.store.card(&subject.key).await? {
                match client.card(&ours.id).await?.filter(|card| !card.archived) {
                    Some(card) => return Ok(card),
                    None => app.store.forget_card(&subject.key).await?,
                }
            }
            if !app.store.reserve_card(&subject.key).await? {
                return Err(refused("A card for this is being made. Look again in a moment."));
            }
            let shown = &settings.shown;
            let card = serde_json::json!({"idList": shown.list_id, "idLabels": shown.label_ids, "pos": "top",
                "name": subject.name, "desc": subject.description});
            let card = match client.create(&card).await {
                Ok(card) => Card { list: Some(shown.list_name.clone()), ..card },
                Err(problem) => return app.store.forget_card(&subject.key).await.map(|()| Err(problem))?,
            };
            let mut change = app.store.begin().await?;
            change.remember_card(&subject.key, &card).await?;
            change.commit(subject.entry.event(created).with("cause", subject.cause).with("card", &card.id)).await?;
            Ok(card)
        })
        .await
    }
}
