use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{DateTime, cause::Fingerprint};

/// Which messages of an inspection are meant. A message must pass every field that is set; within a list, any
/// entry will do. An empty selection means all that was read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Selection {
    pub causes: Vec<Fingerprint>,
    /// Found anywhere in the masked body, headers, properties or routing key, in any letter case.
    pub search: Option<String>,
    /// Facet values, as a summary lists them.
    pub origins: Vec<String>,
    pub reasons: Vec<String>,
    pub routing_keys: Vec<String>,
    /// Failed at or after this time.
    pub since: Option<DateTime>,
    /// Failed before this time.
    pub until: Option<DateTime>,
    /// Messages picked by hand.
    pub positions: Vec<u32>,
    /// Of those that match, only this many from the head of the queue.
    pub first: Option<u32>,
}
