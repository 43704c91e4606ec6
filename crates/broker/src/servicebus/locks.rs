//! Locks on messages. Service Bus hands messages over only in their order, so to lock one is to lock all ahead of it.
//! Those are renewed for as long as they are held, and then given back.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use fe2o3_amqp::{
    Receiver,
    link::{RecvError, delivery::DeliveryInfo},
    types::{
        messaging::Body,
        primitives::{Array, LazyValue, Uuid, Value},
    },
};
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};
use tokio_util::task::AbortOnDropHandle;

use super::{
    entity::{Entity, Part},
    fault::{Fault, LOCK_LOST, Outcome, in_time},
    message::{self, LOCKED_UNTIL, SEQUENCE_NUMBER, annotation},
    wire::{Request, Wire, receiving_fault, take},
};

/// More could not be renewed in time within the Standard tier's 1,000 operations a second.
pub const MOST_HELD: usize = 10_000;
/// The broker detaches a link that has too many unsettled deliveries.
const MOST_ON_A_LINK: u64 = 2000;
const MOST_CREDIT: u64 = 250;
const TOKENS_AT_ONCE: usize = 100;
/// When the broker has handed over nothing for this long, it has nothing more that is free.
const QUIET: Duration = Duration::from_secs(6);

#[derive(Clone)]
struct Lock {
    token: Uuid,
    /// The link that it came by, unless it is a deferred message.
    via: Option<(usize, DeliveryInfo)>,
}

#[derive(Default)]
struct State {
    /// By sequence number.
    held: HashMap<i64, Lock>,
    links: Vec<Link>,
    granted: u64,
    received: u64,
    /// How long the latest lock had left as it arrived.
    lock_time: Duration,
    fault: Option<Fault>,
}

struct Link {
    name: String,
    granted: u64,
    orders: mpsc::UnboundedSender<Order>,
}

enum Order {
    Credit(u32),
    /// They have been completed by their tokens, and the link still counts them.
    Forget(Vec<DeliveryInfo>),
    ReleaseAndClose(Vec<DeliveryInfo>),
}

struct Shared {
    wire: Arc<Wire>,
    source: Entity,
    state: Mutex<State>,
    changed: Notify,
}

pub struct Locks {
    shared: Arc<Shared>,
    renewal: AbortOnDropHandle<()>,
    /// One for each link. Whoever has the list may grant credit.
    intakes: tokio::sync::Mutex<Vec<AbortOnDropHandle<()>>>,
}

impl Locks {
    pub fn new(wire: Arc<Wire>, source: Entity) -> Self {
        let shared = Arc::new(Shared { wire, source, state: Mutex::default(), changed: Notify::new() });
        Self {
            renewal: AbortOnDropHandle::new(tokio::spawn(renew(shared.clone()))),
            shared,
            intakes: Default::default(),
        }
    }

    pub fn lacking(&self, numbers: &[i64]) -> Vec<i64> {
        let state = self.shared.state.lock();
        numbers.iter().copied().filter(|number| !state.held.contains_key(number)).collect()
    }

    pub fn is_full(&self) -> bool {
        self.shared.state.lock().held.len() >= MOST_HELD
    }

    /// Receives until these are locked, or no more can be. The last of them is expected as delivery number `through`.
    pub async fn acquire(&self, numbers: &[i64], through: u64) -> Outcome<()> {
        if self.lacking(numbers).is_empty() {
            return Ok(());
        }
        let (Shared { wire, source, state, changed }, mut intakes) = (&*self.shared, self.intakes.lock().await);
        loop {
            let (change, lacking) = (changed.notified(), self.lacking(numbers).len() as u64);
            let needs_link = {
                let state = &mut *state.lock();
                state.fault.clone().map_or(Ok(()), Err)?;
                let (is_idle, room) =
                    (state.received >= state.granted, MOST_HELD.saturating_sub(state.held.len()) as u64);
                match state.links.last_mut().filter(|link| link.granted < MOST_ON_A_LINK) {
                    _ if lacking == 0 || (is_idle && room == 0) => return Ok(()),
                    _ if !is_idle => false,
                    None => true,
                    Some(link) => {
                        // Past where they were expected, the order of deliveries is not that of the peek.
                        let expected = through.checked_sub(state.received).filter(|ahead| *ahead > 0);
                        let credit = expected.unwrap_or(MOST_CREDIT / 10).max(lacking).min(MOST_CREDIT).min(room);
                        (link.granted, state.granted) = (link.granted + credit, state.granted + credit);
                        _ = link.orders.send(Order::Credit(credit as u32));
                        false
                    }
                }
            };
            if needs_link {
                let (receiver, (orders, to_obey)) =
                    (wire.receiver(&source.to_string()).await?, mpsc::unbounded_channel());
                state.lock().links.push(Link { name: receiver.name().into(), granted: 0, orders });
                let intake = take_in(self.shared.clone(), intakes.len(), receiver, to_obey);
                intakes.push(AbortOnDropHandle::new(tokio::spawn(intake)));
            } else if tokio::time::timeout(QUIET, change).await.is_err() {
                return Ok(());
            }
        }
    }

