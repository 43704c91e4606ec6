//! A connection's queues, and the options of each.

use std::collections::HashMap;

use dlqw_api::{Discovery, Problem, Queue, QueueRole};
use dlqw_domain::{audit::AuditAction, cause::QueueOptions, id::ConnectionId, role::Role};
use futures_util::{
    FutureExt,
    future::{BoxFuture, WeakShared},
};
use parking_lot::Mutex;

use crate::{Actor, App, Result, connections::Connected, survey};

/// Those under way. Whoever asks meanwhile shares the answer, so a team's overviews do not pile up on the broker.
pub(crate) type Discoveries = Mutex<HashMap<ConnectionId, WeakShared<BoxFuture<'static, Result<Discovery>>>>>;

pub(crate) fn check_queue_name(field: &str, name: &str) -> Result<()> {
    if (1..=255).contains(&name.len()) && !name.contains('\0') {
        return Ok(());
    }
    Err(Problem::invalid(field, "Expected a queue's name, of 1 to 255 bytes."))
}

impl App {
    pub async fn discover(&self, actor: &Actor, connection: &str) -> Result<Discovery> {
        let connection = self.connect_for(actor, connection).await?;
        let discovery = {
            let mut under_way = self.discoveries.lock();
            under_way.retain(|_, discovery| discovery.upgrade().is_some_and(|it| it.peek().is_none()));
            under_way.get(&connection.id).and_then(WeakShared::upgrade).unwrap_or_else(|| {
                let (id, fresh) = (connection.id.clone(), self.clone().discover_afresh(connection).boxed().shared());
                under_way.extend(fresh.downgrade().map(|weak| (id, weak)));
                fresh
            })
        };
        discovery.await
    }

    async fn discover_afresh(self, connection: Connected) -> Result<Discovery> {
        let mut queues = self.queues_of(&connection).await?;
        let (mut histories, now) = (self.store.depth_histories(&connection.id).await?, chrono::Utc::now());
        for queue in queues.iter_mut().filter(|queue| queue.role == QueueRole::DeadLetter) {
            let mut history = histories.remove(&queue.name).unwrap_or_default();
            survey::interpret(queue, &mut history, now);
        }
        queues.sort_by_key(|queue| (queue.role, std::cmp::Reverse(queue.depth)));
        Ok(Discovery { queues })
    }

    /// Their depths include what our own readers hold.
    pub(crate) async fn queues_of(&self, Connected { broker, .. }: &Connected) -> Result<Vec<Queue>> {
        let readers = self.store.queue_readers(&broker.site().await?.namespace).await?;
        let mut queues =
            broker.discover(&readers.iter().map(|reader| reader.queue.as_str()).collect::<Vec<_>>()).await?;
        for reader in readers {
            if let Some(queue) = queues.iter_mut().find(|queue| queue.name == reader.queue) {
                queue.depth = queue.depth.map(|ready| ready + reader.held);
                queue.reader = Some(reader.holder);
            }
        }
        Ok(queues)
    }

    pub async fn queue_options(&self, actor: &Actor, connection: &str, queue: &str) -> Result<QueueOptions> {
        check_queue_name("queue", queue)?;
        Ok(self.store.queue_options(&self.connection_for(actor, connection).await?.id, queue).await?)
    }

    pub async fn set_queue_options(
        &self,
        actor: &Actor,
        connection: &str,
        queue: &str,
        options: QueueOptions,
    ) -> Result<QueueOptions> {
        actor.require(Role::Operator)?;
        check_queue_name("queue", queue)?;
        options.validate().map_err(|(field, why)| Problem::invalid(field, why))?;
        let id = self.connection_for(actor, connection).await?.id;
        let mut change = self.store.begin().await?;
        change.set_queue_options(&id, queue, &options).await?;
        change
            .commit(actor.did(AuditAction::QueueOptionsChanged).on_queue(connection, queue).with("options", &options))
            .await?;
        Ok(options)
    }
}
