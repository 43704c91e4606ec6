//! Which queues hold dead letters, and whose.

use std::collections::{BTreeMap, BTreeSet};

use dlqw_api::{Confidence, Feed, Queue, QueueRole};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{
    RabbitMq,
    management::QueueInfo,
    routing::{Reached, Topology},
};
use crate::{Result, amqp};

const DEAD_WORDS: [&str; 9] =
    ["dlq", "dlx", "dead", "deadletter", "deadletters", "error", "errors", "failed", "parking"];
const DELAY_WORDS: [&str; 6] = ["retry", "retries", "delay", "delayed", "wait", "backoff"];
const DEPTH_CHANNELS: usize = 8;

pub async fn discover(broker: &RabbitMq, being_read: &[&str]) -> Result<Vec<Queue>> {
    let (topology, connection) = tokio::try_join!(broker.management().topology(), broker.connect("discovery"))?;
    let mut queues = classify(&topology);
    let of_interest = queues.iter_mut().filter(|queue| {
        (queue.role != QueueRole::Other || being_read.contains(&queue.name.as_str())) && queue.queue_type != "stream"
    });
    let measures: Vec<_> = of_interest.map(|queue| measure(&connection, &topology, being_read, queue)).collect();
    stream::iter(measures).buffer_unordered(DEPTH_CHANNELS).try_collect::<()>().await?;
    connection.close().await;
    Ok(queues)
}

