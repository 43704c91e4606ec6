//! Entities, and what becomes of a send or a settlement.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    time::Duration,
};

use fe2o3_amqp::types::{messaging::annotations::OwnedKey, primitives::Value};

use crate::{
    Letter,
    queue::{Lock, Queue, Token, now},
};

const DEAD_LETTERS: &str = "/$deadletterqueue";
pub const LARGEST_MESSAGE: usize = 256 << 10;

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    pub lock_time: Duration,
    pub requires_session: bool,
    /// With a window that outlasts any test.
    pub detects_duplicates: bool,
    /// Its sequence numbers are beyond what a float can hold, and their order is not that of arrival.
    pub is_partitioned: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            lock_time: Duration::from_secs(30),
            requires_session: false,
            detects_duplicates: false,
            is_partitioned: false,
        }
    }
}

#[derive(Debug, Clone)]
pub enum Filter {
    All,
    /// A correlation filter.
    Subject(String),
    /// The SQL filter `name = 'value'`.
    Property(String, String),
    /// The SQL filter `[name] IS NULL`.
    Lacks(String),
}

impl Filter {
    fn takes(&self, letter: &Letter) -> bool {
        match self {
            Self::All => true,
            Self::Subject(subject) => letter.subject() == Some(subject),
            Self::Property(name, value) => letter.text(name) == Some(value),
            Self::Lacks(name) => letter.text(name).is_none(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operation {
    Send,
    Peek,
    Settle,
    Atom,
}

/// An HTTP status, an AMQP condition, and words.
#[derive(Debug, Clone, Copy)]
pub struct Refusal(pub u16, pub &'static str, pub &'static str);

impl Refusal {
    pub const BUSY: Self = Self(503, "com.microsoft:server-busy", "The entity is being throttled. Error code : 50009.");
    pub const LOCK_LOST: Self = Self(410, "com.microsoft:message-lock-lost", "The lock has expired or is not valid.");
    pub const NOT_FOUND: Self = Self(404, "amqp:not-found", "The messaging entity could not be found.");
    pub const UNAUTHORIZED: Self = Self(401, "amqp:unauthorized-access", "The token does not allow this operation.");
    pub const NOT_ALLOWED: Self = Self(400, "amqp:not-allowed", "The entity does not allow this operation.");
}

pub enum Settlement {
    Complete,
    Unlock,
    Defer,
    DeadLetter(Vec<(String, String)>),
}

pub struct Entity {
    /// As it was declared.
    pub path: String,
    pub settings: Settings,
    pub is_topic: bool,
    /// Only a subscription has one.
    pub filter: Option<Filter>,
    pub active: Queue,
    pub dead_letters: Queue,
    seen_ids: HashSet<String>,
    sent: i64,
}

impl Entity {
    fn stamp(&mut self, mut letter: Letter) -> (i64, Letter) {
        self.sent += 1;
        let partition = if self.settings.is_partitioned { 51 + self.sent % 3 } else { 0 };
        self.seen_ids.extend(letter.id().filter(|_| self.settings.detects_duplicates).map(String::from));
        let annotations = &mut letter.0.message_annotations.get_or_insert_default().0;
        annotations
            .as_inner_mut()
            .entry(OwnedKey::from("x-opt-enqueued-time"))
            .or_insert(Value::Timestamp(now().into()));
        let ttl = letter.0.header.get_or_insert_default().ttl;
        let properties = letter.0.properties.get_or_insert_default();
        // The expiry that a sender gives is ignored.
        if let Some(ttl) = ttl.map(i64::from) {
            let created_at = properties.creation_time.get_or_insert(now().into()).milliseconds();
            properties.absolute_expiry_time = Some((created_at + ttl).into());
        }
        (partition << 48 | self.sent, letter)
    }
}

#[derive(Default)]
pub struct Namespace {
    /// By their paths in lower case.
    pub entities: BTreeMap<String, Entity>,
    pub throttles: HashMap<Operation, u32>,
    pub drops_sends: bool,
    pub loses_locks: bool,
    serial: u64,
}

impl Namespace {
    pub fn next_number(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub fn declare(&mut self, path: &str, settings: Settings, filter: Option<Filter>) -> &mut Entity {
        let entity = self.entities.entry(path.to_lowercase()).or_insert_with(|| Entity {
            path: path.into(),
            settings,
            is_topic: false,
            filter: None,
            active: Queue::new(settings.lock_time),
            dead_letters: Queue::new(settings.lock_time),
            seen_ids: HashSet::new(),
            sent: 0,
        });
        entity.filter = filter;
        entity
    }

    pub fn declare_topic(&mut self, name: &str, settings: Settings) {
        self.declare(name, settings, None).is_topic = true;
    }

    pub fn admit(&mut self, operation: Operation) -> Result<(), Refusal> {
        let Some(left) = self.throttles.get_mut(&operation).filter(|left| **left > 0) else { return Ok(()) };
        *left -= 1;
        Err(Refusal::BUSY)
    }

    /// The queue or subscription, and whether the path is that of its dead letters.
    pub fn entity(&mut self, path: &str) -> Result<(&mut Entity, bool), Refusal> {
        let path = path.to_lowercase();
        let owner = path.strip_suffix(DEAD_LETTERS);
        match self.entities.get_mut(owner.unwrap_or(&path)) {
            None => Err(Refusal::NOT_FOUND),
            Some(entity) if entity.is_topic => Err(Refusal::NOT_ALLOWED),
            Some(entity) => Ok((entity, owner.is_some())),
        }
    }

    pub fn queue(&mut self, path: &str) -> Option<&mut Queue> {
        let (entity, is_dead) = self.entity(path).ok()?;
        Some(if is_dead { &mut entity.dead_letters } else { &mut entity.active })
    }

    /// Only a queue or a topic takes sends.
    pub fn inlet(&mut self, path: &str) -> Result<&mut Entity, Refusal> {
        match self.entities.get_mut(path) {
            Some(entity) if entity.filter.is_none() => Ok(entity),
            None if !path.ends_with(DEAD_LETTERS) => Err(Refusal::NOT_FOUND),
            _ => Err(Refusal::NOT_ALLOWED),
        }
    }

    pub fn subscriptions(&mut self, topic: &str) -> impl Iterator<Item = &mut Entity> {
        let prefix = format!("{topic}/subscriptions/");
        self.entities.iter_mut().filter(move |(path, _)| path.starts_with(&prefix)).map(|(_, entity)| entity)
    }

    /// A repeated id, and a message that no subscription takes, are accepted like any other.
    pub fn send(&mut self, path: &str, letter: Letter) -> Result<(), Refusal> {
        if std::mem::take(&mut self.loses_locks) {
            self.free_locks(|_| true);
        }
        let (drops, inlet) = (self.drops_sends, self.inlet(path)?);
        if inlet.settings.requires_session && letter.session().is_none() {
            return Err(Refusal::NOT_ALLOWED);
        }
        if drops || letter.id().is_some_and(|id| inlet.seen_ids.contains(id)) {
            return Ok(());
        }
        let (number, letter) = inlet.stamp(letter);
        if !inlet.is_topic {
            inlet.active.push(number, letter);
            return Ok(());
        }
        let takers =
            self.subscriptions(path).filter(|it| it.filter.as_ref().is_some_and(|filter| filter.takes(&letter)));
        takers.for_each(|subscription| subscription.active.push(number, letter.clone()));
        Ok(())
    }

    pub fn add_dead_letter(&mut self, path: &str, letter: Letter) {
        let path = path.to_lowercase();
        let inlet = self.inlet(path.split("/subscriptions/").next().unwrap_or_default()).expect("it was declared");
        let (number, letter) = inlet.stamp(with_some_reason(letter));
        self.entity(&path).expect("it was declared").0.dead_letters.push(number, letter);
    }

    pub fn fail_all(&mut self, path: &str) {
        let (entity, _) = self.entity(path).expect("it was declared");
        while let Some((number, letter)) = entity.active.lock_next(None, 0).and_then(|it| entity.active.remove(&it.0)) {
            entity.dead_letters.push(number, with_some_reason(letter));
        }
    }

    pub fn settle(&mut self, path: &str, token: &Token, settlement: &Settlement) -> Result<(), Refusal> {
        let (Entity { active, dead_letters, .. }, is_dead) = self.entity(path)?;
        let queue = if is_dead { &mut *dead_letters } else { active };
        match settlement {
            _ if !queue.holds(token) => return Err(Refusal::LOCK_LOST),
            Settlement::Complete => _ = queue.remove(token),
            Settlement::Unlock => queue.unlock(token),
            Settlement::Defer => queue.defer(token),
            Settlement::DeadLetter(_) if is_dead => return Err(Refusal::NOT_ALLOWED),
            Settlement::DeadLetter(properties) => {
                let (number, letter) = queue.remove(token).ok_or(Refusal::LOCK_LOST)?;
                dead_letters
                    .push(number, properties.iter().fold(letter, |letter, (name, text)| letter.with(name, &**text)));
            }
        }
        Ok(())
    }

    pub fn free_locks(&mut self, is_lost: impl Fn(&Lock) -> bool) {
        for entity in self.entities.values_mut() {
            entity.active.free_locks(&is_lost);
            entity.dead_letters.free_locks(&is_lost);
        }
    }
}

fn with_some_reason(letter: Letter) -> Letter {
    match letter.text("DeadLetterReason") {
        Some(_) => letter,
        None => letter.because("MaxDeliveryCountExceeded", "Message could not be consumed after 10 delivery attempts."),
    }
}