    /// A deferred message is never delivered, but can be asked for by its number.
    pub async fn acquire_deferred(&self, number: i64) -> Outcome<()> {
        let Shared { wire, source, state, changed } = &*self.shared;
        let body = [
            ("sequence-numbers", Value::Array(Array(vec![Value::Long(number)]))),
            ("receiver-settle-mode", Value::Uint(1)),
        ];
        let mut answer =
            wire.ask(&source.to_string(), Request::new("com.microsoft:receive-by-sequence-number", body)).await?;
        if let Some(Value::List(mut entries)) = take(&mut answer, "messages")
            && let Some(Value::Uuid(token)) = entries.first_mut().and_then(|entry| take(entry, "lock-token"))
        {
            state.lock().held.insert(number, Lock { token, via: None });
            changed.notify_waiters();
        }
        Ok(())
    }

    /// Settling on the link would not tell whether it worked, so this goes by the management node, which answers.
    pub async fn complete(&self, numbers: &[i64]) -> Outcome<()> {
        if !self.lacking(numbers).is_empty() {
            return Err(Fault::Answered { condition: LOCK_LOST.into(), description: "a lock ran out".into() });
        }
        let mut completed = 0;
        for batch in self.shared.batches(numbers) {
            self.shared.ask(Some("completed"), &batch).await?;
            completed += batch.len();
            let state = &mut *self.shared.state.lock();
            batch.iter().for_each(|(number, _)| _ = state.held.remove(number));
            if let Some((link, _)) = batch[0].1.via {
                _ = state.links[link]
                    .orders
                    .send(Order::Forget(batch.into_iter().filter_map(|(_, lock)| Some(lock.via?.1)).collect()));
            }
        }
        if completed < numbers.len() { Err(Fault::of_status(410, "a lock ran out".into())) } else { Ok(()) }
    }

    pub async fn give_back(&self) -> Outcome<()> {
        self.renewal.abort();
        let mut intakes = self.intakes.lock().await;
        // To abandon is confirmed, but counts as a failed delivery. That matters anywhere but in a dead-letter queue.
        if self.shared.source.part != Part::Active {
            self.shared.ask_for_all(Some("abandoned")).await?;
            self.shared.state.lock().held.clear();
        }
        let State { held, links, .. } = std::mem::take(&mut *self.shared.state.lock());
        for (index, link) in links.iter().enumerate() {
            let own = held.values().filter_map(|lock| lock.via.clone()).filter(|(via, _)| *via == index);
            _ = link.orders.send(Order::ReleaseAndClose(own.map(|(_, delivery)| delivery).collect()));
        }
        for intake in intakes.drain(..) {
            in_time(async { intake.await.map_err(Fault::lost) }).await?;
        }
        Ok(())
    }
}

impl Shared {
    /// Those that are held, each batch from one link.
    fn batches(&self, numbers: &[i64]) -> Vec<Vec<(i64, Lock)>> {
        let (state, mut by_link) = (self.state.lock(), BTreeMap::<_, Vec<_>>::new());
        for (number, lock) in numbers.iter().filter_map(|number| state.held.get_key_value(number)) {
            by_link.entry(lock.via.as_ref().map(|(link, _)| *link)).or_default().push((*number, lock.clone()));
        }
        by_link.values().flat_map(|locks| locks.chunks(TOKENS_AT_ONCE)).map(<[_]>::to_vec).collect()
    }

    /// Settles the locks so, or else renews them.
    async fn ask(&self, disposition: Option<&str>, batch: &[(i64, Lock)]) -> Outcome<()> {
        let tokens = (
            "lock-tokens",
            Value::Array(Array(batch.iter().map(|(_, lock)| Value::Uuid(lock.token.clone())).collect())),
        );
        let mut request = match disposition {
            Some(status) => Request::new(
                "com.microsoft:update-disposition",
                [tokens, ("disposition-status", Value::String(status.into()))],
            ),
            None => Request::new("com.microsoft:renew-lock", [tokens]),
        };
        let link = batch[0].1.via.as_ref().and_then(|(link, _)| Some(self.state.lock().links.get(*link)?.name.clone()));
        request.properties.extend(link.map(|name| ("associated-link-name", name)));
        self.wire.ask(&self.source.to_string(), request).await.map(drop)
    }

