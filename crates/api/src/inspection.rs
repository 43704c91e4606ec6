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
    /// With a search: how many messages did not match, but have a body that it could not see.
    pub unsearched: u64,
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
