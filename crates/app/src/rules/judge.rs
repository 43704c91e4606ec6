//! What a rule does with each message.

use dlqw_api::Problem;
use dlqw_domain::{
    cause::{Cause, QueueOptions},
    id::RuleId,
    mask::{JsonPath, MaskRules},
    message::{Message, MessageHash},
    plan::Outcome,
    replay::ReplayId,
    rule::RuleSettings,
    selection::Selection,
    vault::Reason,
};
use dlqw_payload::{MaskedMessage, Reader, edit, replay};
use dlqw_triage::{Intake, Snapshot};

use crate::{
    App, Result,
    alerts::{MOST_CAUSES, MetCause},
    reading::Place,
};

pub enum Ruling {
    /// It is in an active plan.
    Leave,
    Park(Reason),
    Retry {
        id: Vec<u8>,
        attempts: u32,
    },
}

pub struct Judge {
    app: App,
    /// `None` in a preview, which has no attempts to remember.
    rule: Option<RuleId>,
    settings: RuleSettings,
    id_path: JsonPath,
    queue: String,
    mask_rules: MaskRules,
    reader: Reader,
    planned: foldhash::HashSet<MessageHash>,
    /// A plan is parking the whole queue.
    all_planned: bool,
    /// Of the messages judged since they were last taken, with their counts.
    causes: foldhash::HashMap<Cause, u64>,
}

fn id_path(settings: &RuleSettings) -> Result<JsonPath> {
    settings.id_path.parse().map_err(|why| Problem::invalid("settings.id_path", format!("{why}.")))
}

fn matching(snapshot: &Snapshot, filter: &str) -> Result<Vec<u32>> {
    let found = snapshot.matching(&Selection { search: Some(filter.into()), ..Default::default() });
    found.map_err(|problem| Problem { field: Some("settings.filter".into()), ..problem })
}

pub fn check(settings: &RuleSettings) -> Result<()> {
    id_path(settings)?;
    settings.filter.iter().try_for_each(|filter| matching(&Snapshot::default(), filter).map(drop))
}

pub fn origin(message: &Message, reader: &mut Reader) -> Option<String> {
    MaskedMessage::new(message, reader).1.origin
}

impl Judge {
    /// The caller has the queue's lease, so no plan takes a message meanwhile.
    pub async fn new(
        app: &App,
        rule: Option<RuleId>,
        settings: RuleSettings,
        place: &Place,
        namespace: &str,
    ) -> Result<Self> {
        let (mut planned, mut all_planned) = (foldhash::HashSet::default(), false);
        for plan in app.store.plans_on(namespace, &place.queue).await?.iter().filter(|plan| plan.state.is_active()) {
            let (items, ledger) = (app.store.bare_items(&plan.frozen).await?.0, app.store.ledger(&plan.frozen).await?);
            all_planned |= plan.frozen.manifest.whole_queue;
            let pending = ledger.numbers(|outcome| outcome == Outcome::NotAttempted);
            planned.extend(pending.filter_map(|number| Some(items.get(number as usize - 1)?.hash)));
        }
        let mask_rules = app.store.mask_rules().await?.0;
        let reader = Reader::new(&mask_rules, &app.store.queue_options(&place.connection.id, &place.queue).await?);
        let (app, queue) = (app.clone(), place.queue.clone());
        let (id_path, causes) = (id_path(&settings)?, Default::default());
        Ok(Self { app, rule, id_path, settings, queue, mask_rules, reader, planned, all_planned, causes })
    }

    pub fn take_causes(&mut self) -> Vec<MetCause> {
        let mut causes = Vec::from_iter(self.causes.drain());
        causes.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let met =
            |(cause, count): (Cause, u64)| MetCause { fingerprint: cause.fingerprint(), title: cause.title(), count };
        causes.into_iter().take(MOST_CAUSES).map(met).collect()
    }

    /// A ruling for each message, and the plans' replays among them.
    pub async fn judge(&mut self, messages: &[Message]) -> Result<(Vec<Ruling>, Vec<ReplayId>)> {
        let key = self.app.store.message_hash_key();
        let matches = match &self.settings.filter {
            Some(filter) => {
                let snapshot = Snapshot::default();
                Intake::new(&self.mask_rules, &QueueOptions::default(), key).add(&snapshot, messages);
                Some(matching(&snapshot, filter)?)
            }
            None => None,
        };
        let mut origins = Vec::new();
        for message in messages {
            let cause = MaskedMessage::new(message, &mut self.reader).1;
            origins.push(cause.origin.clone());
            if self.rule.is_some() {
                *self.causes.entry(cause).or_default() += 1;
            }
        }
        let ids: Vec<_> =
            messages.iter().zip(&origins).map(|(message, origin)| self.id_of(message, origin.as_deref())).collect();
        let remembered = match &self.rule {
            Some(rule) => self.app.store.remembered_attempts(rule, &ids).await?,
            None => Default::default(),
        };

        let (mut rulings, mut returns) = (Vec::new(), Vec::new());
        for (((position, message), id), origin) in (1..).zip(messages).zip(ids).zip(origins) {
            let (attempts, replay_id) = replay::marks(message);
            let attempts = attempts.max(remembered.get(&id).map_or(0, |attempts| *attempts as u32));
            let headers = &message.properties.headers.0;
            let has_header = |name: &String| headers.iter().any(|(key, _)| key.eq_ignore_ascii_case(name.as_bytes()));
            rulings.push(match () {
                _ if self.all_planned || self.planned.contains(&MessageHash::of(message, &key)) => Ruling::Leave,
                _ if replay_id.is_some() => Ruling::Park(Reason::FailedAgain),
                _ if origin.is_none_or(|origin| origin == self.queue) => Ruling::Park(Reason::NotDeadLettered),
                _ if self.settings.skip_header.as_ref().is_some_and(has_header) => Ruling::Park(Reason::SkipHeader),
                _ if self.settings.require_json && !edit::is_json(message) => Ruling::Park(Reason::InvalidJson),
                _ if matches.as_ref().is_some_and(|found| found.binary_search(&position).is_err()) => {
                    Ruling::Park(Reason::OutsideFilter)
                }
                _ if attempts >= self.settings.retries => Ruling::Park(Reason::AttemptsUsedUp),
                _ => Ruling::Retry { id, attempts },
            });
            returns.extend(replay_id);
        }
        Ok((rulings, returns))
    }

    /// Without any id the body stands for one, or a consumer that drops headers would be retried for ever. The origin
    /// counts too, since a message that fails in two queues has its attempts in each.
    fn id_of(&self, message: &Message, origin: Option<&str>) -> Vec<u8> {
        let field = || edit::raw_field(message, &self.id_path).map(Into::into);
        let id = message.properties.message_id.clone().or_else(field).unwrap_or_else(|| message.body.clone());
        self.app.store.hash_id(&[origin.unwrap_or_default().as_bytes(), b"\0", &id].concat())
    }
}
