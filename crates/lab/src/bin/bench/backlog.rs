//! A large quorum queue: the server's memory and answers with its snapshot open, and the worker's memory in its replay.

use anyhow::Result;
use dlqw_api::{GroupQuery, MessageQuery};
use dlqw_domain::selection::Selection;
use dlqw_domain::text::thousands;
use xtask::progress;

use crate::bench::Bench;
use crate::letters::Load;
use crate::memory;
use crate::report::{Figures, megabytes, per_second, seconds};
use crate::workbench::search;

pub async fn run(bench: &Bench, count: usize) -> Result<()> {
    progress(format_args!("Publishing {} messages", thousands(count as u64)));
    let route = Load::classic(count).quorum().put_on(&bench.rig.broker, "backlog").await?;
    let figures = Figures::begin(&format!("{} messages on a quorum queue", thousands(count as u64)));
    let read = bench.workbench().inspect(&route, count).await?;
    figures.add("Inspection", per_second(read.per_second), "");
    figures.add("Time to first causes", seconds(read.first_causes), "1 s");

    // Each request is made once, because a second answer could come from a cache.
    let (client, id) = (&bench.rig.console.client, &read.inspection.id);
    let last_page = MessageQuery { offset: count as u32 - 50, ..Default::default() };
    let facet = Selection { routing_keys: vec!["payment.capture".into()], ..Default::default() };
    let by = |field: &str| GroupQuery { by: vec![field.into()], ..Default::default() };
    figures.time("Causes and facets", client.summary(id, &Default::default()), "100 ms").await?;
    figures.time("The same within one facet", client.summary(id, &facet), "100 ms").await?;
    figures.time("The last page", client.messages(id, &last_page), "100 ms").await?;
    figures.time("Regroup by origin", client.groups(id, &by("origin")), "100 ms").await?;
    figures.time("Text search", client.summary(id, &search("ORD-123456")), "1 s").await?;
    figures.time("Regroup by `$currency`", client.groups(id, &by("$currency")), "1 s").await?;
    figures.add("The server's peak memory so far", megabytes(memory::lifetime_peak(bench.server_pid)?), "500 MB");

    let replay = bench.workbench().replay(&route, &read.inspection, Selection::default(), count).await?;
    figures.add("Plan, dry run and approval of all", seconds(replay.preparation), "");
    figures.add("The server's peak memory by then", megabytes(memory::lifetime_peak(bench.server_pid)?), "");
    figures.add("Replay", per_second(replay.per_second), "");
    figures.add("The worker's peak memory", megabytes(memory::lifetime_peak(bench.worker_pid)?), "200 MB");
    Ok(())
}
