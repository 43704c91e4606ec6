//! Inspection, replay and parking beside the alternatives, on the same broker and the same messages.

use anyhow::Result;
use dlqw_domain::text::thousands;
use dlqw_lab::broker::Route;
use dlqw_lab::product::Rig;
use serde_json::json;
use xtask::progress;

use crate::report::{self, median, per_second, seconds, times};
use crate::{alternatives, letters, workbench};

/// One run on one type of queue. Times are in seconds, and the rest in messages a second.
struct Run {
    inspection: f64,
    first_causes: f64,
    management_get: f64,
    bare_consumer: f64,
    preparation: f64,
    replay: f64,
    one_by_one: f64,
    shovel_over_tcp: f64,
    shovel_inside: f64,
    parking: f64,
}

type Row = (&'static str, fn(&Run) -> f64, fn(f64) -> String, &'static str);

/// Each row's title, figure, format and target. A ratio is taken within a run, before the median.
const ROWS: [Row; 16] = [
    ("**Inspection**", |run| run.inspection, per_second, ""),
    ("Management API get", |run| run.management_get, per_second, ""),
    ("Bare consumer that does no work", |run| run.bare_consumer, per_second, ""),
    ("Inspection ÷ management API get", |run| run.inspection / run.management_get, times, "3× on classic"),
    ("Inspection ÷ bare consumer", |run| run.inspection / run.bare_consumer, times, ""),
    ("Time to first causes", |run| run.first_causes, seconds, "1 s"),
    ("Plan, dry run and approval", |run| run.preparation, seconds, ""),
    ("**Replay**", |run| run.replay, per_second, ""),
    ("Get, publish, confirm, ack loop", |run| run.one_by_one, per_second, ""),
    ("Shovel over TCP", |run| run.shovel_over_tcp, per_second, ""),
    ("Shovel inside the broker", |run| run.shovel_inside, per_second, ""),
    ("Replay ÷ loop", |run| run.replay / run.one_by_one, times, "10×"),
    ("Replay ÷ Shovel over TCP", |run| run.replay / run.shovel_over_tcp, times, ""),
    ("Replay ÷ Shovel inside the broker", |run| run.replay / run.shovel_inside, times, ""),
    ("**Parking**", |run| run.parking, per_second, ""),
    ("Parking ÷ bare consumer", |run| run.parking / run.bare_consumer, times, "0.7×"),
];

/// The targets are for the last size.
pub async fn run(rig: &Rig, sizes: &[usize], runs: u32) -> Result<()> {
    // The first use of a broker's or a plugin's code loads it.
    progress("Warming up");
    for queue_type in ["classic", "quorum"] {
        measure(rig, queue_type, 100, 0).await?;
    }
    for count in sizes {
        let (mut classic, mut quorum) = (Vec::new(), Vec::new());
        for number in 1..=runs {
            progress(format_args!("Comparing on {} messages, run {number} of {runs}", thousands(*count as u64)));
            classic.push(measure(rig, "classic", *count, number).await?);
            quorum.push(measure(rig, "quorum", *count, number).await?);
        }
        let rows = ROWS.map(|(title, figure, format, target)| {
            let [classic, quorum] = [&classic, &quorum].map(|runs| format(median(runs.iter().map(figure))));
            vec![title.into(), classic, quorum, target.into()]
        });
        let header = ["", "Classic", "Quorum", "Target"];
        let columns = header.len() - usize::from(Some(count) != sizes.last());
        let basis = if runs == 1 { "one run".into() } else { format!("median of {runs} runs") };
        report::table(&format!("{} messages, {basis}", thousands(*count as u64)), &header[..columns], &rows);
    }
    Ok(())
}

async fn measure(rig: &Rig, queue_type: &str, count: usize, number: u32) -> Result<Run> {
    let broker = &rig.broker;
    let filled = async |purpose: &str| {
        let name = format!("{purpose}-{queue_type}-{count}-{number}");
        let route = broker.declare(&name, json!({ "x-queue-type": queue_type })).await?;
        broker.dead_letter(&route, letters::varied(count, &name)).await?;
        anyhow::Ok::<Route>(route)
    };

    let route = filled("workbench").await?;
    let read = workbench::inspect(rig, &route, count).await?;
    let replay = workbench::replay(rig, &route, &read.inspection).await?;
    broker.delete(&route).await?;

    let route = filled("vault").await?;
    let parking = workbench::park(rig, &route, count).await?;
    broker.delete(&route).await?;

    let route = filled("clients").await?;
    let management_get = alternatives::management_get(broker, &route, count).await?;
    broker.await_depth(&route.dlq, count).await?;
    let bare_consumer = alternatives::bare_consumer(broker, &route, count).await?;
    broker.await_depth(&route.dlq, count).await?;
    let one_by_one = alternatives::one_by_one(broker, &route, count).await?;
    broker.delete(&route).await?;

    let shovel = async |purpose, uri: &str| {
        let route = filled(purpose).await?;
        let rate = alternatives::shovel(broker, &route, count, uri).await?;
        broker.delete(&route).await.map(|()| rate)
    };
    Ok(Run {
        inspection: read.per_second,
        first_causes: read.first_causes.as_secs_f64(),
        management_get,
        bare_consumer,
        preparation: replay.preparation.as_secs_f64(),
        replay: replay.per_second,
        one_by_one,
        parking,
        shovel_over_tcp: shovel("tcp", &rig.node.amqp_url()).await?,
        shovel_inside: shovel("inside", "amqp://").await?,
    })
}
