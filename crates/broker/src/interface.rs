use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use dlqw_api::{ConnectionTest, Problem, ProblemKind, Queue};
use dlqw_domain::{message::Message, plan::Failure, replay::ReplayId};
use futures_util::future::BoxFuture;

/// Each holds whole sentences for people, and nothing of a payload.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Unavailable(String),
    #[error("{0}")]
    Missing(String),
    /// It would be unsafe, or the broker does not allow it. Names the fix.
    #[error("{0}")]
    Refused(String),
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Unavailable(message) => Self::new(ProblemKind::BrokerUnavailable, message),
            Error::Missing(message) => Self::new(ProblemKind::NotFound, message),
            Error::Refused(message) => Self::new(ProblemKind::Refused, message),
        }
    }
}

pub type Result<T> = std::result::Result<T, Error>;

#[async_trait]
pub trait Broker: Send + Sync {
    async fn test(&self) -> ConnectionTest;
    /// In the queues that are `being_read` by us, the depth leaves out what is held.
    async fn discover(&self, being_read: &[&str]) -> Result<Vec<Queue>>;
    async fn site(&self) -> Result<Site>;
    async fn has_queue(&self, queue: &str) -> Result<bool>;
    /// Refuses a queue that a look could harm. The caller holds the queue's lease.
    async fn read(&self, queue: &str) -> Result<Arc<dyn Reader>>;
    /// Ready messages, without reading any. `None` if there is no such queue.
    async fn depth(&self, queue: &str) -> Result<Option<u64>>;
    /// Sends nothing. With `to_send` false it also leaves nothing behind on the broker.
    async fn sender(&self, source: &str, targets: &[String], way: Way, to_send: bool) -> Result<Box<dyn Sender>>;
    /// Looks out for replayed messages that fail again, without touching the source.
    async fn watch(&self, source: &str, targets: &[String]) -> Result<Box<dyn Watch>>;
    /// It can confirm a message and then drop it, so a replay must keep a copy.
    fn may_drop_confirmed(&self) -> bool {
        false
    }
    fn reach(&self) -> Reach {
        Reach::UNLIMITED
    }
}

/// How many other messages can lie ahead of one that is to be claimed.
#[derive(Debug, Clone, Copy)]
pub struct Reach {
    pub others: u64,
    /// Why there is a limit, as a sentence.
    pub why: &'static str,
}

impl Reach {
    pub const UNLIMITED: Self = Self { others: u64::MAX, why: "" };
}

/// How a sender sends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Way {
    /// To consumers, through exactly one queue.
    Replay,
    /// Into a dead-letter queue, where a later read finds each message as it was.
    PutBack,
    /// The targets are exchanges, which route as they are set up to.
    ToExchange,
}

/// Which broker a connection leads to, whatever its name and address.
#[derive(Debug, Clone)]
pub struct Site {
    /// Queues of one cluster share its memory.
    pub cluster: String,
    /// Queue names are unique within it.
    pub namespace: String,
    /// The bytes of the broker's memory that all reads together may fill, if this login may know.
    pub read_budget: Option<u64>,
}

impl Site {
    /// Even a broker at its limit shows its first few messages.
    pub const LEAST_BUDGET: u64 = 1 << 20;
    /// For a login that may not read the broker's memory.
    const CAUTIOUS_BUDGET: u64 = 256 << 20;

    /// A chosen budget can only lower one that is known to be safe.
    pub fn budget(&self, chosen: Option<u64>) -> u64 {
        self.read_budget.into_iter().chain(chosen).min().unwrap_or(Self::CAUTIOUS_BUDGET).max(Self::LEAST_BUDGET)
    }
}

