//! What a queue's depths over time tell without reading it: its trend, its growth, and how old its messages are.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::DateTime;

/// Older samples are thinned to one for each such span.
const FINE_FOR: TimeDelta = TimeDelta::minutes(30);
const KEPT_FOR: TimeDelta = TimeDelta::hours(24);
const MOST_COHORTS: usize = 48;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DepthHistory {
    /// Each depth with when it was first seen, oldest first.
    samples: Vec<(DateTime, u64)>,
    /// When the messages had arrived by, and how many, head first. A fall in depth is taken from the head.
    cohorts: Vec<(DateTime, u64)>,
}

impl DepthHistory {
    pub fn samples(&self) -> &[(DateTime, u64)] {
        &self.samples
    }

    pub fn depth(&self) -> u64 {
        self.samples.last().map_or(0, |(_, depth)| *depth)
    }

    /// Says whether that changed anything.
    pub fn record(&mut self, now: DateTime, depth: u64) -> bool {
        let before = self.depth();
        if depth == before && !self.samples.is_empty() {
            return false;
        }
        self.samples.push((now, depth));
        self.thin_samples(now);
        let mut left = before.saturating_sub(depth);
        self.cohorts.push((now, depth.saturating_sub(before)));
        self.cohorts.retain_mut(|(_, count)| {
            let taken = left.min(*count);
            (left, *count) = (left - taken, *count - taken);
            *count > 0
        });
        self.merge_cohorts();
        true
    }

    fn thin_samples(&mut self, now: DateTime) {
        let in_force = self.samples.partition_point(|(at, _)| *at <= now - KEPT_FOR).saturating_sub(1);
        self.samples.drain(..in_force);
        let span = |at: DateTime| at.timestamp() / FINE_FOR.num_seconds();
        self.samples.dedup_by(|later, earlier| {
            let is_one_span = later.0 < now - FINE_FOR && span(later.0) == span(earlier.0);
            if is_one_span {
                *earlier = *later;
            }
            is_one_span
        });
    }

    /// The two that are closest become one with the earlier time, so that a warning comes early rather than late.
    fn merge_cohorts(&mut self) {
        while self.cohorts.len() > MOST_COHORTS {
            let gap = |later: &usize| self.cohorts[*later].0 - self.cohorts[later - 1].0;
            let later = (1..self.cohorts.len()).min_by_key(gap).unwrap_or(1);
            self.cohorts[later - 1].1 += self.cohorts.remove(later).1;
        }
    }

    /// Replaces the guessed ages with those that a read of the whole queue found, head first.
    pub fn learn_ages(&mut self, now: DateTime, cohorts: impl Iterator<Item = (DateTime, u64)>) {
        let cohorts = Vec::from_iter(cohorts.filter(|(_, count)| *count > 0));
        self.record(now, cohorts.iter().map(|(_, count)| count).sum());
        self.cohorts = cohorts;
        self.merge_cohorts();
    }

    /// How much deeper it is than it was then, or than at the first sample if that is later.
    pub fn growth_since(&self, then: DateTime) -> u64 {
        let in_force = self.samples.partition_point(|(at, _)| *at <= then).saturating_sub(1);
        self.samples.get(in_force).map_or(0, |(_, depth)| self.depth().saturating_sub(*depth))
    }

    /// The head had arrived by then.
    pub fn oldest(&self) -> Option<DateTime> {
        self.cohorts.first().map(|(at, _)| *at)
    }

    pub fn arrived_by(&self, then: DateTime) -> u64 {
        self.cohorts.iter().filter(|(at, _)| *at <= then).map(|(_, count)| count).sum()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    fn minute(number: i64) -> DateTime {
        DateTime::UNIX_EPOCH + TimeDelta::minutes(number)
    }

    #[test]
    fn what_leaves_is_taken_from_the_oldest() {
        let mut history = DepthHistory::default();
        for (at, depth) in [(0, 10), (5, 10), (60, 25), (70, 12)] {
            history.record(minute(at), depth);
        }
        assert_eq!((history.oldest(), history.arrived_by(minute(60))), (Some(minute(60)), 12));
        assert_eq!([-5, 30, 65].map(|then| history.growth_since(minute(then))), [2, 2, 0]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn a_history_stays_small_and_accounts_for_every_message(steps in vec((1..20i64, 0..40u64), 1..600)) {
            let (mut history, mut now, mut depth) = (DepthHistory::default(), 0, 0u64);
            for (minutes, change) in steps {
                (now, depth) = (now + minutes, (depth + change).saturating_sub(12));
                history.record(minute(now), depth);
                prop_assert_eq!((history.depth(), history.arrived_by(minute(now))), (depth, depth));
                prop_assert!(history.cohorts.len() <= MOST_COHORTS && history.samples.len() <= 82);
                prop_assert!(history.samples.is_sorted());
            }
        }
    }
}
