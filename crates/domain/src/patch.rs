//! An edit is data: a patch, previewed and approved.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A place is `$body.path` or `#header`. A value is JSON text, so that its digits stay as typed.
#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub enum Edit {
    Set {
        place: String,
        value: String,
    },
    Remove {
        place: String,
    },
    /// Gives the field another name where it stands.
    Rename {
        place: String,
        to: String,
    },
    /// In a text body, replaces each occurrence.
    Replace {
        text: String,
        with: String,
    },
}

/// Its edits apply in order. A message that one of them does not fit is left alone.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Patch(pub Vec<Edit>);

/// Its values may be secrets, so it shows none.
impl std::fmt::Debug for Patch {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_list().entries(self.outline()).finish()
    }
}

impl Patch {
    /// Each edit without its values.
    pub fn outline(&self) -> Vec<String> {
        let describe = |edit: &Edit| match edit {
            Edit::Set { place, .. } => format!("set {place}"),
            Edit::Remove { place } => format!("remove {place}"),
            Edit::Rename { place, to } => format!("rename {place} to {to}"),
            Edit::Replace { .. } => "replace text in the body".into(),
        };
        self.0.iter().map(describe).collect()
    }
}

/// One difference that a patch makes, as masked JSON text. `None` is absent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Difference {
    pub place: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct EditPreview {
    /// The plan's item.
    pub number: u32,
    pub message_id: Option<String>,
    pub differences: Vec<Difference>,
}