#[derive(Debug, Clone, Default)]
pub struct SourceFacts {
    /// Ready messages as the read began.
    pub depth: u64,
    pub other_consumers: u64,
    /// A statistic, some seconds old.
    pub held_elsewhere: u64,
    pub delivery_limit: Option<u32>,
    pub limits: QueueLimits,
    /// How long the broker lets a message be held, where the queue says.
    pub consumer_timeout: Option<Duration>,
    /// The most messages that are ever copied but not yet removed in a renewal.
    pub renewal_window: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct QueueLimits {
    pub max_length: Option<u64>,
    pub max_bytes: Option<u64>,
    /// When full it drops its oldest, rather than refuse the new.
    pub evicts: bool,
    pub ttl: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Receipt {
    pub batch: u32,
    pub tag: u64,
}

pub struct Delivery {
    pub receipt: Receipt,
    /// Without the broker's delivery counters, and as it was before any renewal.
    pub message: Message,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Holding {
    /// Messages taken and neither removed nor renewed.
    pub count: u64,
    /// What they cost the broker, in bytes of memory.
    pub cost: u64,
    pub renewed: u64,
    /// Some of them will be renewed unless they are removed.
    pub renewal_due: bool,
    /// Giving back now would change the queue's order. Reading on until this is false will not.
    pub would_reorder: bool,
    /// A message is near its delivery limit and cannot be renewed, so another look could lose it.
    pub endangered: bool,
}

/// One pass over a queue. What it holds is hidden from others until it is removed or given back. Dropping it gives
/// everything back, but renews nothing. A broker that can peek holds nothing until a claim.
#[async_trait]
pub trait Reader: Send + Sync {
    fn facts(&self) -> &SourceFacts;
    fn holding(&self) -> Holding;
    /// The next messages, costing the broker about `allowance` bytes at most. None are left when it gives none.
    async fn next(&self, allowance: u64) -> Result<Vec<Delivery>>;
    /// Whether the read reached the end, rather than being kept from it.
    async fn was_complete(&self) -> bool;
    /// Why it was kept from the end, as a sentence.
    fn why_incomplete(&self) -> &'static str {
        "The broker hands over no more: another consumer is taking them, or it has no channel left."
    }
    /// Takes hold of messages that were only seen, before they are copied anywhere. Gives those that have gone since.
    async fn claim(&self, _receipts: &[Receipt]) -> Result<Vec<Receipt>> {
        Ok(Vec::new())
    }
    /// Removes claimed messages for good.
    async fn remove(&self, receipts: &[Receipt]) -> Result<()>;
    /// Says that these stay in the queue, so that those near its delivery limit can be renewed now.
    async fn leave(&self, receipts: &[Receipt]) -> Result<()>;
    /// Says the same of all that is held.
    async fn leave_all(&self) -> Result<()>;
    /// How many messages have arrived since the read began.
    async fn arrivals(&self) -> Result<u64>;
    /// Returns once the queue has all that was not removed again.
    async fn give_back(&self) -> Result<()>;
}

/// Whether a message with this routing key reaches a queue when its target rejects it.
pub type WayBack = Box<dyn Fn(&[u8]) -> bool + Send + Sync>;

pub struct Target {
    pub queue: String,
    pub obstacle: Option<Obstacle>,
    pub load: Load,
    pub has_way_back: WayBack,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Obstacle {
    Missing,
    ReadOnly,
    /// With the fix.
    NotWritable(String),
    Alarm,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Load {
    pub ready: u64,
    pub consumers: u64,
    /// Of the ready bodies, from statistics. Only given for a queue that is limited by bytes.
    pub mean_size: Option<u64>,
    /// A few seconds old at most, since a policy can change them during a run.
    pub limits: QueueLimits,
}

/// A message made fit for its target.
pub struct Outgoing {
    pub message: Message,
    /// An index into the sender's targets.
    pub target: usize,
    /// Its number in its plan.
    pub number: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// Confirmed, and not returned.
    Safe,
    Failed(Failure),
    Unknown,
}

/// What became of each message of a send, and the fault that left some unknown.
pub type Fates = (Vec<Fate>, Option<Error>);

#[async_trait]
pub trait Sender: Send + Sync {
    fn targets(&self) -> &[Target];
    /// Changes what the broker would refuse or act on again. Each change completes "On 12 messages, ...".
    fn adapt(&self, target: usize, message: &mut Message) -> std::result::Result<Vec<&'static str>, Failure>;
    /// Who else may get a copy of this adapted message, by name.
    fn bystanders(&self, _target: usize, _message: &Message) -> Vec<String> {
        Vec::new()
    }
    /// `None` if the queue is gone.
    async fn load(&self, target: usize) -> Result<Option<Load>>;
    /// How many messages the target's consumers have ever finished with, some seconds ago, if the broker counts.
    async fn finished_count(&self, target: usize) -> Result<Option<u64>>;
    /// Sends at once. The results of several sends must be awaited in their order.
    fn send(&self, messages: &[Outgoing]) -> BoxFuture<'static, Fates>;
    /// The broker has stopped reading what is sent.
    fn is_blocked(&self) -> bool;
    /// Sends nothing more, not even what is buffered, and ends every wait for a result.
    fn cut(&self);
    async fn close(&self);
}

#[async_trait]
pub trait Watch: Send + Sync {
    /// Whether it sees what this target rejects.
    fn covers(&self, target: usize) -> bool;
    /// Those seen since the last call.
    fn take_returns(&self) -> Vec<ReplayId>;
    async fn close(&self);
}
