//! What a queue's arguments and policies add up to. The API's own summary is a statistic that lags, and a look that
//! trusted it could lose messages.

use std::time::Duration;

use fancy_regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::management::{Arguments, Exchange, QueueInfo};
use crate::QueueLimits;

const DEFAULT_DELIVERY_LIMIT: i64 = 20;
/// A policy with one of these does not apply to a quorum queue at all.
const NOT_FOR_QUORUM: [&str; 6] = [
    "max-priority",
    "queue-mode",
    "queue-master-locator",
    "max-age",
    "stream-max-segment-size-bytes",
    "initial-cluster-size",
];
const NOT_FOR_CLASSIC: [&str; 5] =
    ["delivery-limit", "dead-letter-strategy", "max-age", "stream-max-segment-size-bytes", "initial-cluster-size"];

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Policy {
    name: String,
    pattern: String,
    #[serde(rename = "apply-to")]
    apply_to: String,
    priority: i64,
    definition: Arguments,
}

impl Policy {
    fn suits(&self, kind: &str) -> bool {
        let keys = || self.definition.0.keys().map(String::as_str);
        let is_named = match kind {
            "exchange" => matches!(&*self.apply_to, "all" | "exchanges"),
            _ => matches!(&*self.apply_to, "all" | "queues") || self.apply_to.starts_with(kind),
        };
        is_named
            && match kind {
                "quorum" => !keys().any(|key| NOT_FOR_QUORUM.contains(&key) || key.starts_with("ha-")),
                "classic" => !keys().any(|key| NOT_FOR_CLASSIC.contains(&key)),
                _ => true,
            }
    }
}

struct Ranked(Vec<(Policy, Option<Regex>)>);

impl Ranked {
    fn new(mut policies: Vec<Policy>) -> Self {
        policies.sort_by_key(|policy| std::cmp::Reverse(policy.priority));
        Self(
            policies
                .into_iter()
                .map(|policy| (Regex::new(&policy.pattern).ok(), policy))
                .map(|(r, p)| (p, r))
                .collect(),
        )
    }

    /// Those that may be the one in force: several at equal priority, or where we cannot read a pattern.
    fn candidates(&self, name: &str, kind: &str) -> Vec<&Policy> {
        let (mut found, mut settled_at) = (Vec::new(), i64::MIN);
        for (policy, pattern) in self.0.iter().filter(|(policy, _)| policy.suits(kind)) {
            let verdict = pattern.as_ref().and_then(|pattern| pattern.is_match(name).ok());
            if policy.priority >= settled_at && verdict != Some(false) {
                found.push(policy);
                settled_at = if verdict.is_some() { policy.priority } else { settled_at };
            }
        }
        found
    }
}

pub struct Policies {
    user: Ranked,
    operator: Ranked,
    has_default_limit: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct DeadLettering {
    pub exchange: String,
    pub routing_key: Option<String>,
    /// Where it is set, in words.
    pub set_by: String,
}

#[derive(Debug, Clone, Default)]
pub struct QueueSettings {
    pub delivery_limit: Option<u32>,
    pub limits: QueueLimits,
    pub dead_lettering: Option<DeadLettering>,
    pub consumer_timeout: Option<Duration>,
    pub single_active_consumer: bool,
}

impl Policies {
    pub fn new(user: Vec<Policy>, operator: Vec<Policy>, version: &str) -> Self {
        Self { user: Ranked::new(user), operator: Ranked::new(operator), has_default_limit: !version.starts_with("3.") }
    }

    pub fn alternate_exchange(&self, exchange: &Exchange) -> Option<String> {
        let by_policy =
            || self.user.candidates(&exchange.name, "exchange").first()?.definition.0.get("alternate-exchange");
        Some(exchange.arguments.0.get("alternate-exchange").or_else(by_policy)?.as_str()?.into())
    }

