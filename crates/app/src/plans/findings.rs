//! What a dry run reports, in words. The run checks the targets again with the same code.

use std::collections::{BTreeMap, BTreeSet};

use dlqw_broker::{Obstacle, Reach, Target};
use dlqw_domain::{
    mask::MASKED,
    patch::EditPreview,
    plan::{
        Action, Failure, Finding, FindingCode as Code, Item, LOOP_LIMIT, Manifest, Override, Settings,
        Severity::{Blocker, Note, Warning},
    },
    text::{counted, duration, thousands},
};
use dlqw_store::StoredPlan;

use crate::run::{Outfitter, canary_picks};

/// What a read of the queue found of a plan's messages.
#[derive(Default)]
pub struct Sighting {
    pub found: u64,
    pub passed_over: u64,
    /// Why the read stopped before it had found them all.
    pub short: Option<String>,
    pub expiring: u64,
    pub changes: BTreeMap<&'static str, u64>,
    pub unsendable: BTreeMap<Failure, u64>,
    pub misfits: BTreeMap<&'static str, u64>,
    pub edit_previews: Vec<EditPreview>,
    /// By target.
    pub no_way_back: BTreeMap<usize, u64>,
    /// By target: how many messages would reach other subscriptions, and those subscriptions.
    pub fan_out: BTreeMap<usize, (u64, BTreeSet<String>)>,
}

fn messages(count: u64) -> String {
    counted(count, "message")
}

/// What a plan leaves in its queue, each with its count.
pub fn leaves(manifest: &Manifest) -> impl Iterator<Item = (u64, String)> {
    let Manifest { without_origin, unread, .. } = *manifest;
    let all = [
        (
            without_origin,
            format!("It leaves out {} with no known origin, for want of a target.", messages(without_origin)),
        ),
        (unread, format!("It leaves out the {} that the inspection did not reach.", messages(unread))),
    ];
    all.into_iter().filter(|(count, _)| *count > 0)
}

pub fn of_targets(outfitter: &Outfitter, items: &[Item], numbers: &[u32], settings: &Settings) -> Vec<Finding> {
    let targets = outfitter.sender.targets();
    let mut loads = vec![(0, 0); targets.len()];
    for item in numbers.iter().map(|number| Item::at(items, *number)) {
        let (count, bytes) = &mut loads[outfitter.target_of(item)];
        (*count, *bytes) = (*count + 1, *bytes + u64::from(item.size));
    }
    let used = targets.iter().zip(loads).filter(|(_, (count, _))| *count > 0);
    let findings = used.flat_map(|(target, (count, bytes))| of_target(target, count, bytes, settings));
    findings.filter(|finding| outfitter.action == Action::Replay || finding.code != Code::NoConsumers).collect()
}

fn of_target(target: &Target, count: u64, bytes: u64, settings: &Settings) -> Vec<Finding> {
    let (Target { queue, load, .. }, limits) = (target, target.load.limits);
    let finding = |severity, code, message| Finding::new(severity, code, count, message);
    if let Some(obstacle) = &target.obstacle {
        return vec![match obstacle {
            Obstacle::Missing => finding(Blocker, Code::TargetMissing, format!("The target {queue} does not exist."))
                .fix("Declare the queue, or choose another target."),
            Obstacle::ReadOnly => finding(
                Blocker,
                Code::TargetNotWritable,
                "The connection is read-only, so its queues cannot be changed.".into(),
            )
            .fix("Ask an admin to allow the connection to write."),
            Obstacle::NotWritable(fix) => {
                finding(Blocker, Code::TargetNotWritable, format!("The target {queue} cannot be written to.")).fix(fix)
            }
            Obstacle::Alarm => finding(
                Blocker,
                Code::Alarm,
                format!("The broker has a memory or disk alarm, and takes nothing for {queue}."),
            )
            .fix("Wait until the alarm has cleared."),
        }];
    }

    let mut findings = Vec::new();
    if load.consumers == 0 {
        let message = format!("Nothing consumes from {queue}, so the messages will wait there, untested.");
        findings.push(finding(Warning, Code::NoConsumers, message).fix("Start the consumer first."));
    }
    let mean_size = bytes.div_ceil(count).max(1);
    let by_bytes =
        limits.max_bytes.map(|most| match most.saturating_sub(load.ready * load.mean_size.unwrap_or(mean_size)) {
            room if room >= bytes => count,
            room => room / mean_size,
        });
    let room = limits.max_length.map(|most| most.saturating_sub(load.ready)).into_iter().chain(by_bytes).min();
    if let Some(room) = room.filter(|room| *room < count) {
        let beyond = if limits.evicts { "drop its oldest messages" } else { "refuse them" };
        let message =
            format!("{queue} has room for {} of {}; beyond that it would {beyond}.", thousands(room), messages(count));
        findings.push(match load.consumers {
            0 => Finding::new(Blocker, Code::NoRoom, count - room, message)
                .fix("Start its consumer, raise its length limit, or plan fewer messages."),
            _ => Finding::new(Warning, Code::NoRoom, count - room, message)
                .fix("None is needed: the run waits for the consumer to make room."),
        });
    }
    if let Some(most) =
        settings.max_target_depth.filter(|most| load.consumers == 0 && load.ready + count > u64::from(*most))
    {
        let message =
            format!("The run will wait once {queue} holds {}, until something consumes.", messages(most.into()));
        findings.push(finding(Warning, Code::NoRoom, message).fix("Start the consumer, or raise the chosen depth."));
    }
    if let Some(ttl) = limits.ttl {
        let message = format!("{queue} expires a message that has waited for {}.", duration(ttl.as_secs()));
        findings
            .push(finding(Warning, Code::MayExpire, message).fix("Choose a rate that its consumer can keep up with."));
    }
    findings
}

