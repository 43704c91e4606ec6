//! The product's side of each measurement, as a client sees it.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use dlqw_api::{Inspection, InspectionState};
use dlqw_domain::plan::{Action, Rate, Settings};
use dlqw_lab::broker::Route;
use dlqw_lab::product::Rig;
use dlqw_lab::until;

use crate::report::rate;

pub struct Read {
    pub inspection: Inspection,
    pub per_second: f64,
    pub first_causes: Duration,
}

pub struct Replay {
    /// Making the plan, its dry run and its approval.
    pub preparation: Duration,
    pub per_second: f64,
}

pub async fn inspect(rig: &Rig, route: &Route, count: usize) -> Result<Read> {
    let (client, started) = (&rig.console.client, Instant::now());
    let id = rig.console.start_inspection(&route.dlq).await?.id;
    let has_causes = async || Ok(!client.summary(&id, &Default::default()).await?.causes.is_empty());
    until("the first causes", Duration::from_secs(60), has_causes).await?;
    let first_causes = started.elapsed();
    let inspection = client.follow_inspection(&id, |_| ()).await?;
    let per_second = rate(count, started);
    let is_whole = inspection.state == InspectionState::Complete && inspection.read == count as u64;
    ensure!(is_whole, "the inspection did not read all {count} messages: {inspection:?}");
    Ok(Read { inspection, per_second, first_causes })
}

/// Parks the whole queue, and returns messages a second.
pub async fn park(rig: &Rig, route: &Route, count: usize) -> Result<f64> {
    let plan = rig.console.make_ready(&rig.console.draft_whole_park(&route.dlq, Settings::default()).await?).await?;
    ensure!(plan.count == count as u64, "the plan is for {} of {count} messages", plan.count);
    let started = Instant::now();
    rig.console.run_to_completion(&plan).await?;
    let per_second = rate(count, started);
    ensure!(rig.broker.depth(&route.dlq).await? == 0, "parking left messages in the queue");
    Ok(per_second)
}

pub async fn replay(rig: &Rig, route: &Route, inspection: &Inspection) -> Result<Replay> {
    let count = inspection.read as usize;
    rig.broker.await_depth(&route.dlq, count).await?;
    let settings = Settings { rate: Rate(None), canary: Some(0), ..Settings::default() };
    let started = Instant::now();
    let plan = rig.console.make_ready(&rig.console.draft(Action::Replay, inspection, settings).await?).await?;
    let preparation = started.elapsed();

    rig.broker.await_depth(&route.dlq, count).await?;
    let started = Instant::now();
    rig.console.run_to_completion(&plan).await?;
    let per_second = rate(count, started);
    let depths = (rig.broker.depth(&route.dlq).await?, rig.broker.depth(&route.origin).await?);
    ensure!(depths == (0, count), "after a replay of {count}, the source and the target hold {depths:?}");
    Ok(Replay { preparation, per_second })
}
