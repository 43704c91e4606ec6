//! Asks each broker for its depths now and then, for trends, metrics and alerts. It reads no message.

use std::time::Duration;

use chrono::{TimeDelta, Utc};
use dlqw_api::{DepthSample, Loss, Queue, QueueRole, Timeline};
use dlqw_domain::{
    DateTime,
    depth::DepthHistory,
    text::{counted, duration},
};

use crate::{App, Result, connections::Connected, reading::Place};

const SOON: TimeDelta = TimeDelta::hours(1);
/// The span over which growth is measured.
pub const RECENT: TimeDelta = TimeDelta::minutes(10);

/// Adds the depth of now to the queue's history, and what that tells to the queue. Says whether the history changed.
pub fn interpret(queue: &mut Queue, history: &mut DepthHistory, now: DateTime) -> bool {
    let Some(depth) = queue.depth else { return false };
    let has_changed = history.record(now, depth);
    queue.trend = history.samples().iter().map(|&(at, depth)| DepthSample { at, depth }).collect();
    queue.trend.extend((!has_changed).then_some(DepthSample { at: now, depth }));
    let losses = Vec::from_iter([expiry(queue, history, now), overflow(queue, history, now)].into_iter().flatten());
    queue.loss = (!losses.is_empty()).then(|| Loss {
        imminent: losses.iter().any(|loss| loss.imminent),
        text: Vec::from_iter(losses.iter().map(|loss| loss.text.as_str())).join(" "),
    });
    has_changed
}

fn expiry(queue: &Queue, history: &DepthHistory, now: DateTime) -> Option<Loss> {
    let seconds = queue.ttl_seconds?;
    let ttl = TimeDelta::try_seconds(seconds.try_into().ok()?)?;
    let left = history.oldest()?.checked_add_signed(ttl)? - now;
    let fate = match history.arrived_by((now + SOON).checked_sub_signed(ttl)?) {
        0 => format!("The oldest has {} left at most", duration(left.num_seconds() as u64)),
        count => format!("About {} will be gone within the hour", counted(count, "message")),
    };
    Some(Loss {
        text: format!("Its TTL removes a message after {}. {fate}.", duration(seconds)),
        imminent: left <= SOON,
    })
}

fn overflow(queue: &Queue, history: &DepthHistory, now: DateTime) -> Option<Loss> {
    let capacity = queue.capacity?;
    let room = capacity.saturating_sub(history.depth());
    let fate = if queue.evicts { "each new message pushes out the oldest" } else { "new dead letters are refused" };
    if room == 0 {
        return Some(Loss { text: format!("It is full, so {fate}."), imminent: true });
    }
    let seconds_left = room.saturating_mul(RECENT.num_seconds() as u64).checked_div(history.growth_since(now - RECENT));
    let is_soon = seconds_left.is_some_and(|seconds| seconds <= SOON.num_seconds() as u64);
    let when =
        seconds_left.map(|seconds| format!(", about {} at its recent pace", duration(seconds))).unwrap_or_default();
    let text = format!("It has room for {}{when}. Then {fate}.", counted(room, "more message"));
    (is_soon || room <= capacity / 5).then_some(Loss { text, imminent: is_soon || room <= capacity / 10 })
}

impl App {
    pub(crate) async fn start_surveys(&self, interval: Duration) -> Result<()> {
        for name in self.store.claim_surveys(interval).await? {
            let app = self.clone();
            tokio::spawn(async move {
                let surveyed = async { app.survey(&app.connect(&name).await?).await }.await;
                if let Err(problem) = &surveyed {
                    tracing::warn!(connection = name, %problem, "a survey of depths failed");
                }
                _ = app.store.end_survey(&name, surveyed.is_ok()).await;
            });
        }
        Ok(())
    }

    async fn survey(&self, connection: &Connected) -> Result<()> {
        let mut queues = self.queues_of(connection).await?;
        queues.retain(|queue| queue.role == QueueRole::DeadLetter);
        let (mut histories, now) = (self.store.depth_histories(&connection.id).await?, Utc::now());
        let (mut changed, mut growths) = (Vec::new(), Vec::new());
        for queue in &mut queues {
            let mut history = histories.remove(&queue.name).unwrap_or_default();
            let has_changed = interpret(queue, &mut history, now);
            growths.push(history.growth_since(now - RECENT));
            changed.extend(has_changed.then(|| (queue.name.clone(), history)));
        }
        self.store.save_depth_histories(&connection.id, &changed, &Vec::from_iter(histories.into_keys())).await?;
        self.alert_on_queues(connection, &Vec::from_iter(queues.into_iter().zip(growths))).await
    }

    /// A message's time in its queue starts when it fails. `timeline` is of the whole queue.
    pub(crate) async fn learn_ages(&self, place: &Place, timeline: &Timeline) -> Result<()> {
        let id = &place.connection.id;
        let Some(mut history) = self.store.depth_histories(id).await?.remove(&place.queue) else { return Ok(()) };
        let (now, step) = (Utc::now(), TimeDelta::seconds(timeline.step_seconds as i64));
        let dated = (0..).map(|bucket| timeline.start + step * bucket).zip(timeline.counts.iter().copied());
        history.learn_ages(now, dated.chain([(now, timeline.undated)]));
        Ok(self.store.save_depth_histories(id, &[(place.queue.clone(), history)], &[]).await?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn loss(mut queue: Queue, depths: &[(i64, u64)]) -> Option<(String, bool)> {
        let mut history = DepthHistory::default();
        for &(minute, depth) in depths {
            queue.depth = Some(depth);
            interpret(&mut queue, &mut history, DateTime::UNIX_EPOCH + TimeDelta::minutes(minute));
        }
        queue.loss.map(|loss| (loss.text, loss.imminent))
    }

    #[test]
    fn a_ttl_is_imminent_once_the_oldest_has_under_an_hour() {
        let queue = || Queue { ttl_seconds: Some(4 * 3600), ..Default::default() };
        let said = |text: &str, imminent| Some((format!("Its TTL removes a message after 4 hours. {text}"), imminent));
        assert_eq!(loss(queue(), &[(0, 0)]), None);
        assert_eq!(loss(queue(), &[(0, 7), (60, 9)]), said("The oldest has 3 hours left at most.", false));
        let soon = said("About 7 messages will be gone within the hour.", true);
        assert_eq!(loss(queue(), &[(0, 7), (60, 9), (190, 9)]), soon);
        assert_eq!(
            loss(queue(), &[(0, 7), (60, 9), (190, 2)]),
            said("The oldest has 110 minutes left at most.", false)
        );
    }

    #[test]
    fn a_length_limit_is_imminent_when_near_or_filling_fast() {
        let queue = || Queue { capacity: Some(1000), evicts: true, ..Default::default() };
        assert_eq!(loss(queue(), &[(0, 100), (10, 110)]), None);
        let text = "It has room for 600 more messages, about 20 minutes at its recent pace. Then each new message pushes \
                    out the oldest.";
        assert_eq!(loss(queue(), &[(0, 100), (10, 400)]), Some((text.into(), true)));
        assert_eq!(loss(queue(), &[(0, 850)]).map(|(_, imminent)| imminent), Some(false));
        assert_eq!(loss(queue(), &[(0, 1000)]).unwrap().0, "It is full, so each new message pushes out the oldest.");
    }
}
