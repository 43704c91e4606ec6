//! Fields to suggest while someone types a search or picks a regrouping.

use std::cmp::Reverse;

use dlqw_api::{FieldHint, FieldHints, Problem};
use dlqw_domain::selection::Selection;

use super::{Facts, Sample, Seen};
use crate::{
    Snapshot,
    field::{Field, Known},
    store::Record,
};

const MOST_HINTS: usize = 200;
const MOST_EXAMPLES: usize = 5;
/// A field with more values than this is more likely an id than a category.
const FEW_VALUES: usize = 20;

impl Snapshot {
    pub fn fields(&self, selection: &Selection) -> Result<FieldHints, Problem> {
        let selected = self.select(selection)?;
        let sample = Sample::take(&selected.view, &selected.rows, facts_with_known_fields);
        let mut fields: Vec<_> = sample.fields.into_iter().filter(|(_, seen)| !seen.values.is_empty()).collect();
        fields.sort_by_key(|(_, seen)| (!(2..=FEW_VALUES).contains(&seen.values.len()), Reverse(seen.rows)));
        Ok(FieldHints { fields: fields.into_iter().take(MOST_HINTS).map(hint).collect() })
    }
}

fn facts_with_known_fields(record: &Record) -> Facts {
    let mut facts = Facts::of(record);
    for known in [Known::Origin, Known::Reason, Known::Type, Known::Exception, Known::Error, Known::Framework] {
        Field::Known(known).visit(record, &mut |value| facts.note(known.name(), Some(&value.text())));
    }
    facts
}

fn hint((field, seen): (String, Seen)) -> FieldHint {
    let mut values: Vec<_> = seen.values.into_iter().collect();
    values.sort_by_key(|(_, rows)| Reverse(*rows));
    FieldHint { field, examples: values.into_iter().take(MOST_EXAMPLES).map(|(value, _)| value).collect() }
}
