//! Lists a namespace's entities and their dead-letter queues, and tests a connection to it.

use dlqw_api::{Confidence, ConnectionTest, EndpointTest, Feed, Queue, QueueRole, Stage};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{
    ServiceBus,
    atom::{Description, Lookup},
    entity::{Entity, Part},
    fault::{Fault, Outcome, UNAUTHORIZED},
    wire::Wire,
};
use crate::{Error, Result};

pub const REQUESTS_AT_ONCE: usize = 8;
const NEEDS_MANAGE: &str = "Listing needs the Manage right, or the role Azure Service Bus Data Owner. Without it a \
                            queue can still be opened by its path, such as orders/$DeadLetterQueue.";

pub async fn discover(bus: &ServiceBus) -> Result<Vec<Queue>> {
    let found = match bus.0.address.entity_path.as_deref().map(Entity::parse) {
        Some(only) => match bus.describe(&only).await? {
            Lookup::Found(description) => vec![(only.with(Part::Active), description)],
            Lookup::Missing => Vec::new(),
            Lookup::Hidden => return Ok(rows(&only, None)),
        },
        None => {
            let listed = tokio::try_join!(bus.queues(), bus.topics());
            let (queues, topics) = listed.map_err(|fault| match fault.is(UNAUTHORIZED) {
                true => Error::Refused(format!("{fault} {NEEDS_MANAGE}")),
                false => fault.into(),
            })?;
            queues.into_iter().chain(topics).map(|it| (Entity::parse(&it.name), it)).collect()
        }
    };
    let topics: Vec<_> = found.iter().filter(|(_, it)| it.is_topic).map(|(topic, _)| topic.clone()).collect();
    let subscribed = stream::iter(topics).map(|topic| subscriptions_of(bus, topic));
    let subscribed: Vec<_> = subscribed.buffered(REQUESTS_AT_ONCE).try_concat().await?;

    let all: Vec<_> = found.into_iter().chain(subscribed).collect();
    let mut queues: Vec<_> = all.iter().flat_map(|(entity, description)| rows(entity, Some(description))).collect();
    for queue in queues.iter_mut().filter(|queue| queue.role == QueueRole::Other && queue.queue_type == "queue") {
        let forwards_here = |it: &Description| {
            it.forwards_dead_letters_to.as_ref().is_some_and(|to| to.eq_ignore_ascii_case(&queue.name))
        };
        let forwarders = all.iter().filter(|(_, description)| forwards_here(description));
        queue.feeds = forwarders.map(|(entity, _)| feed(entity, "It forwards its dead letters here.")).collect();
        if !queue.feeds.is_empty() || dlqw_payload::queue_by_name(&queue.name).is_some_and(|named| !named.is_delay) {
            queue.role = QueueRole::DeadLetter;
        }
    }
    Ok(queues)
}

async fn subscriptions_of(bus: &ServiceBus, topic: Entity) -> Outcome<Vec<(Entity, Description)>> {
    let with_path = |it: Description| (Entity { subscription: Some(it.name.clone()), ..topic.clone() }, it);
    Ok(bus.subscriptions(&topic.name).await?.into_iter().map(with_path).collect())
}

fn feed(source: &Entity, reason: &str) -> Feed {
    Feed { source: source.with(Part::Active).to_string(), confidence: Confidence::High, reason: reason.into() }
}

/// The entity, and those of its dead-letter queues that are in use.
fn rows(entity: &Entity, description: Option<&Description>) -> Vec<Queue> {
    let queue_type = match (description, &entity.subscription) {
        (Some(Description { is_topic: true, .. }), _) => "topic",
        (_, Some(_)) => "subscription",
        (_, None) => "queue",
    };
    let is_in_use = |part: &Part| match (part, description) {
        (Part::Active, _) | (Part::DeadLetters, None) => true,
        (Part::DeadLetters, Some(it)) => !it.is_topic && (it.forwards_dead_letters_to.is_none() || it.dead_letters > 0),
        (Part::TransferDeadLetters, _) => description.is_some_and(|it| !it.is_topic && it.transfer_dead_letters > 0),
    };
    let row = |part| Queue {
        name: entity.with(part).to_string(),
        role: if part == Part::Active { QueueRole::Other } else { QueueRole::DeadLetter },
        queue_type: queue_type.into(),
        depth: description.filter(|it| !it.is_topic).map(|it| it.depth(part)),
        feeds: Vec::from_iter((part != Part::Active).then(|| feed(entity, "This is its own dead-letter queue."))),
        ..Default::default()
    };
    [Part::Active, Part::DeadLetters, Part::TransferDeadLetters].into_iter().filter(is_in_use).map(row).collect()
}

pub async fn test(bus: &ServiceBus) -> ConnectionTest {
    let address = &bus.0.address;
    let signing_in = async {
        let wire = Wire::open(bus).await?;
        let authorized = wire.authorize(address.entity_path.as_deref().unwrap_or_default()).await;
        wire.close().await;
        authorized.map(|()| "Service Bus accepted the credentials.".to_owned())
    };
    let listing = async {
        let may_manage = match &address.entity_path {
            Some(path) => !matches!(bus.describe(&Entity::parse(path)).await?, Lookup::Hidden),
            None => bus
                .queues()
                .await
                .map(|_| true)
                .or_else(|fault| if fault.is(UNAUTHORIZED) { Ok(false) } else { Err(fault) })?,
        };
        Ok(if may_manage { "Entities can be listed." } else { NEEDS_MANAGE }.to_owned())
    };
    let (signed_in, listed) = tokio::join!(signing_in, listing);
    let report = |url, outcome: Outcome<String>| {
        let failed_at = outcome.as_ref().err().map(|fault| match fault {
            Fault::Connect { stage, .. } => *stage,
            Fault::Answered { .. } => Stage::Login,
            Fault::Lost(_) => Stage::Protocol,
        });
        EndpointTest { url, failed_at, message: outcome.unwrap_or_else(|fault| fault.to_string()) }
    };
    // To the Atom API a wrong key looks like one without the Manage right.
    let is_misleading = signed_in.is_err() && listed.as_ref().is_ok_and(|said| said == NEEDS_MANAGE);
    let mut endpoints =
        vec![report(format!("sb://{}", address.namespace), signed_in), report(address.management_url.clone(), listed)];
    endpoints.truncate(if is_misleading { 1 } else { 2 });
    ConnectionTest { ok: endpoints.iter().all(|endpoint| endpoint.failed_at.is_none()), endpoints }
}
