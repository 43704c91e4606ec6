//! The rules that an admin adds to the built-in masking.

use dlqw_api::{MaskPreview, MaskSample, Problem};
use dlqw_domain::{audit::AuditAction, mask::MaskRules, role::Role};

use crate::{Actor, App, Result, compute};

impl App {
    pub async fn mask_rules(&self, actor: &Actor) -> Result<MaskRules> {
        actor.require(Role::Admin)?;
        Ok(self.store.mask_rules().await?.0)
    }

    /// Snapshots that were masked by the old rules end, on every server.
    pub async fn set_mask_rules(&self, actor: &Actor, rules: MaskRules) -> Result<MaskRules> {
        actor.require(Role::Admin)?;
        rules.validate().map_err(|(field, why)| Problem::invalid(field, why))?;
        let mut change = self.store.begin().await?;
        change.set_mask_rules(&rules).await?;
        change.commit(actor.did(AuditAction::MaskingChanged).with("rules", &rules)).await?;
        Ok(rules)
    }

    pub async fn preview_masking(&self, actor: &Actor, request: MaskSample) -> Result<MaskPreview> {
        actor.require(Role::Admin)?;
        request.rules.validate().map_err(|(field, why)| Problem::invalid(&format!("rules.{field}"), why))?;
        compute(move || MaskPreview { masked: dlqw_payload::preview(&request.rules, request.sample.as_bytes()) }).await
    }
}
