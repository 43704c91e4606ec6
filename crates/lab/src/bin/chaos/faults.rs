//! The faults themselves. Each begins while the broker's proxy is stalled, and opens it.

use anyhow::{Context, Result, ensure};
use dlqw_api::Plan;
use dlqw_cli::is_at_rest;
use dlqw_domain::plan::PlanState;
use dlqw_lab::management::Management;
use dlqw_lab::product::describe;
use dlqw_lab::until;
use tokio::time::{sleep, timeout};
use xtask::supervisor::{Signal, Supervisor};

use crate::operator::{Operator, PATIENCE, persist};
use crate::records;
use crate::schedule::{Fault, LEASE, Moment, Round};
use crate::stage::{Site, Stage};

/// What RabbitMQ logs when it starts to block publishers.
pub const ALARM_SET: &str = "memory resource limit alarm set";

const RACES: usize = 6;

pub async fn strike(
    supervisor: &mut Supervisor,
    stage: &Stage,
    site: &Site,
    operator: &Operator<'_>,
    round: &Round,
) -> Result<()> {
    let (wire, node) = (&site.proxy, site.node(round.leader));
    match round.fault {
        Fault::WorkerKilled => {
            supervisor.service(stage.worker).kill().await;
            wire.open();
            supervisor.revive(stage.worker).await?;
            await_interrupted(operator).await?;
        }
        Fault::WorkerFrozen => {
            supervisor.service(stage.worker).signal(Signal::SIGSTOP)?;
            wire.open();
            await_interrupted(operator).await?;
            // It wakes up, still holding its messages, while or after another worker runs the rest.
            supervisor.revive(stage.rival).await?;
            timeout(round.duration, operator.finish_plans()).await.unwrap_or(Ok(()))?;
            supervisor.service(stage.worker).signal(Signal::SIGCONT)?;
        }
        Fault::WorkerStopped => {
            supervisor.service(stage.worker).signal(Signal::SIGTERM)?;
            wire.open();
            supervisor.service(stage.worker).stop().await;
            supervisor.revive(stage.worker).await?;
        }
        Fault::WorkersRace if round.moment == Moment::Retrying => wire.open(),
        Fault::WorkersRace => {
            wire.open();
            race(operator).await?;
        }
        Fault::ServerKilled => {
            supervisor.service(stage.server).kill().await;
            wire.open();
            supervisor.revive(stage.server).await?;
        }
        Fault::BrokerRestarted => {
            supervisor.service(node.service).stop().await;
            wire.open();
            supervisor.revive(node.service).await?;
        }
        Fault::BrokerCut => {
            wire.cut();
            sleep(round.duration).await;
            wire.open();
        }
        Fault::BrokerStalled => {
            sleep(round.duration).await;
            wire.open();
        }
        Fault::MemoryAlarm => {
            let mut alarms = || supervisor.service(node.service).output().matches(ALARM_SET).count();
            let earlier = alarms();
            node.rabbitmqctl(&["set_vm_memory_high_watermark", "0.0001"]).await?;
            until("the memory alarm", PATIENCE, async || Ok(alarms() > earlier)).await?;
            wire.open();
            sleep(round.duration).await;
            node.rabbitmqctl(&["set_vm_memory_high_watermark", "0.6"]).await?;
            // The product sizes its reads by these statistics, which lag.
            let management = Management::new(&node.management_url(), &node.amqp_url())?;
            let shows_headroom = async || {
                let shown = management.get(&format!("nodes/{}", node.name)).await?;
                Ok(shown["mem_alarm"] == false && shown["mem_limit"].as_u64() > shown["mem_used"].as_u64())
            };
            until("the statistics to show the alarm's end", PATIENCE, shows_headroom).await?;
        }
        Fault::LeaderKilled => {
            supervisor.service(node.service).kill().await;
            wire.open();
        }
        Fault::DatabaseRestarted => {
            supervisor.service(stage.database.service).stop().await;
            wire.open();
            sleep(round.duration).await;
            supervisor.revive(stage.database.service).await?;
        }
        Fault::DatabaseCut | Fault::DatabaseStalled => {
            let database = &stage.database_proxy;
            if round.fault == Fault::DatabaseCut {
                database.cut()
            } else {
                database.stall()
            }
            wire.open();
            sleep(round.duration).await;
            database.open();
        }
    }
    Ok(())
}

async fn latest_plan_at_rest(operator: &Operator<'_>) -> Result<Plan> {
    persist("see the plan stop", async || {
        let latest = records::plans(operator.console, operator.queue).await?.remove(0);
        Ok(if is_at_rest(&latest) { Ok(latest) } else { Err(describe(&latest)) })
    })
    .await
}

async fn await_interrupted(operator: &Operator<'_>) -> Result<()> {
    // A rule has no end to show: it carries on once its lease has run out.
    if operator.round.moment == Moment::Retrying {
        sleep(LEASE).await;
        return Ok(());
    }
    let plan = latest_plan_at_rest(operator).await?;
    ensure!(plan.state == PlanState::Interrupted, "it lost its worker, but {}", describe(&plan));
    Ok(())
}

/// Puts the plan up for both workers again and again, each time with a double click.
async fn race(operator: &Operator<'_>) -> Result<()> {
    let client = &operator.console.client;
    let id = records::plans(operator.console, operator.queue).await?.first().context("there is no plan")?.id.clone();
    for _ in 0..RACES {
        let pause = client.pause(&id).await;
        if latest_plan_at_rest(operator).await?.state.is_final() {
            break;
        }
        pause?;
        let (first, second) = tokio::join!(client.resume(&id), client.resume(&id));
        ensure!(first.is_ok() != second.is_ok(), "a double click on resume gave {first:?} and {second:?}");
        let is_taken = async || Ok(client.plan(&id).await?.state != PlanState::Queued);
        until("a worker to take the plan", PATIENCE, is_taken).await?;
    }
    Ok(())
}
