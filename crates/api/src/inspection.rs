pub use dlqw_domain::message::BodyKind;
use dlqw_domain::{
    DateTime,
    cause::Fingerprint,
    id::{InspectionId, PlanId},
    selection::Selection,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::Problem;

/// `POST /inspections` gives an [`Inspection`] at once; poll it for progress.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewInspection {
    pub connection: String,
    pub queue: String,
    /// Take the latest snapshot of this queue, if there is one, instead of reading it again.
    #[serde(default)]
    pub reuse: bool,
}

dlqw_domain::word_enum! {
    pub enum InspectionState {
        /// Someone else is reading the queue.
        Waiting,
        Reading,
        /// The whole queue was read.
        Complete,
        /// Only the first `read` of `depth`; the notes say why.
        Partial,
        Cancelled,
        Failed,
    }
}

impl InspectionState {
    pub fn is_over(self) -> bool {
        !matches!(self, Self::Waiting | Self::Reading)
    }
}

/// `GET /inspections/{id}` and `POST /inspections/{id}/cancel`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Inspection {
    pub id: InspectionId,
    pub connection: String,
    pub queue: String,
    /// Set where it reads what the vault holds from the queue.
    pub shelf: Option<dlqw_domain::vault::Shelf>,
    pub state: InspectionState,
    pub started_by: String,
    pub started_at: DateTime,
    /// Messages in the queue as the read began; `null` until then.
    pub depth: Option<u64>,
    pub read: u64,
    /// Read, but since replayed; summaries and lists leave them out.
    pub departed: u64,
    /// Who has the queue, while this one waits.
    pub waiting_for: Option<String>,
    /// What the reader should know about this view, in sentences.
    pub notes: Vec<String>,
    pub problem: Option<Problem>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CauseSummary {
    pub fingerprint: Fingerprint,
    pub title: String,
    pub count: u64,
    pub origin: Option<String>,
    pub reason: Option<String>,
    pub first_failed_at: Option<DateTime>,
    pub last_failed_at: Option<DateTime>,
    /// How many have been replayed before.
    pub replayed: u64,
    pub message_type: Option<String>,
    pub exception_type: Option<String>,
    /// Failures in each bucket of the summary's timeline.
    pub histogram: Vec<u64>,
}

/// When the matches failed, in 48 buckets at most. Bucket `n` begins `n * step_seconds` after `start`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Timeline {
    pub start: DateTime,
    pub step_seconds: u64,
    pub counts: Vec<u64>,
    /// Matches that do not say when they failed.
    pub undated: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FacetValue {
    pub value: String,
    pub count: u64,
}

/// `POST /inspections/{id}/summary` with a [`Selection`]. It works while the read goes on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Summary {
    pub matched: u64,
    /// The largest first, 1,000 at most.
    pub causes: Vec<CauseSummary>,
    pub cause_count: u64,
    /// The 50 commonest values of each, among the matches.
    pub origins: Vec<FacetValue>,
    pub reasons: Vec<FacetValue>,
    pub routing_keys: Vec<FacetValue>,
    pub message_types: Vec<FacetValue>,
    pub exception_types: Vec<FacetValue>,
    /// With a search: how many messages did not match, but have a body that it could not see.
    pub unsearched: u64,
    /// How the search was understood, with all text quoted and every operator spelled out.
    pub search_read_as: Option<String>,
    /// `null` where no match says when it failed.
    pub timeline: Option<Timeline>,
}

const SEARCH_FIELD: &str = "selection.search";
const SEARCH_FAULT_PREFIX: &str = "At character ";

impl Problem {
    /// A search that cannot be understood from this character on, counted from 1.
    pub fn bad_search(character: usize, explanation: &str) -> Self {
        Self::invalid(SEARCH_FIELD, format!("{SEARCH_FAULT_PREFIX}{character}: {explanation}"))
    }

    /// The character, counted from 1, at which a search went wrong. It is one past the last if the search ends early.
    pub fn search_fault_at(&self) -> Option<usize> {
        self.message.strip_prefix(SEARCH_FAULT_PREFIX)?.split_once(':')?.0.parse().ok()
    }
}

