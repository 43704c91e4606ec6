use dlqw_domain::{
    DateTime,
    id::InspectionId,
    patch::Patch,
    plan::Settings,
    selection::Selection,
    vault::{Reason, Shelf},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What the vault holds from one queue, on one shelf, for one reason.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Holding {
    pub connection: String,
    pub queue: String,
    pub shelf: Shelf,
    pub reason: Reason,
    pub count: u64,
    /// Of those, how many may also be in a queue.
    pub uncertain: u64,
    pub latest_at: DateTime,
    /// When the first of them will be erased.
    pub erase_at: Option<DateTime>,
}

/// `GET /vault`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Vault {
    /// Without the vault nothing is parked, and a discard is final.
    pub enabled: bool,
    pub discard_days: u32,
    /// The latest first.
    pub holdings: Vec<Holding>,
}

/// `POST /vault/inspections` gives an [`Inspection`](crate::Inspection) like any other. Each of its messages shows two
/// more headers, which can be searched: `x-dlq-workbench-vault-reason` and, if so, `x-dlq-workbench-vault-uncertain`.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewVaultInspection {
    pub connection: String,
    pub queue: String,
    pub shelf: Shelf,
}

/// `POST /plans/park` (operator) plans to park as many messages as the queue holds now, without reading it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPark {
    pub connection: String,
    pub queue: String,
    #[serde(default)]
    pub settings: Settings,
}

/// `POST /plans/edit` (operator) plans a replay with a patch.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewEdit {
    pub inspection: InspectionId,
    #[serde(default)]
    pub selection: Selection,
    #[serde(default)]
    pub settings: Settings,
    pub patch: Patch,
}

dlqw_domain::word_enum! {
    pub enum ExportFormat {
        /// Masked, one JSON object a line.
        Json,
        /// Masked.
        Csv,
        /// Every byte and header type, for admins. It can be imported.
        Raw,
    }
}

/// `POST /inspections/{id}/export` (operator) streams a file and removes nothing. If it fails midway, the connection
/// is cut.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Export {
    pub format: ExportFormat,
    #[serde(default)]
    pub selection: Selection,
}

/// `POST /connections/{name}/import?queue=` (admin), with a raw export as its body, parks all of it or none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Imported {
    pub count: u64,
}