    /// One lost lock fails its whole batch, whose locks are then tried one by one. The lost ones are forgotten.
    async fn ask_for_all(&self, disposition: Option<&str>) -> Outcome<()> {
        let mut numbers: Vec<_> = self.state.lock().held.keys().copied().collect();
        numbers.sort_unstable();
        for some in numbers.chunks(TOKENS_AT_ONCE) {
            let mut batches = self.batches(some);
            while let Some(batch) = batches.pop() {
                match (self.ask(disposition, &batch).await, &batch[..]) {
                    (Err(fault), [(number, lost)]) if fault.is(LOCK_LOST) => {
                        let held = &mut self.state.lock().held;
                        if held.get(number).is_some_and(|lock| lock.token == lost.token) {
                            held.remove(number);
                        }
                    }
                    (Err(fault), _) if fault.is(LOCK_LOST) => {
                        batches.extend(batch.iter().flat_map(|(number, _)| self.batches(&[*number])));
                    }
                    (outcome, _) => outcome?,
                }
            }
        }
        Ok(())
    }

    fn fail(&self, fault: Fault) {
        self.state.lock().fault.get_or_insert(fault);
        self.changed.notify_waiters();
    }
}

async fn renew(shared: Arc<Shared>) {
    let mut renewed_at = tokio::time::Instant::now();
    loop {
        tokio::time::sleep(Duration::from_millis(100)).await;
        // The bounds allow for a clock that differs from the broker's.
        let period = (shared.state.lock().lock_time / 3).clamp(Duration::from_secs(1), Duration::from_secs(20));
        if renewed_at.elapsed() >= period {
            renewed_at = tokio::time::Instant::now();
            if let Err(fault) = shared.ask_for_all(None).await {
                return shared.fail(fault);
            }
        }
    }
}

/// Owns one link, so that whatever arrives on it is known and renewed, even when nobody waits for it any more.
async fn take_in(shared: Arc<Shared>, link: usize, mut receiver: Receiver, mut orders: mpsc::UnboundedReceiver<Order>) {
    let fault = loop {
        let obeyed = tokio::select! {
            order = orders.recv() => match order {
                Some(Order::Credit(credit)) => receiver.set_credit(credit).await.map_err(Fault::lost),
                Some(Order::Forget(deliveries)) => receiver.accept_all(deliveries).await.map_err(Fault::lost),
                Some(Order::ReleaseAndClose(deliveries)) => {
                    _ = receiver.release_all(deliveries).await;
                    _ = receiver.close().await;
                    return;
                }
                None => return,
            },
            delivery = receiver.recv::<Body<LazyValue>>() => match delivery {
                Ok(delivery) => {
                    let (delivery, message) = delivery.into_parts();
                    note_arrival(&shared, link, delivery, &message)
                }
                Err(RecvError::MessageDecode(_)) => Err(Fault::lost("a message is not valid AMQP")),
                Err(error) => Err(receiving_fault(error)),
            },
        };
        if let Err(fault) = obeyed {
            break fault;
        }
    };
    shared.fail(fault);
}

fn note_arrival(shared: &Shared, link: usize, delivery: DeliveryInfo, message: &message::Wired) -> Outcome<()> {
    let (Some(Value::Long(number)), Some(token)) =
        (annotation(message, SEQUENCE_NUMBER), lock_token(delivery.delivery_tag()))
    else {
        return Err(Fault::lost("a message came without a sequence number or a lock"));
    };
    let mut state = shared.state.lock();
    if let Some(Value::Timestamp(until)) = annotation(message, LOCKED_UNTIL) {
        let left = until.milliseconds().saturating_sub(chrono::Utc::now().timestamp_millis());
        state.lock_time = Duration::from_millis(left.try_into().unwrap_or(0));
    }
    state.held.insert(*number, Lock { token, via: Some((link, delivery)) });
    state.received += 1;
    shared.changed.notify_waiters();
    Ok(())
}

/// The delivery tag is the token as .NET lays out a GUID.
fn lock_token(tag: &[u8]) -> Option<Uuid> {
    let mut bytes: [u8; 16] = tag.try_into().ok()?;
    [0..4, 4..6, 6..8].into_iter().for_each(|field| bytes[field].reverse());
    Some(bytes.into())
}
