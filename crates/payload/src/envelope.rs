//! What Azure Service Bus, or the consumer that gave a message up, says about a dead letter.

use std::borrow::Cow;

use dlqw_domain::message::{
    Message,
    envelope::{self, Envelope},
};

use crate::{
    death,
    explain::error_pattern,
    framework::{Failure, Provenance},
    json::Json,
};

/// Their descriptions are the broker's stock phrases, which tell no failure from another.
const BROKERS_REASONS: [&str; 2] = ["MaxDeliveryCountExceeded", "TTLExpiredException"];

/// The broker knows best where it dead-lettered a message, whatever marks a framework has left on it.
pub(crate) fn locate(message: &Message, provenance: &mut Provenance) {
    // RabbitMQ may have dead-lettered it since an import.
    let Some(envelope) = Envelope::of(message).filter(|_| death::at_origin(message).is_none()) else { return };
    // Service Bus does not say when it gave a message up, and this is the nearest time.
    provenance.failed_at = provenance.failed_at.or(envelope.time(envelope::ENQUEUED_AT));
    if let Some(origin) = envelope.text(envelope::ORIGIN).filter(|origin| death::is_queue_name(origin)) {
        (provenance.origin, provenance.reason, provenance.was_moved) = (Some(origin.into()), None, false);
    }
}

/// Fills in what no framework has said, from the masked headers. Gives the reason, without the ids in it.
pub(crate) fn explain<'a>(message: &Message, headers: Json<'a>, failure: &mut Failure<'a>) -> Option<String> {
    Envelope::of(message)?;
    let text = |name| headers.get(name)?.text().filter(|text| !text.trim().is_empty());
    let reason = text(envelope::REASON_HEADER).map(|reason| error_pattern(&reason));
    let is_stock = reason.as_deref().is_some_and(|reason| BROKERS_REASONS.contains(&reason));
    if !is_stock && failure.exception_type.is_none() && failure.exception_message.is_none() {
        failure.exception_type = reason.clone().map(Cow::Owned);
        failure.exception_message = text(envelope::DESCRIPTION_HEADER);
    }
    reason
}
