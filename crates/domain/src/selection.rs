use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{DateTime, cause::Fingerprint};

/// Which messages of an inspection are meant. A message must pass every field that is set; within a list, any
/// entry will do. An empty selection means all that was read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Selection {
    pub causes: Vec<Fingerprint>,
    /// Text to find anywhere in the masked message, in any letter case, or an expression such as
    /// `$currency = JPY and not "timed out"`.
    pub search: Option<String>,
    /// Facet values, as a summary lists them.
    pub origins: Vec<String>,
    pub reasons: Vec<String>,
    pub routing_keys: Vec<String>,
    pub message_types: Vec<String>,
    pub exception_types: Vec<String>,
    /// Groups picked from regroupings. Unlike the other lists, each entry narrows the selection further.
    pub groups: Vec<GroupChoice>,
    /// Failed at or after this time.
    pub since: Option<DateTime>,
    /// Failed before this time.
    pub until: Option<DateTime>,
    /// Messages picked by hand.
    pub positions: Vec<u32>,
    /// Of those that match, only this many from the head of the queue.
    pub first: Option<u32>,
}

/// Some groups of one regrouping: its `by` and `merge_similar`, and the keys that it listed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GroupChoice {
    pub by: Vec<String>,
    #[serde(default)]
    pub merge_similar: bool,
    pub keys: Vec<String>,
}
