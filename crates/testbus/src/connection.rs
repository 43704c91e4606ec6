//! One AMQP connection, from SASL to its close.

use std::{collections::HashMap, time::Duration};

use anyhow::{Result, ensure};
use fe2o3_amqp::types::{
    performatives::{Close, End, Open, Performative},
    primitives::{Array, Symbol},
    sasl::{SaslCode, SaslMechanisms, SaslOutcome},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
    sync::mpsc,
    time::interval,
};

use crate::{
    Shared,
    frames::{Frame, LARGEST_FRAME, Outbox},
    management::Peer,
    session::Session,
};

pub async fn serve(stream: TcpStream, id: u64, namespace: &Shared) -> Result<()> {
    let (reading, mut writing) = stream.into_split();
    let (mut reading, mut out, mut greeting) = (BufReader::new(reading), Outbox::default(), [0; 8]);
    reading.read_exact(&mut greeting).await?;
    ensure!(greeting == *b"AMQP\x03\x01\x00\x00", "the client did not begin with SASL");
    out.bytes.extend(greeting);
    out.sasl(&SaslMechanisms { sasl_server_mechanisms: Array(["ANONYMOUS", "MSSBCBS"].map(Symbol::from).into()) });
    writing.write_all(&std::mem::take(&mut out.bytes)).await?;
    // Whatever the mechanism, rights come from tokens alone.
    Frame::read(&mut reading).await?;
    out.sasl(&SaslOutcome { code: SaslCode::Ok, additional_data: None });
    writing.write_all(&std::mem::take(&mut out.bytes)).await?;
    reading.read_exact(&mut greeting).await?;
    writing.write_all(b"AMQP\x00\x01\x00\x00").await?;

    let (arrivals, mut frames) = mpsc::unbounded_channel();
    tokio::spawn(
        async move { while Frame::read(&mut reading).await.is_ok_and(|frame| arrivals.send(frame).is_ok()) {} },
    );
    let (mut peer, mut sessions) = (Peer::new(id), HashMap::<u16, Session>::new());
    let (mut deliveries, mut heartbeats) = (interval(Duration::from_millis(10)), interval(Duration::from_secs(10)));
    heartbeats.reset();
    loop {
        let frame = tokio::select! {
            frame = frames.recv() => match frame {
                Some(frame) => Some(frame).filter(|frame| !frame.body.is_empty()),
                None => return Ok(()),
            },
            _ = deliveries.tick() => None,
            _ = heartbeats.tick() => {
                out.heartbeat();
                None
            }
        };
        if let Some(frame @ Frame { channel, .. }) = &frame {
            match frame.performative()? {
                (Performative::Open(open), _) => {
                    out.largest_frame = open.max_frame_size.0.min(LARGEST_FRAME) as usize;
                    let ours = Open { container_id: "test-bus".into(), max_frame_size: LARGEST_FRAME.into(), ..open };
                    out.send(0, &Open { hostname: None, idle_time_out: None, properties: None, ..ours });
                }
                (Performative::Begin(begin), _) => {
                    _ = sessions.insert(*channel, Session::begin(*channel, begin, &mut out))
                }
                (Performative::End(_), _) => {
                    sessions.remove(channel);
                    out.send(*channel, &End { error: None });
                }
                (Performative::Close(_), _) => {
                    namespace.lock().free_locks(|lock| lock.connection == id);
                    out.send(0, &Close { error: None });
                    return Ok(writing.write_all(&out.bytes).await?);
                }
                (performative, payload) => {
                    // Microsoft's Python SDK detaches its links after it has ended their session.
                    let Some(session) = sessions.get_mut(channel) else { continue };
                    session.take(performative, payload, &mut peer, &mut namespace.lock(), &mut out)?;
                }
            }
        }
        sessions.values_mut().for_each(|session| session.deliver(id, &mut namespace.lock(), &mut out));
        if frames.is_empty() {
            writing.write_all(&out.bytes).await?;
            out.bytes.clear();
        }
    }
}
