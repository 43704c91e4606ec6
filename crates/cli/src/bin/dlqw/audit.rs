use anyhow::Result;
use clap::Args;
use dlqw_api::{AuditEntry, AuditQuery};
use dlqw_cli::Client;
use dlqw_domain::{DateTime, audit::AuditAction, id::PlanId};

use crate::{
    output::{Output, or_dash},
    values::{number, show_time, time, word},
};

#[derive(Args)]
#[command(after_help = "Examples:
  dlqw audit --since 2h --action plan-approved
  dlqw audit --plan plan_7h2k9m4qx0za --json")]
pub struct Audit {
    #[arg(long, value_name = "NAME")]
    actor: Option<String>,
    #[arg(long, value_parser = word(AuditAction::ALL))]
    action: Option<AuditAction>,
    #[arg(long)]
    connection: Option<String>,
    #[arg(long)]
    queue: Option<String>,
    #[arg(long, value_name = "ID")]
    plan: Option<PlanId>,
    /// A date, a time in UTC, or an age such as 15m
    #[arg(long, value_name = "TIME", value_parser = time, allow_hyphen_values = true)]
    since: Option<DateTime>,
    #[arg(long, value_name = "TIME", value_parser = time, allow_hyphen_values = true)]
    until: Option<DateTime>,
    /// Go on from where an earlier listing stopped
    #[arg(long, value_name = "NEXT")]
    before: Option<i64>,
    /// 100 by default, 1,000 at most
    #[arg(long, value_name = "N", value_parser = number::<u32>)]
    limit: Option<u32>,
}

impl Audit {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let Self { actor, action, connection, queue, plan, since, until, before, limit } = self;
        let query = AuditQuery { actor, action, connection, queue, plan, since, until, before, limit };
        let found = client.audit(&query).await?;
        output.show(&found, |page, found| {
            let headings = ["TIME", "WHO", "ACTION", "CONNECTION", "QUEUE", "PLAN", "DETAILS"];
            page.table(&headings, found.entries.iter().map(row), "Nothing in the audit trail matches.");
        })?;
        if let Some(next) = found.next {
            output.hint(&format!("For older entries, add --before {next}"));
        }
        Ok(())
    }
}

fn row(entry: &AuditEntry) -> [String; 7] {
    let details: Vec<_> = entry.details.iter().map(|(name, value)| format!("{name}={value}")).collect();
    [
        show_time(entry.at),
        entry.actor.clone(),
        entry.action.to_string(),
        or_dash(entry.connection.as_ref()),
        or_dash(entry.queue.as_ref()),
        or_dash(entry.plan.as_ref()),
        details.join(" "),
    ]
}
