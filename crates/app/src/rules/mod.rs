//! Rules: making them, previewing them, and the workers' rounds that apply them.

mod judge;
mod retry;
mod round;

use std::collections::BTreeMap;

use dlqw_api::{NewRule, Problem, ReasonCount, Rule, RulePreview};
use dlqw_broker::{Obstacle, Way};
use dlqw_domain::{
    audit::{AuditAction, AuditEvent},
    id::RuleId,
    role::Role,
    rule::RuleSettings,
};
use dlqw_store::random;

use self::judge::{Judge, Ruling};
use crate::{
    Actor, App, Result,
    connections::Connected,
    not_found,
    queues::check_queue_name,
    reading::{Look, Next, Place, Purpose},
    refused,
};

/// A rule acts without approval, so where plans need a second person it takes an admin.
fn require_trust(actor: &Actor, connection: &Connected) -> Result<()> {
    actor.require(if connection.settings.second_approver_above.is_some() { Role::Admin } else { Role::Operator })
}

fn event(actor: &str, action: AuditAction, rule: &Rule) -> AuditEvent {
    AuditEvent::new(actor, action).on_queue(&rule.connection, &rule.queue).with("rule", &rule.id)
}

impl App {
    async fn check_rule(&self, actor: &Actor, request: NewRule) -> Result<(Place, RuleSettings)> {
        actor.require(Role::Operator)?;
        let NewRule { connection, queue, mut settings } = request;
        check_queue_name("queue", &queue)?;
        let connection = self.connect_for(actor, &connection).await?;
        require_trust(actor, &connection)?;
        if !self.config.has_vault || connection.settings.read_only {
            return Err(refused("A rule needs the vault, and a connection that is not read-only."));
        }
        for text in [&mut settings.exchange, &mut settings.pause_queue, &mut settings.skip_header, &mut settings.filter]
        {
            *text = text.take().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
        }
        if settings.retries > 100 {
            return Err(Problem::invalid("settings.retries", "Expected 100 at most."));
        }
        judge::check(&settings)?;

        let broker = &connection.broker;
        for (field, name) in [("queue", Some(&queue)), ("settings.pause_queue", settings.pause_queue.as_ref())] {
            if let Some(name) = name
                && !(check_queue_name(field, name).is_ok() && broker.has_queue(name).await?)
            {
                return Err(Problem::invalid(field, format!("There is no queue {name}.")));
            }
        }
        if let Some(exchange) = &settings.exchange {
            let sender = broker.sender(&queue, std::slice::from_ref(exchange), Way::ToExchange, false).await?;
            sender.close().await;
            match sender.targets()[0].obstacle.clone() {
                Some(Obstacle::Missing) => {
                    return Err(Problem::invalid("settings.exchange", format!("There is no exchange {exchange}.")));
                }
                Some(Obstacle::NotWritable(fix)) => return Err(Problem::invalid("settings.exchange", fix)),
                _ => {}
            }
        }
        Ok((Place { connection, queue, shelf: None }, settings))
    }

    pub async fn preview_rule(&self, actor: &Actor, request: NewRule) -> Result<RulePreview> {
        let (place, settings) = self.check_rule(actor, request).await?;
        self.store
            .audit(actor.did(AuditAction::RulePreviewed).on_queue(&place.connection.settings.name, &place.queue))
            .await?;
        let (app, purpose) = (self.clone(), Purpose::of_person("a rule's preview", &actor.name));
        self.detached(async move {
            let look = Look::open(&app, &place, purpose, &|_| ()).await?;
            let preview = app.judge_all(&look, &place, settings).await;
            look.close(preview.is_err()).await?;
            preview
        })
        .await
    }

    async fn judge_all(&self, look: &Look, place: &Place, settings: RuleSettings) -> Result<RulePreview> {
        let mut judge = Judge::new(self, None, settings, place, look.namespace()).await?;
        let mut preview =
            RulePreview { depth: look.reader.facts().depth, read: 0, retried: 0, parked: Vec::new(), planned: 0 };
        let mut parked = BTreeMap::new();
        while let Next::Messages(deliveries) = look.next().await? {
            let (receipts, messages): (Vec<_>, Vec<_>) =
                deliveries.into_iter().map(|it| (it.receipt, it.message)).unzip();
            preview.read += messages.len() as u64;
            for ruling in judge.judge(&messages).await?.0 {
                *match ruling {
                    Ruling::Leave => &mut preview.planned,
                    Ruling::Retry { .. } => &mut preview.retried,
                    Ruling::Park(reason) => parked.entry(reason).or_default(),
                } += 1;
            }
            look.leave(&receipts).await?;
        }
        preview.parked = parked.into_iter().map(|(reason, count)| ReasonCount { reason, count }).collect();
        Ok(preview)
    }

    pub async fn create_rule(&self, actor: &Actor, request: NewRule) -> Result<Rule> {
        let (Place { connection, queue, .. }, settings) = self.check_rule(actor, request).await?;
        let (id, mut change) = (RuleId::from_random(random()), self.store.begin().await?);
        if !change.add_rule(&id, (&connection.id, &queue), &actor.name, &settings).await? {
            return Err(refused(format!("{queue} has a rule already. Remove that first.")));
        }
        let created = actor.did(AuditAction::RuleCreated).on_queue(&connection.settings.name, &queue).with("rule", &id);
        let created = created.with("has_filter", settings.filter.is_some());
        change.commit(created.with("settings", RuleSettings { filter: None, ..settings })).await?;
        self.rule(actor, &id).await
    }

    pub async fn rules(&self, actor: &Actor) -> Result<Vec<Rule>> {
        self.shown_rules(actor, None).await
    }

    async fn rule(&self, actor: &Actor, id: &RuleId) -> Result<Rule> {
        self.shown_rules(actor, Some(id)).await?.pop().ok_or_else(|| not_found(format!("There is no rule {id}.")))
    }

    async fn shown_rules(&self, actor: &Actor, id: Option<&RuleId>) -> Result<Vec<Rule>> {
        let (stored, status) = (self.store.rules(id).await?, self.store.status().await?);
        let obstacle = match status.all_paused_by {
            Some(by) => Some(format!("Everything has been paused by {by}.")),
            None => (status.workers_alive == 0).then(|| "No worker is alive.".to_owned()),
        };
        Ok(stored
            .into_iter()
            .filter(|it| actor.sees(&it.rule.connection))
            .map(|it| Rule { obstacle: obstacle.clone().or(it.rule.obstacle.clone()), ..it.rule })
            .collect())
    }

    pub async fn pause_rule(&self, actor: &Actor, id: &RuleId, paused: bool) -> Result<Rule> {
        actor.require(Role::Operator)?;
        let rule = self.rule(actor, id).await?;
        if !paused {
            require_trust(actor, &self.connect(&rule.connection).await?)?;
        }
        let mut change = self.store.begin().await?;
        change.pause_rule(id, paused).await?;
        change
            .commit(event(&actor.name, if paused { AuditAction::RulePaused } else { AuditAction::RuleResumed }, &rule))
            .await?;
        Ok(Rule { paused, ..rule })
    }

    pub async fn delete_rule(&self, actor: &Actor, id: &RuleId) -> Result<()> {
        actor.require(Role::Operator)?;
        let (rule, mut change) = (self.rule(actor, id).await?, self.store.begin().await?);
        change.remove_rule(id).await?;
        Ok(change
            .commit(event(&actor.name, AuditAction::RuleDeleted, &rule).with("parked_while_waiting", rule.waiting))
            .await?)
    }
}
