//! The messages of one queue, subscription or dead-letter queue, and the locks on them.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use fe2o3_amqp::types::primitives::Value;

use crate::Letter;

pub type Token = [u8; 16];

pub struct Stored {
    pub letter: Letter,
    /// As a peek gives it, so that a benchmark measures the client.
    pub encoded: Vec<u8>,
    arrival: u64,
}

pub struct Lock {
    sequence_number: i64,
    /// In Unix milliseconds.
    until: i64,
    pub connection: u64,
    was_deferred: bool,
}

impl Lock {
    pub fn has_expired(&self) -> bool {
        self.until <= now()
    }
}

pub fn now() -> i64 {
    chrono::Utc::now().timestamp_millis()
}

#[derive(Default)]
pub struct Queue {
    lock_time: Duration,
    /// By sequence number, which a dead letter keeps from its queue.
    messages: BTreeMap<i64, Stored>,
    /// The sequence numbers of those that can be handed over, by their arrival.
    available: BTreeMap<u64, i64>,
    locks: HashMap<Token, Lock>,
    arrivals: u64,
    pub locks_granted: u64,
    pub locks_expired: u64,
}

impl Queue {
    pub fn new(lock_time: Duration) -> Self {
        Self { lock_time, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.messages.len()
    }

    pub fn lock_count(&self) -> usize {
        self.locks.len()
    }

    pub fn from(&self, sequence_number: i64) -> impl Iterator<Item = &Stored> {
        self.messages.range(sequence_number..).map(|(_, stored)| stored)
    }

    pub fn push(&mut self, sequence_number: i64, letter: Letter) {
        let letter = letter.annotated("x-opt-sequence-number", Value::Long(sequence_number));
        self.arrivals += 1;
        self.available.insert(self.arrivals, sequence_number);
        self.messages.insert(sequence_number, Stored { encoded: letter.encode(), letter, arrival: self.arrivals });
    }

    /// Locks the first free message, of the session if one is named.
    pub fn lock_next(&mut self, session: Option<&str>, connection: u64) -> Option<(Token, Letter)> {
        let is_wanted = |number: &i64| session.is_none() || self.messages[number].letter.session() == session;
        let arrival = *self.available.iter().find(|(_, number)| is_wanted(number))?.0;
        let number = self.available.remove(&arrival)?;
        Some(self.lock(number, connection, false))
    }

    pub fn lock_deferred(&mut self, number: i64, connection: u64) -> Option<(Token, Letter)> {
        let is_taken = self.available.contains_key(&self.messages.get(&number)?.arrival)
            || self.locks.values().any(|lock| lock.sequence_number == number);
        (!is_taken).then(|| self.lock(number, connection, true))
    }

    fn lock(&mut self, sequence_number: i64, connection: u64, was_deferred: bool) -> (Token, Letter) {
        let (mut token, until) = ([0; 16], now() + self.lock_time.as_millis() as i64);
        getrandom::fill(&mut token).expect("the system has a source of randomness");
        self.locks.insert(token, Lock { sequence_number, until, connection, was_deferred });
        self.locks_granted += 1;
        let letter = self.messages[&sequence_number].letter.clone();
        (token, letter.annotated("x-opt-locked-until", Value::Timestamp(until.into())))
    }

    pub fn holds(&self, token: &Token) -> bool {
        self.locks.get(token).is_some_and(|lock| !lock.has_expired())
    }

    pub fn renew(&mut self, token: &Token) -> i64 {
        let until = now() + self.lock_time.as_millis() as i64;
        self.locks.entry(*token).and_modify(|lock| lock.until = until);
        until
    }

    pub fn remove(&mut self, token: &Token) -> Option<(i64, Letter)> {
        let number = self.locks.remove(token)?.sequence_number;
        Some((number, self.messages.remove(&number)?.letter))
    }

    /// It goes back to its place, ahead of later arrivals.
    pub fn unlock(&mut self, token: &Token) {
        if let Some(Lock { sequence_number, was_deferred: false, .. }) = self.locks.remove(token) {
            self.available.insert(self.messages[&sequence_number].arrival, sequence_number);
        }
    }

    pub fn defer(&mut self, token: &Token) {
        let Some(stored) = self.locks.remove(token).and_then(|lock| self.messages.get_mut(&lock.sequence_number))
        else {
            return;
        };
        stored.letter = stored.letter.clone().annotated("x-opt-message-state", Value::Int(1));
        stored.encoded = stored.letter.encode();
    }

    pub fn free_locks(&mut self, is_lost: impl Fn(&Lock) -> bool) {
        let lost = Vec::from_iter(self.locks.iter().filter(|(_, lock)| is_lost(lock)));
        self.locks_expired += lost.iter().filter(|(_, lock)| lock.has_expired()).count() as u64;
        Vec::from_iter(lost.into_iter().map(|(token, _)| *token)).iter().for_each(|token| self.unlock(token));
    }

    /// Defers or completes a message that is not locked.
    pub fn take_out(&mut self, id: &str, defers: bool) {
        let (&number, stored) = self.messages.iter().find(|(_, it)| it.letter.id() == Some(id)).expect("it is there");
        self.available.remove(&stored.arrival).expect("it is not locked");
        let (token, _) = self.lock(number, 0, false);
        if defers { self.defer(&token) } else { _ = self.remove(&token) }
    }
}
