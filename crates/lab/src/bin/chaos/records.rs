//! Reads what the product says about one queue: its plans' items and its audit trail.

use anyhow::{Context, Result};
use dlqw_api::{AuditEntry, AuditQuery, ItemQuery, Plan, PlanItem, PlanQuery};
use dlqw_domain::audit::AuditAction;
use dlqw_domain::plan::{Action, Outcome};
use dlqw_lab::product::Console;

use crate::ledger::Records;

/// Newest first.
pub async fn plans(console: &Console, queue: &str) -> dlqw_cli::Result<Vec<Plan>> {
    Ok(console.client.plans(&PlanQuery { queue: Some(queue.into()), ..Default::default() }).await?.plans)
}

/// Each item's replay id, the number of its message, and its outcome.
pub async fn items(console: &Console, plan: &Plan) -> Result<Vec<(String, usize, Outcome)>> {
    let page = console.client.plan_items(&plan.id, &ItemQuery { limit: Some(5000), ..Default::default() }).await?;
    let entry = |item: PlanItem| {
        let number = item.message_id.context("an item does not name its message")?.parse()?;
        Ok((format!("{}.{}", plan.id, item.number), number, item.outcome))
    };
    page.items.into_iter().map(entry).collect()
}

pub async fn read(console: &Console, queue: &str) -> Result<Records> {
    let mut records = Records::default();
    for plan in plans(console, queue).await?.iter().filter(|plan| plan.action == Action::Replay) {
        records
            .items
            .extend(items(console, plan).await?.into_iter().map(|(id, number, outcome)| (id, (number, outcome))));
    }
    let action = Some(AuditAction::MessagesRenewed);
    let query = AuditQuery { queue: Some(queue.into()), action, limit: Some(1000), ..Default::default() };
    records.at_risk = left_at_risk(&console.client.audit(&query).await?.entries)?;
    Ok(records)
}

/// A renewal that finished excuses nothing.
fn left_at_risk(newest_first: &[AuditEntry]) -> Result<Vec<usize>> {
    let mut unfinished = Vec::new();
    for AuditEntry { details, plan, .. } in newest_first.iter().rev() {
        if details.get("stage").is_some_and(|stage| stage == "started") {
            let at_risk = details.get("at_risk").and_then(|count| count.as_u64());
            unfinished.push((plan, at_risk.context("a renewal does not say how many are at risk")?));
        } else {
            let start = unfinished.iter().rposition(|(started_by, _)| *started_by == plan);
            unfinished.remove(start.context("a renewal finished that never started")?);
        }
    }
    Ok(unfinished.into_iter().map(|(_, at_risk)| at_risk as usize).collect())
}
