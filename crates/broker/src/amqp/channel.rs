//! One channel: its calls, and the events that arrive between them.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use dlqw_domain::message::Table;
use tokio::{sync::mpsc, time::timeout};

use super::{
    Error, Result,
    connection::Shared,
    frames::*,
    wire::{Fields, Out},
};

/// Heartbeats catch a dead broker sooner. This is for a queue that has stopped answering on a live one.
const LONGEST_CALL: Duration = Duration::from_secs(60);
const CONSUMER: &str = "dlq-workbench";

#[derive(Debug, Clone, Copy, Default)]
pub struct QueueState {
    pub ready: u64,
    pub consumers: u64,
}

pub struct Channel {
    id: u16,
    shared: Arc<Shared>,
    events: mpsc::UnboundedReceiver<Event>,
    /// Events that came while a call waited for its reply.
    set_aside: VecDeque<Event>,

    is_transactional: bool,
    closed: Option<Error>,
}

impl Channel {
    pub(super) fn open(id: u16, shared: Arc<Shared>, events: mpsc::UnboundedReceiver<Event>) -> Self {
        let set_aside = VecDeque::new();
        let mut channel = Self { id, shared, events, set_aside, is_transactional: false, closed: None };
        channel.ask(CHANNEL_OPEN, |out| out.short(""));
        channel
    }

    fn write(&mut self, out: Out) {
        if out.overflowed {
            self.closed = Some(Error::Closed { code: super::NOT_FOUND, text: "a name is over 255 bytes long".into() });
        } else if self.closed.is_none() {
            _ = self.shared.outgoing.send(out.bytes);
        }
    }

    /// Sends a method without waiting for its reply.
    fn ask(&mut self, method: Method, fields: impl FnOnce(&mut Out) -> &mut Out) {
        let mut out = Out::default();
        out.method(self.id, method, fields);

        self.write(out);
    }

    async fn receive(&mut self) -> Result<Event> {
        if let Some(reason) = &self.closed {
            return Err(reason.clone());
        }
        match self.events.recv().await.unwrap_or_else(|| Event::Closed(Error::Lost("it was closed".into()))) {
            Event::Closed(reason) => Err(self.closed.insert(reason).clone()),
            event => Ok(event),
        }
    }

    async fn call(&mut self, method: Method, fields: impl FnOnce(&mut Out) -> &mut Out) -> Result<Fields> {
        self.ask(method, fields);
        let mut blocked = self.shared.blocked.subscribe();
        let reply = async {
            loop {
                match self.receive().await? {
                    // A classic queue answers a consume itself, so replies can overtake each other.
                    Event::Reply(answered, fields) if answered == (method.0, method.1 + 1) => {
                        return Ok(Fields(fields));
                    }
                    Event::Reply(..) => {}
                    event => self.set_aside.push_back(event),
                }
            }
        };
        tokio::select! {
            reply = timeout(LONGEST_CALL, reply) => {
                reply.unwrap_or_else(|_| Err(Error::Lost("a queue did not answer for a minute".into())))
            }
            _ = blocked.wait_for(|blocked| *blocked) => Err(Error::Blocked),
        }
    }

    /// The next event that is not a reply. Cancelling this loses nothing.
    pub async fn event(&mut self) -> Result<Event> {
        if let Some(event) = self.set_aside.pop_front() {
            return Ok(event);
        }
        loop {
            match self.receive().await? {
                Event::Reply(..) => {}
                event => return Ok(event),
            }
        }
    }

    /// An event that came before the last call's reply.
    pub fn earlier_event(&mut self) -> Option<Event> {
        self.set_aside.pop_front()
    }

    /// A passive declare. If the queue is missing, the broker closes the channel.
    pub async fn queue_state(&mut self, queue: &str) -> Result<QueueState> {
        let mut reply = self.call(QUEUE_DECLARE, |out| out.u16(0).short(queue).u8(1).u32(0)).await?;
        let (ready, consumers) = reply.short().and(reply.u32().zip(reply.u32())).ok_or_else(Error::malformed)?;
        Ok(QueueState { ready: ready.into(), consumers: consumers.into() })
    }

