//! Replays that last several times as long as the broker lets a consumer hold a message.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use dlqw_api::NewPlan;
use dlqw_domain::plan::Action;
use dlqw_domain::selection::Selection;
use dlqw_lab::broker::{Broker, Route, VHOST};
use dlqw_lab::product::{Console, Place, Rig};
use futures_util::StreamExt;
use futures_util::future::try_join_all;
use serde_json::json;
use tokio::time::timeout;
use xtask::services::rabbitmq::Setup;
use xtask::supervisor::Supervisor;

use crate::ledger::{self, Ledger};
use crate::schedule::Source;
use crate::{operator, records};

const MESSAGES: usize = 240;
/// Every second message at this rate takes 15 seconds, while those between them are in the way.
const RATE: u32 = 8;
const QUEUE_TIMEOUT_MS: u32 = 4000;
const BROKER_TIMEOUT: &str = "consumer_timeout = 5000";
const TIMED_OUT: &str = "delivery acknowledgement on channel";

pub async fn run(supervisor: &mut Supervisor, place: &Place) -> Result<()> {
    let setup = Setup { config: &[BROKER_TIMEOUT], ..Setup::default() };
    let Rig { node, broker, workbench, console, .. } = Rig::start(supervisor, place, setup).await?;
    // A channel looks for overdue deliveries once a minute, and rabbitmq.conf has no setting for that.
    node.rabbitmqctl(&["eval", "application:set_env(rabbit, channel_tick_interval, 200)."]).await?;

    let policy = json!({ "pattern": "^policy", "definition": { "consumer-timeout": QUEUE_TIMEOUT_MS } });
    broker.management.put(&format!("policies/{VHOST}/timeout"), &policy).await?;
    let mut with_argument = Source::Classic.arguments();
    with_argument["x-consumer-timeout"] = QUEUE_TIMEOUT_MS.into();
    let by_argument = broker.declare("argument", with_argument).await?;
    let by_policy = broker.declare("policy", Source::LowLimitQuorum.arguments()).await?;
    let by_broker = broker.declare("broker-wide", Source::Quorum.arguments()).await?;

    // The broker's own timeout cannot be read through its API, so the worker has to be told.
    let told = [("DLQW_HOLD_SECONDS", "2")];
    for (routes, settings) in [(&[by_argument, by_policy][..], &[][..]), (&[by_broker], &told)] {
        let worker = workbench.start_worker(supervisor, "dlqw-worker", settings).await?;
        try_join_all(routes.iter().map(|route| replay_slowly(&broker, &console, route))).await?;
        supervisor.service(worker).stop().await;
    }
    ensure!(!supervisor.service(node.service).output().contains(TIMED_OUT), "the broker timed a consumer out");
    prove_that_the_broker_times_out(&broker).await?;
    ensure!(supervisor.service(node.service).output().contains(TIMED_OUT), "a timeout is logged in other words");
    Ok(())
}

async fn replay_slowly(broker: &Broker, console: &Console, route: &Route) -> Result<()> {
    broker.dead_letter(route, ledger::letters(0..MESSAGES, &route.origin)).await?;
    let selection = Selection { positions: (2..=MESSAGES as u32).step_by(2).collect(), ..Selection::default() };
    let (inspection, settings) = (console.inspect(&route.dlq).await?.id, operator::settings(Some(RATE)));
    let draft =
        console.client.create_plan(&NewPlan { action: Action::Replay, inspection, selection, settings }).await?;
    let plan = console.make_ready(&draft).await?;
    console.run_to_completion(&plan).await.context(route.dlq.clone())?;

    broker.await_depth(&route.dlq, MESSAGES / 2).await?;
    let mut ledger = Ledger::of(MESSAGES);
    ledger.collect(broker, route).await?;
    let records = records::read(console, &route.dlq).await?;
    let balance = ledger.balance(&records)?;
    ensure!(records.at_risk.is_empty(), "a renewal of {} did not finish", route.dlq);
    let arrived: Vec<_> = ledger.arrivals.iter().map(|(_, number)| *number).collect();
    ensure!(arrived.iter().copied().eq((1..MESSAGES).step_by(2)), "{} got {arrived:?}", route.origin);
    println!("Slow replay past a consumer timeout ({}): {balance}", route.origin);
    Ok(())
}

async fn prove_that_the_broker_times_out(broker: &Broker) -> Result<()> {
    let route = broker.declare("control", Source::Classic.arguments()).await?;
    broker.publish(&route.origin, ledger::letters(0..1, "")).await?;
    let (_channel, deliveries) = broker.consume(&route.origin).await?;
    let closed = timeout(Duration::from_secs(30), deliveries.count()).await;
    closed.map(drop).context("the broker let a consumer hold a message past its timeout, so this proves nothing")
}
