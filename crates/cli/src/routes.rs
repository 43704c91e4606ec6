//! One method for each route. `dlqw-api` says who may call it.

use dlqw_api::*;
use dlqw_domain::{
    cause::QueueOptions,
    id::{InspectionId, PlanId, TokenId},
    mask::MaskRules,
    plan::{Rate, Settings},
    selection::Selection,
};
use reqwest::Method;

use crate::{Client, Result};

/// Accounts.
impl Client {
    pub async fn login(&self, user: &str, password: &str) -> Result<CreatedToken> {
        self.post(&["login"], &SignIn { user: user.into(), password: password.into() }).await
    }

    /// A client for the same server that acts as this user.
    pub async fn signed_in(&self, user: &str, password: &str) -> Result<Self> {
        self.with_token(&self.login(user, password).await?.secret)
    }

    pub async fn session(&self) -> Result<Session> {
        self.get(&["session"]).await
    }

    pub async fn tokens(&self) -> Result<Vec<Token>> {
        self.get(&["tokens"]).await
    }

    pub async fn create_token(&self, name: &str) -> Result<CreatedToken> {
        self.create_token_for(name, None).await
    }

    pub async fn create_token_for(&self, name: &str, days: Option<u32>) -> Result<CreatedToken> {
        self.post(&["tokens"], &NewToken { name: name.into(), days }).await
    }

    pub async fn revoke_token(&self, id: &TokenId) -> Result<()> {
        self.delete(&["tokens", id.as_str()]).await
    }

    pub async fn users(&self) -> Result<Vec<User>> {
        self.get(&["users"]).await
    }

    pub async fn create_user(&self, user: &NewUser) -> Result<User> {
        self.post(&["users"], user).await
    }
}

/// Connections and their queues.
impl Client {
    pub async fn connections(&self) -> Result<Vec<Connection>> {
        self.get(&["connections"]).await
    }

    pub async fn add_connection(&self, input: &ConnectionInput) -> Result<Connection> {
        self.post(&["connections"], input).await
    }

    pub async fn edit_connection(&self, input: &ConnectionInput) -> Result<Connection> {
        self.put(&["connections", &input.connection.name], input).await
    }

    pub async fn remove_connection(&self, name: &str) -> Result<()> {
        self.delete(&["connections", name]).await
    }

    pub async fn test_connection(&self, input: &ConnectionInput) -> Result<ConnectionTest> {
        self.post(&["connection-tests"], input).await
    }

    pub async fn queues(&self, connection: &str) -> Result<Discovery> {
        self.get(&["connections", connection, "queues"]).await
    }

    pub async fn queue_options(&self, connection: &str, queue: &str) -> Result<QueueOptions> {
        self.find(&["connections", connection, "queue-options"], &QueueQuery { queue: queue.into() }).await
    }

    pub async fn set_queue_options(&self, connection: &str, queue: &str, to: &QueueOptions) -> Result<QueueOptions> {
        let request = self.request(Method::PUT, &["connections", connection, "queue-options"]);
        self.answer(request.query(&QueueQuery { queue: queue.into() }).json(to)).await
    }
}

/// Inspections.
impl Client {
    pub async fn start_inspection(&self, request: &NewInspection) -> Result<Inspection> {
        self.post(&["inspections"], request).await
    }

    pub async fn inspection(&self, id: &InspectionId) -> Result<Inspection> {
        self.get(&["inspections", id.as_str()]).await
    }

    pub async fn cancel_inspection(&self, id: &InspectionId) -> Result<Inspection> {
        self.trigger(&["inspections", id.as_str(), "cancel"]).await
    }

    pub async fn summary(&self, id: &InspectionId, selection: &Selection) -> Result<Summary> {
        self.post(&["inspections", id.as_str(), "summary"], selection).await
    }

    pub async fn groups(&self, id: &InspectionId, query: &GroupQuery) -> Result<Grouping> {
        self.post(&["inspections", id.as_str(), "groups"], query).await
    }

