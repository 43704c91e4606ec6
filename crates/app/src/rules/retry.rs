//! Sends a rule's retries from the vault.

use std::time::{Duration, Instant};

use dlqw_broker::{Fate, Obstacle, Outgoing, Sender, Target, Way};
use dlqw_domain::{
    cause::QueueOptions,
    message::Message,
    text::thousands,
    vault::{Reason, Shelf},
};
use dlqw_payload::{Reader, replay};
use dlqw_store::Berth::{self, Limbo, Waiting};
use tokio_util::sync::CancellationToken;

use super::{
    judge::origin,
    round::{POLL, Round, TURN},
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

/// A sender measures its targets as it opens, so one that has a limit or an obstacle needs a new sender each time.
fn still_serves(sender: &dyn Sender, queues: &[String]) -> bool {
    let is_open = |target: &Target| target.obstacle.is_none() && !Room::new(None, target.load).is_limited();
    let has = |queue: &String| sender.targets().iter().any(|target| target.queue == *queue && is_open(target));
    !sender.is_blocked() && queues.iter().all(has)
}

impl Round {
    /// Goes on until `all_taken`, and while any are due. Says whether it stopped with more, and what holds some back.
    pub async fn send_due(&self, all_taken: &CancellationToken) -> Result<(bool, Option<String>)> {
        let mut sender = None;
        let outcome = self.send_batches(all_taken, &mut sender).await;
        if let Some(sender) = sender {
            sender.close().await;
        }
        outcome
    }

    async fn send_batches(
        &self,
        all_taken: &CancellationToken,
        open: &mut Option<Box<dyn Sender>>,
    ) -> Result<(bool, Option<String>)> {
        let (settings, broker, started) = (&self.stored.rule.settings, &self.place.connection.broker, Instant::now());
        let mut obstacle = None;
        while self.may_go_on() && started.elapsed() < TURN {
            let is_last_look = all_taken.is_cancelled();
            let mut rows = self.app.store.due_retries(&self.stored.key).await?;
            if rows.is_empty() {
                if is_last_look {
                    return Ok((false, obstacle));
                }
                all_taken.run_until_cancelled(tokio::time::sleep(POLL)).await;
                continue;
            }
            if let Some(queue) = &settings.pause_queue {
                let depth =
                    broker.depth(queue).await?.ok_or_else(|| not_found(format!("There is no queue {queue}.")))?;
                let Some(room) = u64::from(settings.pause_above).checked_sub(depth) else {
                    let most = thousands(settings.pause_above.into());
                    return Ok((false, Some(format!("Retries wait while {queue} holds more than {most}."))));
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
            if let Some(outdated) = open.take_if(|sender| !still_serves(&**sender, &targets)) {
                outdated.close().await;
            }
            let way = if settings.exchange.is_some() { Way::ToExchange } else { Way::Replay };
            let sender = match open {
                Some(sender) => sender,
                None => open.insert(broker.sender(&self.place.queue, &targets, way, true).await?),
            };
            obstacle = self.send(&**sender, due).await?.or(obstacle);
        }
        Ok((true, obstacle))
    }

    async fn send(&self, sender: &dyn Sender, due: Vec<Due>) -> Result<Option<String>> {
        let (store, key, targets) = (&self.app.store, &self.stored.key, sender.targets());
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
        store.move_in_vault(key, &postponed, (Waiting, Waiting), Reason::RuleStopped, Some(AFTER_NO_ROOM)).await?;
        store.move_in_vault(key, &undeliverable, (Waiting, PARKED), Reason::Undeliverable, None).await?;

        let begun = store.begin_retries(&self.stored, &ready.iter().map(|(row, _)| *row).collect::<Vec<_>>()).await?;
        let (rows, outgoing): (Vec<_>, Vec<_>) = ready.into_iter().filter(|(row, _)| begun.contains(row)).unzip();
        if !self.may_go_on() {
            store.move_in_vault(key, &rows, (Limbo, Waiting), Reason::RuleStopped, Some(0)).await?;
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
        store.move_in_vault(key, &sent, (Limbo, Berth::Shelf(Shelf::Discarded)), Reason::Replayed, erase_in).await?;
        let (refused, unknown) = (with(|fate| matches!(fate, Fate::Failed(_))), with(|fate| *fate == Fate::Unknown));
        store.move_in_vault(key, &refused, (Limbo, PARKED), Reason::Undeliverable, None).await?;
        store.move_in_vault(key, &unknown, (Limbo, PARKED), Reason::UncertainSend, None).await?;
        self.count(sent.len() as u64, (rows.len() - sent.len() + undeliverable.len()) as u64).await?;
        fault.map_or(Ok(obstacle), |fault| Err(fault.into()))
    }
}
