//! Where the broker would route a dead letter, worked out from its exchanges and bindings.

use std::collections::{BTreeMap, HashMap};

use dlqw_api::Confidence;

use super::{
    management::{Binding, Exchange, QueueInfo},
    settings::{Policies, QueueSettings},
};

/// What is known of a routing key.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Key<'a> {
    Exact(&'a str),
    /// Matches this topic pattern.
    Like(&'a str),
}

pub struct Topology {
    pub queues: BTreeMap<String, (QueueInfo, QueueSettings)>,
    /// Each with its alternate exchange.
    exchanges: HashMap<String, (Exchange, Option<String>)>,
    from_exchange: HashMap<String, Vec<Binding>>,
    into_queue: HashMap<String, Vec<Binding>>,
}

/// Queues, each with how sure it is that the message gets there. `High` sorts first.
pub type Reached<'a> = BTreeMap<&'a str, Confidence>;

impl Topology {
    pub fn new(policies: &Policies, queues: Vec<QueueInfo>, exchanges: Vec<Exchange>, bindings: Vec<Binding>) -> Self {
        let is_theirs = |name: &str| !name.starts_with(super::OWN_PREFIX);
        let (mut from_exchange, mut into_queue) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for binding in bindings {
            if !binding.source.is_empty() && is_theirs(&binding.source) && is_theirs(&binding.destination) {
                if binding.destination_type == "queue" {
                    into_queue.entry(binding.destination.clone()).or_default().push(binding.clone());
                }
                from_exchange.entry(binding.source.clone()).or_default().push(binding);
            }
        }
        let with_settings = |queue: QueueInfo| (queue.name.clone(), (queue.clone(), policies.settings(&queue)));
        let with_alternate = |exchange: Exchange| {
            let alternate = policies.alternate_exchange(&exchange);
            (exchange.name.clone(), (exchange, alternate))
        };
        Self {
            queues: queues.into_iter().filter(|queue| is_theirs(&queue.name)).map(with_settings).collect(),
            exchanges: exchanges.into_iter().map(with_alternate).collect(),
            from_exchange,
            into_queue,
        }
    }

    pub fn kind_of(&self, exchange: &str) -> &str {
        self.exchanges.get(exchange).map_or("", |(exchange, _)| &exchange.kind)
    }

    pub fn bindings_from(&self, exchange: &str) -> &[Binding] {
        self.from_exchange.get(exchange).map_or(&[], Vec::as_slice)
    }

    pub fn bindings_into(&self, queue: &str) -> &[Binding] {
        self.into_queue.get(queue).map_or(&[], Vec::as_slice)
    }

    /// Where the queue's dead letters go: those that it received with `key`, or else any.
    pub fn dead_letter_queues(&self, queue: &str, key: Option<&str>) -> Reached<'_> {
        let mut reached = Reached::new();
        let Some(rule) = self.queues.get(queue).and_then(|(_, settings)| settings.dead_lettering.as_ref()) else {
            return reached;
        };
        let keys = match rule.routing_key.as_deref().or(key) {
            Some(key) => vec![(Key::Exact(key), Confidence::High)],
            None => self.likely_keys(queue),
        };
        for (key, confidence) in keys {
            self.route(&rule.exchange, key, confidence, &mut Vec::new(), &mut reached);
        }
        reached.remove(queue);
        reached
    }

    fn likely_keys<'a>(&'a self, queue: &'a str) -> Vec<(Key<'a>, Confidence)> {
        let bindings = self.bindings_into(queue);
        let of_binding = |binding: &'a Binding| match self.kind_of(&binding.source) {
            "direct" => Key::Exact(&binding.routing_key),
            "topic" if !binding.routing_key.contains(['*', '#']) => Key::Exact(&binding.routing_key),
            "topic" => Key::Like(&binding.routing_key),
            _ => Key::Like("#"),
        };
        // The default exchange delivers under the queue's own name.
        let by_name = (Key::Exact(queue), if bindings.is_empty() { Confidence::High } else { Confidence::Medium });
        bindings.iter().map(|binding| (of_binding(binding), Confidence::High)).chain([by_name]).collect()
    }

    fn route<'a>(
        &'a self,
        exchange: &'a str,
        key: Key,
        so_far: Confidence,
        visited: &mut Vec<&'a str>,
        reached: &mut Reached<'a>,
    ) {
        let arrive = |reached: &mut Reached<'a>, queue: &'a str, confidence: Confidence| {
            reached.entry(queue).and_modify(|best| *best = confidence.min(*best)).or_insert(confidence);
        };
        if exchange.is_empty() {
            if let Key::Exact(name) = key
                && let Some((name, _)) = self.queues.get_key_value(name)
            {
                arrive(reached, name, so_far);
            }
            return;
        }
        let Some((info, alternate)) = self.exchanges.get(exchange).filter(|_| !visited.contains(&exchange)) else {
            return;
        };
        visited.push(exchange);
        let mut best = None::<Confidence>;
        for binding in self.bindings_from(exchange) {
            let Some(confidence) = matches(info, binding, key) else { continue };
            best = Some(best.map_or(confidence, |best| best.min(confidence)));
            match &*binding.destination_type {
                "queue" => arrive(reached, &binding.destination, so_far.max(confidence)),
                _ => self.route(&binding.destination, key, so_far.max(confidence), visited, reached),
            }
        }
        if let Some(alternate) = alternate.as_ref().filter(|_| best != Some(Confidence::High)) {
            let confidence = if best.is_none() { Confidence::High } else { Confidence::Medium };
            self.route(alternate, key, so_far.max(confidence), visited, reached);
        }
    }
}

