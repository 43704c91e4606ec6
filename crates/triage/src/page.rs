//! Lists of messages, and single ones.

use dlqw_api::{MessagePage, MessageQuery, MessageView, Problem};
use dlqw_domain::text::thousands;
use serde_json::value::RawValue;

use crate::{
    Snapshot,
    field::json,
    store::{Facet, Record},
    text::clip,
};

const DEFAULT_LIMIT: u32 = 50;
const HIGHEST_LIMIT: u32 = 5000;
/// A page with content ends with the message that takes it past this.
const CONTENT_BYTES: usize = 16 << 20;
const PREVIEW_BYTES: usize = 200;
const LISTED_TEXT_BYTES: usize = 500;

impl Snapshot {
    pub fn page(&self, query: &MessageQuery) -> Result<MessagePage, Problem> {
        let limit = query.limit.unwrap_or(DEFAULT_LIMIT);
        if limit > HIGHEST_LIMIT {
            let message = format!("A page holds at most {} messages.", thousands(HIGHEST_LIMIT.into()));
            return Err(Problem::invalid("limit", message));
        }
        let selected = self.select(&query.selection)?;
        let view = &selected.view;
        let mut rows = view.set_of(selected.rows.ones().skip(query.offset as usize).take(limit as usize));
        if query.with_content {
            rows = view.take_bytes(view.rows_in(&rows), CONTENT_BYTES);
        }
        Ok(MessagePage { matched: selected.count(), messages: view.read(&rows, |row| show(row, query.with_content)) })
    }

    /// The message with its content. One that has departed can still be looked at.
    pub fn message(&self, position: u32) -> Option<MessageView> {
        let view = self.store.view();
        view.read(&view.set_of([position.checked_sub(1)? as usize]), |record| show(record, true)).pop()
    }
}

pub fn show(record: &Record, with_content: bool) -> MessageView {
    let (Record { row, catalog, .. }, message) = (record, record.message());
    let longest = if with_content { usize::MAX } else { LISTED_TEXT_BYTES };
    let text = |text: Option<&str>| text.map(|text| clip(text, longest).into_owned());
    let content = |json: Option<&str>| RawValue::from_string(json.filter(|_| with_content)?.into()).ok();
    MessageView {
        position: record.position(),
        fingerprint: catalog.fingerprint(row.cause),
        title: catalog.title(row.cause).into(),
        origin: catalog.owned_value(Facet::Origin, row),
        reason: catalog.owned_value(Facet::Reason, row),
        routing_key: message.routing_key().into(),
        message_id: text(message.message_id()),
        correlation_id: text(message.correlation_id()),
        failed_at: message.failed_at,
        size: message.size,
        body_kind: message.body_kind,
        preview: clip(&json::text(message.body_json().unwrap_or_default()), PREVIEW_BYTES).into(),
        attempts: message.attempts,
        replayed_by: message.replay_id().map(|replay| replay.plan),
        framework: message.framework.map(|framework| framework.name().into()),
        message_type: text(message.message_type()),
        exception_type: text(message.exception_type()),
        exception_message: text(message.exception_message()),
        framework_attempts: message.framework_attempts,
        stack_trace: with_content.then(|| message.stack_trace()).flatten().map(String::from),
        properties: content(message.properties_json()),
        headers: content(message.headers_json()),
        body: content(message.body_json()),
    }
}
