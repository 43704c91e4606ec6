use anyhow::Result;
use clap::Args;
use dlqw_api::{ItemPage, ItemQuery, PlanQuery};
use dlqw_cli::Client;
use dlqw_domain::{
    id::PlanId,
    plan::{Outcome, PlanState},
    text::thousands,
};

use crate::{
    output::{Output, or_dash},
    values::{number, show_time, word},
};

const ITEMS_A_REQUEST: u64 = 5000;

#[derive(Args)]
pub struct Plans {
    #[arg(long, value_parser = word(PlanState::ALL))]
    state: Option<PlanState>,
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,
    #[arg(long)]
    connection: Option<String>,
    #[arg(long)]
    queue: Option<String>,
    /// Only plans older than this one
    #[arg(long, value_name = "ID")]
    before: Option<PlanId>,
}

impl Plans {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let Self { state, owner, connection, queue, before } = self;
        let query = PlanQuery { state, open: None, owner, connection, queue, before };
        let (found, status) = tokio::try_join!(client.plans(&query), client.status())?;
        output.show(&found, |page, found| {
            let rows = found.plans.iter().map(|plan| {
                let names = [plan.id.as_str(), plan.state.as_str(), &plan.connection, &plan.queue, &plan.owner];
                let counts = [plan.count, plan.tally.done, plan.tally.failed, plan.tally.uncertain];
                names.map(String::from).into_iter().chain(counts.map(thousands)).chain([show_time(plan.created_at)])
            });
            let headings =
                ["ID", "STATE", "CONNECTION", "QUEUE", "OWNER", ">COUNT", ">DONE", ">FAILED", ">UNCERTAIN", "CREATED"];
            page.table(&headings, rows, "No plan matches.");
        })?;
        if let Some(next) = found.next {
            output.hint(&format!("For older plans, add --before {next}"));
        }
        if status.workers_alive == 0 {
            output.hint("No worker is alive, so no plan can run.");
        }
        Ok(())
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  dlqw plan items plan_7h2k9m4qx0za --outcome uncertain")]
pub struct Items {
    id: PlanId,
    /// sent, failed, failed-again, not-found, not-attempted, sending or uncertain
    #[arg(long, value_parser = word(Outcome::ALL))]
    outcome: Option<Outcome>,
    /// List only this many
    #[arg(long, value_name = "N", value_parser = number::<u64>)]
    limit: Option<u64>,
}

impl Items {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        output.show(&self.fetch(client).await?, |page, found| {
            let rows = found.items.iter().map(|item| {
                let names = [&item.message_id, &item.correlation_id, &item.why].map(|text| or_dash(text.as_ref()));
                [item.number.to_string(), item.outcome.to_string(), item.target.clone()].into_iter().chain(names)
            });
            let headings = [">NUMBER", "OUTCOME", "TARGET", "MESSAGE ID", "CORRELATION ID", "WHY"];
            page.table(&headings, rows, "No message of this plan matches.");
            if (found.items.len() as u64) < found.matched {
                page.line(format!(
                    "The first {} of {}.",
                    thousands(found.items.len() as u64),
                    thousands(found.matched)
                ));
            }
        })
    }

    async fn fetch(&self, client: &Client) -> Result<ItemPage> {
        let wanted = self.limit.unwrap_or(u64::MAX);
        let mut items = Vec::new();
        loop {
            let offset = items.len() as u64;
            let limit = (wanted - offset).min(ITEMS_A_REQUEST) as u32;
            let query = ItemQuery { outcome: self.outcome, offset: Some(offset as u32), limit: Some(limit) };
            let page = client.plan_items(&self.id, &query).await?;
            let is_last = page.items.is_empty() || offset + page.items.len() as u64 >= page.matched.min(wanted);
            items.extend(page.items);
            if is_last {
                return Ok(ItemPage { matched: page.matched, items });
            }
        }
    }
}
