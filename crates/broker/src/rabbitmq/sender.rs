//! Sends replays, on a connection of its own, since an alarm blocks a whole connection.

use std::{
    collections::HashSet,
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use bytes::Bytes;
use dlqw_domain::{
    message::{Message, Value},
    plan::Failure,
    replay::REPLAY_ID_HEADER,
};
use futures_util::future::{BoxFuture, try_join};
use parking_lot::Mutex;

use super::{
    RabbitMq,
    outlet::{Outlet, Route, on_own_channel},
    renewal::{Copier, copy_id},
    routing::Topology,
};
use crate::{
    Fate, Fates, Load, Obstacle, Outgoing, QueueLimits, Result, Sender, Target, Way,
    amqp::{self, Connection},
};

const LIMITS_LIFETIME: Duration = Duration::from_secs(2);
const USER_ID_HEADER: &str = "x-dlq-workbench-user-id";
pub const DIRECT_REPLY_TO: &[u8] = b"amq.rabbitmq.reply-to";
/// Headers that the broker or a plugin acts on with every publish, and what dropping each means.
pub const ACTING_HEADERS: [(&str, &str); 3] = [
    ("CC", "the CC header is dropped, as it would route extra copies"),
    ("BCC", "the BCC header is dropped, as it would route extra copies"),
    ("x-deduplication-header", "x-deduplication-header is dropped, as the replay would be taken for a duplicate"),
];

pub struct ReplaySender {
    broker: RabbitMq,
    publishing: Connection,
    /// For questions, which a blocked connection would not answer.
    asking: Connection,
    targets: Vec<Target>,
    outlets: Vec<Option<Outlet>>,
    /// Each target's, and when they were read.
    limits: Mutex<Vec<(Instant, QueueLimits)>>,
    may_impersonate: bool,
    way: Way,
    copier: Copier,
    to_send: bool,
}

fn replay_id(message: &Message) -> Option<&Bytes> {
    message.properties.headers.get(REPLAY_ID_HEADER)?.as_bytes()
}

impl ReplaySender {
    pub async fn open(broker: &RabbitMq, source: &str, targets: &[String], way: Way, to_send: bool) -> Result<Self> {
        let (purposes, login) =
            ([format!("replaying from {source}"), format!("checking for {source}")], &broker.0.address.login.username);
        let (topology, may_impersonate, publishing, asking) = tokio::try_join!(
            broker.management().topology(),
            broker.management().is_impersonator(login),
            broker.connect(&purposes[0]),
            broker.connect(&purposes[1]),
        )?;
        let (broker, outlets, topology) = (broker.clone(), Vec::new(), Arc::new(topology));
        let mut sender = Self {
            broker,
            publishing,
            asking,
            targets: Vec::new(),
            outlets,
            limits: Mutex::default(),
            may_impersonate,
            way,
            copier: Copier::new(login.clone()),
            to_send,
        };
        let queue_names = Arc::new(topology.queues.keys().cloned().collect());
        for queue in targets {
            sender.add_target(source, queue, &topology, &queue_names).await?;
        }
        Ok(sender)
    }

    /// The last known limits stand while the management API does not answer.
    async fn limits(&self, target: usize) -> QueueLimits {
        let (read_at, mut limits) = self.limits.lock()[target];
        if read_at.elapsed() > LIMITS_LIFETIME {
            let management = self.broker.management();
            let reading = try_join(management.queue(&self.targets[target].queue), management.policies());
            if let Ok(Ok((Some(info), (policies, _)))) = tokio::time::timeout(Duration::from_millis(500), reading).await
            {
                limits = policies.settings(&info).limits;
            }
            self.limits.lock()[target] = (Instant::now(), limits);
        }
        limits
    }

    async fn add_target(
        &mut self,
        source: &str,
        queue: &str,
        topology: &Arc<Topology>,
        queue_names: &Arc<HashSet<String>>,
    ) -> Result<()> {
        let known = topology.queues.get(queue).filter(|_| self.way != Way::ToExchange);
        self.targets.push(Target {
            queue: queue.into(),
            obstacle: None,
            load: Load::default(),

            has_way_back: Box::new({
                let (topology, queue) = (topology.clone(), queue.to_owned());
                move |key| !topology.dead_letter_queues(&queue, Some(&String::from_utf8_lossy(key))).is_empty()
            }),
        });
        let index = self.targets.len() - 1;
        self.limits.get_mut().push((Instant::now(), known.map(|(_, settings)| settings.limits).unwrap_or_default()));
        let address = &self.broker.0.address;
        let (mut load, mut outlet) = (None, None);
        let obstacle = match known {
            None if self.way == Way::ToExchange && address.read_only => Some(Obstacle::ReadOnly),
            None if self.way == Way::ToExchange => {
                match Route::through(&self.publishing, queue, &address.login.username).await? {
                    Ok(route) => {
                        outlet = Some(Outlet::open(&self.publishing, route, replay_id).await?);
                        None
                    }
                    Err(obstacle) => Some(obstacle),
                }
            }
            None => Some(Obstacle::Missing),
            Some((info, _)) if info.exclusive => {
                Some(Obstacle::NotWritable("It is exclusive, and ends with its owner. Choose another target.".into()))
            }
            Some(_) => {
                load = self.load(index).await?;
                // A dry run has an exchange of its own, so that removing it disturbs no replay.
                let purpose = format!("{}\n{source}", if self.to_send { "replay" } else { "dry run" });
                match () {
                    _ if load.is_none() => Some(Obstacle::Missing),
                    _ if address.read_only => Some(Obstacle::ReadOnly),
                    _ => match Route::prepare(&self.publishing, &purpose, queue, &address.login.username).await? {
                        Ok(mut route) => {
                            if route.needs_queue_names() {
                                route.set_queue_names(queue_names.clone());
                            }
                            let token = if self.way == Way::PutBack { copy_id } else { replay_id };
                            outlet = Some(Outlet::open(&self.publishing, route, token).await?);
                            None
                        }
                        Err(obstacle) => Some(obstacle),
                    },
                }
            }
        };
        (self.targets[index].obstacle, self.targets[index].load) = (obstacle, load.unwrap_or_default());
        self.outlets.push(outlet);
        Ok(())
    }
}

#[async_trait]
impl Sender for ReplaySender {
    fn targets(&self) -> &[Target] {
        &self.targets
    }

    fn adapt(&self, target: usize, message: &mut Message) -> std::result::Result<Vec<&'static str>, Failure> {
        if self.outlets[target].as_ref().is_some_and(|outlet| outlet.route.would_stray(&message.routing_key)) {
            return Err(Failure::StrayCopy);
        }
        if self.way == Way::PutBack {
            self.copier.make_plain_copy(message);
            return Ok(Vec::new());
        }
        let (properties, login) = (&mut message.properties, &self.broker.0.address.login.username);
        let mut changes = Vec::new();
        changes.extend(
            ACTING_HEADERS.iter().filter_map(|(name, change)| properties.headers.remove(name).and(Some(change))),
        );
        if let Some(user) = properties.user_id.take_if(|user| user != login && !self.may_impersonate) {
            properties.headers.set(USER_ID_HEADER, Value::Text(user));
            changes.push("user_id names another login, so it moves to the header x-dlq-workbench-user-id");
        }
        if properties.reply_to.take_if(|queue| queue.starts_with(DIRECT_REPLY_TO)).is_some() {
            changes.push("reply_to is dropped, as it is a direct reply-to address, which only its owner can use");
        }
        Ok(changes)
    }

    async fn load(&self, target: usize) -> Result<Option<Load>> {
        let (queue, limits) = (&self.targets[target].queue, self.limits(target).await);
        let state = match on_own_channel(&self.asking, async |channel| channel.queue_state(queue).await).await {
            // The same answer comes for a queue whose node is down.
            Err(error) if error.has_code(amqp::NOT_FOUND) && self.broker.management().queue(queue).await?.is_none() => {
                return Ok(None);
            }
            state => state?,
        };
        let mean_size = match limits.max_bytes {
            Some(_) if state.ready > 0 => {
                self.broker.management().queue(queue).await?.and_then(|info| info.mean_size())
            }
            _ => None,
        };
        Ok(Some(Load { ready: state.ready, consumers: state.consumers, mean_size, limits }))
    }

    async fn finished_count(&self, target: usize) -> Result<Option<u64>> {
        let info = self.broker.management().queue(&self.targets[target].queue).await?;
        Ok(info.filter(|info| info.messages.is_some()).map(|info| {
            ["ack", "deliver_no_ack"].iter().filter_map(|name| info.message_stats.0.get(*name)?.as_u64()).sum()
        }))
    }

    fn send(&self, messages: &[Outgoing]) -> BoxFuture<'static, Fates> {
        let mut by_target = vec![(Vec::new(), Vec::new()); self.targets.len()];
        for (place, Outgoing { message, target, .. }) in messages.iter().enumerate() {
            by_target[*target].0.push(place);
            by_target[*target].1.push(message);
        }
        let used = by_target.into_iter().zip(&self.outlets).filter(|((places, _), _)| !places.is_empty());
        let sends: Vec<_> =
            used.filter_map(|((places, messages), outlet)| Some((places, outlet.as_ref()?.send(&messages)))).collect();
        let (mut all, mut first_fault) = (vec![Fate::Failed(Failure::TargetMissing); messages.len()], None);
        Box::pin(async move {
            for (places, send) in sends {
                let (fates, fault) = send.await;
                places.into_iter().zip(fates).for_each(|(place, fate)| all[place] = fate);
                first_fault = first_fault.or(fault);
            }
            (all, first_fault)
        })
    }

    fn is_blocked(&self) -> bool {
        self.publishing.is_blocked()
    }

    fn cut(&self) {
        self.publishing.cut();
    }

    async fn close(&self) {
        for outlet in self.outlets.iter().flatten().filter(|_| !self.to_send) {
            outlet.route.remove(&self.asking).await;
        }
        tokio::join!(self.publishing.close(), self.asking.close());
    }
}