    /// The queue ends with this connection.
    pub async fn declare_exclusive_queue(&mut self, queue: &str, arguments: &Table) -> Result<()> {
        self.call(QUEUE_DECLARE, |out| out.u16(0).short(queue).u8(0b100).table(arguments)).await.map(drop)
    }

    /// Not auto-delete: when its queue is deleted, a publish must be returned, where a missing exchange would close the
    /// channel and leave every send in doubt.
    pub async fn declare_fanout(&mut self, exchange: &str) -> Result<()> {
        self.call(EXCHANGE_DECLARE, |out| out.u16(0).short(exchange).short("fanout").u8(0b10).u32(0)).await.map(drop)
    }

    pub async fn delete_exchange(&mut self, exchange: &str) -> Result<()> {
        self.call(EXCHANGE_DELETE, |out| out.u16(0).short(exchange).u8(0)).await.map(drop)
    }

    pub async fn bind(&mut self, queue: &str, exchange: &str, key: &str, arguments: &Table) -> Result<()> {
        self.call(QUEUE_BIND, |out| out.u16(0).short(queue).short(exchange).short(key).u8(0).table(arguments))
            .await
            .map(drop)
    }

    /// Without a prefetch, messages need no acknowledgement. A refusal comes with the next event.
    pub fn consume(&mut self, queue: &str, prefetch: Option<u16>) {
        if let Some(count) = prefetch {
            self.ask(BASIC_QOS, |out| out.u32(0).u16(count).u8(0));
        }
        let no_ack = u8::from(prefetch.is_none()) << 1;
        self.ask(BASIC_CONSUME, |out| out.u16(0).short(queue).short(CONSUMER).u8(no_ack).u32(0));
    }

    pub async fn cancel(&mut self) -> Result<()> {
        self.call(BASIC_CANCEL, |out| out.short(CONSUMER).u8(0)).await.map(drop)
    }

    /// Each get is answered by an event: a delivery, or `Empty`.
    pub fn get(&mut self, queue: &str, count: usize) {
        let mut out = Out::default();
        (0..count).for_each(|_| _ = out.method(self.id, BASIC_GET, |out| out.u16(0).short(queue).u8(0)));
        self.write(out);
    }

    fn begin_transaction(&mut self) {
        if !std::mem::replace(&mut self.is_transactional, true) {
            self.ask(TX_SELECT, |out| out);
        }
    }

    /// Acknowledges all up to `through`, and the `singles`. In a transaction, because the broker then answers, and
    /// hands the queue one list instead of many commands that it may drop when the channel closes.
    pub async fn acknowledge(&mut self, through: Option<u64>, singles: &[u64]) -> Result<()> {
        self.begin_transaction();
        let mut out = Out::default();
        for (tag, multiple) in through.iter().map(|tag| (*tag, 1)).chain(singles.iter().map(|tag| (*tag, 0))) {
            out.method(self.id, BASIC_ACK, |out| out.u64(tag).u8(multiple));
        }
        self.write(out);
        self.call(TX_COMMIT, |out| out).await.map(drop)
    }

    /// Publishes and rolls back, which meets a missing permission or an alarm but delivers nothing.
    pub async fn try_publishing(&mut self, exchange: &str) -> Result<()> {
        self.begin_transaction();
        let mut publishes = self.publishes();
        if publishes.add(exchange, &Default::default()) {
            self.write(publishes.out);
        }
        self.call(TX_ROLLBACK, |out| out).await.map(drop)
    }

    pub async fn select_confirms(&mut self) -> Result<()> {
        self.call(CONFIRM_SELECT, |out| out.u8(0)).await.map(drop)
    }

    pub fn publishes(&self) -> Publishes {
        Publishes {
            out: Out::default(),
            channel: self.id,
            frame_max: self.shared.frame_max,
            outgoing: self.shared.outgoing.clone(),
        }
    }

    /// The broker takes back what the channel holds. A channel that is only dropped stays open with its connection.
    pub async fn close(mut self) -> Result<()> {
        // After the broker's own close, frames of ours may still be on their way, so the number is not used again.
        self.call(CHANNEL_CLOSE, |out| out.u16(200).short("").u32(0)).await?;
        self.shared.forget(self.id);
        Ok(())
    }
}
