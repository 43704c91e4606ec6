//! The dry run: it finds the plan's messages, prepares each as the run would, and sends nothing.

use std::collections::{BTreeMap, BTreeSet};

use dlqw_api::{Plan, ProblemKind};
use dlqw_domain::{
    audit::AuditAction,
    id::{DryRunId, PlanId},
    patch::EditPreview,
    plan::{DryRun, Finding, Item, Outcome, Severity, Step},
    role::Role,
};
use dlqw_store::{StoredPlan, random};
use tokio::sync::watch;

use super::{
    advance, digest, event,
    findings::{self, Sighting},
    state_after,
};
use crate::{
    Actor, App, Result,
    reading::{Look, Place, Purpose, Wanted},
    refused,
    run::Outfitter,
};

/// A cautious figure for a run at full speed.
const FULL_SPEED: u64 = 10_000;
const MOST_PREVIEWS: usize = 20;

impl App {
    pub async fn dry_run(&self, actor: &Actor, id: &PlanId) -> Result<Plan> {
        actor.require(Role::Operator)?;
        let seen = self.stored_plan(actor, id).await?;
        state_after(&seen, Step::PassDryRun)?;
        let place = Place::of_plan(self.connection_of(&seen).await?, &seen.frozen);
        let (app, actor) = (self.clone(), actor.clone());
        self.detached(async move {
            let (dry_run, edit_previews) = app.rehearse(&actor, &seen, &place).await?;
            let (mut change, mut plan) = app.lock_plan(&actor, seen.id()).await?;
            advance(&mut plan, if dry_run.is_blocked() { Step::FailDryRun } else { Step::PassDryRun }, None)?;
            if plan.course.settings != seen.course.settings {
                return Err(refused("The settings changed during the dry run. Dry-run the plan again."));
            }
            let codes = |severity| {
                let findings = dry_run.findings.iter().filter(|finding| finding.severity == severity);
                findings.map(|finding| finding.code).collect::<BTreeSet<_>>()
            };
            let rehearsed = event(&actor.name, AuditAction::PlanDryRun, &plan).with("dry_run", &dry_run.id);
            let rehearsed = rehearsed.with("found", dry_run.found).with("blockers", codes(Severity::Blocker));
            let rehearsed = rehearsed.with("warnings", codes(Severity::Warning));
            (plan.course.digest, plan.course.dry_run) =
                (Some(digest(&plan, &place.connection.settings)), Some(dry_run));
            plan.course.edit_previews = edit_previews;
            change.save_plan(&plan, None).await?;
            change.commit(rehearsed).await?;
            app.view(plan).await
        })
        .await
    }

    async fn rehearse(&self, actor: &Actor, plan: &StoredPlan, place: &Place) -> Result<(DryRun, Vec<EditPreview>)> {
        let items = self.store.all_items(&plan.frozen).await?;
        let outfitter = Outfitter::open(self, plan, place, None).await?;
        let settings = &plan.course.settings;
        let all: Vec<_> = (1..=plan.frozen.count as u32).collect();
        let mut findings = findings::of_targets(&outfitter, &items, &all, settings);

        let sighting = match self.sight(actor, plan, place, &outfitter, &items).await {
            // What blocks the plan, such as an alarm, may also forbid the look.
            Err(problem) if problem.kind == ProblemKind::Refused && findings.iter().any(is_blocker) => {
                Ok(Sighting { short: Some(problem.message), ..Default::default() })
            }
            other => other,
        };
        outfitter.sender.close().await;
        let sighting = sighting?;

        let mut uncertain = 0;
        for other in self.store.neighbours(&plan.frozen).await?.iter().filter(|other| other.tally.uncertain > 0) {
            uncertain += self.count_shared(&items, other, &[Outcome::Uncertain]).await?;
        }
        findings.extend(findings::of_sighting(&sighting, &outfitter, plan));
        findings.extend(findings::of_items(&items, uncertain.min(plan.frozen.count), plan, place.reach()));
        findings.extend(findings::of_fate(plan, self.config.discard_days));
        findings.sort_by_key(|finding| finding.severity);

        let per_second = settings.rate.0.map_or(FULL_SPEED, |rate| FULL_SPEED.min(rate.get().into()));
        let dry_run = DryRun {
            id: DryRunId::from_random(random()),
            at: chrono::Utc::now(),
            by: actor.name.clone(),
            found: sighting.found,
            estimated_seconds: sighting.found.div_ceil(per_second) + sighting.passed_over / FULL_SPEED,
            findings,
        };
        Ok((dry_run, sighting.edit_previews))
    }

