//! A replay beside the serial loop, with the broker 20 ms of round trip away.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::Result;
use dlqw_domain::selection::Selection;
use dlqw_domain::text::thousands;
use dlqw_lab::broker::Broker;
use dlqw_lab::product::Console;
use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use crate::alternatives;
use crate::bench::Bench;
use crate::letters::Load;
use crate::report::{Figures, per_second, seconds, times};
use crate::workbench::Workbench;

const ONE_WAY: Duration = Duration::from_millis(10);
const LOOP_SAMPLE: usize = 50;
/// On their way in each direction: 4 MiB at most, which is Linux's largest send buffer by default.
const PIECES: usize = 64;
const PIECE_BYTES: usize = 64 << 10;

pub async fn run(bench: &Bench, count: usize) -> Result<()> {
    let mut node = bench.rig.node.clone();
    (node.ports.amqp, node.ports.http) = (delayed(node.ports.amqp).await?, delayed(node.ports.http).await?);
    let console = Console::connect(&bench.rig.workbench, "far", &[node.clone()], &[node.ports.amqp]).await?;
    let (far, near) = (Broker::of(&node).await?, &bench.rig.broker);
    let workbench = Workbench { console: &console, broker: near };

    let figures = Figures::begin(&format!("{} messages, 20 ms from the broker", thousands(count as u64)));
    for load in [Load::classic(count + LOOP_SAMPLE), Load::classic(count + LOOP_SAMPLE).quorum()] {
        let route = load.put_on(near, load.queue_type).await?;
        let one_by_one = alternatives::one_by_one(&far, &route, LOOP_SAMPLE).await?;
        let read = workbench.inspect(&route, count).await?;
        let replay = workbench.replay(&route, &read.inspection, Selection::default(), count).await?;
        near.delete(&route).await?;
        let add = |title, figure, goal| figures.add(&format!("{title}, {}", load.queue_type), figure, goal);
        add("Inspection", per_second(read.per_second), "");
        add("Plan, dry run and approval", seconds(replay.preparation), "");
        add("Replay", per_second(replay.per_second), "");
        add("Get, publish, confirm, ack loop", per_second(one_by_one), "");
        add("Replay ÷ loop", times(replay.per_second / one_by_one), "200×");
    }
    far.close().await
}

/// A loopback port that leads to `port`, with a delay each way.
async fn delayed(port: u16) -> Result<u16> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let own_port = listener.local_addr()?.port();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let service = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
            client.set_nodelay(true).and(service.set_nodelay(true))?;
            let ((from_client, to_client), (from_service, to_service)) = (client.into_split(), service.into_split());
            tokio::spawn(carry(from_client, to_service));
            tokio::spawn(carry(from_service, to_client));
        }
        io::Result::Ok(())
    });
    Ok(own_port)
}

async fn carry(mut from: OwnedReadHalf, mut to: OwnedWriteHalf) -> io::Result<()> {
    let (departures, mut arrivals) = mpsc::channel(PIECES);
    tokio::spawn(async move {
        let mut piece = Vec::with_capacity(PIECE_BYTES);
        while let Ok(1..) = from.read_buf(&mut piece).await
            && departures.send((Instant::now() + ONE_WAY, piece.clone())).await.is_ok()
        {
            piece.clear();
        }
    });
    while let Some((due, piece)) = arrivals.recv().await {
        sleep_until(due).await;
        to.write_all(&piece).await?;
    }
    Ok(())
}
