//! A small stand-in for Azure Service Bus, for tests and benchmarks. It behaves as Microsoft documents the service,
//! and shares no code with the client that it tests. AMQP 1.0 and the Atom API answer on one loopback port.

mod atom;
mod auth;
mod connection;
mod frames;
mod letter;
mod management;
mod namespace;
mod queue;
mod session;

pub use auth::Rights;
pub use letter::Letter;
pub use namespace::{Filter, Operation, Settings};

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::oneshot,
};

use self::namespace::Namespace;

type Shared = Arc<Mutex<Namespace>>;

/// Runs on a thread of its own until it is dropped. Its methods panic on an entity that was not declared.
pub struct TestBus {
    pub port: u16,
    namespace: Shared,
    _running: oneshot::Sender<()>,
}

impl TestBus {
    pub fn start() -> Self {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("loopback has a free port");
        let port = listener.local_addr().expect("it is bound").port();
        let (namespace, (running, dropped)) = (Shared::default(), oneshot::channel());
        let serving = serve(listener, namespace.clone());
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime starts");
            runtime.block_on(async {
                tokio::select! {
                    outcome = serving => outcome.expect("the test bus serves"),
                    _ = dropped => {}
                }
            });
        });
        Self { port, namespace, _running: running }
    }

    pub fn connection_string(&self, rights: Rights) -> String {
        format!("{};SharedAccessKeyName={};SharedAccessKey={}", self.endpoint(), rights.policy(), rights.key())
    }

    /// A connection string without credentials.
    pub fn endpoint(&self) -> String {
        format!("Endpoint=sb://127.0.0.1:{};UseDevelopmentEmulator=true", self.port)
    }

    pub fn declare_queue(&self, name: &str, settings: Settings) {
        self.namespace.lock().declare(name, settings, None);
    }

    pub fn declare_topic(&self, name: &str, settings: Settings) {
        self.namespace.lock().declare_topic(name, settings);
    }

    /// Again with the same name, it changes only the filter.
    pub fn subscribe(&self, topic: &str, name: &str, filter: Filter, settings: Settings) {
        self.namespace.lock().declare(&format!("{topic}/Subscriptions/{name}"), settings, Some(filter));
    }

    /// As if they had failed in `entity`, which forwards its dead letters to `queue`.
    pub fn forward(&self, entity: &str, queue: &str, letters: impl IntoIterator<Item = Letter>) {
        for letter in letters {
            let letter = letter.annotated("x-opt-deadletter-source", entity.to_owned().into());
            self.namespace.lock().send(&queue.to_lowercase(), letter).expect("the queue takes it");
        }
    }

    /// As if they had been sent to the queue or subscription, and had failed there.
    pub fn dead_letter(&self, entity: &str, letters: impl IntoIterator<Item = Letter>) {
        let mut namespace = self.namespace.lock();
        letters.into_iter().for_each(|letter| namespace.add_dead_letter(entity, letter));
    }

    /// Fails all that waits in the queue or subscription, as its consumer might.
    pub fn fail_all(&self, entity: &str) {
        self.namespace.lock().fail_all(entity);
    }

    /// By sequence number, locked ones included. The path may be that of a dead-letter queue.
    pub fn letters(&self, path: &str) -> Vec<Letter> {
        self.with_queue(path, |queue| queue.from(0).map(|stored| stored.letter.clone()).collect())
    }

    pub fn depth(&self, path: &str) -> usize {
        self.with_queue(path, |queue| queue.len())
    }

    /// Locks that are held now, and all that were ever granted.
    pub fn locks(&self, path: &str) -> (usize, u64) {
        self.with_queue(path, |queue| (queue.lock_count(), queue.locks_granted))
    }

    /// Locks that ran out before they were renewed or settled.
    pub fn expired_locks(&self, path: &str) -> u64 {
        self.with_queue(path, |queue| queue.locks_expired)
    }

    /// As another receiver would: it is never handed over again, unless it is asked for by its number.
    pub fn defer(&self, path: &str, id: &str) {
        self.with_queue(path, |queue| queue.take_out(id, true));
    }

    /// As another receiver would.
    pub fn complete(&self, path: &str, id: &str) {
        self.with_queue(path, |queue| queue.take_out(id, false));
    }

    /// Answers the next `count` such operations with "server busy".
    pub fn throttle(&self, operation: Operation, count: u32) {
        self.namespace.lock().throttles.insert(operation, count);
    }

    /// How many throttled answers are still to come.
    pub fn throttles_left(&self) -> u32 {
        self.namespace.lock().throttles.values().sum()
    }

    /// From now on every send is accepted, and goes nowhere.
    pub fn drop_sends(&self, drops: bool) {
        self.namespace.lock().drops_sends = drops;
    }

    /// Every lock is lost just after the next send, as when the service moves an entity to another node.
    pub fn lose_locks_after_next_send(&self) {
        self.namespace.lock().loses_locks = true;
    }

    fn with_queue<T>(&self, path: &str, work: impl FnOnce(&mut queue::Queue) -> T) -> T {
        work(self.namespace.lock().queue(path).unwrap_or_else(|| panic!("there is no {path}")))
    }
}

async fn serve(listener: std::net::TcpListener, namespace: Shared) -> std::io::Result<()> {
    listener.set_nonblocking(true)?;
    let (listener, web) = (TcpListener::from_std(listener)?, TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?);
    let web_address = web.local_addr()?;
    tokio::spawn(axum::serve(web, atom::router(namespace.clone())).into_future());
    let mut sweeps = tokio::time::interval(Duration::from_millis(50));
    loop {
        tokio::select! {
            accepted = listener.accept() => drop(tokio::spawn(dispatch(accepted?.0, web_address, namespace.clone()))),
            _ = sweeps.tick() => namespace.lock().free_locks(|lock| lock.has_expired()),
        }
    }
}

/// AMQP's greeting starts with an A, and no HTTP method does.
async fn dispatch(mut stream: TcpStream, web: SocketAddr, namespace: Shared) -> std::io::Result<()> {
    let mut first = [0];
    stream.set_nodelay(true)?;
    stream.peek(&mut first).await?;
    if first != *b"A" {
        return tokio::io::copy_bidirectional(&mut stream, &mut TcpStream::connect(web).await?).await.map(drop);
    }
    let id = namespace.lock().next_number();
    if let Err(error) = connection::serve(stream, id, &namespace).await
        && !error.is::<std::io::Error>()
    {
        eprintln!("the test bus dropped a connection: {error:#}");
    }
    namespace.lock().free_locks(|lock| lock.connection == id);
    Ok(())
}
