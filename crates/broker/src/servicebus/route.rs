//! What becomes of a message that is sent to one target. A subscription is reached only through its topic.

use dlqw_domain::{
    message::{
        Message, Value,
        envelope::{self, Envelope},
    },
    plan::Failure,
};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{
    ServiceBus,
    atom::{Description, Lookup},
    discovery::REQUESTS_AT_ONCE,
    entity::Entity,
    fault::Outcome,
    filter::{Filter, Match},
    message::{LONGEST_SHORT, encode, encoded_size},
    value::restored,
};
use crate::Way;

const ORIGINAL_ID_HEADER: &str = "x-dlq-workbench-original-message-id";

pub struct Route {
    pub entity: Entity,
    /// Of the queue or topic that takes the send. `None` for credentials that may not ask.
    pub inlet: Option<Description>,
    subscriptions: Vec<Subscription>,
    /// The subscription that is meant to get the messages. Any other that does is a bystander.
    meant: Option<String>,
    way: Way,
    /// In bytes, as the link to it says.
    pub largest: Option<u64>,
}

struct Subscription {
    description: Description,
    filters: Vec<Filter>,
}

impl Subscription {
    fn is(&self, name: Option<&String>) -> bool {
        name.is_some_and(|name| name.eq_ignore_ascii_case(&self.description.name))
    }

    fn takes(&self, message: &Message) -> Match {
        self.filters.iter().map(|filter| filter.judge(message)).max().unwrap_or(Match::No)
    }
}

async fn with_filters(bus: &ServiceBus, topic: &str, description: Description) -> Outcome<Subscription> {
    Ok(Subscription { filters: bus.filters(topic, &description.name).await?, description })
}

impl Route {
    pub fn unexplored(source: &Entity, entity: Entity, way: Way) -> Self {
        let own = source.subscription.clone().filter(|_| source.name.eq_ignore_ascii_case(&entity.name));
        Self {
            meant: entity.subscription.clone().or(own),
            entity,
            inlet: None,
            subscriptions: Vec::new(),
            way,
            largest: None,
        }
    }

    /// False if the target is known not to exist.
    pub async fn explore(&mut self, bus: &ServiceBus) -> Outcome<bool> {
        let inlet = match bus.describe(&Entity { subscription: None, ..self.entity.clone() }).await? {
            Lookup::Found(inlet) => self.inlet.insert(inlet),
            Lookup::Missing => return Ok(false),
            Lookup::Hidden => return Ok(true),
        };
        if inlet.is_topic {
            let listed = stream::iter(bus.subscriptions(&self.entity.name).await?);
            let explored = listed.map(|it| with_filters(bus, &self.entity.name, it)).buffered(REQUESTS_AT_ONCE);
            self.subscriptions = explored.try_collect().await?;
        }
        let wanted = self.entity.subscription.as_ref();
        Ok((inlet.is_topic || self.way != Way::ToExchange)
            && (wanted.is_none() || self.subscriptions.iter().any(|it| it.is(wanted))))
    }

    pub fn adapt(&self, message: &mut Message) -> Result<Vec<&'static str>, Failure> {
        let (mut changes, properties) = (Vec::new(), &mut message.properties);
        let headers = &mut properties.headers;
        if headers.0.iter().any(|(name, _)| name.len() > LONGEST_SHORT) {
            return Err(Failure::TooLarge);
        }
        if self.way != Way::PutBack
            && headers.remove(envelope::REASON_HEADER).is_some()
                | headers.remove(envelope::DESCRIPTION_HEADER).is_some()
        {
            changes.push("the dead-letter reason and its description are dropped");
        }
        if headers.0.iter().any(|(name, value)| name != envelope::HEADER && restored(value, None).is_none()) {
            changes.push(
                "headers that hold a list, a table or a decimal are dropped, since Service Bus has no place for them",
            );
        }
        // The broker would confirm a repeated id, and then drop the message.
        if self.inlet.as_ref().is_none_or(|inlet| inlet.detects_duplicates)
            && let Some(id) = properties.message_id.replace(super::random_id().into())
        {
            if headers.get(ORIGINAL_ID_HEADER).is_none() {
                headers.set(ORIGINAL_ID_HEADER, Value::Text(id));
            }
            changes.push(match self.inlet {
                Some(_) => "the id is replaced and kept as x-dlq-workbench-original-message-id, since duplicate detection would drop a repeat",
                None => "the id is replaced and kept as x-dlq-workbench-original-message-id, in case the target detects duplicates",
            });
            if let Some((_, Value::Table(envelope))) = headers.0.iter_mut().find(|(name, _)| name == envelope::HEADER) {
                envelope.remove("message_id_type");
            }
        }

        let wanted = self.entity.subscription.as_ref();
        let takers = || self.subscriptions.iter().filter(|it| wanted.is_none() || it.is(wanted));
        let receiver = wanted.and_then(|_| takers().next()).map(|it| &it.description).or(self.inlet.as_ref());
        if receiver.is_some_and(|it| it.requires_session)
            && Envelope::or_empty(message).text(envelope::SESSION).is_none()
        {
            return Err(Failure::NoSession);
        }
        let arrives = match &self.inlet {
            Some(inlet) if inlet.is_topic => takers().map(|it| it.takes(message)).max().unwrap_or(Match::No),
            None if wanted.is_some() => Match::Perhaps,
            _ => Match::Yes,
        };
        match arrives {
            Match::No => return Err(Failure::FilteredOut),
            Match::Perhaps => {
                changes.push("it cannot be told whether a subscription rule matches, so the topic may drop them")
            }
            Match::Yes => {}
        }
        if self.largest.is_some_and(|largest| encoded_size(&encode(message, 0)) > largest) {
            return Err(Failure::TooLarge);
        }
        Ok(changes)
    }

    pub fn bystanders(&self, message: &Message) -> Vec<String> {
        match &self.inlet {
            _ if self.way == Way::ToExchange => Vec::new(),
            None if self.meant.is_some() => {
                vec!["whichever others there are (listing them needs the Manage right)".into()]
            }
            _ => {
                let others = self.subscriptions.iter().filter(|it| !it.is(self.meant.as_ref()));
                others.filter(|it| it.takes(message) != Match::No).map(|it| it.description.name.clone()).collect()
            }
        }
    }
}
