//! Reading the audit trail.

use dlqw_api::{AuditEntry, AuditExport, AuditPage, AuditQuery, ExportFormat, Problem};
use dlqw_domain::{audit::AuditAction, role::Role};
use dlqw_triage::{csv_heading, write_csv_row, write_json_line};
use tokio::sync::mpsc;

use crate::{Actor, App, ExportStream, Result, page_size};

const LARGEST_PAGE: u32 = 1000;
const COLUMNS: [&str; 8] = ["id", "at", "actor", "action", "connection", "queue", "plan", "details"];

fn cells(entry: AuditEntry) -> [String; 8] {
    [
        entry.id.to_string(),
        entry.at.to_rfc3339(),
        entry.actor,
        entry.action.to_string(),
        entry.connection.unwrap_or_default(),
        entry.queue.unwrap_or_default(),
        entry.plan.map(|plan| plan.to_string()).unwrap_or_default(),
        serde_json::Value::Object(entry.details).to_string(),
    ]
}

impl App {
    pub async fn audit_page(&self, actor: &Actor, mut query: AuditQuery) -> Result<AuditPage> {
        actor.require(Role::Operator)?;
        query.actor = query.actor.map(|name| name.trim().to_lowercase());
        let size = page_size(query.limit, 100, LARGEST_PAGE)?;
        let mut entries = self.store.audit_entries(&query, actor.connections.as_deref(), size + 1).await?;
        let has_more = entries.len() > size as usize;
        entries.truncate(size as usize);
        Ok(AuditPage { next: entries.last().filter(|_| has_more).map(|entry| entry.id), entries })
    }

    pub async fn export_audit(&self, actor: &Actor, request: AuditExport) -> Result<ExportStream> {
        let AuditExport { format, mut filter } = request;
        filter.limit = Some(LARGEST_PAGE);
        let mut page = self.audit_page(actor, filter.clone()).await?;
        let mut piece = match format {
            ExportFormat::Csv => csv_heading(&COLUMNS),
            ExportFormat::Json => Vec::new(),
            ExportFormat::Raw => return Err(Problem::invalid("format", "Expected json or csv.")),
        };
        self.store.audit(actor.did(AuditAction::AuditExported).with("format", format)).await?;
        let ((pieces, stream), app, actor) = (mpsc::channel(2), self.clone(), actor.clone());
        tokio::spawn(async move {
            loop {
                for entry in page.entries {
                    match format {
                        ExportFormat::Csv => write_csv_row(cells(entry), &mut piece),
                        _ => write_json_line(&entry, &mut piece),
                    }
                }
                if pieces.send(Ok(std::mem::take(&mut piece))).await.is_err() || page.next.is_none() {
                    return;
                }
                match app.audit_page(&actor, AuditQuery { before: page.next, ..filter.clone() }).await {
                    Ok(next) => page = next,
                    Err(problem) => return drop(pieces.send(Err(problem)).await),
                }
            }
        });
        Ok(stream)
    }
}
