//! Holds the numbered messages that were found on the broker against what the product says it did.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::ops::{AddAssign, Range};

use anyhow::{Context, Result, bail, ensure};
use dlqw_domain::plan::Outcome;
use dlqw_domain::replay::REPLAY_ID_HEADER;
use dlqw_lab::broker::{Broker, Letter, PERSISTENT, Route};
use lapin::BasicProperties;
use lapin::message::Delivery;

pub const BODY_BYTES: usize = 1000;

/// Each carries its number as its id and in its body.
pub fn letters(numbers: Range<usize>, routing_key: &str) -> impl Iterator<Item = Letter> {
    numbers.map(move |number| Letter {
        routing_key: routing_key.into(),
        properties: BasicProperties::default()
            .with_message_id(number.to_string().into())
            .with_delivery_mode(PERSISTENT),
        body: body(number),
    })
}

fn body(number: usize) -> Vec<u8> {
    let mut body = format!(r#"{{"number":{number}}}"#).into_bytes();
    body.resize(BODY_BYTES, b' ');
    body
}

/// What the product says.
#[derive(Default)]
pub struct Records {
    /// Every item of every replay by its replay id, with the number of its message.
    pub items: HashMap<String, (usize, Outcome)>,
    /// For each renewal that never finished, how many messages it may have doubled in the source.
    pub at_risk: Vec<usize>,
    /// The number of each row in the vault.
    pub rows: Vec<usize>,
    /// Those of them that are said to be perhaps in a queue as well.
    pub uncertain_rows: Vec<usize>,
    /// The number of each message that a rule says it retried. The discard that it keeps of it is not among the rows.
    pub retried: Vec<usize>,
}

/// What was found.
pub struct Ledger {
    copies: Vec<usize>,
    /// The replay id and number of each message in the target, in order.
    pub arrivals: Vec<(String, usize)>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Balance {
    messages: usize,
    pub uncertain: usize,
    duplicates: usize,
    doubled: usize,
    at_risk: usize,
}

impl Ledger {
    pub fn of(count: usize) -> Self {
        Self { copies: vec![0; count], arrivals: Vec::new() }
    }

    /// Empties both queues into the ledger, and returns how many messages that was.
    pub async fn collect(&mut self, broker: &Broker, route: &Route) -> Result<usize> {
        let mut found = Vec::new();
        broker.drain(&route.dlq, |delivery| found.push(number_of(delivery).map(|number| (number, None)))).await?;
        let arrival = |delivery: &Delivery| Ok((number_of(delivery)?, replay_id_of(delivery)));
        broker.drain(&route.origin, |delivery| found.push(arrival(delivery))).await?;
        let count = found.len();
        for copy in found {
            let (number, replay_id) = copy?;
            self.enter(number, replay_id);
        }
        Ok(count)
    }

    fn enter(&mut self, number: usize, replay_id: Option<String>) {
        self.copies[number] += 1;
        self.arrivals.extend(replay_id.map(|id| (id, number)));
    }

    pub fn enter_rows(&mut self, records: &Records) {
        records.rows.iter().for_each(|&number| self.enter(number, None));
    }

    pub fn missing(&self) -> Vec<usize> {
        (0..self.copies.len()).filter(|&number| self.copies[number] == 0).collect()
    }

    /// Fails unless nothing is lost, the records are true, and they account for every copy too many.
    pub fn balance(&self, records: &Records) -> Result<Balance> {
        let lost = self.missing();
        ensure!(lost.is_empty(), "lost {}", some_of(&lost));

        // An uncertain row, or an uncertain send that did arrive, explains one more copy of its own message.
        let mut excuses = HashMap::<usize, usize>::new();
        records.uncertain_rows.iter().for_each(|number| *excuses.entry(*number).or_default() += 1);
        let (mut arrived, mut retries) = (HashSet::new(), vec![0; self.copies.len()]);
        for (id, number) in &self.arrivals {
            ensure!(arrived.insert(id), "{id} was sent twice");
            if id.starts_with("rule_") {
                retries[*number] += 1;
                continue;
            }
            let (listed, outcome) = records.items.get(id).with_context(|| format!("no plan has the item {id}"))?;
            ensure!(listed == number, "{id} is listed as message {listed}, but was message {number}");
            match outcome {
                Outcome::Uncertain => *excuses.entry(*number).or_default() += 1,
                _ => ensure!(*outcome == Outcome::Sent, "{id} arrived, but is listed as {outcome}"),
            }
        }
        for (id, (_, outcome)) in &records.items {
            ensure!(*outcome != Outcome::Sending, "{id} is still listed as sending");
            ensure!(*outcome != Outcome::Sent || arrived.contains(id), "{id} is listed as sent, but never arrived");
        }

        for (number, arrivals) in retries.into_iter().enumerate() {
            let [said, doubted] =
                [&records.retried, &records.uncertain_rows].map(|list| list.iter().filter(|it| **it == number).count());
            ensure!(
                (said..=said + doubted).contains(&arrivals),
                "a rule retried message {number} {arrivals} times, and says {said}"
            );
        }

        let (mut duplicates, mut doubled) = (0, Vec::new());
        for (number, copies) in self.copies.iter().enumerate() {
            let excused = excuses.get(&number).map_or(0, |&excuses| excuses.min(copies - 1));
            duplicates += excused;
            doubled.extend(std::iter::repeat_n(number, copies - 1 - excused));
        }
        let (renewals, at_risk) = (records.at_risk.len(), records.at_risk.iter().sum());
        ensure!(
            doubled.len() <= at_risk,
            "doubled {} that are not listed as uncertain, and unfinished renewals account for only {at_risk}",
            some_of(&doubled)
        );
        if let Some(same) = doubled.chunk_by(|left, right| left == right).find(|same| same.len() > renewals) {
            bail!("message {} has {} copies too many after {renewals} unfinished renewals", same[0], same.len());
        }
        let uncertain = records.items.values().filter(|(_, outcome)| *outcome == Outcome::Uncertain).count()
            + records.uncertain_rows.len();
        Ok(Balance { messages: self.copies.len(), uncertain, duplicates, doubled: doubled.len(), at_risk })
    }
}

fn number_of(delivery: &Delivery) -> Result<usize> {
    let number = delivery.properties.message_id().as_ref().context("a message has lost its id")?.as_str().parse()?;
    ensure!(delivery.data == body(number), "the body of message {number} has changed");
    Ok(number)
}

/// A replay that lacked one would be listed as sent without having arrived.
fn replay_id_of(delivery: &Delivery) -> Option<String> {
    Some(delivery.properties.headers().as_ref()?.inner().get(REPLAY_ID_HEADER)?.as_long_string()?.to_string())
}

fn some_of(numbers: &[usize]) -> String {
    format!("{} messages, among them {:?}", numbers.len(), &numbers[..numbers.len().min(10)])
}

impl AddAssign for Balance {
    fn add_assign(&mut self, other: Self) {
        self.messages += other.messages;
        self.uncertain += other.uncertain;
        self.duplicates += other.duplicates;
        self.doubled += other.doubled;
        self.at_risk += other.at_risk;
    }
}

impl fmt::Display for Balance {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { messages, uncertain, duplicates, doubled, at_risk } = self;
        write!(formatter, "0 of {messages} lost")?;
        if *uncertain > 0 {
            write!(formatter, "; {duplicates} duplicates, all among the {uncertain} listed as uncertain")?;
        }
        if *at_risk > 0 {
            write!(formatter, "; {doubled} doubled in renewal, of {at_risk} audited as at risk")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use Outcome::*;

    use super::*;

    /// Of two messages. `found` has the replay id of a copy in the target, and "" for one in the source.
    fn balance(found: &[(usize, &str)], items: &[(&str, usize, Outcome)], at_risk: usize) -> Result<Balance> {
        let mut ledger = Ledger::of(2);
        for &(number, id) in found {
            ledger.enter(number, (!id.is_empty()).then(|| id.into()));
        }
        let items = items.iter().map(|&(id, number, outcome)| (id.into(), (number, outcome))).collect();
        ledger.balance(&Records { items, at_risk: vec![at_risk], ..Records::default() })
    }

    #[test]
    fn an_uncertain_send_and_an_unfinished_renewal_each_explain_a_copy() {
        let found = [(0, "a.1"), (0, "b.1"), (1, ""), (1, "")];
        let balance = balance(&found, &[("a.1", 0, Uncertain), ("b.1", 0, Sent)], 1).unwrap();
        assert_eq!(balance, Balance { messages: 2, uncertain: 1, duplicates: 1, doubled: 1, at_risk: 1 });
    }

    #[test]
    fn a_message_may_be_in_the_vault_and_in_a_queue_only_if_its_own_row_is_uncertain() {
        for (uncertain_rows, is_true) in [(vec![0], true), (vec![1], false), (vec![], false)] {
            let records = Records { rows: vec![0, 1], uncertain_rows, ..Records::default() };
            let mut ledger = Ledger::of(2);
            ledger.enter(0, None);
            ledger.enter_rows(&records);
            assert_eq!(ledger.balance(&records).is_ok(), is_true);
        }
    }

    #[test]
    fn a_rule_must_own_up_to_each_retry_and_to_no_other() {
        let cases = [
            (1, vec![0], vec![], true),
            (1, vec![], vec![0], true),
            (1, vec![], vec![], false),
            (1, vec![0, 0], vec![], false),
            (2, vec![0], vec![], false),
        ];
        for (arrivals, retried, uncertain_rows, is_true) in cases {
            let records = Records { retried, rows: uncertain_rows.clone(), uncertain_rows, ..Records::default() };
            let mut ledger = Ledger::of(1);
            (0..arrivals).for_each(|row| ledger.enter(0, Some(format!("rule_a.{row}"))));
            ledger.enter_rows(&records);
            assert_eq!(ledger.balance(&records).is_ok(), is_true);
        }
    }

    #[test]
    fn every_kind_of_untruth_is_caught() {
        let caught = |complaint: &str, found: &[_], items: &[_], at_risk| {
            let error = balance(found, items, at_risk).unwrap_err().to_string();
            assert!(error.contains(complaint), "{error}");
        };
        caught("lost 1", &[(0, "")], &[("a.2", 1, Uncertain)], 9);
        caught("no plan", &[(0, "a.1"), (1, "")], &[], 9);
        caught("but was message 0", &[(0, "a.1"), (1, "")], &[("a.1", 1, Sent)], 9);
        caught("sent twice", &[(0, "a.1"), (0, "a.1"), (1, "")], &[("a.1", 0, Uncertain)], 9);
        caught("arrived, but", &[(0, "a.1"), (1, "")], &[("a.1", 0, NotAttempted)], 9);
        caught("never arrived", &[(0, ""), (1, "")], &[("a.1", 0, Sent)], 9);
        caught("still listed", &[(0, ""), (1, "")], &[("a.1", 0, Sending)], 9);
        caught("doubled 1", &[(0, "a.1"), (0, ""), (1, "")], &[("a.1", 0, Sent)], 0);
        caught("doubled 1", &[(0, ""), (0, ""), (1, "a.2")], &[("a.1", 0, Uncertain), ("a.2", 1, Uncertain)], 0);
        caught("2 copies too many", &[(0, ""), (0, ""), (0, ""), (1, "")], &[], 9);
        caught("doubled 2", &[(0, ""), (0, ""), (1, ""), (1, "")], &[], 1);
    }
}
