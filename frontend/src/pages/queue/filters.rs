//! The page's state, as the URL's fragment holds it.

use dlqw_api::{FacetValue, Summary};
use dlqw_domain::selection::{GroupChoice, Selection};

use crate::route::{self, Params};

pub const SEARCH: &str = "search";
pub const SINCE: &str = "since";
pub const UNTIL: &str = "until";
/// The fields to group by, between commas. Without them, messages are grouped by cause.
pub const BY: &str = "by";
pub const MERGE: &str = "merge";
/// A picked cause's fingerprint, or a picked group's key.
pub const PICK: &str = "pick";

pub struct Facet {
    pub name: &'static str,
    pub label: &'static str,
    /// Its values are names of types, whose namespace says little.
    pub is_type: bool,
    pub counted: fn(&Summary) -> &[FacetValue],
    chosen: fn(&mut Selection) -> &mut Vec<String>,
}

pub static FACETS: [Facet; 5] = [
    Facet { name: "origin", label: "Origin", is_type: false, counted: |it| &it.origins, chosen: |it| &mut it.origins },
    Facet { name: "reason", label: "Reason", is_type: false, counted: |it| &it.reasons, chosen: |it| &mut it.reasons },
    Facet {
        name: "exception",
        label: "Exception",
        is_type: true,
        counted: |it| &it.exception_types,
        chosen: |it| &mut it.exception_types,
    },
    Facet {
        name: "type",
        label: "Message type",
        is_type: true,
        counted: |it| &it.message_types,
        chosen: |it| &mut it.message_types,
    },
    Facet {
        name: "key",
        label: "Routing key",
        is_type: false,
        counted: |it| &it.routing_keys,
        chosen: |it| &mut it.routing_keys,
    },
];

/// All that passes the search, the facets and the time range.
pub fn matching() -> Selection {
    let filters = route::filters();
    let (search, since, until) = (filters.get(SEARCH), filters.get(SINCE), filters.get(UNTIL));
    let mut selection = Selection { search, since, until, ..Selection::default() };
    for facet in &FACETS {
        *(facet.chosen)(&mut selection) = filters.all(facet.name);
    }
    selection
}

/// The regrouping with its picked groups, if messages are not grouped by cause.
pub fn regrouping() -> Option<GroupChoice> {
    let filters = route::filters();
    let by: Vec<_> = filters.get::<String>(BY)?.split(',').filter_map(crate::format::filled).collect();
    (!by.is_empty()).then(|| GroupChoice {
        by,
        merge_similar: filters.get(MERGE) == Some(true),
        keys: filters.all(PICK),
    })
}

/// The matches in the picked causes or groups; all matches where none is picked.
pub fn picked() -> Selection {
    match regrouping() {
        Some(choice) if choice.keys.is_empty() => matching(),
        Some(choice) => Selection { groups: vec![choice], ..matching() },
        None => Selection { causes: route::filters().all(PICK), ..matching() },
    }
}

pub fn clear() {
    route::refilter(|_| Params::default());
}
