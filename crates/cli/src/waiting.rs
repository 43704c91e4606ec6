//! Following work that goes on in the server or a worker.

use std::time::Duration;

use dlqw_api::{Inspection, Plan};
use dlqw_domain::{
    id::{InspectionId, PlanId},
    plan::PlanState,
};
use tokio::time::{Instant, sleep};

use crate::{Client, Result};

const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// Nothing more will happen to it unless somebody acts.
pub fn is_at_rest(plan: &Plan) -> bool {
    !matches!(plan.state, PlanState::Queued | PlanState::Running)
}

impl Client {
    /// Polls until the read is over, however it ends. `progress` sees every answer.
    pub async fn follow_inspection(&self, id: &InspectionId, progress: impl FnMut(&Inspection)) -> Result<Inspection> {
        poll(|| self.inspection(id), progress, |inspection| inspection.state.is_over()).await
    }

    /// Polls until the plan is neither queued nor running. `progress` sees every answer.
    pub async fn follow_plan(&self, id: &PlanId, progress: impl FnMut(&Plan)) -> Result<Plan> {
        poll(|| self.plan(id), progress, is_at_rest).await
    }
}

async fn poll<T, F: Future<Output = Result<T>>>(
    fetch: impl Fn() -> F,
    mut progress: impl FnMut(&T),
    is_over: impl Fn(&T) -> bool,
) -> Result<T> {
    let started = Instant::now();
    loop {
        let latest = fetch().await?;
        progress(&latest);
        if is_over(&latest) {
            return Ok(latest);
        }
        // Short work is seen to end at once, and long work costs the server little.
        sleep((started.elapsed() / 50).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
    }
}
