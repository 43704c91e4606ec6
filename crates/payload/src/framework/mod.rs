//! What each messaging framework writes on a failed message, and what must be undone to send it back.

mod celery;
mod dramatiq;
mod easynetq;
mod failure;
mod laravel;
mod masstransit;
mod nservicebus;
mod rascal;
pub(crate) mod raw;
mod rebus;
mod sneakers;
mod spring;
mod spring_cloud_stream;
mod symfony;
mod symfony_stamps;
mod wolverine;

use std::borrow::Cow;

use bytes::Bytes;
use chrono::TimeDelta;
use dlqw_domain::{DateTime, message::Message};

pub(crate) use failure::{Failure, Shown};

use crate::death;

/// Those that write on a failure come first: a message keeps the marks of whatever published it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::IntoStaticStr, strum::VariantArray)]
pub enum Framework {
    EasyNetQ,
    Sneakers,
    MassTransit,
    NServiceBus,
    Rebus,
    Wolverine,
    #[strum(serialize = "Spring Cloud Stream")]
    SpringCloudStream,
    #[strum(serialize = "Spring AMQP")]
    SpringAmqp,
    Rascal,
    #[strum(serialize = "Symfony Messenger")]
    Symfony,
    Laravel,
    Celery,
    Dramatiq,
}

impl Framework {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    pub fn name(self) -> &'static str {
        self.into()
    }

    fn conventions(self) -> &'static dyn Conventions {
        match self {
            Self::EasyNetQ => &easynetq::EasyNetQ,
            Self::Sneakers => &sneakers::Sneakers,
            Self::MassTransit => &masstransit::MassTransit,
            Self::NServiceBus => &nservicebus::NServiceBus,
            Self::Rebus => &rebus::Rebus,
            Self::Wolverine => &wolverine::Wolverine,
            Self::SpringCloudStream => &spring_cloud_stream::SpringCloudStream,
            Self::SpringAmqp => &spring::SpringAmqp,
            Self::Rascal => &rascal::Rascal,
            Self::Symfony => &symfony::Symfony,
            Self::Laravel => &laravel::Laravel,
            Self::Celery => &celery::Celery,
            Self::Dramatiq => &dramatiq::Dramatiq,
        }
    }
}

/// Each completes the dry run's "On 12 messages, ...".
pub(crate) type Changes = Vec<&'static str>;

pub(crate) trait Conventions {
    /// Runs on every message, so it must be quick.
    fn recognises(&self, message: &Message) -> bool;

    /// The message as its consumer had it, if the framework wrapped it. What the wrapper said goes in a header.
    fn unwrap(&self, _wrapped: &Message) -> Option<Message> {
        None
    }

    /// Reads the raw message, since no masking rule may change where a replay goes.
    fn route(&self, _message: &Message) -> Route {
        Route::default()
    }

    /// Reads the masked message, so it cannot give away what a rule hides.
    fn failure<'a>(&self, _shown: &Shown<'a>) -> Failure<'a> {
        Failure::default()
    }

    /// Takes off what would make the next try differ from a first one.
    fn reset(&self, _message: &mut Message, _changes: &mut Changes) {}

    /// Whether a message that the framework moved would be moved again.
    fn has_own_way_back(&self, _after_reset: &Message) -> bool {
        true
    }

    /// The path of an object in the body that outlives the framework's own retries, if those drop headers.
    fn lasting_object(&self) -> Option<&'static [&'static str]> {
        None
    }

    fn queue<'a>(&self, _name: &'a str) -> Option<QueueRole<'a>> {
        None
    }

    fn is_encrypted(&self, _message: &Message) -> bool {
        false
    }

    /// Where the framework has a header of its own for it.
    fn content_encoding<'a>(&self, _message: &'a Message) -> Option<&'a [u8]> {
        None
    }

    /// A JSON body with what the framework packed in it opened, for showing.
    fn open_json(&self, _body: &str) -> Option<String> {
        None
    }
}

/// A message that only the broker has written on.
pub(crate) struct NoFramework;

impl Conventions for NoFramework {
    fn recognises(&self, _: &Message) -> bool {
        true
    }
}