/// `POST /inspections/{id}/groups` gives a [`Grouping`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GroupQuery {
    #[serde(default)]
    pub selection: Selection,
    /// One to four fields: `#property`, `#header`, `$body.path`, or a name such as `origin` or `error`.
    pub by: Vec<String>,
    /// Merge groups that share at least half of their words into templates with `*`.
    #[serde(default)]
    pub merge_similar: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Group {
    /// Selects this group, in `Selection::groups`. The values are for display only.
    pub key: String,
    /// One for each field: `(none)` where it is missing, `(unreadable)` where the body could not be decoded.
    pub values: Vec<String>,
    pub count: u64,
    /// How many distinct values were merged into this group; 1 if it is not a template.
    pub variants: u64,
    pub first_failed_at: Option<DateTime>,
    pub last_failed_at: Option<DateTime>,
    /// Failures in each bucket of the grouping's timeline.
    pub histogram: Vec<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Grouping {
    pub matched: u64,
    /// The largest first, 1,000 at most.
    pub groups: Vec<Group>,
    pub group_count: u64,
    pub timeline: Option<Timeline>,
}

/// A field value that is common in a selection and rare in the rest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Distinction {
    /// As a search or a regrouping names it, such as `$currency`.
    pub field: String,
    pub value: String,
    pub percent_here: u8,
    pub percent_elsewhere: u8,
    /// The search that finds the messages with this value.
    pub search: String,
}

impl std::fmt::Display for Distinction {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { field, value, percent_here, percent_elsewhere, .. } = self;
        write!(formatter, "{field} = {value}: {percent_here}% here, {percent_elsewhere}% elsewhere")
    }
}

/// `POST /inspections/{id}/contrast` with a [`Selection`], usually of one cause: what sets it apart from the rest of
/// the inspection.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Contrast {
    /// The most telling first, 8 at most. Empty where nothing stands out, or nothing is left to compare with.
    pub distinctions: Vec<Distinction>,
    /// Whether the percentages come from a sample rather than from every message.
    pub sampled: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FieldHint {
    /// As a search or a regrouping names it.
    pub field: String,
    /// Its commonest values in a sample, 5 at most.
    pub examples: Vec<String>,
}

/// `POST /inspections/{id}/fields` with a [`Selection`]: fields to suggest for a search or a regrouping.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FieldHints {
    /// Those that split the selection into a few groups come first; 200 at most.
    pub fields: Vec<FieldHint>,
}

/// `POST /inspections/{id}/messages` gives a [`MessagePage`].
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MessageQuery {
    pub selection: Selection,
    pub offset: u32,
    /// 50 by default, 5,000 at most. A page of large messages with content may be shorter.
    pub limit: Option<u32>,
    pub with_content: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MessagePage {
    pub matched: u64,
    pub messages: Vec<MessageView>,
}

/// A masked message. `GET /inspections/{id}/messages/{position}` gives one with its content.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MessageView {
    /// Its place in the queue when read, from 1.
    pub position: u32,
    pub fingerprint: Fingerprint,
    pub title: String,
    pub origin: Option<String>,
    pub reason: Option<String>,
    /// The key that its origin received it with.
    pub routing_key: String,
    pub message_id: Option<String>,
    pub correlation_id: Option<String>,
    pub failed_at: Option<DateTime>,
    /// The body's length in bytes.
    pub size: u32,
    pub body_kind: BodyKind,
    /// The start of the masked body.
    pub preview: String,
    /// How often we have replayed it, and by which plan last.
    pub attempts: u32,
    pub replayed_by: Option<PlanId>,
    /// The messaging framework that wrote it, where one was recognised.
    pub framework: Option<String>,
    pub message_type: Option<String>,
    pub exception_type: Option<String>,
    /// The error text, with its ids and numbers. Without content, only its start.
    pub exception_message: Option<String>,
    /// How often its framework tried it before giving up.
    pub framework_attempts: Option<u32>,
    /// Given only with the content.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stack_trace: Option<String>,
    /// The content is JSON text, passed on untouched so that numbers keep their digits and keys their order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub properties: Option<Box<RawValue>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub headers: Option<Box<RawValue>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Value>)]
    pub body: Option<Box<RawValue>>,
}
