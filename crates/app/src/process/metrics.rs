//! Prometheus metrics. Every label has a bounded set of values.

use std::collections::HashSet;

use dlqw_domain::plan::PlanState;
use dlqw_store::Gauges;
use parking_lot::Mutex;
use prometheus::{
    HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGaugeVec, Opts, Registry, TextEncoder, core::Collector,
};

pub(super) const MOST_QUEUES: usize = 200;
const OTHER: &str = "(other)";

pub struct Metrics {
    registry: Registry,
    /// The connections and queues that have labels of their own.
    places: Mutex<HashSet<(String, String)>>,
    pub requests: HistogramVec,
    pub(crate) inspections: HistogramVec,
    pub(crate) read: IntCounterVec,
    pub(crate) renewed: IntCounterVec,
    pub(crate) outcomes: IntCounterVec,
    pub(crate) ruled: IntCounterVec,
    pub(crate) leases_lost: IntCounter,
}

fn register<M: Collector + Clone + 'static>(registry: &Registry, metric: prometheus::Result<M>) -> M {
    let registered = metric.and_then(|metric| registry.register(Box::new(metric.clone())).map(|()| metric));
    registered.expect("names and labels are valid and distinct")
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let registry = Registry::new();
        let counter = |name, help, labels| register(&registry, IntCounterVec::new(Opts::new(name, help), labels));
        let (place, with_outcome) = (&["connection", "queue"][..], &["connection", "queue", "outcome"][..]);
        let requests = HistogramOpts::new("dlqw_http_request_seconds", "Time taken to answer API requests");
        let inspections = HistogramOpts::new("dlqw_inspection_seconds", "Time taken by inspections")
            .buckets(vec![0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0]);
        let leases_lost = IntCounter::new("dlqw_plan_leases_lost_total", "Runs that could not renew their lease");
        Self {
            requests: register(&registry, HistogramVec::new(requests, &["method", "route", "status"])),
            inspections: register(&registry, HistogramVec::new(inspections, &["state"])),
            read: counter("dlqw_messages_read_total", "Messages taken from a queue", place),
            renewed: counter("dlqw_messages_renewed_total", "Messages replaced by a copy", place),
            outcomes: counter("dlqw_plan_messages_total", "Messages that plans settled", with_outcome),
            ruled: counter("dlqw_rule_messages_total", "Messages that rules retried or parked", with_outcome),
            leases_lost: register(&registry, leases_lost),
            places: Mutex::default(),
            registry,
        }
    }

    /// The labels to count this queue under.
    pub(crate) fn place<'a>(&self, connection: &'a str, queue: &'a str) -> [&'a str; 2] {
        let (mut places, place) = (self.places.lock(), (connection.into(), queue.into()));
        if places.len() >= MOST_QUEUES && !places.contains(&place) {
            return [OTHER; 2];
        }
        places.insert(place);
        [connection, queue]
    }

    /// Gauges are made afresh, so that none outlives its queue or tells of a database that is down.
    pub(super) fn scrape(&self, stored: Option<Gauges>, snapshot_bytes: u64) -> String {
        let fresh = Registry::new();
        let gauges = |name: &str, help: &str, labels| register(&fresh, IntGaugeVec::new(Opts::new(name, help), labels));
        let gauge = |name, help, value| gauges(name, help, &[]).with_label_values::<&str>(&[]).set(value);
        gauge("dlqw_snapshot_bytes", "Memory that this process's snapshots take", snapshot_bytes as i64);
        gauge("dlqw_database_up", "Whether the database answered this scrape", stored.is_some().into());
        if let Some(stored) = stored {
            gauge("dlqw_workers_alive", "Workers that have reported in time", stored.workers);
            gauge("dlqw_queue_leases_held", "Queues that are being read", stored.queue_leases);
            gauge("dlqw_alerts_undelivered", "Alerts that wait for another attempt", stored.undelivered_alerts);
            let plan_states = Vec::from_iter(PlanState::ALL.iter().map(|state| state.as_str()));
            for (by_state, counts, states) in [
                (gauges("dlqw_plans", "Plans by state", &["state"]), stored.plans, &plan_states[..]),
                (gauges("dlqw_rules", "Rules by state", &["state"]), stored.rules, &["active", "paused", "held_up"]),
            ] {
                for state in states {
                    by_state.with_label_values(&[state]).set(counts.get(*state).copied().unwrap_or(0));
                }
            }
            let up = gauges("dlqw_connection_up", "Whether the broker answered its latest survey", &["connection"]);
            for (connection, reached) in stored.connections {
                up.with_label_values(&[connection]).set(reached.into());
            }
            let depths = gauges("dlqw_queue_depth", "Dead letters at the latest survey", &["connection", "queue"]);
            for (connection, queue, depth) in stored.depths {
                depths.with_label_values(&[connection, queue]).set(depth);
            }
        }
        TextEncoder::new().encode_to_string(&[self.registry.gather(), fresh.gather()].concat()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn queues_past_the_limit_share_one_label() {
        let metrics = Metrics::new();
        for number in 0..MOST_QUEUES {
            metrics.place("shop", &number.to_string());
        }
        assert_eq!([metrics.place("shop", "7"), metrics.place("shop", "late")], [["shop", "7"], [OTHER; 2]]);
    }
}
