use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use dlqw_api::{AuditEntry, AuditExport, AuditQuery, ExportFormat};
use dlqw_cli::Client;
use dlqw_domain::{DateTime, audit::AuditAction, id::PlanId};

use crate::{
    files,
    output::{Output, or_dash},
    values::{number, show_time, time, word},
};

#[derive(Args)]
#[command(after_help = "Examples:
  dlqw audit --since 2h --action plan-approved
  dlqw audit --plan plan_7h2k9m4qx0za --json
  dlqw audit --since 2027-01-01 --export csv --output audit.csv")]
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
    /// Write all that matches, as json or csv
    #[arg(long, value_name = "FORMAT", conflicts_with = "limit")]
    #[arg(value_parser = word(&[ExportFormat::Json, ExportFormat::Csv]))]
    export: Option<ExportFormat>,
    /// A new file for the export, which only you can read
    #[arg(long = "output", short = 'o', value_name = "FILE", requires = "export")]
    file: Option<PathBuf>,
}

impl Audit {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let Self { actor, action, connection, queue, plan, since, until, before, limit, export, file } = self;
        let query = AuditQuery { actor, action, connection, queue, plan, since, until, before, limit };
        if let Some(format) = export {
            files::check_destination(file.as_deref(), "audit")?;
            files::save(client.export_audit(&AuditExport { format, filter: query }), file.as_deref()).await?;
            let Some(file) = file.as_ref().map(|file| file.to_string_lossy()) else { return Ok(()) };
            return output
                .show(&serde_json::json!({"file": file}), |page, _| page.line(format!("Exported to {file}.")));
        }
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
