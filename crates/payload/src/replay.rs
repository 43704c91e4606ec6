//! A dead letter as it must be sent back.

use std::borrow::Cow;

use dlqw_domain::{
    mask::syntax::quoted,
    message::{Message, Value},
    replay::{self, ATTEMPTS_HEADER, REPLAY_ID_HEADER, ReplayId},
};

use crate::{
    death,
    framework::{Opened, raw},
};

pub struct Prepared {
    /// Its routing key is the one that its origin first saw.
    pub message: Message,
    /// Each completes the dry run's "On 12 messages, ...".
    pub changes: Vec<&'static str>,
    /// The framework itself moves a second failure to its error queue.
    pub has_own_way_back: bool,
}

pub fn prepare(message: Message) -> Prepared {
    let opened = Opened::new(&message);
    let (provenance, conventions, (attempts, _)) = (opened.provenance(), opened.conventions, opened.marks());
    let mut message = match opened.message {
        Cow::Owned(unwrapped) => unwrapped,
        Cow::Borrowed(_) => message,
    };
    message.routing_key = provenance.routing_key;

    let mut changes = Vec::new();
    conventions.reset(&mut message, &mut changes);
    if conventions.lasting_object().is_some() {
        changes.push("the replay's id and count are also written into the body, since retries drop headers");
    }
    if attempts > replay::attempts(&message) {
        message.properties.headers.set(ATTEMPTS_HEADER, Value::I64(attempts.into()));
    }
    let headers = &mut message.properties.headers;
    if headers.get(death::HEADER).is_some_and(|header| !death::is_well_formed(header)) {
        headers.remove(death::HEADER);
        changes.push("a malformed x-death header is dropped");
    }
    let has_own_way_back = provenance.was_moved && conventions.has_own_way_back(&message);
    Prepared { message, changes, has_own_way_back }
}

/// Adds our two headers to a prepared message, and copies them to the body where its framework would lose them.
pub fn mark(message: &mut Message, plan: &impl std::fmt::Display, item: u32) {
    replay::mark(message, plan, item);
    if let Some(path) = Opened::new(message).conventions.lasting_object() {
        let (id, attempts) = (quoted(&format!("{plan}.{item}")), replay::attempts(message).to_string());
        raw::edit_body(message, path, &[], &[(REPLAY_ID_HEADER, &id), (ATTEMPTS_HEADER, &attempts)]);
    }
}

/// How often we have replayed a message, and the last such send, even if a framework has wrapped it since.
pub fn marks(message: &Message) -> (u32, Option<ReplayId>) {
    Opened::new(message).marks()
}

impl Opened<'_> {
    pub(crate) fn marks(&self) -> (u32, Option<ReplayId>) {
        let in_headers = (replay::attempts(&self.message), ReplayId::of(&self.message));
        let in_body = || {
            let object = raw::body_object(&self.message, self.conventions.lasting_object()?)?;
            let [id, attempts] = object.pick([REPLAY_ID_HEADER, ATTEMPTS_HEADER]);
            Some((attempts?.number::<u32>()?.min(i32::MAX as u32), replay_id(&id?.text()?)))
        };
        in_body().filter(|(attempts, _)| *attempts > in_headers.0).unwrap_or(in_headers)
    }
}

pub(crate) fn replay_id(text: &str) -> Option<ReplayId> {
    let (plan, item) = text.split_once('.')?;
    Some(ReplayId { plan: plan.parse().ok()?, item: item.parse().ok()? })
}
