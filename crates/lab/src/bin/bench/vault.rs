//! A large classic queue on its way into the vault and out again: rates, and the memory that it takes.

use std::io;

use anyhow::Result;
use dlqw_api::ExportFormat;
use dlqw_domain::text::thousands;
use xtask::progress;

use crate::bench::Bench;
use crate::letters::Load;
use crate::memory::{self, peak_during};
use crate::report::{Figures, megabytes, per_second, timed};

pub async fn run(bench: &Bench, count: usize) -> Result<()> {
    progress(format_args!("Publishing {} messages", thousands(count as u64)));
    let (workbench, rate) = (bench.workbench(), |seconds| per_second(count as f64 / seconds));
    let route = Load::classic(count).put_on(workbench.broker, "vault").await?;
    let broker_pid = bench.rig.node.rabbitmqctl(&["eval", "list_to_integer(os:getpid())."]).await?.parse()?;

    let figures = Figures::begin(&format!("{} messages from a classic queue, in the vault", thousands(count as u64)));
    let (parking, [broker, worker]) =
        peak_during([broker_pid, bench.worker_pid], workbench.park(&route, count)).await?;
    figures.add("Parking", per_second(parking), "");
    figures.add("The broker's peak memory while parking", megabytes(broker), "1,000 MB");
    figures.add("The worker's peak memory while parking", megabytes(worker), "200 MB");

    figures.time("The page that lists the vault", workbench.console.client.vault(), "").await?;

    let (snapshot, seconds) = timed(workbench.inspect_parked(&route, count)).await?;
    figures.add("Reading the vault into a snapshot", rate(seconds), "100,000/s");

    for &format in ExportFormat::ALL {
        let (before, export) = (memory::now(bench.server_pid)?, workbench.export(&snapshot, format, io::sink()));
        let ((bytes, [peak]), seconds) = timed(peak_during([bench.server_pid], export)).await?;
        figures.add(&format!("Export, {format} ({})", megabytes(bytes as f64)), rate(seconds), "");
        figures.add("The server's growth meanwhile", megabytes((peak - before).max(0.0)), "constant");
    }
    Ok(())
}
