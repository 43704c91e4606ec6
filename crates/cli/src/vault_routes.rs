//! The routes of the vault, of files and of rules.

use dlqw_api::*;
use dlqw_domain::id::{InspectionId, RuleId};
use reqwest::{Body, Method, RequestBuilder, Response};

use crate::{Client, Result};

/// An export on its way.
pub struct Download {
    client: Client,
    response: Response,
}

impl Download {
    /// The next piece, or `None` after the last. An export that the server cut short is an error.
    pub async fn piece(&mut self) -> Result<Option<Vec<u8>>> {
        let piece = self.response.chunk().await.map_err(|error| self.client.unreachable(&error))?;
        Ok(piece.map(Vec::from))
    }

    pub async fn whole(self) -> Result<Vec<u8>> {
        Ok(self.response.bytes().await.map_err(|error| self.client.unreachable(&error))?.into())
    }
}

/// The vault, and the other ways out of a queue.
impl Client {
    pub async fn vault(&self) -> Result<Vault> {
        self.get(&["vault"]).await
    }

    pub async fn start_vault_inspection(&self, request: &NewVaultInspection) -> Result<Inspection> {
        self.post(&["vault", "inspections"], request).await
    }

    pub async fn create_park(&self, plan: &NewPark) -> Result<Plan> {
        self.post(&["plans", "park"], plan).await
    }

    pub async fn create_edit(&self, plan: &NewEdit) -> Result<Plan> {
        self.post(&["plans", "edit"], plan).await
    }

    pub async fn export(&self, id: &InspectionId, export: &Export) -> Result<Download> {
        let request = self.request(Method::POST, &["inspections", id.as_str(), "export"]).json(export);
        self.download(request).await
    }

    pub(crate) async fn download(&self, request: RequestBuilder) -> Result<Download> {
        Ok(Download { client: self.clone(), response: self.send(request).await? })
    }

    /// `file` is a raw export: bytes, or a `tokio::fs::File`, which is streamed.
    pub async fn import(&self, connection: &str, queue: &str, file: impl Into<Body>) -> Result<Imported> {
        let request = self.request(Method::POST, &["connections", connection, "import"]);
        self.answer(request.query(&QueueQuery { queue: queue.into() }).body(file)).await
    }
}

/// Rules.
impl Client {
    pub async fn rules(&self) -> Result<Vec<Rule>> {
        self.get(&["rules"]).await
    }

    pub async fn preview_rule(&self, rule: &NewRule) -> Result<RulePreview> {
        self.post(&["rules", "preview"], rule).await
    }

    pub async fn create_rule(&self, rule: &NewRule) -> Result<Rule> {
        self.post(&["rules"], rule).await
    }

    pub async fn pause_rule(&self, id: &RuleId, paused: bool) -> Result<Rule> {
        self.put(&["rules", id.as_str(), "paused"], &PauseRule { paused }).await
    }

    pub async fn remove_rule(&self, id: &RuleId) -> Result<()> {
        self.delete(&["rules", id.as_str()]).await
    }
}
