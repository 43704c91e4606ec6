//! What the reader of a snapshot should know: what it leaves out, what the look did, and what the queue will lose.

use chrono::{TimeDelta, Utc};
use dlqw_broker::{QueueLimits, SourceFacts};
use dlqw_domain::{
    selection::Selection,
    text::{counted, duration, thousands},
};
use dlqw_triage::Snapshot;

use super::read::{Ending, Report};

pub fn about(Report { ending, facts, renewed }: &Report, snapshot: &Snapshot) -> Vec<String> {
    let first = format!("This is the first {} of {}.", thousands(snapshot.len()), counted(facts.depth, "message"));
    let notes = [
        match ending {
            Ending::Complete => None,
            Ending::Short(why) if snapshot.len() >= facts.depth => Some((*why).into()),
            Ending::Short(why) => Some(format!("{first} {why}")),
            Ending::Cancelled => Some(format!("{first} The read was cancelled.")),
        },
        (facts.other_consumers > 0).then(|| {
            format!(
                "The queue has {}. What is held there is not shown.",
                counted(facts.other_consumers, "other consumer")
            )
        }),
        facts.delivery_limit.filter(|_| *renewed > 0).map(|limit| {
            format!(
                "To stay under the queue's delivery limit of {limit}, this look renewed {}: a confirmed copy took the \
                 place of each, at the tail{}.",
                counted(*renewed, "message"),
                if facts.limits.ttl.is_some() { ", and its time to live starts again" } else { "" }
            )
        }),
        expiry(facts.limits, snapshot),
        overflow(facts, snapshot),
    ];
    notes.into_iter().flatten().collect()
}

/// A message's time in the queue starts when it fails.
fn expiry(limits: QueueLimits, snapshot: &Snapshot) -> Option<String> {
    let ttl = TimeDelta::from_std(limits.ttl?).ok()?;
    let rule = format!("The queue's TTL removes a message after {}.", duration(ttl.num_seconds() as u64));
    let Some(oldest) = snapshot.message(1)?.failed_at.and_then(|failed_at| failed_at.checked_add_signed(ttl)) else {
        return Some(rule);
    };
    let (now, soon) = (Utc::now(), TimeDelta::hours(1));
    if oldest < now {
        // It has been renewed or moved since, so its time of failure tells nothing.
        return Some(rule);
    }
    let due = Selection { until: (now + soon).checked_sub_signed(ttl), ..Default::default() };
    let count = snapshot.summary(&due).ok()?.matched;
    let within = if count > 0 { format!(", and {} within the hour", counted(count, "message")) } else { String::new() };
    let left = duration((oldest - now).num_seconds() as u64);
    Some(format!("{rule} The oldest will be lost in {left}, at {}{within}.", oldest.format("%Y-%m-%d %H:%M UTC")))
}

fn overflow(facts: &SourceFacts, snapshot: &Snapshot) -> Option<String> {
    let by_bytes = facts.limits.max_bytes.and_then(|most| Some(most / snapshot.message(1)?.size.max(1) as u64));
    let capacity = facts.limits.max_length.into_iter().chain(by_bytes).min()?;
    let about = if Some(capacity) == facts.limits.max_length { "" } else { "about " };
    let loss =
        if facts.limits.evicts { "each new message pushes out the oldest" } else { "new dead letters are refused" };
    let rule = format!("The queue's length limit is {about}{}.", counted(capacity, "message"));
    let room = capacity.saturating_sub(facts.depth);
    if room == 0 {
        return Some(format!("{rule} It is full, so {loss}."));
    }
    let last_hour = Selection { since: Some(Utc::now() - TimeDelta::hours(1)), ..Default::default() };
    let when = (room * 3600).checked_div(snapshot.summary(&last_hour).ok()?.matched);
    let when =
        when.map(|seconds| format!(", in about {} at the last hour's pace", duration(seconds))).unwrap_or_default();
    Some(format!("{rule} After {} more{when}, {loss}.", thousands(room)))
}
