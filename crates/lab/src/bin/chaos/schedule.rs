//! Which faults strike, where and when. All of it follows from the seed.

use std::fmt;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

/// Short, so that a fault is cheap to outlast.
pub const LEASE: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    WorkerKilled,
    WorkerFrozen,
    WorkerStopped,
    WorkersRace,
    ServerKilled,
    BrokerRestarted,
    BrokerCut,
    BrokerStalled,
    MemoryAlarm,
    LeaderKilled,
    DatabaseRestarted,
    DatabaseCut,
    DatabaseStalled,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Source {
    Classic,
    /// With RabbitMQ's default delivery limit, 20.
    Quorum,
    /// With the lowest delivery limit that the product reads, 2.
    LowLimitQuorum,
}

/// What is on the wire when the fault strikes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Moment {
    Reading,
    Renewing,
    Replaying,
    Parking,
    Restoring,
    /// By a rule.
    Retrying,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Round {
    pub number: u32,
    pub fault: Fault,
    pub source: Source,
    pub moment: Moment,
    /// How much of the traffic has passed by then.
    pub percent: u8,
    /// How long a fault lasts, if it is one that lasts.
    pub duration: Duration,
    /// The node of the cluster that leads the queues. The product tries node 0 first.
    pub leader: usize,
    pub at_full_speed: bool,
    /// Messages with another routing key than their queue's name take another way back to it.
    pub key_is_queue: bool,
    /// Whether the operator plans the uncertain messages by themselves, or sweeps them up with a new inspection.
    pub plans_uncertain: bool,
    /// Whether a park is of the whole queue, or of what an inspection read.
    pub parks_whole_queue: bool,
}

use Fault::*;
use Moment::*;
use Source::*;

const SOURCES: [Source; 3] = [Classic, Quorum, LowLimitQuorum];
const QUICK_FAULTS: [Fault; 11] = [
    WorkerKilled,
    WorkerFrozen,
    WorkerStopped,
    WorkersRace,
    ServerKilled,
    BrokerCut,
    BrokerStalled,
    MemoryAlarm,
    DatabaseRestarted,
    DatabaseCut,
    DatabaseStalled,
];
/// These wait for a broker to boot.
const SLOW_FAULTS: [Fault; 2] = [BrokerRestarted, LeaderKilled];
/// The moments that the short form would not otherwise meet.
const FURTHER_CASES: [(Fault, Source, Moment); 5] = [
    (ServerKilled, LowLimitQuorum, Renewing),
    (WorkerKilled, Classic, Parking),
    (DatabaseCut, Quorum, Parking),
    (WorkerKilled, Quorum, Restoring),
    (WorkerKilled, Classic, Retrying),
];

/// Every fault at its worst: lasting longer than a lease, in a replay where it can be, on each source in turn.
pub fn each_fault_once(seed: u64) -> Vec<Round> {
    let mut random = Rng::with_seed(seed);
    let sources = SOURCES.into_iter().cycle().skip(random.usize(..SOURCES.len()));
    let faults = QUICK_FAULTS.into_iter().chain(SLOW_FAULTS);
    let cases = faults.zip(sources).map(|(fault, source)| match (fault, source) {
        (ServerKilled, _) => (fault, source, Reading),
        (LeaderKilled, Classic) => (fault, Quorum, Replaying),
        _ => (fault, source, Replaying),
    });
    let round = |(number, (fault, source, moment))| Round {
        duration: LEASE + Duration::from_millis(1500),
        leader: 0,
        ..Round::new(&mut random, number, fault, source, moment)
    };
    (1..).zip(cases.chain(FURTHER_CASES)).map(round).collect()
}

pub fn random(seed: u64, count: u32) -> Vec<Round> {
    let mut random = Rng::with_seed(seed);
    let round = |number| {
        let fault = pick(&mut random, &[&QUICK_FAULTS[..], &QUICK_FAULTS, &SLOW_FAULTS].concat());
        let source = pick(&mut random, if fault == LeaderKilled { &SOURCES[1..] } else { &SOURCES });
        let moments: &[_] = match fault {
            WorkerKilled | WorkerFrozen | WorkerStopped | WorkersRace => {
                &[Replaying, Replaying, Parking, Restoring, Retrying]
            }
            ServerKilled => &[Reading, Renewing],
            _ => &[Reading, Renewing, Replaying, Replaying, Parking, Restoring, Retrying],
        };
        let moment = match pick(&mut random, moments) {
            Renewing if source == Classic => Reading,
            moment => moment,
        };
        Round::new(&mut random, number, fault, source, moment)
    };
    (1..=count).map(round).collect()
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

impl Round {
    fn new(random: &mut Rng, number: u32, fault: Fault, source: Source, moment: Moment) -> Self {
        Self {
            number,
            fault,
            source,
            moment,
            percent: random.u8(5..=90),
            duration: LEASE.mul_f64(2.0 * random.f64()),
            leader: random.usize(..3),
            // A race needs a plan that is still running afterwards.
            at_full_speed: random.bool() && fault != WorkersRace,
            key_is_queue: random.bool(),
            plans_uncertain: random.bool() && !moment.uses_vault(),
            parks_whole_queue: random.bool(),
        }
    }

    /// More than the product sends at once, and well above what one renewal may put at risk.
    pub fn messages(&self) -> usize {
        if self.moment == Renewing { 2500 } else { 1200 }
    }

    pub fn needs_cluster(&self) -> bool {
        self.fault == LeaderKilled
    }
}

impl fmt::Display for Round {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { number, fault, source, moment, percent, .. } = self;
        write!(formatter, "Round {number}, {fault:?} {percent}% into {moment:?} on {source:?}")
    }
}

impl Moment {
    pub fn uses_vault(self) -> bool {
        matches!(self, Parking | Restoring | Retrying)
    }
}

impl Source {
    pub fn arguments(self) -> Value {
        match self {
            Classic => json!({ "x-queue-type": "classic" }),
            Quorum => json!({ "x-queue-type": "quorum" }),
            LowLimitQuorum => json!({ "x-queue-type": "quorum", "x-delivery-limit": 2 }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_repeats_its_schedule() {
        assert_eq!(random(7, 200), random(7, 200));
        assert_ne!(random(7, 200), random(8, 200));
    }

    #[test]
    fn both_forms_have_every_fault_source_and_moment() {
        for rounds in [each_fault_once(1), random(1, 200)] {
            let has = |wanted: &dyn Fn(&Round) -> bool| rounds.iter().any(wanted);
            assert!(QUICK_FAULTS.iter().chain(&SLOW_FAULTS).all(|fault| has(&|round| round.fault == *fault)));
            assert!(SOURCES.iter().all(|source| has(&|round| round.source == *source)));
            assert!(
                [Reading, Renewing, Replaying, Parking, Restoring, Retrying]
                    .iter()
                    .all(|moment| has(&|round| round.moment == *moment))
            );
        }
    }
}
