//! How many messages one core decodes, masks and groups in a second. Run it with `--release`; a number picks the seed.

#[path = "../tests/it/corpus/mod.rs"]
mod corpus;

use std::{collections::HashMap, hint::black_box, time::Instant};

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
        let (start, mut reader) = (Instant::now(), Reader::new(&Default::default(), &Default::default()));
        let mut causes = HashMap::new();
        bytes = 0;
        for message in messages {
            let (masked, cause) = MaskedMessage::new(message, &mut reader);
            bytes += black_box(masked).searchable().len();
            *causes.entry(cause).or_insert(0) += 1;
        }
        messages.len() as f64 / start.elapsed().as_secs_f64()
    });
    rates.sort_by(f64::total_cmp);
    println!(
        "{name:<14}{:>9.0} messages a second, {} bytes each with headers",
        rates[ROUNDS / 2],
        bytes / messages.len()
    );
}