fn matches(exchange: &Exchange, binding: &Binding, key: Key) -> Option<Confidence> {
    let delayed_kind = exchange.arguments.0.get("x-delayed-type").and_then(|kind| kind.as_str());
    let bound = binding.routing_key.as_str();
    match (delayed_kind.unwrap_or(&exchange.kind), key) {
        ("fanout", _) => Some(Confidence::High),
        ("direct", Key::Exact(key)) => (key == bound).then_some(Confidence::High),
        ("direct", Key::Like(pattern)) => overlap(pattern, bound, false).then_some(Confidence::Medium),
        ("topic", Key::Exact(key)) => overlap(bound, key, false).then_some(Confidence::High),
        ("topic", Key::Like(pattern)) if bound == "#" || bound == pattern => Some(Confidence::High),
        ("topic", Key::Like(pattern)) => overlap(bound, pattern, true).then_some(Confidence::Medium),
        ("headers", _) => Some(Confidence::Medium),
        _ => Some(Confidence::Low),
    }
}

/// Whether some key matches both the pattern and `other`, which is a key unless `other_is_pattern`.
fn overlap(pattern: &str, other: &str, other_is_pattern: bool) -> bool {
    fn words(text: &str) -> Vec<&str> {
        if text.is_empty() { Vec::new() } else { text.split('.').collect() }
    }
    let (left, right) = (words(pattern), words(other));
    // `rest[i][j]`: whether `left[i..]` and `right[j..]` overlap.
    let mut rest = vec![vec![false; right.len() + 2]; left.len() + 2];
    for i in (0..=left.len()).rev() {
        for j in (0..=right.len()).rev() {
            rest[i][j] = match (left.get(i).copied(), right.get(j).copied()) {
                (None, None) => true,
                (Some("#"), _) => rest[i + 1][j] || rest[i][j + 1],
                (_, Some("#")) if other_is_pattern => rest[i + 1][j] || rest[i][j + 1],
                (Some(a), Some(b)) => (a == b || a == "*" || (other_is_pattern && b == "*")) && rest[i + 1][j + 1],
                _ => false,
            };
        }
    }
    rest[0][0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn topics_match_as_the_broker_matches_them() {
        for (pattern, key) in [("#", ""), ("a.#", "a"), ("a.*.c", "a.b.c"), ("#.c", "a.b.c"), ("#.#", "a")] {
            assert!(overlap(pattern, key, false), "{pattern} {key}");
        }
        for (pattern, key) in [("*", ""), ("a.*", "a"), ("a.*", "a.b.c"), ("a", "#"), ("a", "*")] {
            assert!(!overlap(pattern, key, false), "{pattern} {key}");
        }
        assert!(overlap("order.*", "#.paid", true));
        assert!(!overlap("order.*", "user.#", true));
    }
}
