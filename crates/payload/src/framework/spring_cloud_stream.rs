//! Spring Cloud Stream writes Spring AMQP's headers, and sends to `<destination>.<group>.dlq` through the exchange
//! `DLX`, with the consumer's queue as the routing key.

use dlqw_domain::message::Message;

use super::{
    Changes, Conventions, Failure, QueueRole, Route, Shown,
    raw::header,
    spring::{EXCHANGE, SpringAmqp},
};

pub(super) struct SpringCloudStream;

impl Conventions for SpringCloudStream {
    fn recognises(&self, message: &Message) -> bool {
        SpringAmqp.recognises(message) && message.exchange.ends_with(b"DLX")
    }

    fn route(&self, message: &Message) -> Route {
        let route = SpringAmqp.route(message);
        Route { origin: route.origin.or_else(|| consumer_queue(message).map(str::to_owned)), ..route }
    }

    fn failure<'a>(&self, shown: &Shown<'a>) -> Failure<'a> {
        SpringAmqp.failure(shown)
    }

    fn reset(&self, message: &mut Message, changes: &mut Changes) {
        SpringAmqp.reset(message, changes);
    }

    fn queue<'a>(&self, name: &'a str) -> Option<QueueRole<'a>> {
        name.strip_suffix(".dlq").filter(|source| source.contains('.')).map(QueueRole::ErrorsOf)
    }
}

/// The key may have been configured, so it counts only if it is named after the destination, or if our own replay
/// has hidden the destination.
fn consumer_queue(message: &Message) -> Option<&str> {
    let (key, destination) = (str::from_utf8(&message.routing_key).ok()?, header(message, EXCHANGE)?);
    let is_named_after_it = key.strip_prefix(destination).is_some_and(|group| group.starts_with('.'));
    let is_from_replay = destination.starts_with("dlq-workbench.");
    (is_named_after_it || is_from_replay).then_some(key)
}
