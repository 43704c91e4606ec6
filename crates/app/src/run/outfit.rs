//! Makes a message fit to be replayed. The dry run and the run both do it here, so they cannot disagree.

use dlqw_broker::{Outgoing, Sender};
use dlqw_domain::{
    id::PlanId,
    message::Message,
    plan::{Failure, Item},
};
use dlqw_store::StoredPlan;
use parking_lot::Mutex;

use crate::{Result, reading::Place};

const MOST_KNOWN_KEYS: usize = 10_000;

pub(crate) struct Outfitter {
    pub sender: Box<dyn Sender>,
    plan: PlanId,
    target_of_cause: Vec<usize>,
    /// For each target, whether a routing key finds its way back.
    ways_back: Mutex<Vec<foldhash::HashMap<Vec<u8>, bool>>>,
}

pub(crate) struct Outfit {
    pub outgoing: Outgoing,
    pub changes: Vec<&'static str>,
    /// Why it cannot be sent.
    pub failure: Option<Failure>,
    pub has_way_back: bool,
}

impl Outfitter {
    pub async fn open(plan: &StoredPlan, place: &Place, to_send: bool) -> Result<Self> {
        let (targets, manifest) = (plan.targets(), &plan.frozen.manifest);
        let index_of = |cause| {
            let target = manifest.target_of(cause, plan.course.settings.target.as_deref());
            targets.binary_search_by(|known| Some(known.as_str()).cmp(&target)).expect("every cause has a target")
        };
        Ok(Self {
            sender: place.connection.broker.sender(&place.queue, &targets, to_send).await?,
            plan: plan.id().clone(),
            target_of_cause: (0..manifest.causes.len() as u32).map(index_of).collect(),
            ways_back: Mutex::new(vec![Default::default(); targets.len()]),
        })
    }

    pub fn target_of(&self, item: &Item) -> usize {
        self.target_of_cause[item.cause as usize]
    }

    pub fn outfit(&self, number: u32, item: &Item, message: Message) -> Outfit {
        let target = self.target_of(item);
        let dlqw_payload::replay::Prepared { mut message, mut changes, has_own_way_back } =
            dlqw_payload::replay::prepare(message);
        dlqw_payload::replay::mark(&mut message, &self.plan, number);
        let failure = self.sender.adapt(target, &mut message).map(|more| changes.extend(more)).err();
        let has_way_back = has_own_way_back || self.has_way_back(target, &message.routing_key);
        Outfit { outgoing: Outgoing { message, target }, changes, failure, has_way_back }
    }

    fn has_way_back(&self, index: usize, key: &[u8]) -> bool {
        let (target, known) = (&self.sender.targets()[index], &mut self.ways_back.lock()[index]);
        known.get(key).copied().unwrap_or_else(|| {
            // A missing target has its own finding.
            let verdict = target.obstacle == Some(dlqw_broker::Obstacle::Missing) || (target.has_way_back)(key);
            if known.len() < MOST_KNOWN_KEYS {
                known.insert(key.into(), verdict);
            }
            verdict
        })
    }
}
