//! One connection: the handshake, and the task that moves its frames.

use std::{collections::HashMap, sync::Arc, time::Duration};

use bytes::BytesMut;
use dlqw_api::Stage;
use dlqw_domain::message::{Table, Value};
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    sync::{mpsc, watch},
    task::JoinHandle,
    time::timeout,
};

use super::{
    Channel, Endpoint, Error, Login, Result,
    dial::{STAGE_TIME, Stream, open_stream},
    frames::*,
    wire::{Fields, Out},
};

/// Short, so that the broker soon gives back what a frozen process holds.
const HEARTBEAT_SECONDS: u16 = 5;
const LONGEST_SILENCE: Duration = Duration::from_secs(2 * HEARTBEAT_SECONDS as u64);
const READ_SIZE: usize = 256 << 10;

type Channels = HashMap<u16, (mpsc::UnboundedSender<Event>, Assembly)>;

pub(super) struct Shared {
    pub outgoing: mpsc::UnboundedSender<Vec<u8>>,
    pub blocked: watch::Sender<bool>,
    pub frame_max: usize,
    /// Once the connection has ended, why.
    channels: Mutex<Result<Channels>>,
}

impl Shared {
    pub fn forget(&self, channel: u16) {
        if let Ok(channels) = &mut *self.channels.lock() {
            channels.remove(&channel);
        }
    }

    fn end(&self, reason: Error) {
        for (events, _) in
            std::mem::replace(&mut *self.channels.lock(), Err(reason.clone())).iter().flat_map(HashMap::values)
        {
            _ = events.send(Event::Closed(reason.clone()));
        }
    }
}

/// Dropping it cuts the socket, upon which the broker takes back whatever is unacknowledged.
pub struct Connection {
    shared: Arc<Shared>,
    task: JoinHandle<()>,
    pub channel_max: u16,
    /// What the broker said about itself.
    pub server: Table,
}

impl Connection {
    /// `name` is what the broker's management pages show.
    pub async fn open(endpoint: &Endpoint, login: &Login, name: &str) -> Result<Self> {
        let stream = open_stream(&endpoint.host, endpoint.port, endpoint.tls.as_ref()).await?;
        let mut handshake = Handshake { stream, buffer: BytesMut::new(), stage: Stage::Protocol };
        let outcome = timeout(STAGE_TIME, handshake.run(endpoint, login, name)).await;
        let (server, channel_max, frame_max) = match outcome {
            Ok(Ok(agreed)) => agreed,
            Ok(Err(error)) => return Err(handshake.explain(error, endpoint, login)),
            Err(_) => return Err(handshake.explain(Error::Lost("it did not answer".into()), endpoint, login)),
        };

        let (outgoing, to_write) = mpsc::unbounded_channel();
        let channels = Mutex::new(Ok(HashMap::new()));
        let shared = Arc::new(Shared { outgoing, blocked: watch::Sender::new(false), frame_max, channels });
        let task = tokio::spawn({
            let shared = shared.clone();
            async move {
                let (reading, writing) = tokio::io::split(handshake.stream);
                let Err(reason) = tokio::select! {
                    biased;
                    ended = read(reading, handshake.buffer, &shared) => ended,
                    ended = write(writing, to_write) => ended,
                };
                shared.end(reason);
            }
        });
        Ok(Self { shared, task, channel_max, server })
    }

    /// The broker's answer is awaited with the channel's first call.
    pub fn channel(&self) -> Result<Channel> {
        let mut channels = self.shared.channels.lock();
        let channels = channels.as_mut().map_err(|reason| reason.clone())?;
        let free = (1..=self.channel_max).find(|id| !channels.contains_key(id));
        let id = free.ok_or_else(|| Error::Lost("it allows no more channels".into()))?;
        let (sender, events) = mpsc::unbounded_channel();
        channels.insert(id, (sender, Assembly::default()));
        Ok(Channel::open(id, self.shared.clone(), events))
    }

    pub fn is_open(&self) -> bool {
        self.shared.channels.lock().is_ok()
    }

    pub fn is_blocked(&self) -> bool {
        *self.shared.blocked.borrow()
    }

    /// Says goodbye, so that the broker logs no warning.
    pub async fn close(&self) {
        let mut out = Out::default();
        out.method(0, CONNECTION_CLOSE, |out| out.u16(200).short("").u32(0));
        if self.shared.outgoing.send(out.bytes).is_ok() && !self.is_blocked() {
            _ = timeout(Duration::from_secs(1), self.shared.outgoing.closed()).await;
        }
        self.cut();
    }

    /// Stops at once; what has not been written never will be.
    pub fn cut(&self) {
        self.task.abort();
        self.shared.end(Error::Lost("it was closed".into()));
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.cut();
    }
}

fn lost(error: std::io::Error) -> Error {
    Error::Lost(error.to_string())
}

async fn fill(stream: &mut (impl AsyncRead + Unpin), buffer: &mut BytesMut) -> Result<()> {
    if buffer.capacity() - buffer.len() < READ_SIZE / 16 {
        buffer.reserve(READ_SIZE);
    }
    match timeout(LONGEST_SILENCE, stream.read_buf(buffer)).await {
        Err(_) => Err(Error::Lost(format!("it was silent for {} seconds", LONGEST_SILENCE.as_secs()))),
        Ok(Ok(0)) => Err(Error::Lost("it hung up".into())),
        Ok(outcome) => outcome.map(drop).map_err(lost),
    }
}

type Ended = Result<std::convert::Infallible>;

async fn read(mut stream: impl AsyncRead + Unpin, mut buffer: BytesMut, shared: &Shared) -> Ended {
    loop {
        dispatch(&mut buffer, shared)?;
        fill(&mut stream, &mut buffer).await?;
    }
}