/// What a framework says about where a message failed. The `x-death` header fills the gaps.
#[derive(Default)]
pub(crate) struct Route {
    pub origin: Option<String>,
    pub routing_key: Option<Bytes>,
    pub failed_at: Option<DateTime>,
    /// Set if the framework moved the message itself. Any expiry in `x-death` is then one of its retry delays.
    pub moved_because: Option<&'static str>,
}

impl Route {
    fn moved_from(origin: Option<&str>) -> Self {
        Self { origin: origin.map(str::to_owned), moved_because: Some("failed"), ..Self::default() }
    }

    /// For frameworks that address a queue by its name.
    fn keyed_by_origin(self) -> Self {
        Self { routing_key: self.origin.clone().map(Bytes::from), ..self }
    }
}

pub(crate) enum QueueRole<'a> {
    SharedErrors,
    ErrorsOf(&'a str),
    DelayOf(&'a str),
    SharedDelay,
}

/// What a queue's name alone says about it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NamedQueue {
    pub framework: &'static str,
    /// The queue that it serves; `None` if it is shared.
    pub source: Option<String>,
    /// Messages wait here for another try; they are not dead.
    pub is_delay: bool,
}

pub fn queue_by_name(name: &str) -> Option<NamedQueue> {
    Framework::ALL.iter().find_map(|framework| {
        let (source, is_delay) = match framework.conventions().queue(name)? {
            QueueRole::ErrorsOf("") | QueueRole::DelayOf("") => return None,
            QueueRole::SharedErrors => (None, false),
            QueueRole::ErrorsOf(source) => (Some(source.to_owned()), false),
            QueueRole::DelayOf(source) => (Some(source.to_owned()), true),
            QueueRole::SharedDelay => (None, true),
        };
        Some(NamedQueue { framework: framework.name(), source, is_delay })
    })
}

/// The broker's clock and the consumer's may differ by this much.
const CLOCK_SKEW: TimeDelta = TimeDelta::minutes(1);

/// A dead letter with any wrapper taken off.
pub(crate) struct Opened<'a> {
    pub message: Cow<'a, Message>,
    pub framework: Option<Framework>,
    pub conventions: &'static dyn Conventions,
}

/// Where and when a message failed, from all that it says.
pub(crate) struct Provenance {
    pub origin: Option<String>,
    pub reason: Option<String>,
    pub routing_key: Bytes,
    pub failed_at: Option<DateTime>,
    pub was_moved: bool,
    /// Somebody sent it back with the framework's marks still on it, and it has been rejected since.
    pub has_stale_marks: bool,
}

impl<'a> Opened<'a> {
    pub fn new(message: &'a Message) -> Self {
        let framework = Framework::ALL.iter().copied().find(|framework| framework.conventions().recognises(message));
        let conventions = framework.map_or(&NoFramework as &dyn Conventions, Framework::conventions);
        Self { message: conventions.unwrap(message).map_or(Cow::Borrowed(message), Cow::Owned), framework, conventions }
    }

    pub fn provenance(&self) -> Provenance {
        let mut route = self.conventions.route(&self.message);
        route.origin.take_if(|origin| !death::is_queue_name(origin));
        route.routing_key.take_if(|key| key.len() > 255);
        let mut death = death::at_origin(&self.message);
        let rejected_at = death.as_ref().filter(|death| death.is_by_consumer()).and_then(|death| death.time);
        let has_stale_marks = route.failed_at.zip(rejected_at).is_some_and(|(marked, died)| died - marked > CLOCK_SKEW);
        if has_stale_marks {
            route = Route::default();
        }
        let was_moved = route.moved_because.is_some();
        death.take_if(|death| {
            let is_elsewhere = route.origin.as_ref().is_some_and(|origin| origin != death.queue);
            is_elsewhere || (was_moved && !death.is_by_consumer())
        });
        let death = death.as_ref();
        let death_key = death.and_then(|death| death.routing_key);
        let mut provenance = Provenance {
            origin: route.origin.or_else(|| death.map(|death| death.queue.to_owned())),
            reason: route.moved_because.or(death.map(|death| death.reason)).map(str::to_owned),
            routing_key: route.routing_key.unwrap_or_else(|| death_key.unwrap_or(&self.message.routing_key).clone()),
            failed_at: route.failed_at.or(death.and_then(|death| death.time)),
            was_moved,
            has_stale_marks,
        };
        crate::envelope::locate(&self.message, &mut provenance);
        provenance
    }
}
