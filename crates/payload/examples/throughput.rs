//! How many messages one core decodes, masks and groups in a second. Run it with `--release`; a number picks the seed.

#[path = "../tests/it/corpus/mod.rs"]
mod corpus;

use std::{collections::HashMap, hint::black_box, sync::LazyLock, time::Instant};

use dlqw_domain::message::Message;
use dlqw_payload::{MaskedMessage, Reader};

const MESSAGES: usize = 100_000;
const ROUNDS: usize = 7;

fn main() {
    let seed = std::env::args().nth(1).and_then(|seed| seed.parse().ok()).unwrap_or_else(|| fastrand::u64(..));
    let all: Vec<_> = corpus::Corpus::new(seed).take(MESSAGES).map(|(_, message)| message).collect();
    println!("seed {seed}; the median of {ROUNDS} rounds, each with a new reader");
    report("all", &all.iter().collect::<Vec<_>>());

    let mut reader = Reader::new(&Default::default(), &Default::default());
    let mut by_framework = std::collections::BTreeMap::<_, Vec<_>>::new();
    for message in &all {
        let framework = MaskedMessage::new(message, &mut reader).0.framework;
        by_framework.entry(framework.map_or("x-death only", |framework| framework.name())).or_default().push(message);
    }
    by_framework.iter().for_each(|(name, messages)| report(name, messages));
}

fn report(name: &str, messages: &[&Message]) {
    let mut bytes = 0;
    let mut rates = [0.0; ROUNDS].map(|_| {
        let (start, mut reader) = (processor_seconds(), Reader::new(&Default::default(), &Default::default()));
        let mut causes = HashMap::new();
        bytes = 0;
        for message in messages {
            let (masked, cause) = MaskedMessage::new(message, &mut reader);
            bytes += black_box(masked).searchable().len();
            *causes.entry(cause).or_insert(0) += 1;
        }
        messages.len() as f64 / (processor_seconds() - start)
    });
    rates.sort_by(f64::total_cmp);
    println!(
        "{name:<14}{:>9.0} messages a second, {} bytes each with headers",
        rates[ROUNDS / 2],
        bytes / messages.len()
    );
}

/// This thread's time on a core, so that a busy machine does not count. Where Linux does not tell, the clock's.
fn processor_seconds() -> f64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    // The kernel adds up the time when it schedules.
    std::thread::yield_now();
    let statistics = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
    let nanoseconds = statistics.split(' ').next().and_then(|field| field.parse::<f64>().ok());
    nanoseconds.filter(|time| *time > 0.0).map_or_else(|| START.elapsed().as_secs_f64(), |time| time / 1e9)
}