pub fn no_way_back(queue: &str, count: u64) -> Finding {
    let message =
        format!("{queue} would not dead-letter {} to any queue, so a second failure would lose them.", messages(count));
    Finding::new(Blocker, Code::NoWayBack, count, message)
        .fix("Give the queue a dead-letter exchange that routes their keys, keep a copy of each message, or ask an admin to override this.")
}

pub fn other_subscriptions<'a>(queue: &str, names: impl IntoIterator<Item = &'a String>, count: u64) -> Finding {
    const MOST_NAMED: usize = 10;
    let mut names = Vec::from_iter(names.into_iter().cloned());
    if names.len() > MOST_NAMED {
        let more = format!("and {} more", names.len() - MOST_NAMED);
        names.splice(MOST_NAMED.., [more]);
    }
    let message = format!(
        "Sends to {queue} go through its topic, which may also hand up to {} to other subscriptions: {}.",
        messages(count),
        names.join(", ")
    );
    Finding::new(Blocker, Code::OtherSubscriptions, count, message).fix(
        "Choose a queue as the target, or give those subscriptions a rule that leaves replays out. If they can take a repeat, ask an admin to override this.",
    )
}

pub fn of_sighting(sighting: &Sighting, outfitter: &Outfitter, plan: &StoredPlan) -> Vec<Finding> {
    let mut findings = Vec::new();
    let missing = plan.frozen.count - sighting.found;
    if missing > 0 {
        findings.push(match &sighting.short {
            Some(why) => Finding::new(
                Warning,
                Code::OutOfReach,
                missing,
                format!("The read did not reach {}. {why}", messages(missing)),
            )
            .fix("Deal with the messages ahead of them first. If the broker's memory is the limit, give it more."),
            None => Finding::new(
                Warning,
                Code::Gone,
                missing,
                format!("The queue no longer has {} of the plan.", messages(missing)),
            )
            .fix("None is needed: they will be listed as not found."),
        });
    }
    for (target, count) in &sighting.no_way_back {
        let finding = no_way_back(&outfitter.sender.targets()[*target].queue, *count);
        findings.push(finding.unless_overridden(Override::NoWayBack, &plan.course.settings.overrides));
    }
    for (target, (count, names)) in &sighting.fan_out {
        let finding = other_subscriptions(&outfitter.sender.targets()[*target].queue, names, *count);
        findings.push(finding.unless_overridden(Override::OtherSubscriptions, &plan.course.settings.overrides));
    }
    for (failure, count) in &sighting.unsendable {
        let message = format!("{} will stay in the queue. For each, {}.", messages(*count), failure.explain());
        findings.push(Finding::new(Warning, Code::Unsendable, *count, message).fix(match failure {
            Failure::StrayCopy => "Give the login configure, write and read permission on ^dlq-workbench\\.",
            Failure::FilteredOut => "Change the subscription's rule or the messages, or choose another target.",
            Failure::NoSession => "Choose a target that requires no session.",
            _ => "Raise the broker's limit.",
        }));
    }
    for (why, count) in &sighting.misfits {
        let message = format!("The patch does not fit {}, which will be left alone: {why}.", messages(*count));
        findings.push(
            Finding::new(Warning, Code::Misfit, *count, message).fix("Change the patch, or narrow the selection."),
        );
    }
    for (change, count) in &sighting.changes {
        findings.push(Finding::new(Warning, Code::Changed, *count, format!("On {}, {change}.", messages(*count))));
    }
    if sighting.expiring > 0 {
        let message =
            format!("An expiration is set on {}, and starts again in the target.", messages(sighting.expiring));
        findings.push(
            Finding::new(Warning, Code::MayExpire, sighting.expiring, message)
                .fix("Make sure that the consumer is running."),
        );
    }
    findings
}

