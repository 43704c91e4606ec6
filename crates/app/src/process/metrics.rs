use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry, core::Collector};

pub struct Metrics {
    pub(super) registry: Registry,
    pub requests: HistogramVec,
    pub(crate) read: IntCounterVec,
    pub(crate) renewed: IntCounterVec,
    pub(crate) outcomes: IntCounterVec,
    pub(super) plans: IntGaugeVec,
    pub(super) workers: IntGauge,
    pub(super) snapshot_bytes: IntGauge,
}

fn register<M: Collector + Clone + 'static>(registry: &Registry, metric: prometheus::Result<M>) -> M {
    let registered = metric.and_then(|metric| registry.register(Box::new(metric.clone())).map(|()| metric));
    registered.expect("names and labels are valid and distinct")
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let registry = Registry::new();
        let counter = |name, help, labels| register(&registry, IntCounterVec::new(Opts::new(name, help), labels));
        let gauge = |name: &str, help: &str| register(&registry, IntGauge::new(name, help));
        let requests = HistogramOpts::new("dlqw_http_request_seconds", "Time taken to answer API requests");
        Self {
            requests: register(&registry, HistogramVec::new(requests, &["method", "route", "status"])),
            read: counter("dlqw_messages_read_total", "Messages taken from a queue", &["connection", "queue"]),
            renewed: counter("dlqw_messages_renewed_total", "Messages replaced by a copy", &["connection", "queue"]),
            outcomes: counter(
                "dlqw_plan_messages_total",
                "Messages that plans settled",
                &["connection", "queue", "outcome"],
            ),
            plans: register(&registry, IntGaugeVec::new(Opts::new("dlqw_plans", "Plans by state"), &["state"])),
            workers: gauge("dlqw_workers_alive", "Workers that have reported in time"),
            snapshot_bytes: gauge("dlqw_snapshot_bytes", "Memory that this process's snapshots take"),
            registry,
        }
    }
}
