//! Streams a selection as a file, and removes nothing.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use dlqw_api::{Export, ExportFormat, Problem};
use dlqw_domain::{audit::AuditAction, id::InspectionId, plan::Item, role::Role, text::counted};
use dlqw_triage::raw;
use tokio::sync::mpsc;

use super::Entry;
use crate::{
    Actor, App, Result, compute,
    reading::{Look, Next, Place, Purpose, Wanted},
    refused, vault,
};

/// A raw export holds the queue while it writes, so a reader that stalls is dropped.
const LONGEST_STALL: Duration = Duration::from_secs(30);

/// The file's pieces. An error ends it early.
pub type ExportStream = mpsc::Receiver<Result<Vec<u8>>>;
type Pieces = mpsc::Sender<Result<Vec<u8>>>;

impl App {
    pub async fn export(&self, actor: &Actor, id: &InspectionId, request: Export) -> Result<ExportStream> {
        let Export { format, selection } = request;
        actor.require(if format == ExportFormat::Raw { Role::Admin } else { Role::Operator })?;
        let entry = self.current_inspection(actor, id).await?;
        if !entry.view().state.is_over() {
            return Err(refused("The inspection has not read the queue yet. Wait for it to end."));
        }
        let (source, chosen) = (entry.clone(), selection.clone());
        let count = compute(move || source.snapshot.summary(&chosen)).await??.matched;
        let exported =
            entry.event(actor.did(AuditAction::MessagesExported)).with("format", format).with("count", count);
        let (pieces, stream) = mpsc::channel(4);

        if format == ExportFormat::Raw {
            let (place, items) =
                self.detached(self.clone().confirm_presence(actor.clone(), entry.clone(), selection)).await?;
            self.store.audit(exported).await?;
            let (app, actor) = (self.clone(), actor.clone());
            self.tasks.spawn(async move {
                _ = pieces.send(Ok(raw::header(items.len() as u64))).await;
                if let Err(problem) = app.find_all(&actor, &place, &items, Some(&pieces)).await {
                    entry.is_doubted.store(true, Relaxed);
                    _ = pieces.send_timeout(Err(problem), LONGEST_STALL).await;
                }
            });
        } else {
            self.store.audit(exported).await?;
            tokio::task::spawn_blocking(move || {
                let written =
                    entry.snapshot.export(&selection, format, &mut |piece| pieces.blocking_send(Ok(piece)).is_ok());
                _ = written.map_err(|problem| pieces.blocking_send(Err(problem)));
            });
        }
        Ok(stream)
    }

    /// A file's first line has its count, and an error can only be explained before the file begins. So a source whose
    /// depth has changed is first read once to check.
    async fn confirm_presence(
        self,
        actor: Actor,
        entry: Arc<Entry>,
        selection: dlqw_domain::selection::Selection,
    ) -> Result<(Place, Vec<Item>)> {
        let place =
            Place { connection: self.connect(&entry.place.connection.settings.name).await?, ..entry.place.clone() };
        let (view, is_doubted) = (entry.view(), entry.is_doubted.load(Relaxed));
        let items = compute(move || entry.snapshot.bare_items(&selection)).await??;
        if items.is_empty() {
            return Err(Problem::invalid("selection", "No message matches, so there is nothing to export."));
        }
        let depth = match place.shelf {
            Some(shelf) => Some(self.store.vault_extent(&place.vault_key(), shelf).await?.count),
            None => place.connection.broker.depth(&place.queue).await?,
        };
        if is_doubted || depth != view.depth.and_then(|depth| depth.checked_sub(view.departed)) {
            self.find_all(&actor, &place, &items, None).await?;
        }
        Ok((place, items))
    }

    async fn find_all(&self, actor: &Actor, place: &Place, items: &[Item], pieces: Option<&Pieces>) -> Result<()> {
        let look = Look::open(self, place, Purpose::of_person("an export", &actor.name), &|_| ()).await?;
        let (key, mut wanted) =
            (self.store.message_hash_key(), Wanted::new(items, &Vec::from_iter(1..=items.len() as u32)));
        let writing = async {
            while !wanted.is_empty() && !self.shutdown.is_cancelled() {
                let Next::Messages(deliveries) = look.next().await? else { break };
                let (mut piece, mut receipts) = (Vec::new(), Vec::new());
                for dlqw_broker::Delivery { receipt, mut message } in deliveries {
                    receipts.push(receipt);
                    if wanted.take(&message, &key).is_some() && pieces.is_some() {
                        vault::remove_labels(&mut message);
                        raw::write_line(&message, &mut piece);
                    }
                }
                look.leave(&receipts).await?;
                if let Some(pieces) = pieces.filter(|_| !piece.is_empty()) {
                    pieces
                        .send_timeout(Ok(piece), LONGEST_STALL)
                        .await
                        .map_err(|_| refused("The download stopped."))?;
                }
            }
            Result::Ok(())
        };
        let written = writing.await;
        look.close(written.is_err()).await?;
        written?;
        match wanted.numbers().len() as u64 {
            0 => Ok(()),
            missing => Err(refused(format!(
                "{} of the selection could not be found. Inspect the queue again.",
                counted(missing, "message")
            ))),
        }
    }
}
