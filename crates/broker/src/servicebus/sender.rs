//! A plan's targets on Service Bus.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use async_trait::async_trait;
use dlqw_domain::{message::Message, plan::Failure};
use futures_util::future::BoxFuture;
use tokio::sync::{Mutex, oneshot};
use tokio_util::sync::CancellationToken;

use super::{
    ServiceBus,
    atom::Lookup,
    entity::{Entity, Part},
    fault::{Fault, NOT_FOUND},
    message::encode,
    outlet::{Outlet, Parcel},
    peek::{self, LARGEST_PAGE},
    route::Route,
};
use crate::{Error, Fate, Fates, Load, Obstacle, Outgoing, Result, Sender, Target, Way};

pub struct EntitySender {
    bus: ServiceBus,
    targets: Vec<Target>,
    routes: Vec<Route>,
    tallies: Arc<[Tally]>,
    outlet: Arc<Mutex<Outlet>>,
    /// Ends with the latest send.
    latest: parking_lot::Mutex<Option<oneshot::Receiver<()>>>,
    cut: CancellationToken,
}

/// The broker does not count finished messages. But it counts one as active until then, so an empty target has
/// finished all that we had sent to it.
#[derive(Default)]
struct Tally {
    sent: AtomicU64,
    finished: AtomicU64,
}

impl EntitySender {
    pub async fn open(bus: &ServiceBus, source: &str, targets: &[String], way: Way) -> Result<Self> {
        let mut sender = Self {
            bus: bus.clone(),
            targets: Vec::new(),
            routes: Vec::new(),
            tallies: targets.iter().map(|_| Tally::default()).collect(),
            outlet: Arc::new(Mutex::new(Outlet::new(bus.clone()))),
            latest: Default::default(),
            cut: CancellationToken::new(),
        };
        for (index, queue) in targets.iter().enumerate() {
            let mut route = Route::unexplored(&Entity::parse(source), Entity::parse(queue), way);
            let obstacle = sender.obstacle_on(&mut route).await?;
            sender.routes.push(route);
            let load = if obstacle.is_none() { sender.load(index).await? } else { Some(Load::default()) };
            let obstacle = obstacle.or(load.is_none().then_some(Obstacle::Missing));
            // Every queue and subscription has a dead-letter queue.
            let has_way_back = Box::new(|_: &[u8]| true);
            sender.targets.push(Target {
                queue: queue.clone(),
                obstacle,
                load: load.unwrap_or_default(),
                has_way_back,
            });
        }
        Ok(sender)
    }

    async fn obstacle_on(&self, route: &mut Route) -> Result<Option<Obstacle>> {
        if self.bus.0.address.read_only {
            return Ok(Some(Obstacle::ReadOnly));
        }
        if route.entity.part != Part::Active {
            let fix = "Service Bus takes no sends into a dead-letter queue. Replay the messages, or park them.";
            return Ok(Some(Obstacle::NotWritable(fix.into())));
        }
        if !route.explore(&self.bus).await? {
            return Ok(Some(Obstacle::Missing));
        }
        Ok(match self.outlet.lock().await.link(&route.entity.name).await {
            Ok(link) => {
                route.largest = link.max_message_size();
                None
            }
            Err(fault) if fault.is(NOT_FOUND) => Some(Obstacle::Missing),
            Err(fault @ Fault::Answered { .. }) => Some(Obstacle::NotWritable(format!(
                "{fault} The target must be enabled, and sending needs the Send right or the Data Sender role."
            ))),
            Err(fault) => return Err(fault.into()),
        })
    }

    /// The outer `None` is for a target that is gone, and the inner one for a count that cannot be had.
    async fn active(&self, entity: &Entity, may_describe: bool) -> Result<Option<Option<u64>>> {
        match if may_describe { self.bus.describe(entity).await? } else { Lookup::Hidden } {
            Lookup::Found(description) => return Ok(Some((!description.is_topic).then_some(description.active))),
            Lookup::Missing => return Ok(None),
            Lookup::Hidden => {}
        }
        let mut outlet = self.outlet.lock().await;
        match peek::page(outlet.wire().await?, entity, 0, LARGEST_PAGE).await {
            Ok(page) => Ok(Some(Some(page.len() as u64))),
            Err(fault) if fault.is(NOT_FOUND) => Ok(None),
            Err(Fault::Answered { .. }) => Ok(Some(None)),
            Err(fault) => Err(fault.into()),
        }
    }
}

