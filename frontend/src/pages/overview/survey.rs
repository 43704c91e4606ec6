//! What the connections' discoveries come to, taken together.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use dlqw_api::{Discovery, Queue, QueueRole};

use super::trend::Trend;
use crate::remote::Remote;

#[derive(Clone, PartialEq)]
pub struct Entry {
    pub connection: String,
    /// Without its samples, which differ at each poll.
    pub queue: Queue,
    pub trend: Option<Trend>,
    /// The dead-letter exchange of each feed's source.
    pub exchanges: Vec<Option<String>>,
}

impl Entry {
    pub fn key(&self) -> (String, String) {
        (self.connection.clone(), self.queue.name.clone())
    }

    pub fn is_losing(&self) -> bool {
        self.queue.loss.as_ref().is_some_and(|loss| loss.imminent)
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Survey {
    /// Worst first.
    pub dead: Vec<Entry>,
    pub delays: Vec<Entry>,
    /// Queues whose dead-letter exchange leads to no queue.
    pub dead_ends: Vec<Entry>,
    /// Working queues without such an exchange, whose failures no framework keeps either.
    pub unguarded: Vec<String>,
    /// Connections that have yet to answer or fail.
    pub waiting: usize,
    /// Every connection has answered, with every depth.
    pub is_whole: bool,
}

impl Survey {
    pub fn of(discoveries: &[(Remote<Discovery>, String)]) -> Self {
        let mut survey = Self { is_whole: true, ..Self::default() };
        for (discovery, connection) in discoveries {
            let has_answered = discovery.map(|found| survey.add(connection, &found.queues)).is_some();
            let has_failed = discovery.problem().is_some();
            survey.waiting += usize::from(!has_answered && !has_failed);
            survey.is_whole &= has_answered && !has_failed;
        }
        survey.is_whole &= survey.dead.iter().all(|entry| entry.queue.depth.is_some());
        for list in [&mut survey.dead, &mut survey.delays] {
            list.sort_by_key(|entry| Reverse((entry.is_losing(), entry.queue.depth.unwrap_or(1))));
        }
        survey
    }

    fn add(&mut self, connection: &str, queues: &[Queue]) {
        let exchange_of = |queue: &Queue| queue.dead_letter_exchange.clone();
        let exchanges: BTreeMap<_, _> = queues.iter().map(|queue| (&*queue.name, exchange_of(queue))).collect();
        let entry = |queue: &Queue| Entry {
            connection: connection.into(),
            queue: Queue { trend: Vec::new(), ..queue.clone() },
            trend: Trend::of(&queue.trend),
            exchanges: queue.feeds.iter().map(|feed| exchanges.get(&*feed.source).cloned().flatten()).collect(),
        };
        let sources: BTreeSet<_> = queues.iter().flat_map(|queue| &queue.feeds).map(|feed| &feed.source).collect();
        for queue in queues {
            self.dead_ends.extend(queue.dead_end.as_ref().map(|_| entry(queue)));
            let is_guarded = || queue.dead_letter_exchange.is_some() || sources.contains(&queue.name);
            match queue.role {
                QueueRole::DeadLetter => self.dead.push(entry(queue)),
                QueueRole::RetryDelay => self.delays.push(entry(queue)),
                QueueRole::Other if is_guarded() || !["classic", "quorum"].contains(&&*queue.queue_type) => {}
                QueueRole::Other => self.unguarded.push(format!("{connection} / {}", queue.name)),
            }
        }
    }
}
