//! Makes a message fit for where its plan sends it. The dry run and the run both do it here, so they cannot disagree.

use dlqw_api::Problem;
use dlqw_broker::{Obstacle, Outgoing, Sender, Way};
use dlqw_domain::{
    id::PlanId,
    message::Message,
    patch::Difference,
    plan::{Action, Failure, Item},
    vault::{Reason, Shelf},
};
use dlqw_payload::{edit::Editor, replay};
use dlqw_store::{Lease, StoredPlan};
use parking_lot::Mutex;

use crate::{
    App, Result,
    reading::Place,
    refused,
    vault::{self, Depositor, VaultSender},
};

const MOST_KNOWN_KEYS: usize = 10_000;

pub(crate) struct Outfitter {
    pub sender: Box<dyn Sender>,
    pub action: Action,
    plan: PlanId,
    is_from_vault: bool,
    editor: Option<Editor>,
    /// Takes the originals of a replay from a queue.
    archive: Option<Depositor>,
    /// A message that is lost in its target could be restored.
    is_restorable: bool,
    target_of_cause: Vec<usize>,
    /// For each target, whether a routing key finds its way back.
    ways_back: Mutex<Vec<foldhash::HashMap<Vec<u8>, bool>>>,
}

pub(crate) struct Outfit {
    pub outgoing: Outgoing,
    /// To keep once it is sent.
    pub original: Option<Message>,
    pub changes: Vec<&'static str>,
    /// Why it cannot be sent.
    pub failure: Option<Failure>,
    /// Why the patch does not fit.
    pub misfit: Option<&'static str>,
    pub differences: Option<Vec<Difference>>,
    pub has_way_back: bool,
    /// The subscriptions that would get a copy they are not meant to have.
    pub bystanders: Vec<String>,
}

/// Whether a replay's messages end up on the discarded shelf.
pub(crate) fn keeps_originals(plan: &StoredPlan) -> bool {
    let manifest = &plan.frozen.manifest;
    plan.frozen.shelf.is_some()
        || (!manifest.keeps_nothing && (plan.course.settings.keep_copy || manifest.patch.is_some()))
}

impl Outfitter {
    /// Without a lease it is for a dry run.
    pub async fn open(app: &App, plan: &StoredPlan, place: &Place, lease: Option<&Lease>) -> Result<Self> {
        let (targets, manifest, action) = (plan.targets(), &plan.frozen.manifest, plan.frozen.action);
        let depositor = match action {
            _ if place.shelf.is_some() || manifest.keeps_nothing => None,
            Action::Park => Some((Shelf::Parked, Reason::Parked)),
            Action::Discard => Some((Shelf::Discarded, Reason::Discarded)),
            _ => keeps_originals(plan).then_some((Shelf::Discarded, vault::replay_reason(plan))),
        };
        if depositor.is_some() && !app.config.has_vault {
            return Err(refused("The plan puts messages into the vault, which is off (DLQW_VAULT)."));
        }
        let mut depositor =
            depositor.map(|(shelf, reason)| Depositor::new(app, place.vault_key(), shelf, reason, lease.cloned()));
        let broker = &place.connection.broker;
        let sender = match action {
            Action::Replay => broker.sender(&place.queue, &targets, Way::Replay, lease.is_some()).await?,
            Action::Restore => broker.sender(&place.queue, &targets, Way::PutBack, lease.is_some()).await?,
            _ => Box::new(VaultSender::new(depositor.take(), place)),
        };
        let editor = match &manifest.patch {
            Some(patch) => Some(
                Editor::new(patch, &app.store.mask_rules().await?.0).map_err(|why| Problem::invalid("patch", why))?,
            ),
            None => None,
        };
        let index_of = |cause| {
            let target = manifest.target_of(cause, plan.chosen_target());
            targets.binary_search_by(|known| Some(known.as_str()).cmp(&target)).expect("every cause has a target")
        };
        Ok(Self {
            sender,
            action,
            plan: plan.id().clone(),
            is_from_vault: place.shelf.is_some(),
            editor,
            archive: depositor,
            is_restorable: action != Action::Replay || keeps_originals(plan),
            target_of_cause: (0..manifest.causes.len() as u32).map(index_of).collect(),
            ways_back: Mutex::new(vec![Default::default(); targets.len()]),
        })
    }

    pub fn target_of(&self, item: &Item) -> usize {
        self.target_of_cause[item.cause as usize]
    }

    pub fn outfit(&self, number: u32, item: &Item, mut message: Message, with_differences: bool) -> Outfit {
        if self.is_from_vault {
            vault::remove_labels(&mut message);
        }
        let mut outfit = Outfit {
            original: self.archive.as_ref().map(|_| message.clone()),
            outgoing: Outgoing { message, target: self.target_of(item), number },
            changes: Vec::new(),
            failure: None,
            misfit: None,
            differences: None,
            has_way_back: self.is_restorable,
            bystanders: Vec::new(),
        };
        if self.action == Action::Replay {
            self.prepare_replay(&mut outfit, with_differences);
        }
        let Outgoing { message, target, .. } = &mut outfit.outgoing;
        let adapted = self.sender.adapt(*target, message).map(|more| outfit.changes.extend(more));
        outfit.failure = outfit.misfit.map(|_| Failure::Misfit).or(adapted.err());
        if outfit.failure.is_none() {
            outfit.bystanders = self.sender.bystanders(*target, message);
        }
        outfit.has_way_back = outfit.has_way_back || self.has_way_back(*target, &message.routing_key);
        outfit
    }

    fn prepare_replay(&self, outfit: &mut Outfit, with_differences: bool) {
        let replay::Prepared { mut message, changes, has_own_way_back } =
            replay::prepare(std::mem::take(&mut outfit.outgoing.message));
        if let Some(editor) = &self.editor {
            match editor.apply(message.clone()) {
                Ok(edited) => {
                    outfit.differences = with_differences.then(|| editor.differences(&message, &edited));
                    message = edited;
                }
                Err(why) => outfit.misfit = Some(why),
            }
        }
        replay::mark(&mut message, &self.plan, outfit.outgoing.number);
        (outfit.outgoing.message, outfit.changes) = (message, changes);
        outfit.has_way_back |= has_own_way_back;
    }

    /// Commits the originals of sent messages, each with its number, to the vault.
    pub async fn keep(&self, originals: &[(u32, &Message)]) -> Result<()> {
        match &self.archive {
            Some(archive) if !originals.is_empty() => archive.deposit(originals.iter().copied()).await,
            _ => Ok(()),
        }
    }

    fn has_way_back(&self, index: usize, key: &[u8]) -> bool {
        let (target, known) = (&self.sender.targets()[index], &mut self.ways_back.lock()[index]);
        known.get(key).copied().unwrap_or_else(|| {
            // A missing target has its own finding.
            let verdict = target.obstacle == Some(Obstacle::Missing) || (target.has_way_back)(key);
            if known.len() < MOST_KNOWN_KEYS {
                known.insert(key.into(), verdict);
            }
            verdict
        })
    }
}
