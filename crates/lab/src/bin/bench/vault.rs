//! A large classic queue on its way into the vault and out again: rates, and the memory that it takes.

use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use dlqw_api::{Export, ExportFormat, InspectionState};
use dlqw_domain::text::thousands;
use dlqw_domain::vault::Shelf;
use dlqw_lab::product::Rig;
use serde_json::json;
use tokio::time::timeout;
use xtask::progress;

use crate::report::{self, megabytes, per_second, rate};
use crate::{letters, workbench};

const SAMPLE_INTERVAL: Duration = Duration::from_millis(50);

pub async fn run(rig: &Rig, server_pid: i32, worker_pid: i32, count: usize) -> Result<()> {
    progress(format_args!("Dead-lettering {} messages", thousands(count as u64)));
    let route = rig.broker.declare("vault", json!({ "x-queue-type": "classic" })).await?;
    rig.broker.dead_letter(&route, letters::varied(count, &route.origin)).await?;
    let broker_pid = rig.node.rabbitmqctl(&["eval", "list_to_integer(os:getpid())."]).await?.parse()?;

    progress("Parking them");
    let (parking, [broker, worker]) =
        with_peak_memory([broker_pid, worker_pid], workbench::park(rig, &route, count)).await?;

    let started = Instant::now();
    let snapshot = rig.console.inspect_vault(&route.dlq, Shelf::Parked).await?;
    let reading = rate(count, started);
    ensure!(snapshot.state == InspectionState::Complete && snapshot.read == count as u64, "of {count}: {snapshot:?}");

    let mut rows = vec![
        ["Parking".into(), per_second(parking), String::new()],
        ["The broker's peak resident memory while parking".into(), megabytes(broker), "1,000 MB".into()],
        ["The worker's peak resident memory while parking".into(), megabytes(worker), "200 MB".into()],
        ["Reading the vault into a snapshot".into(), per_second(reading), "100,000/s".into()],
    ];
    for &format in ExportFormat::ALL {
        progress(format_args!("Exporting them as {format}"));
        let (before, started) = (resident_bytes(server_pid)?, Instant::now());
        let download = async {
            let export = Export { format, selection: Default::default() };
            let (mut download, mut bytes, mut lines) = (rig.console.client.export(&snapshot.id, &export).await?, 0, 0);
            while let Some(chunk) = download.piece().await? {
                bytes += chunk.len();
                lines += chunk.iter().filter(|&&byte| byte == b'\n').count();
            }
            ensure!(lines >= count, "the export has {lines} lines for {count} messages");
            Ok(bytes as f64)
        };
        let (bytes, [peak]) = with_peak_memory([server_pid], download).await?;
        rows.push([
            format!("Export, {format} ({})", megabytes(bytes)),
            per_second(rate(count, started)),
            String::new(),
        ]);
        rows.push(["The server's growth meanwhile".into(), megabytes((peak - before).max(0.0)), "constant".into()]);
    }
    let title = format!("{} messages from a classic queue, through the vault", thousands(count as u64));
    report::table(
        &title,
        &["", "Measured", "Target at 1,000,000"],
        &rows.into_iter().map(Vec::from).collect::<Vec<_>>(),
    );
    Ok(())
}

/// Sampled, because the kernel's own peak would count what went before.
async fn with_peak_memory<T, const N: usize>(
    pids: [i32; N],
    work: impl Future<Output = Result<T>>,
) -> Result<(T, [f64; N])> {
    let (mut work, mut peaks) = (pin!(work), [0.0; N]);
    loop {
        let outcome = timeout(SAMPLE_INTERVAL, &mut work).await;
        for (peak, pid) in peaks.iter_mut().zip(pids) {
            *peak = resident_bytes(pid)?.max(*peak);
        }
        if let Ok(outcome) = outcome {
            return Ok((outcome?, peaks));
        }
    }
}

fn resident_bytes(pid: i32) -> Result<f64> {
    report::bytes(&format!("/proc/{pid}/status"), "VmRSS")
}
