//! The server with a large snapshot open: its memory, and how long its answers take over HTTP.

use std::time::Instant;

use anyhow::Result;
use dlqw_api::{GroupQuery, MessageQuery};
use dlqw_domain::selection::Selection;
use dlqw_domain::text::thousands;
use dlqw_lab::product::Rig;
use serde_json::json;
use xtask::progress;

use crate::report::{self, per_second, seconds};
use crate::{letters, workbench};

pub async fn run(rig: &Rig, server_pid: i32, count: usize) -> Result<()> {
    progress(format_args!("Dead-lettering {} messages", thousands(count as u64)));
    let route = rig.broker.declare("backlog", json!({ "x-queue-type": "quorum" })).await?;
    rig.broker.dead_letter(&route, letters::varied(count, &route.origin)).await?;
    let read = workbench::inspect(rig, &route, count).await?;
    // Until then the broker is busy taking them back.
    rig.broker.await_depth(&route.dlq, count).await?;

    let (client, id) = (&rig.console.client, &read.inspection.id);
    let last_page = MessageQuery { offset: count as u32 - 50, ..Default::default() };
    let facet = Selection { routing_keys: vec!["payment.capture".into()], ..Default::default() };
    let search = Selection { search: Some("ORD-123456".into()), ..Default::default() };
    let by = |field: &str| GroupQuery { by: vec![field.into()], ..Default::default() };
    let row = |title: &str, figure: String, target: &str| vec![title.into(), figure, target.into()];
    let mut rows = vec![
        row("Inspection", per_second(read.per_second), ""),
        row("Time to first causes", seconds(read.first_causes.as_secs_f64()), "1 s"),
        row("Causes and facets", timed(client.summary(id, &Default::default())).await?, "100 ms"),
        row("The same within one facet", timed(client.summary(id, &facet)).await?, "100 ms"),
        row("The last page", timed(client.messages(id, &last_page)).await?, "100 ms"),
        row("Regroup by origin", timed(client.groups(id, &by("origin"))).await?, "100 ms"),
        row("Text search", timed(client.summary(id, &search)).await?, "1 s"),
        row("Regroup by `$currency`", timed(client.groups(id, &by("$currency"))).await?, "1 s"),
    ];
    let peak = report::bytes(&format!("/proc/{server_pid}/status"), "VmHWM")?;
    rows.push(row("The server's peak resident memory", report::megabytes(peak), "500 MB"));
    let title = format!("{} messages on a quorum queue, through the API", thousands(count as u64));
    report::table(&title, &["", "Measured", "Target at 1,000,000"], &rows);
    Ok(())
}

/// Each request is made once, because a second answer could come from a cache.
async fn timed<T>(request: impl Future<Output = dlqw_cli::Result<T>>) -> Result<String> {
    let started = Instant::now();
    request.await?;
    Ok(seconds(started.elapsed().as_secs_f64()))
}
