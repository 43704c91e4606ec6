//! The arguments that name a queue and some of its messages.

use anyhow::{Result, bail, ensure};
use clap::Args;
use dlqw_api::{Inspection, InspectionState, NewInspection, NewVaultInspection};
use dlqw_cli::Client;
use dlqw_domain::{
    cause::Fingerprint,
    id::InspectionId,
    selection::{GroupChoice, Selection},
    vault::Shelf,
};

use crate::{output::Output, progress::Progress, values::number};

#[derive(Args)]
pub struct Source {
    pub connection: String,
    pub queue: String,
    /// Read what is parked in the vault from this queue, instead of the queue
    #[arg(long, conflicts_with_all = ["reuse", "discarded"])]
    vault: bool,
    /// Read what was discarded from this queue and can still be restored
    #[arg(long, conflicts_with = "reuse")]
    discarded: bool,
    /// Use the server's latest snapshot of the queue, if it has one, instead of reading it again
    #[arg(long)]
    reuse: bool,
    /// Use exactly this snapshot
    #[arg(long, value_name = "ID", conflicts_with = "reuse")]
    inspection: Option<InspectionId>,
}

impl Source {
    fn shelf(&self) -> Option<Shelf> {
        self.vault.then_some(Shelf::Parked).or(self.discarded.then_some(Shelf::Discarded))
    }

    /// Neither a snapshot nor the vault was asked for.
    pub fn is_live_queue(&self) -> bool {
        !self.reuse && self.inspection.is_none() && self.shelf().is_none()
    }

    /// An inspection that has read all of the queue, or all that it may.
    pub async fn read(&self, client: &Client) -> Result<Inspection> {
        let (connection, queue) = (self.connection.clone(), self.queue.clone());
        let id = match (&self.inspection, self.shelf()) {
            (Some(id), _) => id.clone(),
            (None, Some(shelf)) => {
                client.start_vault_inspection(&NewVaultInspection { connection, queue, shelf }).await?.id
            }
            (None, None) => client.start_inspection(&NewInspection { connection, queue, reuse: self.reuse }).await?.id,
        };
        let mut progress = Progress::new("Reading");
        let show = |now: &Inspection| progress.update(now.read, now.depth, now.waiting_for.as_deref());
        let inspection = client.follow_inspection(&id, show).await?;
        let Inspection { connection, queue, state, problem, .. } = &inspection;
        let is_of_source = self.inspection.is_none() || (connection, queue) == (&self.connection, &self.queue);
        ensure!(is_of_source, "{id} is a snapshot of another queue: {queue} on {connection}");
        let shelf = inspection.shelf;
        ensure!(
            shelf == self.shelf(),
            "{id} is a snapshot of {}; --vault and --discarded must agree with it",
            place(queue, shelf)
        );
        match (state, problem) {
            (InspectionState::Complete | InspectionState::Partial, _) => Ok(inspection),
            (_, Some(problem)) => Err(problem.clone().into()),
            (_, None) => bail!("the inspection ended as {state}"),
        }
    }
}

/// Where messages are, in words.
pub fn place(queue: &str, shelf: Option<Shelf>) -> String {
    shelf.map_or_else(|| queue.into(), |shelf| format!("{queue} ({shelf} in the vault)"))
}

#[derive(Args)]
#[command(next_help_heading = "Selection (all that was read, if none is given)")]
pub struct Filters {
    /// Only this cause; repeat it for several
    #[arg(long, value_name = "FINGERPRINT", value_delimiter = ',')]
    cause: Vec<Fingerprint>,
    /// Text in the masked message, or an expression such as '$currency = JPY and failed > -15m'
    #[arg(long, value_name = "TEXT", value_parser = not_blank, allow_hyphen_values = true)]
    search: Option<String>,
    /// Only what failed in this queue; repeat it for several
    #[arg(long, value_name = "QUEUE")]
    origin: Vec<String>,
    /// Group by this '#property', '#header' or '$body.path' instead of by cause; repeat it for up to four
    #[arg(long, value_name = "FIELD")]
    pub group_by: Vec<String>,
    /// Merge similar groups into templates with *
    #[arg(long, requires = "group_by")]
    pub merge_similar: bool,
    /// Only the group with this key; repeat it for several
    #[arg(long, value_name = "KEY", requires = "group_by")]
    group: Vec<String>,
    /// Only the message at this position of the --inspection; repeat it for several
    #[arg(long, value_name = "N", requires = "inspection", value_parser = number::<u32>)]
    position: Vec<u32>,
    /// Of those that match, only this many from the head of the queue
    #[arg(long, value_name = "N", value_parser = number::<u32>)]
    first: Option<u32>,
}

/// An unset shell variable must not widen a selection to the whole queue.
pub fn not_blank(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("it is empty; leave it out to select everything") } else { Ok(text.into()) }
}

impl Filters {
    pub fn selection(&self) -> Selection {
        let (by, keys) = (self.group_by.clone(), self.group.clone());
        let choice = (!keys.is_empty()).then_some(GroupChoice { by, merge_similar: self.merge_similar, keys });
        Selection {
            causes: self.cause.clone(),
            search: self.search.clone(),
            origins: self.origin.clone(),
            groups: choice.into_iter().collect(),
            positions: self.position.clone(),
            first: self.first,
            ..Selection::default()
        }
    }

    /// For a command that lists no groups, where a grouping alone would look like a filter and select everything.
    pub fn selection_without_listing(&self) -> Result<Selection> {
        let is_idle = !self.group_by.is_empty() && self.group.is_empty();
        ensure!(!is_idle, "--group-by selects nothing by itself; add --group KEY, as `dlqw inspect` lists them");
        Ok(self.selection())
    }

    /// Passes an answer on, first pointing at the place in the search if that is what the server refused.
    pub fn checked<T>(&self, output: Output, answer: dlqw_cli::Result<T>) -> Result<T> {
        let fault = answer.as_ref().err().and_then(|error| error.problem()?.search_fault_at());
        if let (Some(search), Some(at)) = (&self.search, fault) {
            let before: String = search.chars().take(at.saturating_sub(1)).collect();
            output.hint(&format!("  {search}"));
            output.hint(&format!("  {}^", " ".repeat(crate::output::harmless(&before).chars().count())));
        }
        Ok(answer?)
    }
}