    pub async fn contrast(&self, id: &InspectionId, selection: &Selection) -> Result<Contrast> {
        self.post(&["inspections", id.as_str(), "contrast"], selection).await
    }

    pub async fn fields(&self, id: &InspectionId, selection: &Selection) -> Result<FieldHints> {
        self.post(&["inspections", id.as_str(), "fields"], selection).await
    }

    pub async fn messages(&self, id: &InspectionId, query: &MessageQuery) -> Result<MessagePage> {
        self.post(&["inspections", id.as_str(), "messages"], query).await
    }

    pub async fn message(&self, id: &InspectionId, position: u32) -> Result<MessageView> {
        self.get(&["inspections", id.as_str(), "messages", &position.to_string()]).await
    }

    pub async fn reveal(&self, id: &InspectionId, position: u32) -> Result<RevealedMessage> {
        self.trigger(&["inspections", id.as_str(), "messages", &position.to_string(), "reveal"]).await
    }
}

/// Plans.
impl Client {
    pub async fn create_plan(&self, plan: &NewPlan) -> Result<Plan> {
        self.post(&["plans"], plan).await
    }

    pub async fn plans(&self, query: &PlanQuery) -> Result<PlanPage> {
        self.find(&["plans"], query).await
    }

    pub async fn plan(&self, id: &PlanId) -> Result<Plan> {
        self.get(&["plans", id.as_str()]).await
    }

    pub async fn plan_items(&self, id: &PlanId, query: &ItemQuery) -> Result<ItemPage> {
        self.find(&["plans", id.as_str(), "items"], query).await
    }

    pub async fn change_settings(&self, id: &PlanId, settings: &Settings) -> Result<Plan> {
        self.put(&["plans", id.as_str(), "settings"], settings).await
    }

    pub async fn dry_run(&self, id: &PlanId) -> Result<Plan> {
        self.trigger(&["plans", id.as_str(), "dry-run"]).await
    }

    pub async fn approve(&self, id: &PlanId, approval: &Approve) -> Result<Plan> {
        self.post(&["plans", id.as_str(), "approve"], approval).await
    }

    pub async fn run(&self, id: &PlanId) -> Result<Plan> {
        self.trigger(&["plans", id.as_str(), "run"]).await
    }

    pub async fn pause(&self, id: &PlanId) -> Result<Plan> {
        self.trigger(&["plans", id.as_str(), "pause"]).await
    }

    pub async fn resume(&self, id: &PlanId) -> Result<Plan> {
        self.trigger(&["plans", id.as_str(), "resume"]).await
    }

    pub async fn cancel(&self, id: &PlanId) -> Result<Plan> {
        self.trigger(&["plans", id.as_str(), "cancel"]).await
    }

    pub async fn change_rate(&self, id: &PlanId, rate: Rate) -> Result<Plan> {
        self.put(&["plans", id.as_str(), "rate"], &ChangeRate { rate }).await
    }

    pub async fn plan_rest(&self, id: &PlanId, rest: &PlanRest) -> Result<Plan> {
        self.post(&["plans", id.as_str(), "rest"], rest).await
    }
}

/// The whole installation.
impl Client {
    pub async fn status(&self) -> Result<Status> {
        self.get(&["status"]).await
    }

    pub async fn pause_all(&self, paused: bool) -> Result<Status> {
        self.put(&["status", "paused"], &PauseAll { paused }).await
    }

    pub async fn masking(&self) -> Result<MaskRules> {
        self.get(&["masking"]).await
    }

    pub async fn set_masking(&self, rules: &MaskRules) -> Result<MaskRules> {
        self.put(&["masking"], rules).await
    }

    pub async fn preview_masking(&self, sample: &MaskSample) -> Result<MaskPreview> {
        self.post(&["masking", "preview"], sample).await
    }

    pub async fn audit(&self, query: &AuditQuery) -> Result<AuditPage> {
        self.find(&["audit"], query).await
    }

    pub async fn openapi(&self) -> Result<serde_json::Value> {
        self.get(&["openapi.json"]).await
    }
}
