//! A connection's queues, and the options of each.

use dlqw_api::{Discovery, Problem};
use dlqw_domain::{audit::AuditAction, cause::QueueOptions, role::Role};

use crate::{Actor, App, Result};

pub(crate) fn check_queue_name(field: &str, name: &str) -> Result<()> {
    if (1..=255).contains(&name.len()) && !name.contains('\0') {
        return Ok(());
    }
    Err(Problem::invalid(field, "Expected a queue's name, of 1 to 255 bytes."))
}

impl App {
    pub async fn discover(&self, _: &Actor, connection: &str) -> Result<Discovery> {
        let broker = self.connect(connection).await?.broker;
        let readers = self.store.queue_readers(&broker.site().await?.namespace).await?;
        let mut queues =
            broker.discover(&readers.iter().map(|reader| reader.queue.as_str()).collect::<Vec<_>>()).await?;
        for reader in readers {
            if let Some(queue) = queues.iter_mut().find(|queue| queue.name == reader.queue) {
                queue.depth = queue.depth.map(|ready| ready + reader.held);
                queue.reader = Some(reader.holder);
            }
        }
        queues.sort_by_key(|queue| (queue.role, std::cmp::Reverse(queue.depth)));
        Ok(Discovery { queues })
    }

    pub async fn queue_options(&self, _: &Actor, connection: &str, queue: &str) -> Result<QueueOptions> {
        check_queue_name("queue", queue)?;
        Ok(self.store.queue_options(&self.stored_connection(connection).await?.id, queue).await?)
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
        let id = self.stored_connection(connection).await?.id;
        let mut change = self.store.begin().await?;
        change.set_queue_options(&id, queue, &options).await?;
        change
            .commit(actor.did(AuditAction::QueueOptionsChanged).on_queue(connection, queue).with("options", &options))
            .await?;
        Ok(options)
    }
}
