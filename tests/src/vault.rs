//! The steps that lead into and out of the vault, for what [`DLQ`] holds.

use dlqw_api::{Inspection, InspectionState, NewPark, NewPlan, NewVaultInspection, Plan};
use dlqw_domain::{
    plan::{Action, Settings},
    selection::Selection,
    vault::{Reason, Shelf},
};

use crate::{App, CONNECTION, DLQ, full_speed, in_time};

impl App {
    pub async fn inspect_shelf(&self, shelf: Shelf) -> Inspection {
        let request = NewVaultInspection { connection: CONNECTION.into(), queue: DLQ.into(), shelf };
        let started = self.operator.start_vault_inspection(&request).await.unwrap();
        let ended = in_time("the inspection", self.operator.follow_inspection(&started.id, |_| ())).await.unwrap();
        assert_eq!(ended.state, InspectionState::Complete, "{ended:#?}");
        ended
    }

    /// The `n` of each message on the shelf, in its order.
    pub async fn shelved(&self, shelf: Shelf) -> Vec<u64> {
        let messages = self.messages(&self.inspect_shelf(shelf).await).await;
        let number = |body: &str| body.parse::<serde_json::Value>().unwrap()["n"].as_u64().unwrap();
        messages.iter().map(|message| number(message.body.as_ref().unwrap().get())).collect()
    }

    /// How many the vault holds on each shelf for each reason, sorted.
    pub async fn holdings(&self) -> Vec<(Shelf, Reason, u64)> {
        let holdings = self.viewer.vault().await.unwrap().holdings;
        let mut counts = Vec::from_iter(holdings.iter().map(|it| (it.shelf, it.reason, it.count)));
        counts.sort();
        counts
    }

    pub async fn try_plan_to(&self, action: Action, of: &Inspection, selection: Selection) -> dlqw_cli::Result<Plan> {
        let plan = NewPlan { action, inspection: of.id.clone(), selection, settings: full_speed() };
        self.operator.create_plan(&plan).await
    }

    /// Plans, approves and runs the action. It must be done to every selected message.
    pub async fn carry_out(&self, action: Action, of: &Inspection, selection: Selection) -> Plan {
        self.completed(&self.launch(&self.try_plan_to(action, of, selection).await.unwrap()).await).await
    }

    pub async fn try_plan_whole_park(&self, settings: Settings) -> dlqw_cli::Result<Plan> {
        self.operator.create_park(&NewPark { connection: CONNECTION.into(), queue: DLQ.into(), settings }).await
    }
}
