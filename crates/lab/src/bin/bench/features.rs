//! The everyday jobs from start to end, through the API and through `dlqw`, on a small and on a large classic queue.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use dlqw_api::{ExportFormat, GroupQuery, NewRule};
use dlqw_domain::rule::RuleSettings;
use dlqw_domain::selection::Selection;
use dlqw_domain::text::thousands;
use dlqw_lab::until;
use xtask::progress;

use crate::bench::Bench;
use crate::letters::Load;
use crate::report::{self, seconds, timed};
use crate::workbench::{full_speed, search};

const SEARCH: &str = "ORD-123";
const FIELD: &str = "$currency";

const JOBS: [&str; 9] = [
    "Inspect",
    "Search the snapshot",
    "Regroup it by a body field",
    "Export it, masked",
    "Export it, raw",
    "Import that file",
    "Replay all: plan, dry run, approval and run",
    "Park all: the same four steps",
    "A new rule retries all",
];

/// The seconds that each of the jobs took.
type Times = [f64; JOBS.len()];

pub async fn run(bench: &Bench, counts: [usize; 2]) -> Result<()> {
    let (mut header, mut columns) = (vec![String::new()], Vec::new());
    let file = bench.place.state.data.join("export");
    for count in counts {
        progress(format_args!("Working on {} messages", thousands(count as u64)));
        columns.extend([through_api(bench, count, &file).await?, through_cli(bench, count, &file).await?]);
        header.extend(["API", "`dlqw`"].map(|interface| format!("{}, {interface}", thousands(count as u64))));
    }
    let row = |(job, title): (usize, &&str)| {
        [title.to_string()].into_iter().chain(columns.iter().map(|times| seconds(times[job]))).collect()
    };
    let header: Vec<_> = header.iter().map(String::as_str).collect();
    report::table("Whole jobs", &header, &JOBS.iter().enumerate().map(row).collect::<Vec<_>>());
    Ok(())
}

async fn through_api(bench: &Bench, count: usize, file: &Path) -> Result<Times> {
    let workbench = bench.workbench();
    let (console, client) = (workbench.console, &workbench.console.client);
    let filled = async |job| Load::classic(count).put_on(workbench.broker, &format!("api-{job}-{count}")).await;
    let (route, to_park, to_retry) = (filled("replay").await?, filled("park").await?, filled("rule").await?);
    let (read, inspecting) = timed(console.inspect(&route.dlq)).await?;
    let replay = async {
        console.run_to_completion(&workbench.approved(&read, Selection::default(), full_speed()).await?).await
    };
    let retry = async {
        let settings = RuleSettings { backoff_seconds: 0, ..RuleSettings::default() };
        let rule = NewRule { connection: console.connection.clone(), queue: to_retry.dlq.clone(), settings };
        client.create_rule(&rule).await?;
        await_retries(bench, &to_retry.origin, count).await
    };
    let times = [
        inspecting,
        timed(client.summary(&read.id, &search(SEARCH))).await?.1,
        timed(client.groups(&read.id, &GroupQuery { by: vec![FIELD.into()], ..Default::default() })).await?.1,
        timed(workbench.export(&read, ExportFormat::Json, File::create(file)?)).await?.1,
        timed(workbench.export(&read, ExportFormat::Raw, File::create(file)?)).await?.1,
        timed(client.import(&console.connection, &route.dlq, tokio::fs::File::open(file).await?)).await?.1,
        timed(replay).await?.1,
        timed(workbench.park(&to_park, count)).await?.1,
        timed(retry).await?.1,
    ];
    ensure!(workbench.broker.depth(&route.origin).await? == count, "the replay did not move all {count}");
    fs::remove_file(file)?;
    Ok(times)
}

async fn through_cli(bench: &Bench, count: usize, file: &Path) -> Result<Times> {
    let broker = &bench.rig.broker;
    let filled = async |job| Load::classic(count).put_on(broker, &format!("cli-{job}-{count}")).await;
    let (route, to_park, to_retry) = (filled("replay").await?, filled("park").await?, filled("rule").await?);
    let dlqw = bench.rig.command_line().await?;
    let (connection, path) = (&bench.rig.console.connection, file.display());
    let queue = format!("{connection} {}", route.dlq);
    let export = async |format| {
        let _ = fs::remove_file(file);
        timed(dlqw.run(format!("export {queue} --reuse --format {format} --output {path}"))).await
    };
    let retry = async {
        dlqw.run(format!("rule add {connection} {} --backoff 0", to_retry.dlq)).await?;
        await_retries(bench, &to_retry.origin, count).await
    };
    Ok([
        timed(dlqw.run(format!("inspect {queue}"))).await?.1,
        timed(dlqw.run(format!("inspect {queue} --reuse --search {SEARCH}"))).await?.1,
        timed(dlqw.run(format!("inspect {queue} --reuse --group-by {FIELD}"))).await?.1,
        export(ExportFormat::Json).await?.1,
        export(ExportFormat::Raw).await?.1,
        timed(dlqw.run(format!("import {queue} {path}"))).await?.1,
        timed(dlqw.carry_out(&format!("replay {queue} --reuse --rate max --canary 0"), count)).await?.1,
        timed(dlqw.carry_out(&format!("park {connection} {}", to_park.dlq), count)).await?.1,
        timed(retry).await?.1,
    ])
}

async fn await_retries(bench: &Bench, origin: &str, count: usize) -> Result<()> {
    let are_back = async || Ok(bench.rig.broker.depth(origin).await? >= count);
    until("the rule's retries", Duration::from_secs(600), are_back).await
}
