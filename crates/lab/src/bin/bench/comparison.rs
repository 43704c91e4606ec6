//! Inspection, replay and parking beside the alternatives, on the same broker and the same messages.

use anyhow::Result;
use dlqw_domain::selection::Selection;
use dlqw_domain::text::thousands;
use xtask::progress;

use crate::alternatives;
use crate::bench::Bench;
use crate::letters::{EVERY_SECOND, Load};
use crate::report::{self, median, per_second, seconds, times};
use crate::workbench::{Click, Read, Replay, search};

/// The two slowest alternatives keep a steady rate, and a whole queue would take them minutes.
const GET_SAMPLE: usize = 10_000;
const GET_SAMPLE_BYTES: usize = 20_000_000;
const LOOP_SAMPLE: usize = 3000;

/// One run on one type of queue. A bare number is messages a second.
struct Run {
    read: Read,
    management_get: f64,
    bare_consumer: f64,
    all: Replay,
    one_by_one: f64,
    shovel_over_tcp: f64,
    shovel_inside: f64,
    every_second: f64,
    one: Click,
    parking: f64,
    from_vault: f64,
}

type Row = (&'static str, fn(&Run) -> f64, fn(f64) -> String, &'static str);

/// Each row's title, figure, format and goal. A ratio is taken within a run, before the median.
const ROWS: [Row; 24] = [
    ("**Inspection**", |run| run.read.per_second, per_second, ""),
    ("Management API get", |run| run.management_get, per_second, ""),
    ("Bare consumer that does no work", |run| run.bare_consumer, per_second, ""),
    ("Inspection ÷ management API get", |run| run.read.per_second / run.management_get, times, "4×, 20×"),
    ("Inspection ÷ bare consumer", |run| run.read.per_second / run.bare_consumer, times, "0.85×"),
    ("Time to first causes", |run| run.read.first_causes, seconds, "1 s"),
    ("Time until the queue has them back", |run| run.read.whole, seconds, ""),
    ("Plan, dry run and approval", |run| run.all.preparation, seconds, ""),
    ("The same, less an inspection's time", beyond_a_read, seconds, "2 s"),
    ("**Replay**", |run| run.all.per_second, per_second, ""),
    ("Get, publish, confirm, ack loop", |run| run.one_by_one, per_second, ""),
    ("Shovel over TCP", |run| run.shovel_over_tcp, per_second, ""),
    ("Shovel inside the broker", |run| run.shovel_inside, per_second, ""),
    ("Replay ÷ loop", |run| run.all.per_second / run.one_by_one, times, "15×"),
    ("Replay ÷ Shovel over TCP", |run| run.all.per_second / run.shovel_over_tcp, times, "1×"),
    ("Replay ÷ Shovel inside the broker", |run| run.all.per_second / run.shovel_inside, times, ""),
    ("**Replay of every second message**", |run| run.every_second, per_second, ""),
    ("Every second ÷ all", |run| run.every_second / run.all.per_second, times, "0.5×"),
    ("**One message**: plan, dry run and approval", |run| run.one.preparation, seconds, ""),
    ("One message: click to delivery", |run| run.one.delivery, seconds, "300 ms"),
    ("**Parking**", |run| run.parking, per_second, ""),
    ("Parking ÷ bare consumer", |run| run.parking / run.bare_consumer, times, "0.7×"),
    ("**Replay from the vault**", |run| run.from_vault, per_second, ""),
    ("From the vault ÷ Shovel over TCP", |run| run.from_vault / run.shovel_over_tcp, times, "1.5×"),
];

fn beyond_a_read(run: &Run) -> f64 {
    (run.all.preparation - run.read.whole).max(0.0)
}

/// Prints a table for each load. The goals are for the main load only.
pub async fn run(bench: &Bench, loads: &[Load], runs: u32, with_goals: bool) -> Result<()> {
    // The first use of a broker's or a plugin's code loads it.
    progress("Warming up");
    measure(bench, Load::classic(100), 0).await?;
    measure(bench, Load::classic(100).quorum(), 0).await?;
    for load in loads {
        let title = format!("{} messages of {} B", thousands(load.count as u64), thousands(load.body_bytes as u64));
        let (mut classic, mut quorum) = (Vec::new(), Vec::new());
        for number in 1..=runs {
            progress(format_args!("Comparing on {title}, run {number} of {runs}"));
            classic.push(measure(bench, *load, number).await?);
            quorum.push(measure(bench, load.quorum(), number).await?);
        }
        let rows = ROWS.map(|(title, figure, format, goal)| {
            let [classic, quorum] = [&classic, &quorum].map(|runs| format(median(runs.iter().map(figure))));
            vec![title.into(), classic, quorum, goal.into()]
        });
        let header = &["", "Classic", "Quorum", "Goal"][..3 + usize::from(with_goals)];
        let basis = if runs == 1 { "one run".into() } else { format!("median of {runs} runs") };
        report::table(&format!("{title}, {basis}"), header, &rows);
    }
    Ok(())
}

async fn measure(bench: &Bench, load: Load, number: u32) -> Result<Run> {
    let Load { queue_type, count, body_bytes } = load;
    let (workbench, broker) = (bench.workbench(), &bench.rig.broker);
    let filled = async |purpose| load.put_on(broker, &format!("{purpose}-{queue_type}-{body_bytes}-{number}")).await;

    let route = filled("all").await?;
    let read = workbench.inspect(&route, count).await?;
    let all = workbench.replay(&route, &read.inspection, Selection::default(), count).await?;
    broker.delete(&route).await?;

    let route = filled("vault").await?;
    let parking = workbench.park(&route, count).await?;
    let parked = workbench.inspect_parked(&route, count).await?;
    let from_vault = workbench.replay(&route, &parked, Selection::default(), count).await?.per_second;
    broker.delete(&route).await?;

    let route = filled("some").await?;
    let bare_consumer = alternatives::bare_consumer(broker, &route, count).await?;
    broker.await_depth(&route.dlq, count).await?;
    let inspection = workbench.inspect(&route, count).await?.inspection;
    let one = workbench.replay_one(&route, &inspection).await?;
    let every_second = workbench.replay(&route, &inspection, search(EVERY_SECOND), count / 2).await?.per_second;
    let left = broker.depth(&route.dlq).await?;
    let sample = left.min(GET_SAMPLE).min(GET_SAMPLE_BYTES / body_bytes);
    let management_get = alternatives::management_get(broker, &route, sample).await?;
    broker.await_depth(&route.dlq, left).await?;
    let one_by_one = alternatives::one_by_one(broker, &route, left.min(LOOP_SAMPLE)).await?;
    broker.delete(&route).await?;

    let shovel = async |purpose, uri: &str| {
        let route = filled(purpose).await?;
        let rate = alternatives::shovel(broker, &route, count, uri).await?;
        broker.delete(&route).await.map(|()| rate)
    };
    let shovel_over_tcp = shovel("tcp", &bench.rig.node.amqp_url()).await?;
    let shovel_inside = shovel("inside", "amqp://").await?;
    Ok(Run {
        read,
        management_get,
        bare_consumer,
        all,
        one_by_one,
        shovel_over_tcp,
        shovel_inside,
        every_second,
        one,
        parking,
        from_vault,
    })
}
