//! Questions about all fields at once, answered from a sample so that they take the same time at any size.

mod contrast;
mod facts;
mod hints;

use std::{collections::BTreeMap, hash::BuildHasher};

use foldhash::quality::FixedState;

use crate::store::{Record, RowSet, View};
use facts::Facts;

/// A share measured on this many is within six points, 19 times out of 20.
const SAMPLE_ROWS: usize = 300;

#[derive(Default)]
struct Sample {
    rows: usize,
    is_everything: bool,
    /// Rows whose fields were not all seen.
    partial_rows: usize,
    fields: BTreeMap<String, Seen>,
}

/// In how many rows a field was seen, and with which values.
#[derive(Default)]
struct Seen {
    rows: usize,
    values: BTreeMap<String, usize>,
}

impl Sample {
    fn take(view: &View, rows: &RowSet, facts_of: impl Fn(&Record) -> Facts + Sync) -> Self {
        let total = rows.count_ones(..);
        let mut sample = Self { is_everything: total <= SAMPLE_ROWS, ..Self::default() };
        for facts in view.read(&view.set_of(spread(rows, total)), facts_of) {
            sample.rows += 1;
            sample.partial_rows += usize::from(facts.is_partial);
            for (field, value) in facts.list {
                let seen = sample.fields.entry(field).or_default();
                match value {
                    Some(value) => *seen.values.entry(value).or_default() += 1,
                    None => seen.rows += 1,
                }
            }
        }
        sample
    }
}

/// One row from each equal stretch. Its place in the stretch varies, or a queue whose messages take turns would show
/// only one kind.
fn spread(rows: &RowSet, total: usize) -> impl Iterator<Item = usize> {
    let (picks, mut ones, mut passed) = (total.min(SAMPLE_ROWS), rows.ones(), 0);
    (0..picks).filter_map(move |pick| {
        let stretch = pick * total / picks..(pick + 1) * total / picks;
        let rank = stretch.start + FixedState::default().hash_one(pick) as usize % stretch.len();
        ones.nth(rank - std::mem::replace(&mut passed, rank + 1))
    })
}