#[async_trait]
impl Sender for EntitySender {
    fn targets(&self) -> &[Target] {
        &self.targets
    }

    fn adapt(&self, target: usize, message: &mut Message) -> std::result::Result<Vec<&'static str>, Failure> {
        match self.targets[target].obstacle {
            Some(_) => Ok(Vec::new()),
            None => self.routes[target].adapt(message),
        }
    }

    fn bystanders(&self, target: usize, message: &Message) -> Vec<String> {
        match self.targets[target].obstacle {
            Some(_) => Vec::new(),
            None => self.routes[target].bystanders(message),
        }
    }

    /// The broker does not count receivers, so one is assumed. A canary then shows whether there is one.
    async fn load(&self, target: usize) -> Result<Option<Load>> {
        let (Route { entity, inlet, .. }, tally) = (&self.routes[target], &self.tallies[target]);
        let sent = tally.sent.load(Relaxed);
        let active = self.active(entity, inlet.is_some()).await?;
        if active == Some(Some(0)) {
            tally.finished.store(sent, Relaxed);
        }
        Ok(active.map(|active| Load { ready: active.unwrap_or(0), consumers: 1, ..Default::default() }))
    }

    async fn finished_count(&self, target: usize) -> Result<Option<u64>> {
        let Route { entity, inlet, .. } = &self.routes[target];
        let is_topic = entity.subscription.is_none() && inlet.as_ref().is_some_and(|inlet| inlet.is_topic);
        Ok((!is_topic).then(|| self.tallies[target].finished.load(Relaxed)))
    }

    fn send(&self, messages: &[Outgoing]) -> BoxFuture<'static, Fates> {
        let now = chrono::Utc::now().timestamp_millis();
        let wrap = |it: &Outgoing| {
            (it.target, Parcel { path: self.routes[it.target].entity.name.clone(), message: encode(&it.message, now) })
        };
        let (targets, parcels): (Vec<_>, Vec<_>) = messages.iter().map(wrap).unzip();
        let (outlet, cut, tallies, count) =
            (self.outlet.clone(), self.cut.clone(), self.tallies.clone(), messages.len());
        let (ours, ended) = oneshot::channel();
        let before = self.latest.lock().replace(ended);
        let sending = tokio::spawn(async move {
            let (_until_sent, mut fates) = (ours, vec![Fate::Unknown; count]);
            let in_turn = async {
                if let Some(before) = before {
                    _ = before.await;
                }
                outlet.lock().await.send(&parcels, &mut fates).await
            };
            let outcome = tokio::select! {
                biased;
                () = cut.cancelled() => Err(Fault::lost("we stopped waiting for its answers")),
                outcome = in_turn => outcome,
            };
            if outcome.is_err() {
                // Later sends would overtake what is unknown here.
                cut.cancel();
            }
            for (target, _) in targets.iter().zip(&fates).filter(|(_, fate)| **fate == Fate::Safe) {
                tallies[*target].sent.fetch_add(1, Relaxed);
            }
            (fates, outcome.err().map(Error::from))
        });
        Box::pin(async move {
            sending
                .await
                .unwrap_or_else(|error| (vec![Fate::Unknown; count], Some(Error::Unavailable(error.to_string()))))
        })
    }

    fn is_blocked(&self) -> bool {
        false
    }

    fn cut(&self) {
        self.cut.cancel();
    }

    async fn close(&self) {
        self.cut.cancel();
        self.outlet.lock().await.close().await;
    }
}

impl Drop for EntitySender {
    fn drop(&mut self) {
        self.cut.cancel();
    }
}
