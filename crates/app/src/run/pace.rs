use std::time::Instant;

use dlqw_domain::plan::Rate;

/// The most that one intent covers.
const LARGEST_SEND: usize = 1000;
/// After a delay, it catches up by this much at most.
const BURST_SECONDS: f64 = 0.25;

/// A token bucket.
pub struct Pace {
    credit: f64,
    at: Instant,
}

impl Pace {
    pub fn new(now: Instant) -> Self {
        Self { credit: 1.0, at: now }
    }

    /// How many may be sent now.
    pub fn allowance(&mut self, rate: Rate, now: Instant) -> usize {
        let elapsed = now.duration_since(std::mem::replace(&mut self.at, now)).as_secs_f64();
        let Some(rate) = rate.0.map(|rate| f64::from(rate.get())) else { return LARGEST_SEND };
        self.credit = (self.credit + elapsed * rate).min(1.0 + rate * BURST_SECONDS);
        (self.credit as usize).min(LARGEST_SEND)
    }

    pub fn spend(&mut self, count: usize) {
        self.credit = (self.credit - count as f64).max(0.0);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn it_keeps_to_the_rate_and_does_not_make_up_for_a_long_wait() {
        for per_second in [1, 20, 200, 5000] {
            let (start, rate) = (Instant::now(), per_second.to_string().parse().unwrap());
            let mut pace = Pace::new(start);
            let mut send_at = |millis| {
                let count = pace.allowance(rate, start + Duration::from_millis(millis));
                pace.spend(count);
                count
            };
            let sent: usize = (0..=200).map(|tick| send_at(tick * 50)).sum();
            assert!((10 * per_second..=10 * per_second + 1).contains(&sent), "{sent} at {per_second}");
            assert!(send_at(100_000) <= 1 + per_second / 4);
        }
    }
}
