use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{ReadHalf, WriteHalf},
    },
    sync::{Mutex, watch},
    task::{JoinHandle, JoinSet},
};
use url::Url;

#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    #[default]
    Open,
    Stalled,
    StalledFrom(&'static str),
}

#[derive(Default)]
struct State {
    mode: Mode,
    refusing: bool,
    /// A count, so that a connection cannot miss a cut that is restored at once.
    cuts: u32,
    caught: bool,
    /// What a client whose bytes are held back hears, as if from the service.
    answer: &'static [u8],
    recording: Option<Recording>,
    longest_idle: Option<Duration>,
}

#[derive(Clone, Default)]
pub struct Recording {
    pub requests: Vec<u8>,
    pub replies: Vec<u8>,
}

/// A loopback TCP proxy in front of one of the test's own services.
pub struct Proxy {
    /// The service's URL, leading through the proxy.
    pub url: String,
    state: watch::Sender<State>,
    listener: JoinHandle<()>,
}

impl Proxy {
    pub async fn before(service: &str) -> Self {
        let mut url = Url::parse(service).unwrap();
        let upstream = url.socket_addrs(|| None).unwrap()[0];
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(socket.local_addr().unwrap().port())).unwrap();
        let state = watch::Sender::new(State::default());
        let listener = tokio::spawn(accept(socket, upstream, state.clone()));
        Self { url: url.into(), state, listener }
    }

    /// Closes every connection, and each new one until restored. What was held back is lost.
    pub fn cut(&self) {
        self.state.send_modify(|state| (state.refusing, state.cuts) = (true, state.cuts + 1));
    }

    /// Keeps connections open, and holds back all that is sent either way.
    pub fn stall(&self) {
        self.state.send_modify(|state| state.mode = Mode::Stalled);
    }

    /// Holds back what a client sends, starting with the first read that holds `text`. Other connections go on.
    pub fn stall_from(&self, text: &'static str) {
        self.stall_and_answer(text, &[]);
    }

    /// As [`Self::stall_from`], and says `answer` to that client in the service's place.
    pub fn stall_and_answer(&self, text: &'static str, answer: &'static [u8]) {
        self.state.send_modify(|state| (state.mode, state.answer) = (Mode::StalledFrom(text), answer));
    }

    /// Hangs up on what a client sends after this long a silence, as a server does whose timeout ends just then.
    pub fn hang_up_after_idling(&self, longest: Duration) {
        self.state.send_modify(|state| state.longest_idle = Some(longest));
    }

    /// Waits until some client's bytes are being held back.
    pub async fn caught(&self) {
        crate::until("the proxy to hold something back", async || self.state.borrow().caught).await;
    }

    pub fn restore(&self) {
        self.state.send_modify(|state| {
            *state = State { cuts: state.cuts, recording: state.recording.take(), ..State::default() }
        });
    }

    /// Keeps all that passes from now on.
    pub fn record(&self) {
        self.state.send_modify(|state| state.recording = Some(Recording::default()));
    }

    pub fn recording(&self) -> Recording {
        self.state.borrow().recording.clone().expect("the proxy was not asked to record")
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.listener.abort();
    }
}

async fn accept(socket: TcpListener, upstream: SocketAddr, state: watch::Sender<State>) {
    let mut connections = JoinSet::new();
    while let Ok((client, _)) = socket.accept().await {
        let State { refusing, cuts, .. } = *state.borrow();
        if !refusing {
            connections.spawn(relay(client, upstream, state.clone(), cuts));
        }
    }
}

async fn relay(mut client: TcpStream, upstream: SocketAddr, state: watch::Sender<State>, cuts: u32) -> Option<()> {
    let mut service = TcpStream::connect(upstream).await.ok()?;
    client.set_nodelay(true).and(service.set_nodelay(true)).ok()?;
    let ((from_client, to_client), (from_service, to_service)) = (client.split(), service.split());
    let (to_client, to_service) = (Mutex::new(to_client), Mutex::new(to_service));
    let (mut changes, used_at) = (state.subscribe(), Mutex::new(Instant::now()));
    tokio::select! {
        biased;
        _ = changes.wait_for(|state| state.cuts != cuts) => None,
        _ = pump(from_client, &to_service, Some(&to_client), &used_at, &state) => None,
        _ = pump(from_service, &to_client, None, &used_at, &state) => None,
    }
}

/// `back` is given for the client's direction only.
async fn pump(
    mut from: ReadHalf<'_>,
    to: &Mutex<WriteHalf<'_>>,
    back: Option<&Mutex<WriteHalf<'_>>>,
    used_at: &Mutex<Instant>,
    state: &watch::Sender<State>,
) -> Option<()> {
    let client = back.is_some();
    let mut buffer = vec![0; 64 * 1024];
    loop {
        let length = from.read(&mut buffer).await.ok().filter(|&length| length > 0)?;
        let bytes = &buffer[..length];
        let State { mode, answer, longest_idle, .. } = *state.borrow();
        let idle = std::mem::replace(&mut *used_at.lock().await, Instant::now()).elapsed();
        if client && longest_idle.is_some_and(|longest| idle > longest) {
            return None;
        }
        let held = match mode {
            Mode::Open => false,
            Mode::Stalled => true,
            Mode::StalledFrom(text) => client && String::from_utf8_lossy(bytes).contains(text),
        };
        if held {
            if let Some(back) = back {
                back.lock().await.write_all(answer).await.ok()?;
                state.send_modify(|state| state.caught = true);
            }
            state.subscribe().wait_for(|state| state.mode == Mode::Open).await.ok()?;
        }
        state.send_if_modified(|state| {
            if let Some(Recording { requests, replies }) = &mut state.recording {
                if client { requests } else { replies }.extend_from_slice(bytes);
            }
            false
        });
        to.lock().await.write_all(bytes).await.ok()?;
    }
}