    async fn sight(
        &self,
        actor: &Actor,
        plan: &StoredPlan,
        place: &Place,
        outfitter: &Outfitter,
        items: &[Item],
    ) -> Result<Sighting> {
        let look = self.open_for_dry_run(actor, plan, place).await?;
        if plan.frozen.manifest.whole_queue {
            let found = look.reader.facts().depth.min(plan.frozen.count);
            return look.close(true).await.map(|_| Sighting { found, ..Default::default() });
        }
        let mut wanted = Wanted::new(items, &Vec::from_iter(1..=items.len() as u32));
        let (key, mut sighting) = (self.store.message_hash_key(), Sighting::default());
        let reach = place.reach();
        let scanned = look.scan(|deliveries| {
            for delivery in deliveries {
                if sighting.passed_over > reach.others {
                    sighting.short = Some(reach.why.into());
                    return false;
                }
                let Some(number) = wanted.take(&delivery.message, &key) else {
                    sighting.passed_over += 1;
                    continue;
                };
                let item = Item::at(items, number);
                let outfit = outfitter.outfit(
                    number,
                    item,
                    delivery.message.clone(),
                    sighting.edit_previews.len() < MOST_PREVIEWS,
                );
                sighting.found += 1;
                if let Some(why) = outfit.misfit {
                    count(&mut sighting.misfits, [why]);
                    continue;
                }
                let preview =
                    |differences| EditPreview { number, message_id: item.message_id().map(Into::into), differences };
                sighting.edit_previews.extend(outfit.differences.map(preview));
                sighting.expiring +=
                    u64::from(outfitter.action.publishes() && outfit.outgoing.message.properties.expiration.is_some());
                if !outfit.bystanders.is_empty() {
                    let (count, names) = sighting.fan_out.entry(outfit.outgoing.target).or_default();
                    *count += 1;
                    names.extend(outfit.bystanders);
                }
                count(&mut sighting.changes, outfit.changes);
                count(&mut sighting.unsendable, outfit.failure);
                count(&mut sighting.no_way_back, (!outfit.has_way_back).then_some(outfit.outgoing.target));
            }
            !wanted.is_empty()
        });
        let scanned = scanned.await;
        look.close(scanned.is_err()).await?;
        Ok(Sighting { short: scanned?.map(String::from).or(sighting.short), ..sighting })
    }

    /// Meanwhile the plan says whom it is waiting for.
    async fn open_for_dry_run(&self, actor: &Actor, plan: &StoredPlan, place: &Place) -> Result<Look> {
        let (waiting, mut changes) = watch::channel(None::<String>);
        let opening = async move {
            let purpose = Purpose::of_person(&format!("a dry run of {}", plan.id()), &actor.name);
            let purpose = Purpose { plan: Some(plan.id().clone()), ..purpose };
            let on_wait = |holder| _ = waiting.send_if_modified(|shown| std::mem::replace(shown, holder) != *shown);
            Look::open(self, place, purpose, &on_wait).await.inspect_err(|_| on_wait(None))
        };
        let reporting = async {
            while changes.changed().await.is_ok() {
                let holder = changes.borrow_and_update().clone();
                _ = self.store.set_waiting(plan.id(), holder.as_deref()).await;
            }
        };
        tokio::join!(opening, reporting).0
    }
}

fn is_blocker(finding: &Finding) -> bool {
    finding.severity == Severity::Blocker
}

fn count<T: Ord>(counts: &mut BTreeMap<T, u64>, keys: impl IntoIterator<Item = T>) {
    keys.into_iter().for_each(|key| *counts.entry(key).or_default() += 1);
}
