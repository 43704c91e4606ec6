use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{cause::Fingerprint, message::MessageHash, patch::Patch};

/// One message of a plan. The order of the fields is the stored format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub hash: MessageHash,
    /// An index into the manifest's causes, which name the fingerprint and the origin.
    pub cause: u32,
    pub position: u32,
    pub size: u32,
    pub attempts: u32,
    /// Only people need them, so a run of a million keeps none in memory.
    pub ids: Option<Box<ItemIds>>,
}

/// Masked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ItemIds {
    pub message: Option<String>,
    pub correlation: Option<String>,
}

impl Item {
    pub fn message_id(&self) -> Option<&str> {
        self.ids.as_ref()?.message.as_deref()
    }

    /// The item of that number, from 1. A plan that is frozen by count has none, and gets a blank.
    pub fn at(items: &[Self], number: u32) -> &Self {
        static BLANK: Item =
            Item { hash: MessageHash([0; 16]), cause: 0, position: 0, size: 0, attempts: 0, ids: None };
        if items.is_empty() { &BLANK } else { &items[number as usize - 1] }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PlanCause {
    pub fingerprint: Fingerprint,
    pub title: String,
    pub origin: Option<String>,
    pub count: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PlanTarget {
    pub queue: String,
    pub count: u64,
}

/// What a plan's items share.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub causes: Vec<PlanCause>,
    /// Selected, but left in the queue for want of an origin.
    pub without_origin: u64,
    /// In the queue, but beyond where the inspection stopped.
    pub unread: u64,
    /// Frozen by count alone: it has no items, and takes whatever is at the head of the queue.
    pub whole_queue: bool,
    pub patch: Option<Patch>,
    /// It was made while the vault was off, so it keeps nothing.
    pub keeps_nothing: bool,
}

impl Manifest {
    /// Where a cause's messages go. Only a plan with a chosen target holds a cause without an origin.
    pub fn target_of<'a>(&'a self, cause: u32, chosen: Option<&'a str>) -> Option<&'a str> {
        chosen.or(self.causes[cause as usize].origin.as_deref())
    }

    pub fn targets(&self, chosen: Option<&str>) -> Vec<PlanTarget> {
        let mut counts = std::collections::BTreeMap::<&str, u64>::new();
        for (index, cause) in (0..).zip(&self.causes) {
            if let Some(queue) = self.target_of(index, chosen) {
                *counts.entry(queue).or_default() += cause.count;
            }
        }
        counts.into_iter().map(|(queue, count)| PlanTarget { queue: queue.into(), count }).collect()
    }
}

crate::word_enum! {
    /// How one message of a plan ended.
    pub enum Outcome {
        NotAttempted,
        /// On its way now.
        Sending,
        /// Confirmed by the target and removed from the source.
        Sent,
        /// Sent, and since dead-lettered again.
        FailedAgain,
        /// Not delivered; still in the source.
        Failed,
        NotFound,
        /// It may have reached the target, and may still be in the source.
        Uncertain,
    }
}

crate::word_enum! {
    /// Why a message was not delivered.
    pub enum Failure { TargetMissing, TargetRefused, StrayCopy, TooLarge, Misfit, FilteredOut, NoSession, Throttled }
}

impl Failure {
    pub fn explain(self) -> &'static str {
        match self {
            Self::TargetMissing => "the target queue does not exist",
            Self::TargetRefused => "the target queue refused it, as a full queue does",
            Self::StrayCopy => "another queue is named like its routing key and would get a copy",
            Self::Misfit => "the patch does not fit it",
            Self::FilteredOut => "no subscription rule of the target matches it, so the topic would drop it",
            Self::NoSession => "the target requires a session id, and it has none",
            Self::Throttled => "the broker was too busy to take it",
            Self::TooLarge => "its headers or body are larger than the broker accepts",
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Tally {
    /// Sent, whether or not they failed again later.
    pub done: u64,
    pub failed: u64,
    pub not_found: u64,
    pub uncertain: u64,
    pub failed_again: u64,
}

impl Tally {
    pub fn settled(&self) -> u64 {
        self.done + self.failed + self.not_found + self.uncertain
    }
}
