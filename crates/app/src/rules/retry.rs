//! Sends a rule's retries from the vault.

use std::time::{Duration, Instant};

use dlqw_broker::{Fate, Obstacle, Outgoing, Sender, Way};
use dlqw_domain::{
    cause::QueueOptions,
    message::Message,
    text::thousands,
    vault::{Reason, Shelf},
};
use dlqw_payload::{Reader, replay};
use dlqw_store::Berth;

use super::{
    judge::origin,
    round::{Round, TURN},
};
use crate::{
    Result, not_found,
    run::{Admission, Room},
    vault,
};

const LONGEST_CONFIRM: Duration = Duration::from_secs(30);
/// A retry that finds no room lets others go first.
const AFTER_NO_ROOM: u32 = 5;
const PARKED: Berth = Berth::Shelf(Shelf::Parked);

struct Due {
    row: i64,
    target: String,
    message: Message,
}

impl Round {
    /// Gives what holds some of them back.
    pub async fn send_due(&self) -> Result<Option<String>> {
        let (settings, broker, started) = (&self.stored.rule.settings, &self.place.connection.broker, Instant::now());
        let mut obstacle = None;
        while self.may_go_on() && started.elapsed() < TURN {
            let mut rows = self.app.store.due_retries(&self.stored.key).await?;
            if rows.is_empty() {
                break;
            }
            if let Some(queue) = &settings.pause_queue {
                let depth =
                    broker.depth(queue).await?.ok_or_else(|| not_found(format!("There is no queue {queue}.")))?;
                let Some(room) = u64::from(settings.pause_above).checked_sub(depth) else {
                    return Ok(Some(format!(
                        "Retries wait while {queue} holds more than {}.",
                        thousands(settings.pause_above.into())
                    )));
                };
                rows.truncate(room as usize + 1);
            }

            let mut reader = Reader::new(&Default::default(), &QueueOptions::default());
            let mut due = Vec::new();
            for row in rows {
                let message = vault::unpack(row.message)?;
                let target = settings.exchange.clone().or_else(|| origin(&message, &mut reader)).unwrap_or_default();
                due.push(Due { row: row.id, target, message });
            }
            let mut targets: Vec<_> = due.iter().map(|due| due.target.clone()).collect();
            targets.sort_unstable();
            targets.dedup();
            let way = if settings.exchange.is_some() { Way::ToExchange } else { Way::Replay };
            let sender = broker.sender(&self.place.queue, &targets, way, true).await?;
            let sent = self.send(&*sender, due).await;
            sender.close().await;
            obstacle = sent?.or(obstacle);
        }
        Ok(obstacle)
    }

    async fn send(&self, sender: &dyn Sender, due: Vec<Due>) -> Result<Option<String>> {
        let (store, targets) = (&self.app.store, sender.targets());
        let mut rooms: Vec<_> = targets.iter().map(|target| Room::new(None, target.load)).collect();
        let (mut ready, mut undeliverable, mut postponed, mut obstacle) = (Vec::new(), Vec::new(), Vec::new(), None);
        for Due { row, target: name, message } in due {
            let target = targets.iter().position(|target| target.queue == name).unwrap_or_default();
            let mut message = replay::prepare(message).message;
            replay::mark(&mut message, &self.stored.rule.id, row as u32);
            // Only an admin's override on a plan lets a copy reach other subscriptions.
            let is_fit = sender.adapt(target, &mut message).is_ok() && sender.bystanders(target, &message).is_empty();
            let hindrance = match (&targets[target].obstacle, rooms[target].admit(message.body.len() as u64)) {
                (None, Admission::Granted) if is_fit => {
                    ready.push((row, Outgoing { message, target, number: 0 }));
                    continue;
                }
                (Some(Obstacle::Alarm), _) => "The broker has a memory or disk alarm.".into(),
                (Some(Obstacle::NotWritable(fix)), _) => format!("{name} cannot be written to. {fix}"),
                (None, Admission::Wait | Admission::Full) => format!("{name} has no room."),
                _ => {
                    undeliverable.push(row);
                    continue;
                }
            };
            obstacle = Some(hindrance);
            postponed.push(row);
        }
        store
            .move_in_vault(&postponed, Berth::Waiting, Berth::Waiting, Reason::RuleStopped, Some(AFTER_NO_ROOM))
            .await?;
        store.move_in_vault(&undeliverable, Berth::Waiting, PARKED, Reason::Undeliverable, None).await?;

        let begun = store.begin_retries(&self.stored, &ready.iter().map(|(row, _)| *row).collect::<Vec<_>>()).await?;
        let (rows, outgoing): (Vec<_>, Vec<_>) = ready.into_iter().filter(|(row, _)| begun.contains(row)).unzip();
        if !self.may_go_on() {
            store.move_in_vault(&rows, Berth::Limbo, Berth::Waiting, Reason::RuleStopped, Some(0)).await?;
            return self.count(0, undeliverable.len() as u64).await.map(|()| obstacle);
        }
        let mut confirming = sender.send(&outgoing);
        let (fates, fault) = match tokio::time::timeout(LONGEST_CONFIRM, &mut confirming).await {
            Ok(fates) => fates,
            Err(_) => {
                sender.cut();
                confirming.await
            }
        };

        let with = |is_meant: fn(&Fate) -> bool| {
            rows.iter().zip(&fates).filter(|(_, fate)| is_meant(fate)).map(|(row, _)| *row).collect::<Vec<_>>()
        };
        let (sent, erase_in) = (with(|fate| *fate == Fate::Safe), Some(self.app.discard_seconds()));
        store.move_in_vault(&sent, Berth::Limbo, Berth::Shelf(Shelf::Discarded), Reason::Replayed, erase_in).await?;
        store
            .move_in_vault(
                &with(|fate| matches!(fate, Fate::Failed(_))),
                Berth::Limbo,
                PARKED,
                Reason::Undeliverable,
                None,
            )
            .await?;
        store
            .move_in_vault(&with(|fate| *fate == Fate::Unknown), Berth::Limbo, PARKED, Reason::UncertainSend, None)
            .await?;
        self.count(sent.len() as u64, (rows.len() - sent.len() + undeliverable.len()) as u64).await?;
        fault.map_or(Ok(obstacle), |fault| Err(fault.into()))
    }
}
