//! What a card says of a message or a cause: masked titles, correlation ids and counts, and no payload.

use std::sync::Arc;

use dlqw_api::{CardSubject, MessageQuery};
use dlqw_domain::{cause::Fingerprint, mask::MASKED, selection::Selection, text::counted};

use crate::{App, Result, compute, inspections::Entry, not_found};

const LONGEST_TEXT: usize = 500;
const EXAMPLES: u32 = 5;

pub struct Subject {
    pub entry: Arc<Entry>,
    /// Names it among the cards that we remember.
    pub key: String,
    /// What stands in the cards that are about it.
    pub search: Option<String>,
    pub cause: Fingerprint,
    pub name: String,
    pub description: String,
}

fn one_line(text: &str) -> String {
    text.chars().take(LONGEST_TEXT).map(|letter| if letter.is_control() { ' ' } else { letter }).collect()
}

/// A description is Markdown, in which only code is left as it is.
fn code(text: &str) -> String {
    format!("`{}`", one_line(text).replace('`', "'"))
}

/// A masked one would stand for many, and a long one is cut on the card.
fn usable(id: Option<String>) -> Option<String> {
    id.filter(|id| !id.trim().is_empty() && !id.contains(MASKED) && one_line(id) == *id)
}

impl Subject {
    pub async fn of(app: &App, entry: Arc<Entry>, board: &str, about: CardSubject) -> Result<Self> {
        let (app, board) = (app.clone(), board.to_owned());
        compute(move || Self::describe(&app, entry, &board, about)).await?
    }

    fn describe(app: &App, entry: Arc<Entry>, board: &str, about: CardSubject) -> Result<Self> {
        let (view, snapshot) = (entry.view(), &entry.snapshot);
        let missing = || not_found("This inspection has no such message or cause.");
        let (message, cause) = match about {
            CardSubject::Cause(cause) => (None, cause),
            CardSubject::Message(position) => {
                let message = snapshot.message(position).ok_or_else(missing)?;
                let cause = message.fingerprint.clone();
                (Some(message), cause)
            }
        };
        let selection = Selection { causes: vec![cause.clone()], ..Default::default() };
        let examples = snapshot.page(&MessageQuery { selection, limit: Some(EXAMPLES), ..Default::default() })?;
        let first = message.as_ref().or(examples.messages.first()).ok_or_else(missing)?;
        let shown = if message.is_some() { std::slice::from_ref(first) } else { &examples.messages };
        let ids = Vec::from_iter(shown.iter().filter_map(|message| usable(message.correlation_id.clone())));

        let place = format!("{} {}", entry.place.connection.id, view.queue);
        let (name, search, key) = match (&message, ids.first()) {
            (None, _) => (&first.title, Some(cause.to_string()), format!("cause {cause} {place}")),
            (Some(message), Some(id)) => (&message.routing_key, Some(id.clone()), format!("id {id}")),
            (Some(message), None) => {
                (&message.routing_key, None, format!("message {:?}", snapshot.hash_at(message.position)))
            }
        };
        let lines = [
            (!ids.is_empty())
                .then(|| format!("Correlation id: {}", Vec::from_iter(ids.iter().map(|id| code(id))).join(", "))),
            Some(format!("Cause: {}", code(&first.title))),
            // Only on a cause's own card, which is found by it.
            message.is_none().then(|| format!("Fingerprint: {}", code(&cause.to_string()))),
            Some(format!("Queue: {} on {}", code(&view.queue), code(&view.connection))),
            Some(format!(
                "With this cause: {}, of {} read at {}",
                counted(examples.matched, "message"),
                dlqw_domain::text::thousands(view.read),
                view.started_at.format("%Y-%m-%d %H:%M UTC")
            )),
            app.queue_link((&view.connection, &view.queue, view.shelf), Some(&cause))
                .map(|link| format!("[Open in DLQ Workbench]({link})")),
        ];
        let description = Vec::from_iter(lines.into_iter().flatten()).join("\n\n");
        let (name, key) = (format!("DLX {}", one_line(name)), format!("{board} {key}"));
        Ok(Self { entry, key, search, cause, name, description })
    }
}
