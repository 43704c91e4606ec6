//! The rounds in which messages pass through the vault: parking, restoring, and a rule's retries.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use dlqw_api::{InspectionState, MessageQuery, NewRule};
use dlqw_domain::plan::{Action, Outcome};
use dlqw_domain::rule::RuleSettings;
use dlqw_domain::vault::{Reason, Shelf};
use dlqw_lab::broker::{Broker, Route};
use dlqw_lab::product::Console;
use serde_json::Value;
use tokio::time::sleep;

use crate::ledger::Records;
use crate::operator::{Operator, PATIENCE, persist};
use crate::records;
use crate::schedule::LEASE;

const UNCERTAIN_HEADER: &str = "x-dlq-workbench-vault-uncertain";
const REASON_HEADER: &str = "x-dlq-workbench-vault-reason";

/// Nothing consumes the origin, so each message is retried once and stays there.
pub async fn create_rule(console: &Console, queue: &str) -> Result<()> {
    let settings = RuleSettings { backoff_seconds: 0, ..RuleSettings::default() };
    console
        .client
        .create_rule(&NewRule { connection: console.connection.clone(), queue: queue.into(), settings })
        .await?;
    Ok(())
}

/// Waits until the rule has dealt with every message without anybody's help, and removes it.
pub async fn let_rule_finish(console: &Console, broker: &Broker, route: &Route, count: usize) -> Result<()> {
    let rule = async || {
        let rules = persist("list the rules", async || console.client.rules().await.map(Ok)).await?;
        rules.into_iter().find(|rule| rule.queue == route.dlq).context("the rule is gone")
    };
    let (started, mut latest, mut changed_at) = (Instant::now(), None, Instant::now());
    loop {
        let now = (rule().await?, broker.depth(&route.dlq).await?, broker.depth(&route.origin).await?);
        let (rule, queued, retried) = now.clone();
        if latest.replace(now.clone()) != Some(now) {
            changed_at = Instant::now();
        }
        // A worker that has lost its lease may have a little more to do.
        if queued == 0
            && rule.waiting == 0
            && retried + rule.parked as usize >= count
            && changed_at.elapsed() > LEASE / 2
        {
            return persist("remove the rule", async || console.client.remove_rule(&rule.id).await.map(Ok)).await;
        }
        ensure!(
            started.elapsed() < PATIENCE,
            "with {queued} queued and {retried} retried, the rule is stuck: {rule:?}"
        );
        sleep(LEASE / 30).await;
    }
}

/// Adds the vault's rows to the records, and which messages are said to be perhaps in two places.
pub async fn add_to(records: &mut Records, operator: &Operator<'_>) -> Result<()> {
    let Operator { console, queue, .. } = *operator;
    for &shelf in Shelf::ALL {
        let shelf = persist("inspect the vault", async || console.inspect_vault(queue, shelf).await.map(Ok)).await?;
        ensure!(shelf.state == InspectionState::Complete, "the vault could not be read: {shelf:?}");
        let mut offset = 0;
        while u64::from(offset) < shelf.read {
            let query = MessageQuery { offset, limit: Some(5000), with_content: true, ..Default::default() };
            for row in console.client.messages(&shelf.id, &query).await?.messages {
                let number = row.message_id.context("a row has lost its id")?.parse()?;
                let [headers, body] = [row.headers, row.body].map(|json| json.map(|json| json.get().parse::<Value>()));
                let (headers, body) = (headers.context("a row has no headers")??, body.context("a row has no body")??);
                ensure!(body["number"] == number, "the body of message {number} has changed");
                let is_kept_copy = headers[REASON_HEADER] == Reason::Replayed.as_str();
                if is_kept_copy { &mut records.retried } else { &mut records.rows }.push(number);
                if headers.get(UNCERTAIN_HEADER).is_some() || headers[REASON_HEADER] == Reason::UncertainSend.as_str() {
                    records.uncertain_rows.push(number);
                }
                offset += 1;
            }
        }
    }

    // A restore lists its doubts in the plan, and the row may not repeat them.
    for plan in records::plans(console, queue).await?.iter().filter(|plan| plan.action == Action::Restore) {
        for (_, number, outcome) in records::items(console, plan).await? {
            if outcome == Outcome::Uncertain && !records.uncertain_rows.contains(&number) {
                records.uncertain_rows.push(number);
            }
        }
    }
    Ok(())
}
