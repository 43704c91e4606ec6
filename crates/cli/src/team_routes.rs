//! The routes of a team's set-up: people, notes, Trello, alerts and the audit's export.

use dlqw_api::*;
use dlqw_domain::id::{ChannelId, InspectionId};
use reqwest::Method;

use crate::{Client, Download, Result};

/// People.
impl Client {
    pub async fn set_access(&self, user: &str, access: &Access) -> Result<User> {
        self.put(&["users", user], access).await
    }

    pub async fn reset_password(&self, user: &str, password: &str) -> Result<()> {
        let request = self.request(Method::PUT, &["users", user, "password"]);
        self.send(request.json(&ResetPassword { password: password.into() })).await.map(drop)
    }

    pub async fn change_password(&self, current: &str, password: &str) -> Result<Session> {
        self.put(&["session", "password"], &ChangePassword { current: current.into(), password: password.into() }).await
    }

    pub async fn export_audit(&self, export: &AuditExport) -> Result<Download> {
        self.download(self.request(Method::POST, &["audit", "export"]).json(export)).await
    }
}

/// Notes and cards.
impl Client {
    pub async fn cause_records(&self, connection: &str, queue: &str) -> Result<Vec<CauseRecord>> {
        self.find(&["connections", connection, "causes"], &QueueQuery { queue: queue.into() }).await
    }

    pub async fn set_note(&self, connection: &str, note: &NewNote) -> Result<()> {
        self.send(self.request(Method::PUT, &["connections", connection, "cause-note"]).json(note)).await.map(drop)
    }

    pub async fn trello(&self) -> Result<Option<Trello>> {
        self.get(&["trello"]).await
    }

    pub async fn forget_trello(&self) -> Result<()> {
        self.delete(&["trello"]).await
    }

    pub async fn set_trello(&self, input: &TrelloInput) -> Result<Trello> {
        self.put(&["trello"], input).await
    }

    pub async fn find_cards(&self, id: &InspectionId, about: &CardSubject) -> Result<Cards> {
        self.post(&["inspections", id.as_str(), "cards", "search"], about).await
    }

    pub async fn create_card(&self, id: &InspectionId, about: &CardSubject) -> Result<Card> {
        self.post(&["inspections", id.as_str(), "cards"], about).await
    }
}

/// Alerts.
impl Client {
    pub async fn add_channel(&self, input: &ChannelInput) -> Result<Channel> {
        self.post(&["alert-channels"], input).await
    }

    pub async fn channels(&self) -> Result<Vec<Channel>> {
        self.get(&["alert-channels"]).await
    }

    pub async fn remove_channel(&self, id: &ChannelId) -> Result<()> {
        self.delete(&["alert-channels", id.as_str()]).await
    }

    pub async fn test_channel(&self, id: &ChannelId) -> Result<AlertDelivery> {
        self.trigger(&["alert-channels", id.as_str(), "test"]).await
    }

    pub async fn alerts(&self) -> Result<Vec<AlertDelivery>> {
        self.get(&["alerts"]).await
    }
}
