//! `dlqw dump-dlq` beside a peek loop in Microsoft's Python SDK, both on the test bus.

use std::fs::File;
use std::io::BufReader;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use dlqw_domain::text::thousands;
use dlqw_lab::product::Place;
use dlqw_testbus::{Letter, Rights, Settings, TestBus};
use serde_json::json;
use tokio::process::Command;
use tokio::time::timeout;
use xtask::progress;
use xtask::supervisor::output_of;

use crate::memory;
use crate::report::{Figures, median, megabytes, per_second, rate, times};

const QUEUE: &str = "orders";

pub async fn run(place: &Place, count: usize, runs: u32) -> Result<()> {
    progress(format_args!("Installing the SDK, and dead-lettering {} messages", thousands(count as u64)));
    let (python, packages) = (place.paths.toolchain.join("bin/python"), place.state.data.join("python"));
    let mut pip = Command::new(&python);
    pip.args(["-m", "pip", "install", "azure-servicebus", "--target"]).arg(&packages);
    output_of("pip", pip.arg("--constraint").arg(place.paths.root.join("tests/clients/requirements.txt"))).await?;
    let bus = TestBus::start();
    bus.declare_queue(QUEUE, Settings::default());
    bus.dead_letter(QUEUE, (0..count).map(letter));
    let connection_string = bus.connection_string(Rights::Listen);

    let (mut ours, mut theirs, mut peak) = (Vec::new(), Vec::new(), 0.0_f64);
    for _ in 0..runs {
        let mut sdk = Command::new(&python);
        sdk.env("PYTHONPATH", &packages).args(["-c", include_str!("peek_loop.py"), &connection_string, QUEUE]);
        let said = output_of("the peek loop", &mut sdk).await?;
        let seconds = said.strip_prefix(&format!("{count} ")).context("the peek loop missed messages")?;
        theirs.push(count as f64 / seconds.parse::<f64>()?);
        let (per_second, memory) = dump(place, &connection_string, count).await?;
        ours.push(per_second);
        peak = peak.max(memory);
    }
    let (ours, theirs) = (median(ours.into_iter()), median(theirs.into_iter()));
    let figures =
        Figures::begin(&format!("A dump of {} dead letters of 1 kB, from the test bus", thousands(count as u64)));
    figures.add("`dlqw dump-dlq`, from its start until the file is on disk", per_second(ours), "");
    figures.add("A peek loop in Microsoft's Python SDK, which writes nothing", per_second(theirs), "");
    figures.add("Dump ÷ loop", times(ours / theirs), "2×");
    figures.add("The dump's peak memory", megabytes(peak), "100 MB");
    Ok(())
}

fn letter(number: usize) -> Letter {
    let line =
        |sku| json!({"sku": format!("SKU-{sku:06}"), "name": "Espresso cup, white", "quantity": 2, "cents": 1250});
    let body = json!({"orderId": number, "currency": "EUR", "lines": Vec::from_iter((number..number + 13).map(line))});
    let letter = Letter::new(&format!("order-{number}"), "OrderPlaced", body.to_string());
    letter
        .with("tenant", "acme")
        .with("attempt", 3)
        .because("PaymentDeclined", &format!("Order {number} was declined."))
}

/// Messages a second, and its peak memory.
async fn dump(place: &Place, connection_string: &str, count: usize) -> Result<(f64, f64)> {
    let (file, mut dlqw) = (place.state.data.join("dump.json"), Command::new(place.binaries.join("dlqw")));
    dlqw.args(["dump-dlq", "-n", connection_string, "-q", QUEUE, "-o"]).arg(&file);
    let (started, mut peak) = (Instant::now(), 0.0);
    let mut child = dlqw.stdout(Stdio::null()).kill_on_drop(true).spawn()?;
    let pid = child.id().context("it has just started")? as i32;
    let status = loop {
        // An ended process has no figures.
        peak = memory::lifetime_peak(pid).unwrap_or(peak);
        if let Ok(status) = timeout(Duration::from_millis(10), child.wait()).await {
            break status?;
        }
    };
    let per_second = rate(count, started);
    ensure!(status.success(), "the dump failed");
    let elements: Vec<Box<serde_json::value::RawValue>> = serde_json::from_reader(BufReader::new(File::open(file)?))?;
    ensure!(elements.len() == count, "the dump missed messages");
    Ok((per_second, peak))
}
