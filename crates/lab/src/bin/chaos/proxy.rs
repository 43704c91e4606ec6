//! A loopback proxy that can stop all traffic after a set number of bytes. A fault thus lands with messages in flight,
//! however fast or slow the machine is.

use std::net::Ipv4Addr;

use anyhow::Result;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    ToService,
    ToClient,
}

#[derive(Default)]
struct Gate {
    is_stalled: bool,
    /// The bytes that may still pass in one direction before it stalls.
    allowance: Option<(Direction, usize)>,
    /// Goes up with each cut, so that no connection can miss one.
    generation: u32,
    is_cut: bool,
}

pub struct Proxy {
    /// One for each port of the service, in the same order.
    pub ports: Vec<u16>,
    gate: watch::Sender<Gate>,
    _listeners: JoinSet<()>,
}

impl Proxy {
    pub async fn before(service_ports: impl IntoIterator<Item = u16>) -> Result<Self> {
        let (mut ports, mut listeners, gate) = (Vec::new(), JoinSet::new(), watch::Sender::default());
        for service_port in service_ports {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
            ports.push(listener.local_addr()?.port());
            listeners.spawn(accept(listener, service_port, gate.clone()));
        }
        Ok(Self { ports, gate, _listeners: listeners })
    }

    /// Holds back everything, both ways, even that a peer has hung up.
    pub fn stall(&self) {
        self.gate.send_modify(|gate| gate.is_stalled = true);
    }

    pub fn stall_after(&self, direction: Direction, bytes: usize) {
        self.gate.send_modify(|gate| gate.allowance = Some((direction, bytes)));
    }

    pub async fn stalled(&self) {
        self.gate.subscribe().wait_for(|gate| gate.is_stalled).await.expect("we hold the sender");
    }

    /// Closes every connection, and new ones too. What was held back is lost.
    pub fn cut(&self) {
        self.gate.send_modify(|gate| (gate.generation, gate.is_cut) = (gate.generation + 1, true));
    }

    pub fn open(&self) {
        self.gate.send_modify(|gate| *gate = Gate { generation: gate.generation, ..Gate::default() });
    }
}

async fn accept(listener: TcpListener, service_port: u16, gate: watch::Sender<Gate>) {
    while let Ok((mut client, _)) = listener.accept().await {
        let (gate, generation) = (gate.clone(), gate.borrow().generation);
        tokio::spawn(async move {
            let mut service = TcpStream::connect((Ipv4Addr::LOCALHOST, service_port)).await?;
            client.set_nodelay(true).and(service.set_nodelay(true))?;
            let ((from_client, to_client), (from_service, to_service)) = (client.split(), service.split());
            let mut changes = gate.subscribe();
            tokio::select! {
                biased;
                _ = changes.wait_for(|gate| gate.is_cut || gate.generation != generation) => Ok(()),
                end = forward(from_client, to_service, Direction::ToService, &gate) => end,
                end = forward(from_service, to_client, Direction::ToClient, &gate) => end,
            }
        });
    }
}

async fn forward(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    direction: Direction,
    gate: &watch::Sender<Gate>,
) -> Result<()> {
    let mut buffer = vec![0; 16 * 1024];
    loop {
        let length = from.read(&mut buffer).await.unwrap_or(0);
        gate.send_if_modified(|gate| gate.trips_on(direction, length));
        gate.subscribe().wait_for(|gate| !gate.is_stalled).await?;
        if length == 0 {
            return Ok(());
        }
        to.write_all(&buffer[..length]).await?;
    }
}

impl Gate {
    fn trips_on(&mut self, direction: Direction, bytes: usize) -> bool {
        let Some((_, left)) = self.allowance.take_if(|(watched, _)| *watched == direction) else { return false };
        self.allowance = left.checked_sub(bytes).map(|left| (direction, left));
        self.is_stalled |= self.allowance.is_none();
        self.allowance.is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A proxy that has let `early` through and is holding `late` back, with its client and its service.
    async fn stalled_proxy() -> (Proxy, TcpStream, TcpStream) {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let proxy = Proxy::before([listener.local_addr().unwrap().port()]).await.unwrap();
        proxy.stall_after(Direction::ToService, 5);
        let mut client = TcpStream::connect((Ipv4Addr::LOCALHOST, proxy.ports[0])).await.unwrap();
        let (mut service, _) = listener.accept().await.unwrap();
        client.write_all(b"early").await.unwrap();
        service.read_exact(&mut [0; 5]).await.unwrap();
        client.write_all(b"late").await.unwrap();
        proxy.stalled().await;
        (proxy, client, service)
    }

    #[tokio::test]
    async fn what_a_stall_holds_back_arrives_when_it_opens_and_is_lost_in_a_cut() {
        for (is_cut, expected) in [(false, "late"), (true, "")] {
            let (proxy, client, mut service) = stalled_proxy().await;
            drop(client);
            if is_cut {
                proxy.cut();
            }
            proxy.open();
            let mut rest = String::new();
            service.read_to_string(&mut rest).await.unwrap();
            assert_eq!(rest, expected);
        }
    }
}
