//! Counts the selected rows by group, and over time. Causes and regroupings both come through here.

use std::cmp::Reverse;

use dlqw_api::Timeline;
use dlqw_domain::DateTime;

use crate::{
    select::Selected,
    store::{Millis, Row},
};

const MOST_LISTED: usize = 1000;
const MOST_BUCKETS: i64 = 48;
const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
/// Bucket widths that fall on round times, in seconds. Past the last they double.
const STEPS: [i64; 16] = [
    1,
    2,
    5,
    10,
    30,
    MINUTE,
    2 * MINUTE,
    5 * MINUTE,
    10 * MINUTE,
    30 * MINUTE,
    HOUR,
    3 * HOUR,
    6 * HOUR,
    12 * HOUR,
    DAY,
    7 * DAY,
];

pub struct Census {
    /// The largest first; among equals, the one that was read first.
    pub largest: Vec<Tally>,
    pub group_count: u64,
    pub timeline: Option<Timeline>,
}

pub struct Tally {
    pub group: u32,
    pub count: u64,
    pub replayed: u64,
    /// Its first selected row, with that row's index.
    pub example: (usize, Row),
    pub period: Period,
    pub histogram: Vec<u64>,
}

#[derive(Clone, Copy)]
pub struct Period {
    first: Millis,
    last: Millis,
}

impl Period {
    const EMPTY: Self = Self { first: Millis::MAX, last: Millis::MIN };

    fn include(&mut self, time: Millis) {
        *self = Self { first: self.first.min(time), last: self.last.max(time) };
    }

    /// The bounds of an empty period are no valid times.
    pub fn first(self) -> Option<DateTime> {
        DateTime::from_timestamp_millis(self.first)
    }

    pub fn last(self) -> Option<DateTime> {
        DateTime::from_timestamp_millis(self.last)
    }
}

#[derive(Default)]
struct Buckets {
    start: Millis,
    step: Millis,
    count: usize,
}

impl Buckets {
    fn covering(period: Period) -> Self {
        let doubled = (1..32).map(|doublings| STEPS[STEPS.len() - 1] << doublings);
        let mut layouts = STEPS.into_iter().chain(doubled).map(|seconds| {
            let step = seconds * 1000;
            let (first, last) = (period.first.div_euclid(step), period.last.div_euclid(step));
            (first, step, last - first + 1)
        });
        let fitting = layouts.find(|(.., count)| (1..=MOST_BUCKETS).contains(count));
        fitting.map_or_else(Self::default, |(first, step, count)| Self { start: first * step, step, count: count as _ })
    }

    fn of(&self, time: Millis) -> usize {
        ((time - self.start) / self.step) as usize
    }
}

/// The numbers with the highest counts above zero, highest first, then lowest number first.
pub fn commonest(counts: &[u32], most: usize) -> Vec<u32> {
    let counted = (0..).zip(counts).filter(|(_, count)| **count > 0);
    let mut ranked: Vec<_> = counted.map(|(number, count)| (Reverse(*count), number)).collect();
    if ranked.len() > most {
        ranked.select_nth_unstable(most);
        ranked.truncate(most);
    }
    ranked.sort_unstable();
    ranked.into_iter().map(|(_, number)| number).collect()
}

impl Census {
    /// `group_of` gives a number below `groups` for a row and its index.
    pub fn take(selected: &Selected, groups: usize, group_of: impl Fn(usize, &Row) -> u32) -> Self {
        let rows = || selected.view.rows_in(&selected.rows);
        let (mut counts, mut period) = (vec![0_u32; groups], Period::EMPTY);
        rows().for_each(|(index, row)| {
            counts[group_of(index, row) as usize] += 1;
            row.failed_at().inspect(|time| period.include(*time));
        });

        // Only the groups that will be listed get a tally, so a million groups cost four bytes each.
        let listed = commonest(&counts, MOST_LISTED);
        let mut rank_of = vec![u16::MAX; groups];
        (0..).zip(&listed).for_each(|(rank, group)| rank_of[*group as usize] = rank);
        let buckets = Buckets::covering(period);
        let mut tallies: Vec<Option<Tally>> = listed.iter().map(|_| None).collect();
        let (mut totals, mut undated) = (vec![0; buckets.count], 0);
        rows().for_each(|(index, row)| {
            let dated = row.failed_at().map(|time| (time, buckets.of(time)));
            match dated {
                Some((_, bucket)) => totals[bucket] += 1,
                None => undated += 1,
            }
            let group = group_of(index, row);
            if let Some(tally) = tallies.get_mut(usize::from(rank_of[group as usize])) {
                tally.get_or_insert_with(|| Tally::new(group, (index, *row), buckets.count)).add(row, dated);
            }
        });

        let start = DateTime::from_timestamp_millis(buckets.start).filter(|_| buckets.count > 0);
        let step_seconds = buckets.step as u64 / 1000;
        Self {
            largest: tallies.into_iter().flatten().collect(),
            group_count: counts.iter().filter(|count| **count > 0).count() as u64,
            timeline: start.map(|start| Timeline { start, step_seconds, counts: totals, undated }),
        }
    }
}

impl Tally {
    fn new(group: u32, example: (usize, Row), buckets: usize) -> Self {
        Self { group, count: 0, replayed: 0, example, period: Period::EMPTY, histogram: vec![0; buckets] }
    }

    fn add(&mut self, row: &Row, dated: Option<(Millis, usize)>) {
        self.count += 1;
        self.replayed += u64::from(row.attempts > 0);
        if let Some((time, bucket)) = dated {
            self.period.include(time);
            self.histogram[bucket] += 1;
        }
    }
}