/// `uncertain` of the items may have been delivered by an earlier plan.
pub fn of_items(items: &[Item], uncertain: u64, plan: &StoredPlan, reach: Reach) -> Vec<Finding> {
    let count = |is_meant: fn(&Item) -> bool| items.iter().filter(|item| is_meant(item)).count() as u64;
    let looping = count(|item| item.attempts >= LOOP_LIMIT);
    let replayed = count(|item| (1..LOOP_LIMIT).contains(&item.attempts));
    let nameless = count(|item| item.message_id().is_none());
    let mut ids = foldhash::HashMap::<&str, u64>::default();
    for id in items.iter().filter_map(Item::message_id).filter(|id| !id.contains(MASKED)) {
        *ids.entry(id).or_default() += 1;
    }
    let sharing = ids.values().filter(|count| **count > 1).sum();
    let settings = &plan.course.settings;
    let canaries = canary_picks(items, 1..=items.len() as u32, plan, reach).len() as u64;

    let twice = "Make sure that processing one twice does no harm.";
    let all = [
        Finding::new(
            Blocker,
            Code::Loop,
            looping,
            format!("{} failed again after {LOOP_LIMIT} or more replays.", messages(looping)),
        )
        .fix("Fix the cause, or leave them out. An admin can override this.")
        .unless_overridden(Override::Loop, &settings.overrides),
        Finding::new(
            Warning,
            Code::ReplayedBefore,
            replayed,
            format!("{} failed again after an earlier replay.", messages(replayed)),
        )
        .fix("Check that the cause has been fixed since."),
        Finding::new(
            Warning,
            Code::UncertainBefore,
            uncertain,
            format!("An earlier plan may have delivered {} already.", messages(uncertain)),
        )
        .fix(twice),
        Finding::new(
            Warning,
            Code::NoId,
            nameless,
            format!("There is no id on {}, so a consumer cannot tell a repeat.", messages(nameless)),
        )
        .fix(twice),
        Finding::new(
            Warning,
            Code::SharedId,
            sharing,
            format!("{} share an id with another of the plan.", messages(sharing)),
        )
        .fix("A consumer may process the same thing twice, or skip one as a repeat. Check which is right."),
        Finding::new(
            Note,
            Code::Canary,
            canaries,
            format!("A canary of {} goes first. The rest wait for its verdict.", messages(canaries)),
        ),
    ];
    let left_out =
        leaves(&plan.frozen.manifest).map(|(count, sentence)| Finding::new(Note, Code::LeftOut, count, sentence));
    let applies = |finding: &Finding| plan.frozen.action == Action::Replay || finding.code == Code::UncertainBefore;
    all.into_iter().filter(|finding| finding.count > 0 && applies(finding)).chain(left_out).collect()
}

/// What becomes of the messages, where that is more than being sent.
pub fn of_fate(plan: &StoredPlan, discard_days: u32) -> Option<Finding> {
    let (frozen, days) = (&plan.frozen, counted(discard_days.into(), "day"));
    let (severity, message) = match (frozen.action, frozen.manifest.keeps_nothing && frozen.shelf.is_none()) {
        (Action::Discard, true) => (Warning, "The vault is off, so this discard is final.".into()),
        (Action::Erase, _) => (Warning, "The messages will be erased for good.".into()),
        (Action::Discard, false) => (Note, format!("The messages can be restored for {days}, and are then erased.")),
        (Action::Park, _) => (Note, "The messages stay in the vault until someone deals with them.".into()),
        (Action::Restore, _) => {
            (Note, format!("The messages go back to the tail of {}, and leave the vault.", frozen.queue))
        }
        (Action::Replay, true) if frozen.manifest.patch.is_some() => {
            (Warning, "The vault is off, so no original is kept.".into())
        }
        (Action::Replay, _) if crate::run::keeps_originals(plan) => {
            (Note, format!("The originals can be restored for {days}."))
        }
        (Action::Replay, _) => return None,
    };
    Some(Finding::new(severity, Code::Fate, frozen.count, message))
}
