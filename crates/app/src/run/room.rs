//! Back-pressure. A confirm is not a delivery: a full queue may confirm a message and drop its oldest.

use std::collections::VecDeque;

use dlqw_broker::{Load, QueueLimits};

/// What is known of how full one target is.
pub struct Room {
    chosen_depth: Option<u64>,
    load: Load,
    /// The sizes of our messages that may still be waiting there, oldest first. Only kept under a limit of bytes.
    ours: VecDeque<u64>,
    our_bytes: u64,
}

#[derive(Debug, PartialEq)]
pub enum Admission {
    Granted,
    Wait,
    /// And nothing consumes, so waiting would not help.
    Full,
    NeverFits,
}

impl Room {
    pub fn new(chosen_depth: Option<u32>, load: Load) -> Self {
        Self { chosen_depth: chosen_depth.map(u64::from), load, ours: VecDeque::new(), our_bytes: 0 }
    }

    pub fn is_limited(&self) -> bool {
        self.load.limits.max_length.or(self.load.limits.max_bytes).or(self.chosen_depth).is_some()
    }

    /// The load must be measured after all that was admitted has been confirmed.
    pub fn update(&mut self, load: Load) {
        // The broker's mean comes to include our messages, which may be smaller than those of others.
        self.load = Load { mean_size: load.mean_size.max(self.load.mean_size), ..load };
        while self.ours.len() as u64 > load.ready {
            self.our_bytes -= self.ours.pop_front().unwrap_or(0);
        }
    }

    pub fn admit(&mut self, size: u64) -> Admission {
        let Load { ready, consumers, mean_size, limits: QueueLimits { max_length, max_bytes, .. } } = self.load;
        if max_bytes.is_some_and(|most| size > most) {
            return Admission::NeverFits;
        }
        // Where there are consumers there are likely other publishers, who need room too.
        let usable = |most: u64| if consumers > 0 && ready > 0 { most - most / 5 } else { most };
        let theirs = ready - self.ours.len() as u64;
        if max_bytes.is_some() && theirs > 0 && mean_size.is_none() {
            return Admission::Wait;
        }
        let bytes = self.our_bytes + theirs * mean_size.map_or(0, |mean| mean + 1) + size;
        if max_length.is_some_and(|most| ready >= usable(most)) || max_bytes.is_some_and(|most| bytes > usable(most)) {
            return if consumers > 0 { Admission::Wait } else { Admission::Full };
        }
        if self.chosen_depth.is_some_and(|most| ready >= most) {
            return Admission::Wait;
        }
        self.load.ready += 1;
        if max_bytes.is_some() {
            self.ours.push_back(size);
            self.our_bytes += size;
        }
        Admission::Granted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fill(limits: QueueLimits, chosen: Option<u32>, load: Load) -> (usize, Admission) {
        let mut room = Room::new(chosen, Load { limits, ..load });
        let admissions = std::iter::repeat_with(|| room.admit(100)).enumerate();
        admissions.take(1000).find(|(_, admission)| *admission != Admission::Granted).unwrap()
    }

    #[test]
    fn it_stops_at_the_tightest_limit() {
        let by_length = QueueLimits { max_length: Some(100), ..Default::default() };
        let by_bytes = QueueLimits { max_bytes: Some(1000), ..by_length };
        let load = |ready, consumers, mean_size| Load { ready, consumers, mean_size, ..Default::default() };
        assert_eq!(fill(by_length, None, load(30, 0, None)), (70, Admission::Full));
        assert_eq!(fill(by_length, None, load(30, 1, None)), (50, Admission::Wait));
        assert_eq!(fill(by_length, Some(40), load(30, 0, None)), (10, Admission::Wait));
        assert_eq!(fill(by_bytes, None, load(0, 0, None)), (10, Admission::Full));
        assert_eq!(fill(by_bytes, None, load(2, 0, Some(249))), (5, Admission::Full));
        assert_eq!(fill(by_bytes, None, load(2, 0, None)), (0, Admission::Wait));
    }
}
