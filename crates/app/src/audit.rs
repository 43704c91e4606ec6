use dlqw_api::{AuditPage, AuditQuery};
use dlqw_domain::role::Role;

use crate::{Actor, App, Result, page_size};

impl App {
    pub async fn audit_page(&self, actor: &Actor, mut query: AuditQuery) -> Result<AuditPage> {
        actor.require(Role::Operator)?;
        query.actor = query.actor.map(|name| name.trim().to_lowercase());
        let size = page_size(query.limit, 100, 1000)?;
        let mut entries = self.store.audit_entries(&query, size + 1).await?;
        let has_more = entries.len() > size as usize;
        entries.truncate(size as usize);
        Ok(AuditPage { next: entries.last().filter(|_| has_more).map(|entry| entry.id), entries })
    }
}
