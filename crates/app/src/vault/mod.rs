//! The vault. It is read and written through the broker interface, so plans treat it like any queue.

mod import;
mod reader;
mod sender;

pub(crate) use reader::{Disposal, VaultReader, remove_labels, replay_reason};
pub(crate) use sender::{Depositor, VaultSender};

use dlqw_api::{Problem, ProblemKind, Vault};
use dlqw_broker::amqp;
use dlqw_domain::{
    audit::{AuditAction, AuditEvent},
    message::Message,
};

use crate::{Actor, App, Result, actor::SYSTEM};

pub(crate) fn pack(message: &Message) -> Result<Vec<u8>> {
    amqp::encode_message(message)
        .ok_or_else(|| Problem::new(ProblemKind::Invalid, "A name in a message is over 255 bytes long."))
}

pub(crate) fn unpack(bytes: Vec<u8>) -> Result<Message> {
    amqp::decode_message(bytes.into()).ok_or_else(|| dlqw_store::Error::Damaged("message").into())
}

impl App {
    pub async fn vault(&self, actor: &Actor) -> Result<Vault> {
        let mut holdings = self.store.holdings().await?;
        holdings.retain(|holding| actor.sees(&holding.connection));
        Ok(Vault { enabled: self.config.has_vault, discard_days: self.config.discard_days, holdings })
    }

    pub(crate) fn discard_seconds(&self) -> u32 {
        self.config.discard_days * 86_400
    }

    /// Says whether there were any.
    pub(crate) async fn erase_old_discards(&self) -> Result<bool> {
        let mut change = self.store.begin().await?;
        let count = change.erase_old_discards().await?;
        if count > 0 {
            change.commit(AuditEvent::new(SYSTEM, AuditAction::MessagesErased).with("count", count)).await?;
        }
        Ok(count > 0)
    }
}