/// Replaces the statistics, which lag, with the queue's own answer.
async fn measure(
    connection: &amqp::Connection,
    topology: &Topology,
    being_read: &[&str],
    queue: &mut Queue,
) -> Result<()> {
    let (info, _) = &topology.queues[&queue.name];
    let mut channel = connection.channel()?;
    match channel.queue_state(&queue.name).await {
        Ok(state) if being_read.contains(&queue.name.as_str()) => {
            (queue.depth, queue.consumers) = (Some(state.ready), None);
            Ok(channel.close().await?)
        }
        Ok(state) => {
            let with_consumers = info.messages_unacknowledged.filter(|_| state.consumers > 0).unwrap_or(0);
            (queue.depth, queue.consumers) = (Some(state.ready + with_consumers), Some(state.consumers));
            Ok(channel.close().await?)
        }
        // Deleted, exclusive, or on a node that is down: the statistics are all there is.
        Err(amqp::Error::Closed { .. }) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

fn words(name: &str) -> impl Iterator<Item = String> {
    name.split(|letter: char| !letter.is_alphanumeric()).map(str::to_lowercase)
}

fn has_word(name: &str, list: &[&str]) -> bool {
    words(name).any(|word| list.contains(&word.as_str()))
}

fn classify(topology: &Topology) -> Vec<Queue> {
    let routes: BTreeMap<&str, Reached> =
        topology.queues.keys().map(|name| (name.as_str(), topology.dead_letter_queues(name, None))).collect();
    let delays: BTreeSet<&str> = routes.keys().copied().filter(|name| is_delay(topology, &routes, name)).collect();

    let mut feeds = BTreeMap::<&str, Vec<Feed>>::new();
    for (source, reached) in routes.iter().filter(|(source, _)| !delays.contains(*source)) {
        for (queue, confidence) in reached {
            let reason = explain(topology, source, *confidence);
            feeds.entry(queue).or_default().push(Feed { source: (*source).into(), confidence: *confidence, reason });
        }
    }

    let describe = |(name, (info, settings)): (&String, &(QueueInfo, super::settings::QueueSettings))| {
        let mut feeds = feeds.remove(name.as_str()).unwrap_or_default();
        let named = feed_by_name(topology, name);
        let role = match () {
            _ if delays.contains(name.as_str()) => QueueRole::RetryDelay,
            _ if !feeds.is_empty() || named.is_some() => QueueRole::DeadLetter,
            _ => QueueRole::Other,
        };
        if feeds.is_empty() && role == QueueRole::DeadLetter {
            feeds.extend(named.flatten());
        }
        let limits = settings.limits;
        let by_bytes = limits.max_bytes.and_then(|most| most.checked_div(info.mean_size()?));
        Queue {
            name: name.clone(),
            role,
            queue_type: info.kind.clone(),
            depth: info.messages,
            consumers: info.consumers,
            delivery_limit: settings.delivery_limit,
            feeds,
            dead_letter_exchange: settings.dead_lettering.as_ref().map(|rule| rule.exchange.clone()),
            dead_end: dead_end(topology, name).filter(|_| routes[name.as_str()].is_empty()),
            ttl_seconds: limits.ttl.map(|ttl| ttl.as_secs()),
            capacity: limits.max_length.into_iter().chain(by_bytes).min(),
            evicts: limits.evicts,
            ..Default::default()
        }
    };
    topology.queues.iter().map(describe).collect()
}

/// A queue that nobody consumes, whose messages expire back to where work is done.
fn is_delay(topology: &Topology, routes: &BTreeMap<&str, Reached>, name: &str) -> bool {
    let (info, settings) = &topology.queues[name];
    if dlqw_payload::queue_by_name(name).is_some_and(|named| named.is_delay) {
        return true;
    }
    if settings.dead_lettering.is_none() || info.consumers.unwrap_or(0) > 0 {
        return false;
    }
    let feeds_it = |other: &&str| routes.get(other).is_some_and(|reached| reached.contains_key(name));
    let is_named_so = has_word(name, &DELAY_WORDS);
    let Some(ttl) = settings.limits.ttl else {
        // Each message may bring its own expiration.
        return is_named_so && routes[name].keys().all(|other| !has_word(other, &DEAD_WORDS));
    };
    let mut destinations = routes[name].keys().filter_map(|other| Some((other, topology.queues.get(*other)?)));
    is_named_so
        || destinations.any(|(other, (other_info, other_settings))| {
            let is_the_delay = has_word(other, &DELAY_WORDS) || other_settings.limits.ttl.is_some_and(|its| its < ttl);
            let is_worked = other_info.consumers.unwrap_or(0) > 0 && !has_word(other, &DEAD_WORDS);
            is_worked || (feeds_it(other) && !is_the_delay)
        })
}

/// Why this queue's dead letters would reach no other, given that they do not.
fn dead_end(topology: &Topology, source: &str) -> Option<String> {
    let rule = topology.queues[source].1.dead_lettering.as_ref()?;
    let exchange = match &*rule.exchange {
        "" => "the default exchange, which finds no other queue of its key's name".into(),
        name if topology.kind_of(name).is_empty() => format!("the exchange {name}, which does not exist"),
        name => format!("the exchange {name}, which routes them to no other queue"),
    };
    Some(format!("{source} sends its dead letters to {exchange}."))
}

fn explain(topology: &Topology, source: &str, confidence: Confidence) -> String {
    let Some(rule) = &topology.queues[source].1.dead_lettering else { return String::new() };
    let exchange = match &*rule.exchange {
        "" => "the default exchange".into(),
        name => format!("the {} exchange {name}", topology.kind_of(name)),
    };
    let key = rule.routing_key.as_ref().map(|key| format!(" with the key {key}")).unwrap_or_default();
    let certainty = match confidence {
        Confidence::High => "which routes here",
        Confidence::Medium => "which routes here for some keys or headers",
        Confidence::Low => "from which a plugin's exchange may route here",
    };
    format!("{source} dead-letters ({}) to {exchange}{key}, {certainty}.", rule.set_by)
}

/// The outer `Some` says that the name is a dead-letter queue's, the inner one whose.
fn feed_by_name(topology: &Topology, name: &str) -> Option<Option<Feed>> {
    let exists = |source: &String| topology.queues.contains_key(source);
    if let Some(named) = dlqw_payload::queue_by_name(name) {
        let reason = format!("{} gives its error queues such a name.", named.framework);
        return Some(named.source.filter(exists).map(|source| Feed { source, confidence: Confidence::Medium, reason }));
    }
    has_word(name, &DEAD_WORDS).then(|| {
        let stems = name.rmatch_indices(['.', '-', '_', ':']).map(|(at, _)| name[..at].to_owned());
        let reason = "Only its name suggests this.".into();
        stems.into_iter().find(exists).map(|source| Feed { source, confidence: Confidence::Low, reason })
    })
}