fn dispatch(buffer: &mut BytesMut, shared: &Shared) -> Result<()> {
    let mut channels = shared.channels.lock();
    let channels = channels.as_mut().map_err(|reason| reason.clone())?;
    while let Some(mut frame) = Frame::cut(buffer)? {
        let id = frame.channel;
        let method = if frame.kind == METHOD { Some(frame.method()?) } else { None };
        match method {
            Some(CONNECTION_CLOSE) => return Err(close_reason(&mut frame.fields)),
            Some(CONNECTION_CLOSE_OK) => return Err(Error::Lost("it was closed".into())),
            Some(CONNECTION_BLOCKED) => _ = shared.blocked.send_replace(true),
            Some(CONNECTION_UNBLOCKED) => _ = shared.blocked.send_replace(false),
            Some(CHANNEL_CLOSE) => {
                let mut out = Out::default();
                out.method(id, CHANNEL_CLOSE_OK, |out| out);
                _ = shared.outgoing.send(out.bytes);
            }
            _ => {}
        }
        let Some((events, assembly)) = channels.get_mut(&id) else { continue };
        let event = match method {
            Some(method) => assembly.method(method, frame.fields)?,
            None => assembly.content(frame)?,
        };
        if let Some(event) = event {
            _ = events.send(event);
        }
    }
    Ok(())
}

async fn write(mut stream: impl AsyncWrite + Unpin, mut outgoing: mpsc::UnboundedReceiver<Vec<u8>>) -> Ended {
    let pulse = Duration::from_secs(HEARTBEAT_SECONDS.into()) / 2;
    loop {
        let mut bytes = timeout(pulse, outgoing.recv()).await.ok().flatten().unwrap_or_else(|| HEARTBEAT.into());
        while bytes.len() < READ_SIZE
            && let Ok(more) = outgoing.try_recv()
        {
            bytes.extend_from_slice(&more);
        }
        stream.write_all(&bytes).await.map_err(lost)?;
        stream.flush().await.map_err(lost)?;
    }
}

struct Handshake {
    stream: Box<dyn Stream>,
    buffer: BytesMut,
    stage: Stage,
}

impl Handshake {
    async fn exchange(&mut self, out: &mut Out, expected: Method) -> Result<Fields> {
        self.stream.write_all(&out.bytes).await.map_err(lost)?;
        self.stream.flush().await.map_err(lost)?;
        loop {
            match Frame::cut(&mut self.buffer)? {
                None => fill(&mut self.stream, &mut self.buffer).await?,
                Some(frame) if frame.kind != METHOD => {}
                Some(mut frame) => {
                    return match frame.method()? {
                        CONNECTION_CLOSE => Err(close_reason(&mut frame.fields)),
                        method if method == expected => Ok(frame.fields),
                        _ => Err(Error::malformed()),
                    };
                }
            }
        }
    }

    async fn run(&mut self, endpoint: &Endpoint, login: &Login, name: &str) -> Result<(Table, u16, usize)> {
        let mut start = self.exchange(Out::default().raw(b"AMQP\0\0\x09\x01"), CONNECTION_START).await?;
        let (_version, server) = start.u16().zip(start.table()).ok_or_else(Error::malformed)?;

        self.stage = Stage::Login;
        let wanted = ["authentication_failure_close", "basic.nack", "connection.blocked", "consumer_cancel_notify"];
        let client = Table::from([
            ("product", Value::text("DLQ Workbench")),
            ("connection_name", Value::text(name.to_owned())),
            ("capabilities", Value::Table(wanted.map(|capability| (capability, Value::Bool(true))).into())),
        ]);
        let response = format!("\0{}\0{}", login.username, login.password);
        let mut out = Out::default();
        out.method(0, CONNECTION_START_OK, |out| {
            out.table(&client).short("PLAIN").long(response.as_bytes()).short("en_US")
        });
        let mut tune = self.exchange(&mut out, CONNECTION_TUNE).await?;
        let (channel_max, frame_max) = tune.u16().zip(tune.u32()).ok_or_else(Error::malformed)?;
        // 0 is the broker's word for no limit.
        let channel_max = if channel_max == 0 { u16::MAX } else { channel_max };
        let frame_max = if frame_max == 0 { 1 << 20 } else { frame_max.max(4096) };

        self.stage = Stage::Vhost;
        let mut out = Out::default();
        out.method(0, CONNECTION_TUNE_OK, |out| out.u16(channel_max).u32(frame_max).u16(HEARTBEAT_SECONDS));
        out.method(0, CONNECTION_OPEN, |out| out.short(&endpoint.vhost).short("").u8(0));
        self.exchange(&mut out, CONNECTION_OPEN_OK).await?;
        Ok((server, channel_max, frame_max as usize))
    }

    fn explain(&self, error: Error, endpoint: &Endpoint, login: &Login) -> Error {
        let Endpoint { host, port, vhost, .. } = endpoint;
        let user = &login.username;
        let (stage, message) = match (self.stage, error) {
            (Stage::Login, Error::Closed { .. }) => {
                (Stage::Login, format!("The broker refused the login {user}. Check the user name and password."))
            }
            (Stage::Vhost, Error::Closed { text, .. }) if text.contains("refused for user") => {
                (Stage::Permission, format!("The login {user} has no permission on the vhost {vhost}."))
            }
            (Stage::Vhost, Error::Closed { text, .. }) => {
                (Stage::Vhost, format!("The vhost {vhost} could not be opened: {text}."))
            }
            (_, Error::Lost(why)) => (
                Stage::Protocol,
                format!("{host}:{port} did not answer as an AMQP broker: {why}. Check the port, and amqp or amqps."),
            ),
            (stage, error) => (stage, error.to_string()),
        };
        Error::Connect { stage, message }
    }
}
