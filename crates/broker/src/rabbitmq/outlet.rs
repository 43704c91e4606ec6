//! A confirmed way into exactly one queue, which keeps each message's routing key.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
};

use bytes::Bytes;
use dlqw_domain::{
    message::{Message, Table, Value},
    plan::Failure,
};
use parking_lot::Mutex;

use super::OWN_PREFIX;
use crate::{
    Error, Fate, Fates, Obstacle, Result,
    amqp::{self, Channel, Connection, Event, Publishes},
};

/// A write of about this many messages keeps the broker busy while the next is put together.
const WRITE_SIZE: usize = 250;

/// Reads, from a message that the broker returned, what tells it from the others on their way.
pub type Token = fn(&Message) -> Option<&Bytes>;

/// The exchanges that this login may publish to.
pub struct Route {
    queue: String,
    /// Ours, bound to the queue alone, unless the user chose an exchange.
    fanout: Option<String>,
    may_use_default: bool,
    /// Only needed without a fanout, where the default exchange also delivers to a queue named like the key.
    queue_names: Arc<HashSet<String>>,
}

impl Route {
    /// Declares the exchange, and finds out, without sending anything, what stands in the way.
    pub async fn prepare(
        connection: &Connection,
        purpose: &str,
        queue: &str,
        login: &str,
    ) -> Result<std::result::Result<Self, Obstacle>> {
        let digest = blake3::hash(format!("{purpose}\n{queue}").as_bytes()).to_hex();
        let name = format!("{OWN_PREFIX}{}", &digest[..20]);
        let by_fanout = on_own_channel(connection, async |channel| {
            channel.declare_fanout(&name).await?;
            channel.bind(queue, &name, "", &Table::default()).await?;
            channel.try_publishing(&name).await
        });
        let by_fanout = by_fanout.await;
        let by_default = match by_fanout {
            Err(amqp::Error::Blocked) => return Ok(Err(Obstacle::Alarm)),
            _ => on_own_channel(connection, async |channel| channel.try_publishing("").await).await,
        };
        if by_fanout.is_err() && !connection.is_blocked() {
            _ = on_own_channel(connection, async |channel| channel.delete_exchange(&name).await).await;
        }
        let is_allowed = |outcome: &amqp::Result<()>| match outcome {
            Err(error) if !error.has_code(amqp::ACCESS_REFUSED) => Err(Error::from(error.clone())),
            outcome => Ok(outcome.is_ok()),
        };
        Ok(match (&by_fanout, &by_default) {
            (_, Err(amqp::Error::Blocked)) => Err(Obstacle::Alarm),
            (Err(error), _) if error.has_code(amqp::NOT_FOUND) => Err(Obstacle::Missing),
            _ => match (is_allowed(&by_fanout)?, is_allowed(&by_default)?) {
                (false, false) => Err(Obstacle::NotWritable(format!(
                    "Give the login {login} configure, write and read permission on ^dlq-workbench\\. and write \
                     permission on {queue}, or write permission on amq.default."
                ))),
                (has_fanout, may_use_default) => Ok(Self {
                    queue: queue.into(),
                    fanout: has_fanout.then_some(name),
                    may_use_default,
                    queue_names: Arc::default(),
                }),
            },
        })
    }

    /// Through an exchange of the user's, to wherever that routes.
    pub async fn through(
        connection: &Connection,
        exchange: &str,
        login: &str,
    ) -> Result<std::result::Result<Self, Obstacle>> {
        Ok(match on_own_channel(connection, async |channel| channel.try_publishing(exchange).await).await {
            Ok(()) => Ok(Self {
                queue: String::new(),
                fanout: Some(exchange.into()),
                may_use_default: false,
                queue_names: Arc::default(),
            }),
            Err(amqp::Error::Blocked) => Err(Obstacle::Alarm),
            Err(error) if error.has_code(amqp::NOT_FOUND) => Err(Obstacle::Missing),
            Err(error) if error.has_code(amqp::ACCESS_REFUSED) => {
                Err(Obstacle::NotWritable(format!("Give the login {login} write permission on {exchange}.")))
            }
            Err(error) => return Err(error.into()),
        })
    }

    pub fn needs_queue_names(&self) -> bool {
        self.fanout.is_none()
    }

    pub fn set_queue_names(&mut self, names: Arc<HashSet<String>>) {
        self.queue_names = names;
    }

    /// Removes the exchange. After a real send it stays, for consumers that publish to where a message came from.
    pub async fn remove(&self, connection: &Connection) {
        if let Some(name) = self.fanout.as_ref().filter(|name| name.starts_with(OWN_PREFIX)) {
            _ = on_own_channel(connection, async |channel| channel.delete_exchange(name).await).await;
        }
    }

