//! An installation at rest, and one that has grown: start-up, idle memory, many queues, and a long audit trail.

use std::time::Duration;

use anyhow::{Result, ensure};
use chrono::{TimeDelta, Utc};
use dlqw_api::{AuditQuery, QueueRole};
use dlqw_domain::audit::AuditAction;
use dlqw_domain::text::thousands;
use serde_json::{Value, json};
use tokio::process::Command;
use tokio::time::sleep;
use xtask::supervisor::{Supervisor, output_of};

use crate::bench::Bench;
use crate::memory;
use crate::report::{Figures, megabytes};

const REST: Duration = Duration::from_secs(5);

pub async fn run(supervisor: &mut Supervisor, bench: &Bench, queues: usize, audit_rows: usize) -> Result<()> {
    let figures = Figures::begin("At rest, and grown");
    sleep(REST).await;
    figures.add("An idle server's memory", megabytes(memory::now(bench.server_pid)?), "50 MB");
    figures.add("An idle worker's memory", megabytes(memory::now(bench.worker_pid)?), "50 MB");
    for (name, service) in [("server", bench.rig.workbench.server), ("worker", bench.worker)] {
        supervisor.service(service).stop().await;
        figures.time(&format!("Start of the {name}, until it is ready"), supervisor.revive(service), "").await?;
    }
    audit(bench, &figures, audit_rows).await?;
    discovery(bench, &figures, queues).await
}

/// Half of the queues are sources, each with a dead-letter queue of its own behind one exchange.
async fn discovery(bench: &Bench, figures: &Figures, queues: usize) -> Result<()> {
    let (console, sources) = (&bench.rig.console, 0..queues / 2);
    let queue =
        |name, arguments| json!({ "name": name, "durable": true, "auto_delete": false, "arguments": arguments });
    let pair = |number| {
        let arguments =
            json!({ "x-dead-letter-exchange": "amq.direct", "x-dead-letter-routing-key": format!("k{number}") });
        [queue(format!("q{number}"), arguments), queue(format!("q{number}.dead"), json!({}))]
    };
    let binding = |number| {
        json!({
            "source": "amq.direct", "routing_key": format!("k{number}"), "arguments": {},
            "destination": format!("q{number}.dead"), "destination_type": "queue",
        })
    };
    let definitions = json!({
        "queues": sources.clone().flat_map(pair).collect::<Value>(),
        "bindings": sources.clone().map(binding).collect::<Value>(),
    });
    bench.rig.broker.management.post("definitions/%2F", &definitions).await?;
    // The broker's statistics take this long to know them.
    sleep(REST).await;

    let title = format!("Discovery of {} queues", thousands(queues as u64));
    let found = figures.time(&title, console.client.queues(&console.connection), "3 s").await?.queues;
    let fed = found.iter().filter(|queue| queue.role == QueueRole::DeadLetter && queue.feeds.len() == 1).count();
    ensure!(fed == sources.len(), "discovery found {fed} of {} dead-letter queues", sources.len());
    Ok(())
}

async fn audit(bench: &Bench, figures: &Figures, rows: usize) -> Result<()> {
    let mut psql = Command::new(bench.place.paths.toolchain.join("bin/psql"));
    psql.args(["--no-psqlrc", "--set=ON_ERROR_STOP=1", &format!("--set=rows={rows}"), "--file"]);
    let script = bench.place.state.data.join("audit.sql");
    std::fs::write(&script, include_str!("audit.sql"))?;
    output_of("psql", psql.arg(script).arg(&bench.rig.database_url)).await?;

    let (any, long_ago) = (AuditQuery::default, Utc::now() - TimeDelta::days(300));
    let text = |text: &str| Some(text.to_owned());
    let queries = [
        ("the latest page", any()),
        ("a page in the middle", AuditQuery { before: Some(rows as i64 / 2), ..any() }),
        ("one user", AuditQuery { actor: text("user7"), ..any() }),
        ("one queue and action", AuditQuery { queue: text("q7"), action: Some(AuditAction::PlanEnded), ..any() }),
        ("one plan", AuditQuery { plan: Some("plan_000000000007".parse()?), ..any() }),
        ("a connection last used long ago", AuditQuery { connection: text("retired"), ..any() }),
        ("a day long ago", AuditQuery { since: Some(long_ago - TimeDelta::days(1)), until: Some(long_ago), ..any() }),
    ];
    for (title, query) in queries {
        let title = format!("Audit of {} entries: {title}", thousands(rows as u64));
        let page = figures.time(&title, bench.rig.console.client.audit(&query), "100 ms").await?;
        ensure!(!page.entries.is_empty(), "{title} is empty");
    }
    Ok(())
}
