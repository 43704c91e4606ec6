//! One round: numbered dead letters, one fault while the product works on them, the recovery, and the count.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use dlqw_api::InspectionState;
use dlqw_domain::id::InspectionId;
use dlqw_domain::plan::Action;
use dlqw_lab::broker::{Broker, Route, VHOST};
use dlqw_lab::until;
use tokio::time::{sleep, timeout};
use xtask::supervisor::Supervisor;

use crate::ledger::{self, BODY_BYTES, Balance, Ledger, Records};
use crate::operator::{self, Operator, PATIENCE, persist};
use crate::proxy::Direction;
use crate::schedule::{Fault, Moment, Round, Source};
use crate::stage::{Site, Stage};
use crate::{faults, records, vault};

const LIMITED_RATE: u32 = 600;
/// A queue with the default limit would lose its messages at the next look, so a renewal comes by then.
const MOST_LOOKS: usize = 20;

pub async fn play(supervisor: &mut Supervisor, stage: &Stage, round: &Round) -> Result<Balance> {
    let site = stage.cluster.as_ref().filter(|_| round.needs_cluster()).unwrap_or(&stage.single);
    let route = fill(site, round).await?;
    let operator = Operator { console: &site.console, queue: &route.dlq, round };
    if round.fault == Fault::WorkersRace {
        supervisor.revive(stage.rival).await?;
    }

    let inspection = work_until_stalled(site, &operator, round).await?;
    faults::strike(supervisor, stage, site, &operator, round).await?;
    if let Some(id) = inspection.filter(|_| round.fault != Fault::ServerKilled) {
        check_struck_inspection(site, &id, round.messages()).await?;
    }
    operator.finish_plans().await?;
    match round.moment {
        Moment::Parking => operator.sweep(Action::Park).await?,
        Moment::Restoring => {}
        Moment::Retrying => {
            let broker = Broker::of(site.node(round.leader + 1)).await?;
            vault::let_rule_finish(&site.console, &broker, &route, round.messages()).await?;
            broker.close().await?;
        }
        _ => operator.sweep(Action::Replay).await?,
    }
    let mut records = records::read(&site.console, &route.dlq).await?;
    if round.moment.uses_vault() {
        vault::add_to(&mut records, &operator).await?;
    }

    // Only now, so that the product had to do without the node.
    if round.fault == Fault::LeaderKilled {
        supervisor.revive(site.node(round.leader).service).await?;
    }
    let balance = take_stock(site, &route, round, &records).await?.balance(&records)?;
    supervisor.service(stage.rival).stop().await;
    supervisor.check_all_running()?;
    ensure!(round.source != Source::Classic || records.at_risk.is_empty(), "a classic queue needs no renewal");
    if matches!(round.fault, Fault::WorkerStopped | Fault::WorkersRace) {
        ensure!(balance.uncertain == 0 && records.at_risk.is_empty(), "nothing crashed, and yet: {balance}");
    }
    Ok(balance)
}

async fn fill(site: &Site, round: &Round) -> Result<Route> {
    let leader = site.node(round.leader);
    let broker = Broker::of(leader).await?;
    let route = broker.declare(&format!("round-{}", round.number), round.source.arguments()).await?;
    let routing_key = if round.key_is_queue { &route.origin } else { "order.created" };
    broker.dead_letter(&route, ledger::letters(0..round.messages(), routing_key)).await?;
    if round.needs_cluster() {
        let is_replicated = async || {
            let queue = broker.management.get(&format!("queues/{VHOST}/{}", route.dlq)).await?;
            Ok(queue["leader"] == leader.name && queue["members"].as_array().is_some_and(|all| all.len() == 3))
        };
        until(&format!("a queue of three members led by {}", leader.name), PATIENCE, is_replicated).await?;
    }
    broker.close().await?;
    Ok(route)
}

/// Returns when the proxy has stalled at the round's moment, with the inspection that it caught, if it caught one.
async fn work_until_stalled(site: &Site, operator: &Operator<'_>, round: &Round) -> Result<Option<InspectionId>> {
    let Site { console, proxy, .. } = site;
    let bytes = round.messages() * BODY_BYTES * usize::from(round.percent) / 100;
    let is_inbound = matches!(round.moment, Moment::Reading | Moment::Parking);
    let direction = if is_inbound { Direction::ToClient } else { Direction::ToService };
    if round.moment == Moment::Retrying {
        proxy.stall_after(direction, bytes);
        vault::create_rule(console, operator.queue).await?;
        timeout(PATIENCE, proxy.stalled()).await.context("the rule did not retry its messages")?;
        return Ok(None);
    }
    if !matches!(round.moment, Moment::Reading | Moment::Renewing) {
        let settings = operator::settings((!round.at_full_speed).then_some(LIMITED_RATE));
        let plan = console.make_ready(&operator.draft(settings).await?).await?;
        proxy.stall_after(direction, bytes);
        console.client.run(&plan.id).await?;
        tokio::select! {
            () = proxy.stalled() => {}
            outcome = operator.finish_plans() => return outcome.and(Err(anyhow!("the plan ended without its messages"))),
        }
        if round.moment == Moment::Parking && round.percent.is_multiple_of(2) {
            // Time to commit what has arrived, whose acknowledgements the proxy then holds back.
            sleep(Duration::from_millis(300)).await;
        }
        return Ok(None);
    }

    for _ in 0..MOST_LOOKS {
        proxy.stall_after(direction, bytes);
        let id =
            persist("start an inspection", async || console.start_inspection(operator.queue).await.map(Ok)).await?.id;
        tokio::select! {
            () = proxy.stalled() => return Ok(Some(id)),
            outcome = console.client.follow_inspection(&id, |_| ()) => outcome?,
        };
    }
    bail!("{MOST_LOOKS} inspections ended without reaching the moment")
}

/// It may fail, but it must end, and must not pass off a part of the queue as the whole.
async fn check_struck_inspection(site: &Site, id: &InspectionId, count: usize) -> Result<()> {
    let client = &site.console.client;
    let end = persist("see the inspection end", async || client.follow_inspection(id, |_| ()).await.map(Ok)).await?;
    match end.state {
        InspectionState::Complete => ensure!(end.read == count as u64, "of {count} messages: {end:?}"),
        _ => ensure!(end.problem.is_some() || !end.notes.is_empty(), "it does not say why it stopped: {end:?}"),
    }
    Ok(())
}

async fn take_stock(site: &Site, route: &Route, round: &Round, records: &Records) -> Result<Ledger> {
    let broker = Broker::of(site.node(round.leader + 1)).await?;
    let mut ledger = Ledger::of(round.messages());
    ledger.enter_rows(records);
    // What a dead connection held comes back only when the broker notices. What never does is reported as lost.
    for _ in 0..30 {
        ledger.collect(&broker, route).await.context("could not count the messages")?;
        if ledger.missing().is_empty() {
            break;
        }
        sleep(Duration::from_secs(1)).await;
    }

    site.proxy.cut();
    sleep(Duration::from_millis(200)).await;
    site.proxy.open();
    let held = ledger.collect(&broker, route).await?;
    ensure!(held == 0, "the product still held {held} messages after all its plans had ended");
    if !ledger.missing().is_empty() {
        let queue = broker.management.get(&format!("queues/{VHOST}/{}", route.dlq)).await?;
        let stranded = queue["messages_unacknowledged"].as_u64().unwrap_or(0);
        ensure!(stranded == 0, "{stranded} messages are stranded as unacknowledged, with no connection to hold them");
    }
    broker.delete(route).await?;
    broker.close().await?;
    Ok(ledger)
}