    pub fn would_stray(&self, key: &[u8]) -> bool {
        key != self.queue.as_bytes() && str::from_utf8(key).is_ok_and(|key| self.queue_names.contains(key))
    }

    fn add(&self, message: &Message, publishes: &mut Publishes) -> std::result::Result<(), Failure> {
        let is_added = match &self.fanout {
            _ if self.may_use_default && message.routing_key == self.queue => publishes.add("", message),
            Some(fanout) => publishes.add(fanout, message),
            None if self.would_stray(&message.routing_key) => return Err(Failure::StrayCopy),
            None => {
                let mut blind_copy = message.clone();
                blind_copy.properties.headers.set("BCC", Value::Array(vec![Value::text(self.queue.clone())]));
                publishes.add("", &blind_copy)
            }
        };
        if is_added { Ok(()) } else { Err(Failure::TooLarge) }
    }
}

/// A refusal closes the channel that it came on.
pub async fn on_own_channel<T>(
    connection: &Connection,
    calls: impl AsyncFnOnce(&mut Channel) -> amqp::Result<T>,
) -> amqp::Result<T> {
    let mut channel = connection.channel()?;
    let outcome = calls(&mut channel).await?;
    channel.close().await.map(|()| outcome)
}

pub struct Outlet {
    pub route: Route,
    token: Token,
    publishes: Mutex<Publishes>,
    confirms: Arc<tokio::sync::Mutex<Confirms>>,
}

impl Outlet {
    pub async fn open(connection: &Connection, route: Route, token: Token) -> Result<Self> {
        let mut channel = connection.channel()?;
        channel.select_confirms().await?;
        let publishes = Mutex::new(channel.publishes());
        let confirms = Confirms {
            channel,
            first: 1,
            answers: VecDeque::new(),
            answered: 0,
            returned: HashSet::new(),
            has_nameless_return: false,
        };
        Ok(Self { route, token, publishes, confirms: Arc::new(confirms.into()) })
    }

    /// Sends at once. The results of several sends must be awaited in their order.
    pub fn send(&self, messages: &[&Message]) -> impl Future<Output = Fates> + 'static + use<> {
        let mut publishes = self.publishes.lock();
        let mut sends = Vec::with_capacity(messages.len());
        for write in messages.chunks(WRITE_SIZE) {
            for message in write {
                sends.push(self.route.add(message, &mut publishes).map(|()| (self.token)(message).cloned()));
            }
            publishes.send();
        }
        let (confirms, token) = (self.confirms.clone(), self.token);
        async move {
            let mut confirms = confirms.lock().await;
            let fault = confirms.await_answers(sends.iter().flatten().count(), token).await.err();
            let fates = sends.into_iter().map(|send| send.map_or_else(Fate::Failed, |token| confirms.take(token)));
            (fates.collect(), fault.map(without_details))
        }
    }
}

/// Why the broker refused a publish can quote a property of the message.
fn without_details(error: amqp::Error) -> Error {
    Error::Unavailable(match error {
        amqp::Error::Closed { code, text } => {
            format!("The broker answered {code} {}; its log says why.", text.split(' ').next().unwrap_or_default())
        }
        other => other.to_string(),
    })
}

struct Confirms {
    channel: Channel,
    /// The broker's number for the first of `answers`.
    first: u64,
    answers: VecDeque<Option<bool>>,
    /// How many at the front of `answers` are known to be there.
    answered: usize,
    returned: HashSet<Bytes>,
    /// A message without a token came back, so any such may be the one.
    has_nameless_return: bool,
}

impl Confirms {
    async fn await_answers(&mut self, count: usize, token: Token) -> amqp::Result<()> {
        while self.answered < count {
            match self.channel.event().await? {
                // A return comes before its confirm.
                Event::Returned(message) => match token(&message) {
                    Some(token) => _ = self.returned.insert(token.clone()),
                    None => self.has_nameless_return = true,
                },
                Event::Confirmed { tag, multiple, accepted } if tag >= self.first => {
                    let last = (tag - self.first) as usize;
                    self.answers.resize(self.answers.len().max(last + 1), None);
                    for answer in self.answers.range_mut(if multiple { self.answered.min(last) } else { last }..=last) {
                        answer.get_or_insert(accepted);
                    }
                    self.answered += self.answers.range(self.answered..).take_while(|answer| answer.is_some()).count();
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn take(&mut self, token: Option<Bytes>) -> Fate {
        self.first += 1;
        self.answered = self.answered.saturating_sub(1);
        match self.answers.pop_front().flatten() {
            _ if token.is_none() && self.has_nameless_return => Fate::Unknown,
            _ if token.is_some_and(|token| self.returned.remove(&token)) => Fate::Failed(Failure::TargetMissing),
            Some(true) => Fate::Safe,
            Some(false) => Fate::Failed(Failure::TargetRefused),
            None => Fate::Unknown,
        }
    }
}
