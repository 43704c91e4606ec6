//! Parks the messages of a raw export, in one transaction.

use std::time::Duration;

use dlqw_api::{Imported, Problem, ProblemKind};
use dlqw_domain::{audit::AuditAction, role::Role, vault::Reason};
use dlqw_store::{Deposit, VaultKey};
use dlqw_triage::raw::Parser;
use futures_util::{Stream, StreamExt};

use crate::{Actor, App, Result, queues::check_queue_name, refused};

const LONGEST_SILENCE: Duration = Duration::from_secs(60);
const WRITE_BYTES: usize = 2 << 20;

impl App {
    pub async fn import<E>(
        &self,
        actor: &Actor,
        (connection, queue): (&str, &str),
        mut file: impl Stream<Item = std::result::Result<impl AsRef<[u8]>, E>> + Unpin,
    ) -> Result<Imported> {
        actor.require(Role::Admin)?;
        check_queue_name("queue", queue)?;
        if !self.config.has_vault {
            return Err(refused("The vault is off, so nothing can be imported."));
        }
        let key = VaultKey { connection: self.connection_for(actor, connection).await?.id, queue: queue.into() };
        let invalid = |why: &str| Problem::new(ProblemKind::Invalid, format!("{why} Nothing was imported."));
        let mut change = self.store.begin().await?;
        change.allow_pauses().await?;

        let (mut parser, mut deposits, mut bytes, mut count) = (Some(Parser::default()), Vec::new(), 0, 0);
        while let Some(mut parsing) = parser.take() {
            let messages = match tokio::time::timeout(LONGEST_SILENCE, file.next()).await {
                Ok(Some(Ok(piece))) => parsing.feed(piece.as_ref()).inspect(|_| parser = Some(parsing)),
                Ok(None) => parsing.finish(),
                _ => return Err(invalid("The upload broke off.")),
            };
            for message in messages.map_err(|why| invalid(&why))? {
                let message = super::pack(&message)?;
                (bytes, count) = (bytes + message.len(), count + 1);
                deposits.push(Deposit { message, reason: Reason::Imported, due_in: None, item: None });
            }
            if bytes > WRITE_BYTES || parser.is_none() {
                change.park(&key, &std::mem::take(&mut deposits)).await?;
                bytes = 0;
            }
        }
        if change.lock_connection(connection).await?.is_none_or(|now| now.id != key.connection) {
            return Err(refused("The connection was deleted during the import."));
        }
        change
            .commit(actor.did(AuditAction::MessagesImported).on_queue(connection, queue).with("count", count))
            .await?;
        Ok(Imported { count })
    }
}