    pub fn settings(&self, queue: &QueueInfo) -> QueueSettings {
        let user = self.user.candidates(&queue.name, &queue.kind);
        let operator = self.operator.candidates(&queue.name, &queue.kind);
        let argument = |key: &str| queue.arguments.0.get(&format!("x-{key}"));
        let by_policy = |key: &str| {
            let mut setting =
                operator.iter().chain(&user).filter_map(|policy| Some((*policy, policy.definition.0.get(key)?)));
            setting.next()
        };
        let numbers = |key: &str| {
            let of_policies = operator.iter().chain(&user).filter_map(|policy| policy.definition.0.get(key));
            of_policies.chain(argument(key)).filter_map(Value::as_i64).collect::<Vec<_>>()
        };
        let least = |key: &str| numbers(key).into_iter().filter_map(|number| u64::try_from(number).ok()).min();
        let text = |value: Option<&Value>| Some(value?.as_str()?.to_owned());
        let argument_first = |key: &str| text(argument(key).or(by_policy(key).map(|(_, value)| value)));

        let is_quorum = queue.kind == "quorum";
        let overflow = match by_policy("overflow") {
            Some((_, value)) if is_quorum => text(Some(value)),
            _ => argument_first("overflow"),
        };
        // A quorum queue takes `reject-publish-dlx` for the default, `drop-head`.
        let refuses =
            overflow.is_some_and(|mode| mode == "reject-publish" || (mode == "reject-publish-dlx" && !is_quorum));
        let set_by = match by_policy("dead-letter-exchange") {
            Some((policy, _)) if argument("dead-letter-exchange").is_none() => format!("policy {}", policy.name),
            _ => "queue argument".into(),
        };
        let lifts = |policies: &[&Policy]| {
            !policies.is_empty() && policies.iter().all(|policy| policy.definition.0.contains_key("delivery-limit"))
        };
        let is_set = argument("delivery-limit").is_some() || lifts(&user) || lifts(&operator);
        QueueSettings {
            delivery_limit: self.delivery_limit(numbers("delivery-limit"), is_set, queue).filter(|_| is_quorum),
            limits: QueueLimits {
                max_length: least("max-length"),
                max_bytes: least("max-length-bytes"),
                evicts: !refuses,
                ttl: least("message-ttl").map(Duration::from_millis),
            },
            dead_lettering: argument_first("dead-letter-exchange").map(|exchange| DeadLettering {
                exchange,
                routing_key: argument_first("dead-letter-routing-key"),
                set_by,
            }),
            consumer_timeout: least("consumer-timeout").map(Duration::from_millis),
            single_active_consumer: argument("single-active-consumer") == Some(&Value::Bool(true)),
        }
    }

    /// The least that may be in force.
    fn delivery_limit(&self, mut numbers: Vec<i64>, is_set: bool, queue: &QueueInfo) -> Option<u32> {
        if self.has_default_limit {
            numbers.extend((!is_set).then_some(DEFAULT_DELIVERY_LIMIT));
            numbers.extend(queue.delivery_limit.as_i64());
            numbers.retain(|limit| *limit >= 0);
        }
        // Before 4.0 a negative limit is not "none": it drops a message at its first give-back.
        numbers.into_iter().min().map(|limit| limit.clamp(0, u32::MAX.into()) as u32)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn limit(version: &str, arguments: Value, user: Value, operator: Value) -> Option<u32> {
        let queue =
            QueueInfo { name: "dlq".into(), kind: "quorum".into(), arguments: arguments.into(), ..Default::default() };
        let list = |policies| serde_json::from_value(policies).unwrap();
        Policies::new(list(user), list(operator), version).settings(&queue).delivery_limit
    }

    fn policy(pattern: &str, priority: i64, definition: Value) -> Value {
        json!({"pattern": pattern, "priority": priority, "apply-to": "queues", "definition": definition})
    }

    #[test]
    fn the_delivery_limit_is_the_least_that_may_be_in_force() {
        let (none, lifted) = (|| json!([]), || policy("^(?!amq)", 0, json!({"delivery-limit": -1})));
        assert_eq!(limit("4.2.5", json!({}), none(), none()), Some(20));
        assert_eq!(limit("3.13.7", json!({}), none(), none()), None);
        assert_eq!(limit("3.13.7", json!({"x-delivery-limit": -1}), none(), none()), Some(0));
        assert_eq!(limit("4.2.5", json!({}), json!([lifted()]), none()), None);
        assert_eq!(limit("4.2.5", json!({"x-delivery-limit": 3}), json!([lifted()]), none()), Some(3));
        let by_operator = json!([policy("dlq", 0, json!({"delivery-limit": 5}))]);
        assert_eq!(limit("4.2.5", json!({}), json!([lifted()]), by_operator), Some(5));
    }

    #[test]
    fn a_policy_that_may_not_be_the_one_in_force_lifts_nothing() {
        let lifted = policy("dlq", 0, json!({"delivery-limit": -1}));
        for priority in [0, 1] {
            let rival = policy("d", priority, json!({"max-length": 9}));
            assert_eq!(limit("4.2.5", json!({}), json!([lifted, rival]), json!([])), Some(20));
        }
        let for_classic = policy("dlq", 0, json!({"delivery-limit": -1, "queue-mode": "lazy"}));
        assert_eq!(limit("4.2.5", json!({}), json!([for_classic]), json!([])), Some(20));
    }
}
