//! What sets some messages apart: the values that are common in them and rare in the rest.

use std::cmp::Reverse;

use dlqw_api::{Contrast, Distinction, Problem};
use dlqw_domain::{cause::NONE, selection::Selection};

use super::{Facts, Sample};
use crate::{
    Snapshot,
    store::{Facet, Record},
    text::quote,
};

const MOST_DISTINCTIONS: usize = 8;
/// Messages of another shape lack many fields, and listing them all says nothing more.
const MOST_MISSING: usize = 2;
/// The rest of the list is kept for the body.
const MOST_FROM_ENVELOPE: usize = 4;
/// With fewer, every id would stand out.
const FEWEST_ROWS: usize = 3;
const LEAST_GAP_POINTS: u8 = 30;

impl Snapshot {
    pub fn contrast(&self, selection: &Selection) -> Result<Contrast, Problem> {
        let selected = self.select(selection)?;
        let mut rest = self.store.present(&selected.view);
        rest.difference_with(&selected.rows);
        let here = Sample::take(&selected.view, &selected.rows, facts_beyond_cause);
        let elsewhere = Sample::take(&selected.view, &rest, Facts::of);
        let sampled = !(here.is_everything && elsewhere.is_everything);
        if elsewhere.rows == 0 {
            return Ok(Contrast { distinctions: Vec::new(), sampled });
        }

        let sides = Sides { here, elsewhere };
        let (mut distinctions, mut from_envelope): (Vec<_>, Vec<_>) =
            sides.by_value().partition(|distinction| distinction.field.starts_with('$'));
        keep_best(&mut from_envelope, MOST_FROM_ENVELOPE);
        let mut missing = outermost(sides.by_absence());
        keep_best(&mut missing, MOST_MISSING);
        distinctions.extend(from_envelope.into_iter().chain(missing));
        keep_best(&mut distinctions, MOST_DISTINCTIONS);
        Ok(Contrast { distinctions, sampled })
    }
}

/// Leaves out values that only repeat the cause, such as the header that holds the exception.
fn facts_beyond_cause(record: &Record) -> Facts {
    let message = record.message();
    let origin = record.catalog.value(Facet::Origin, record.row);
    let trace = message.stack_trace().filter(|trace| !trace.trim().is_empty());
    let repeats = [origin, message.message_type(), message.exception_type(), message.exception_message()];
    let mut facts = Facts::of(record);
    let is_repeat = |value: &str| {
        repeats.contains(&Some(value)) || trace.as_ref().is_some_and(|trace| value.contains(trace.trim()))
    };
    facts.list.retain(|(_, value)| !value.as_deref().is_some_and(is_repeat));
    facts
}

/// Where `$address` is missing, it says nothing more that `$address.city` is. Parents come first.
fn outermost(missing: impl Iterator<Item = Distinction>) -> Vec<Distinction> {
    let mut fields = foldhash::HashSet::default();
    let is_outermost = |found: &Distinction| {
        fields.insert(found.field.clone());
        !found.field.match_indices(['.', '[']).any(|(end, _)| fields.contains(&found.field[..end]))
    };
    missing.filter(is_outermost).collect()
}

/// The widest gap first; among equals, the body before the envelope, and shallow fields before deep ones.
fn keep_best(distinctions: &mut Vec<Distinction>, most: usize) {
    distinctions.sort_by_key(|found| {
        let gap = found.percent_here - found.percent_elsewhere;
        (Reverse(gap), !found.field.starts_with('$'), found.field.matches(['.', '[']).count())
    });
    distinctions.truncate(most);
}

struct Sides {
    here: Sample,
    elsewhere: Sample,
}

impl Sides {
    fn by_value(&self) -> impl Iterator<Item = Distinction> {
        self.here.fields.iter().flat_map(move |(field, seen)| {
            seen.values.iter().filter_map(move |(value, here)| {
                let elsewhere = self.elsewhere.fields.get(field).and_then(|seen| seen.values.get(value));
                self.distinction(field, Some(value), *here, elsewhere.copied().unwrap_or(0))
            })
        })
    }

    fn by_absence(&self) -> impl Iterator<Item = Distinction> {
        self.elsewhere.fields.iter().filter_map(|(field, seen)| {
            let perhaps_present = self.here.fields.get(field).map_or(0, |seen| seen.rows) + self.here.partial_rows;
            let surely_absent = self.here.rows.saturating_sub(perhaps_present);
            self.distinction(field, None, surely_absent, self.elsewhere.rows - seen.rows)
        })
    }

    fn distinction(&self, field: &str, value: Option<&str>, here: usize, elsewhere: usize) -> Option<Distinction> {
        if here < FEWEST_ROWS {
            return None;
        }
        let (percent_here, percent_elsewhere) =
            (percent(here, self.here.rows), percent(elsewhere, self.elsewhere.rows));
        let stands_out = percent_here >= percent_elsewhere + LEAST_GAP_POINTS && percent_here / 2 >= percent_elsewhere;
        stands_out.then(|| Distinction {
            field: field.into(),
            value: value.unwrap_or(NONE).into(),
            percent_here,
            percent_elsewhere,
            search: format!("{field} = {}", value.map_or(NONE.into(), quote)),
        })
    }
}

/// Never rounds to "none" or "all" where that is not so.
fn percent(part: usize, whole: usize) -> u8 {
    ((200 * part + whole) / (2 * whole)).clamp(usize::from(part > 0), 99 + usize::from(part == whole)) as u8
}
