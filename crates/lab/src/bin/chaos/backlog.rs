//! More messages than the broker has the memory to hand out at once.

use std::time::Duration;

use anyhow::{Result, ensure};
use dlqw_api::InspectionState;
use dlqw_lab::product::{Place, Rig};
use dlqw_lab::until;
use xtask::progress;
use xtask::services::rabbitmq::Setup;
use xtask::supervisor::Supervisor;

use crate::faults::ALARM_SET;
use crate::ledger::{self, Ledger};
use crate::records;
use crate::schedule::Source;

const MESSAGES: usize = 1_000_000;
const BATCH: usize = 2000;
const WATERMARK: &str = "vm_memory_high_watermark.absolute = 1GB";

pub async fn run(supervisor: &mut Supervisor, place: &Place) -> Result<()> {
    let setup = Setup { config: &[WATERMARK], ..Setup::default() };
    let Rig { node, broker, workbench, console, .. } = Rig::start(supervisor, place, setup).await?;
    // A held message costs the broker most on a classic queue.
    let route = broker.declare("backlog", Source::Classic.arguments()).await?;
    progress(format_args!("Publishing {MESSAGES} messages"));
    for first in (0..MESSAGES).step_by(BATCH) {
        broker.publish(&route.dlq, ledger::letters(first..first + BATCH, "")).await?;
    }

    progress("Inspecting them");
    let view = console.inspect(&route.dlq).await?;
    let is_honest = view.state == InspectionState::Partial && view.depth == Some(MESSAGES as u64);
    ensure!(is_honest && view.read > 0 && !view.notes.is_empty(), "the view does not say what it left out: {view:?}");
    broker.await_depth(&route.dlq, MESSAGES).await?;

    progress("Inspecting them again, and killing the server midway");
    let id = console.start_inspection(&route.dlq).await?.id;
    let is_midway = async || {
        let now = console.client.inspection(&id).await?;
        ensure!(!now.state.is_over(), "the read was over before it could be cut short: {now:?}");
        Ok(now.read > view.read / 4)
    };
    until("the read to get under way", Duration::from_secs(300), is_midway).await?;
    supervisor.service(workbench.server).kill().await;
    supervisor.revive(workbench.server).await?;
    broker.await_depth(&route.dlq, MESSAGES).await?;
    ensure!(!supervisor.service(node.service).output().contains(ALARM_SET), "the broker's memory alarm went off");

    progress("Counting them");
    let mut ledger = Ledger::of(MESSAGES);
    ledger.collect(&broker, &route).await?;
    let balance = ledger.balance(&records::read(&console, &route.dlq).await?)?;
    println!("Backlog under a 1 GB watermark: {balance}; no alarm; the view said: {}", view.notes.join(" "));
    Ok(())
}
