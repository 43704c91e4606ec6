//! What is worth an alert, and what it says.

use dlqw_api::{Alert, AlertKind, ChannelSettings, Queue};
use dlqw_domain::{
    audit::AuditAction,
    cause::Fingerprint,
    plan::PlanState,
    text::{counted, thousands},
};
use dlqw_store::{Alarm, StoredChannel, StoredPlan};

use crate::{App, Result, connections::Connected, plans::needs_second_person, reading::Place};

/// Of one inspection or one batch of a rule, the largest so many are remembered.
pub const MOST_CAUSES: usize = 1000;
const TITLES_TOLD: usize = 5;

pub struct MetCause {
    pub fingerprint: Fingerprint,
    pub title: String,
    pub count: u64,
}

pub fn alert(kind: AlertKind, place: Option<(&str, &str)>, text: String, link: Option<String>) -> Alert {
    let (connection, queue) = place.map(|(connection, queue)| (connection.into(), queue.into())).unzip();
    Alert { kind, at: chrono::Utc::now(), connection, queue, plan: None, text, link }
}

fn wants(settings: &ChannelSettings, kind: AlertKind, (connection, queue): (&str, &str)) -> bool {
    settings.kinds.contains(&kind)
        && settings.connection.as_ref().is_none_or(|only| only == connection)
        && settings.queue.as_ref().is_none_or(|only| only == queue)
}

fn for_channels(channels: &[StoredChannel], alert: &Alert, once: Option<String>) -> Vec<Alarm> {
    let place = (alert.connection.as_deref().unwrap_or_default(), alert.queue.as_deref().unwrap_or_default());
    let channels = channels.iter().filter(|channel| wants(&channel.settings, alert.kind, place));
    channels.map(|channel| Alarm { channel: channel.id.clone(), alert: alert.clone(), once: once.clone() }).collect()
}

/// What to say if the condition holds, and whether it lasts. It lasts a little under its threshold too, so that a
/// queue which hovers there is told of once.
fn condition(kind: AlertKind, settings: &ChannelSettings, queue: &Queue, growth: u64) -> (Option<String>, bool) {
    let against = |value: u64, threshold: Option<u64>, text: String| {
        let threshold = threshold.unwrap_or(u64::MAX);
        let text = format!("{text}, which is over {}.", thousands(threshold));
        ((value > threshold).then_some(text), value > threshold - threshold / 10)
    };
    match (kind, queue.depth) {
        (_, None) => (None, true),
        (AlertKind::Depth, Some(depth)) => {
            against(depth, settings.depth_above, format!("holds {}", counted(depth, "dead letter")))
        }
        (AlertKind::Growth, _) => {
            let text = format!("has grown by {} in ten minutes", counted(growth, "dead letter"));
            against(growth, settings.growth_above, text)
        }
        _ => {
            let loss = queue.loss.as_ref().filter(|loss| loss.imminent);
            (loss.map(|loss| format!("is about to lose messages. {}", loss.text)), loss.is_some())
        }
    }
}

impl App {
    /// Each queue comes with its recent growth.
    pub(crate) async fn alert_on_queues(&self, connection: &Connected, queues: &[(Queue, u64)]) -> Result<()> {
        let name = connection.settings.name.as_str();
        for StoredChannel { id, settings, .. } in self.store.channels().await? {
            let (mut alarms, mut lasting) = (Vec::new(), Vec::new());
            for kind in [AlertKind::Depth, AlertKind::Growth, AlertKind::Expiry] {
                for (queue, growth) in queues.iter().filter(|(queue, _)| wants(&settings, kind, (name, &queue.name))) {
                    let (key, (text, lasts)) =
                        (format!("{kind} {}", queue.name), condition(kind, &settings, queue, *growth));
                    lasting.extend(lasts.then(|| key.clone()));
                    alarms.extend(text.map(|text| {
                        let link = self.queue_link((name, &queue.name, None), None);
                        let alert =
                            alert(kind, Some((name, &queue.name)), format!("{} on {name} {text}", queue.name), link);
                        (key, Alarm { channel: id.clone(), alert, once: None })
                    }));
                }
            }
            self.store.note_conditions((&id, &connection.id), alarms, &lasting).await?;
        }
        Ok(())
    }

    /// `causes` has the largest first.
    pub(crate) async fn meet_causes(&self, place: &Place, causes: &[MetCause]) -> Result<()> {
        let (name, queue) = (place.connection.settings.name.as_str(), place.queue.as_str());
        let channels = self.store.channels().await?;
        let alarms = |new: &[Fingerprint]| {
            let new = Vec::from_iter(causes.iter().filter(|cause| new.contains(&cause.fingerprint)));
            let mut text = format!("{queue} on {name} has {}:", counted(new.len() as u64, "new cause"));
            for cause in new.iter().take(TITLES_TOLD) {
                text += &format!("\n{} ({})", cause.title, counted(cause.count, "message"));
            }
            let only = new.first().filter(|_| new.len() == 1).map(|cause| &cause.fingerprint);
            let link = self.queue_link((name, queue, place.shelf), only);
            for_channels(&channels, &alert(AlertKind::NewCause, Some((name, queue)), text, link), None)
        };
        let fingerprints = Vec::from_iter(causes.iter().map(|cause| cause.fingerprint.clone()));
        Ok(self.store.meet_causes((&place.connection.id, queue), &fingerprints, alarms).await?)
    }

    /// It follows the audit trail, which is written with each change, so a crash loses no alert.
    pub(crate) async fn alert_on_plans(&self) -> Result<()> {
        let kinds = [AuditAction::PlanHalted, AuditAction::PlanInterrupted, AuditAction::PlanDryRun];
        let Some((through, entries)) = self.store.unalerted(&kinds).await? else { return Ok(()) };
        let channels = if entries.is_empty() { Vec::new() } else { self.store.channels().await? };
        let mut alarms = Vec::new();
        for (entry, action, id, reason) in entries.into_iter().filter(|_| !channels.is_empty()) {
            let Some(plan) = self.store.plan(&id).await? else { continue };
            let stopped = |how| format!("was {how}. {}", reason.unwrap_or_default());
            let (kind, once, text) = match action {
                AuditAction::PlanHalted => (AlertKind::PlanStopped, entry.to_string(), stopped("halted")),
                AuditAction::PlanInterrupted => (AlertKind::PlanStopped, entry.to_string(), stopped("interrupted")),
                _ if self.awaits_second_person(&plan).await? => {
                    (AlertKind::ApprovalWaiting, id.to_string(), "waits for a second person to approve it.".into())
                }
                _ => continue,
            };
            let dlqw_store::Frozen { action, connection, queue, owner, count, .. } = &plan.frozen;
            let messages = counted(*count, "message");
            let text = format!("{owner}'s plan to {action} {messages} of {queue} on {connection} {text}");
            let alert = alert(kind, Some((connection, queue)), text, self.plan_link(&id));
            alarms.extend(for_channels(&channels, &Alert { plan: Some(id), ..alert }, Some(once)));
        }
        Ok(self.store.alert_through(through, &alarms).await?)
    }

    async fn awaits_second_person(&self, plan: &StoredPlan) -> Result<bool> {
        let connection = self.store.connection(&plan.frozen.connection).await?;
        Ok(plan.state == PlanState::Checked && connection.is_some_and(|it| needs_second_person(plan, &it.settings)))
    }
}
