//! Measures the engine against its targets, for `./dev bench`: `engine [MESSAGES] [--endless-causes]`.

mod backlog;

use std::{
    collections::HashSet,
    error::Error,
    hint::black_box,
    time::{Duration, Instant},
};

use backlog::Backlog;
use dlqw_api::{ExportFormat, GroupQuery, MessageQuery, Problem};
use dlqw_domain::{selection::Selection, text::thousands};
use dlqw_payload::{MaskedMessage, Reader};
use dlqw_triage::{Intake, Snapshot};

/// As in the server.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const BATCH: u64 = 500;
const QUICK: Option<Duration> = Some(Duration::from_millis(100));
const SCAN: Option<Duration> = Some(Duration::from_secs(1));

fn main() -> Result<(), Box<dyn Error>> {
    let (mut backlog, mut count) = (Backlog::new(4), 1_000_000);
    for argument in std::env::args().skip(1) {
        match argument.as_str() {
            "--endless-causes" => backlog.has_endless_causes = true,
            number => count = number.parse().ok().filter(|count| *count > 0).ok_or("expected a number of messages")?,
        }
    }
    let snapshot = fill(&mut backlog, count);
    browse(&snapshot)?;
    search(&snapshot)?;
    report_peak_memory("Peak memory so far");
    time("Export everything as JSON", None, || {
        snapshot.export(&Selection::default(), ExportFormat::Json, &mut |_| true)
    })?;
    report_peak_memory("Peak memory after the export");
    regroup(&snapshot)?;
    report_peak_memory("Peak memory after the regroupings");
    time("Freeze everything for a plan", None, || snapshot.freeze(&Selection::default(), false))?;
    Ok(())
}

fn fill(backlog: &mut Backlog, count: u64) -> Snapshot {
    let snapshot = Snapshot::default();
    let mut intake = Intake::new(&Default::default(), &Default::default(), [7; 32]);
    let mut reader = Reader::new(&Default::default(), &Default::default());
    let (mut masking, mut spent, mut body_bytes, mut causes) = (Duration::ZERO, Duration::ZERO, 0, HashSet::new());
    while snapshot.len() < count {
        let batch: Vec<_> = (0..BATCH.min(count - snapshot.len())).map(|_| backlog.message()).collect();
        body_bytes += batch.iter().map(|message| message.body.len() as u64).sum::<u64>();
        let start = Instant::now();
        causes.extend(batch.iter().map(|message| black_box(MaskedMessage::new(message, &mut reader)).1));
        if causes.len() > 1000 {
            causes.clear();
        }
        masking += start.elapsed();
        let start = Instant::now();
        intake.add(&snapshot, &batch);
        spent += start.elapsed();
    }
    intake.finish(&snapshot);
    println!("{} messages, with bodies of {} bytes on average", thousands(count), thousands(body_bytes / count));
    report("", "measured", "target");
    let rate = |time: Duration| format!("{}/s", thousands((count as f64 / time.as_secs_f64()) as u64));
    report("Decode, mask and group, on one core", &rate(masking), "100,000/s");
    report("The same, and hash, compress and store", &rate(spent), "");
    report("Memory", &megabytes(snapshot.memory_bytes()), "500 MB");
    snapshot
}

fn browse(snapshot: &Snapshot) -> Result<(), Problem> {
    let summary = time("Causes, facets and timeline", QUICK, || snapshot.summary(&Selection::default()))?;
    report("Causes found", &thousands(summary.cause_count), "");
    let rarest = summary.causes.last().map(|cause| cause.fingerprint.clone());
    let cause = Selection { causes: rarest.into_iter().collect(), ..Default::default() };
    let facet = Selection { origins: vec!["billing".into()], ..Default::default() };
    let page = |selection: &Selection, offset, limit| {
        snapshot.page(&MessageQuery { selection: selection.clone(), offset, limit, with_content: false })
    };
    time("The same for one facet value", QUICK, || snapshot.summary(&facet))?;
    time("The last page", QUICK, || page(&Selection::default(), (snapshot.len() as u32).saturating_sub(50), None))?;
    time("A page of the rarest cause", QUICK, || page(&cause, 0, None))?;
    time("A page of 5,000 of the rarest cause", None, || page(&cause, 0, Some(5000)))?;
    time("What sets a cause apart", None, || snapshot.contrast(&cause))?;
    Ok(())
}

fn search(snapshot: &Snapshot) -> Result<(), Problem> {
    let search = |text: &str| snapshot.summary(&Selection { search: Some(text.into()), ..Default::default() });
    let last_order = Backlog::order_id(snapshot.len());
    let found = time("Search for the last order's id", SCAN, || search(&last_order))?;
    assert_eq!(found.matched, 1);
    time("The same search again", QUICK, || search(&last_order))?;
    time("Search by origin and time", QUICK, || search("origin = billing and failed > 2027-01-04 06:00"))?;
    time("Search by two body fields and a text", SCAN, || search("$currency = JPY and $total > 100 and not refund"))?;
    Ok(())
}

fn regroup(snapshot: &Snapshot) -> Result<(), Problem> {
    let cases = [
        ("routing_key", false, QUICK),
        ("#tenant", false, SCAN),
        ("$zone.code", false, SCAN),
        ("$orderId", false, SCAN),
        ("error", true, SCAN),
        ("$eventId", true, None),
    ];
    for (field, merge_similar, target) in cases {
        let query = GroupQuery { by: vec![field.into()], merge_similar, ..Default::default() };
        let name = format!("Regroup by {field}{}", if merge_similar { ", merging similar" } else { "" });
        time(&name, target, || snapshot.groups(&query))?;
    }
    Ok(())
}

fn time<T>(name: &str, target: Option<Duration>, work: impl FnOnce() -> T) -> T {
    let milliseconds = |time: Duration| format!("{} ms", thousands(time.as_millis() as u64));
    let start = Instant::now();
    let result = work();
    report(name, &milliseconds(start.elapsed()), &target.map(milliseconds).unwrap_or_default());
    result
}

fn report(name: &str, measured: &str, target: &str) {
    println!("{name:<48}{measured:>12}{target:>12}");
}

fn megabytes(bytes: u64) -> String {
    format!("{} MB", thousands(bytes / 1_000_000))
}

fn report_peak_memory(name: &str) {
    if let Some(bytes) = peak_resident_bytes() {
        report(name, &megabytes(bytes), "500 MB");
    }
}

/// Only Linux tells.
fn peak_resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}
