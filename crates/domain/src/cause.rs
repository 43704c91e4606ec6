//! A cause: the messages that failed the same way.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::mask::JsonPath;

/// Stands for a missing value in facets and filters.
pub const NONE: &str = "(none)";

/// Sixteen hex digits that name a cause, whatever else is in the queue.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct Fingerprint(String);

#[derive(Debug, thiserror::Error)]
#[error("expected a fingerprint of 16 hex digits, as an inspection lists it")]
pub struct BadFingerprint;

impl std::str::FromStr for Fingerprint {
    type Err = BadFingerprint;

    fn from_str(text: &str) -> Result<Self, BadFingerprint> {
        let text = text.trim();
        let well_formed = text.len() == 16 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        if well_formed { Ok(Self(text.to_ascii_lowercase())) } else { Err(BadFingerprint) }
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = BadFingerprint;

    fn try_from(text: String) -> Result<Self, BadFingerprint> {
        text.parse()
    }
}

impl std::fmt::Display for Fingerprint {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(&self.0)
    }
}

/// What messages share when they have one cause. Every part is masked already.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Cause {
    /// The queue's exact name, since a replay is sent there.
    pub origin: Option<String>,
    pub reason: Option<String>,
    pub message_type: Option<String>,
    pub exception_type: Option<String>,
    /// The function of the innermost stack frame that is the application's own.
    pub frame: Option<String>,
    /// The error text, with its ids, numbers, times and addresses replaced by `*`.
    pub error: Option<String>,
    /// The routing key, with its ids replaced by `*`. Empty where an exception says more.
    pub routing_pattern: String,
    /// The body's top-level keys, or else its kind. Empty where an exception says more.
    pub body_shape: String,
}

/// How one queue's messages are shown. Both settings read the masked form.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct QueueOptions {
    /// Where in the body the correlation id is, such as `$order.id`.
    pub correlation_id_path: Option<String>,
    /// The header to show as the routing key. A replay still uses the real one.
    pub routing_key_header: Option<String>,
}

impl QueueOptions {
    /// On failure, gives the field and what is wrong with it.
    pub fn validate(&self) -> Result<(), (&'static str, String)> {
        if let Some(path) = &self.correlation_id_path {
            path.parse::<JsonPath>().map_err(|error| ("correlation_id_path", error.to_string()))?;
        }
        match &self.routing_key_header {
            Some(name) if !(1..=255).contains(&name.trim().len()) => {
                Err(("routing_key_header", "a header's name has 1 to 255 bytes".into()))
            }
            _ => Ok(()),
        }
    }
}

impl Cause {
    pub fn fingerprint(&self) -> Fingerprint {
        let Self { origin, reason, message_type, exception_type, frame, error, routing_pattern, body_shape } = self;
        let parts = serde_json::json!([
            origin,
            reason,
            message_type,
            exception_type,
            frame,
            error,
            routing_pattern,
            body_shape
        ]);
        Fingerprint(blake3::hash(parts.to_string().as_bytes()).to_hex()[..16].into())
    }

    pub fn title(&self) -> String {
        let message_type = self.message_type.as_deref().map(short_type);
        let failure = match (self.exception_type.as_deref().map(short_type), &self.error) {
            (Some(exception), Some(error)) => format!("{exception}: {error}"),
            (Some(exception), None) => exception.to_owned(),
            (None, Some(error)) => error.clone(),
            (None, None) => return self.title_without_exception(),
        };
        let key = Some(self.routing_pattern.as_str()).filter(|key| !key.is_empty());
        let place = [
            ("", message_type.or(key)),
            ("at ", self.frame.as_deref().map(short_frame)),
            ("in ", self.origin.as_deref()),
        ];
        let place: Vec<_> = place.iter().filter_map(|(word, name)| Some(format!("{word}{}", (*name)?))).collect();
        if place.is_empty() { failure } else { format!("{failure} ({})", place.join(" ")) }
    }

    fn title_without_exception(&self) -> String {
        let subject = match (self.message_type.as_deref(), self.routing_pattern.as_str()) {
            (Some(message_type), "") => message_type.to_owned(),
            (Some(message_type), key) if message_type != key => format!("{message_type} ({key})"),
            (None, "") => "Message".to_owned(),
            (_, key) => key.to_owned(),
        };
        let title = match (&self.origin, self.reason.as_deref()) {
            (None, _) => format!("{subject}, not dead-lettered by the broker"),
            (Some(origin), Some("rejected")) => format!("{subject} rejected in {origin}"),
            (Some(origin), Some("expired" | "TTLExpiredException")) => format!("{subject} expired in {origin}"),
            (Some(origin), Some("maxlen")) => format!("{subject} pushed out of {origin}, which was full"),
            (Some(origin), Some("delivery_limit" | "MaxDeliveryCountExceeded")) => {
                format!("{subject} ran out of deliveries in {origin}")
            }
            (Some(origin), Some("skipped")) => format!("{subject} had no consumer in {origin}"),
            (Some(origin), _) => format!("{subject} failed in {origin}"),
        };
        if self.body_shape.is_empty() { title } else { format!("{title}: {}", self.body_shape) }
    }
}

/// `System.TimeoutException` as `TimeoutException`. A name in lower case, such as `order.paid`, stays whole.
fn short_type(name: &str) -> &str {
    let last = name.rsplit(['.', '\\', ':']).next().unwrap_or(name);
    if last.starts_with(char::is_uppercase) && !name.contains(['[', '<', ' ']) { last } else { name }
}

/// The class and the method, or the file and the function.
fn short_frame(frame: &str) -> &str {
    let start = frame.rfind(['\\', '/']).or_else(|| frame.rmatch_indices('.').nth(1).map(|(at, _)| at));
    &frame[start.map_or(0, |at| at + 1)..]
}

/// Replaces the ids in a routing key, so that `order.17.paid` and `order.93.paid` are one cause.
pub fn routing_pattern(key: &str) -> String {
    const SEPARATORS: [char; 3] = ['.', '/', ':'];
    let mut pattern = String::with_capacity(key.len());
    for piece in key.split_inclusive(SEPARATORS) {
        let word = piece.trim_end_matches(SEPARATORS);
        let digits = word.bytes().filter(u8::is_ascii_digit).count();
        // `v2`, `s3` and `eu-west-1` are names.
        let is_id = digits >= 3 || (digits > 0 && digits == word.len());
        pattern.push_str(if is_id { "*" } else { word });
        pattern.push_str(&piece[word.len()..]);
    }
    pattern
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_leave_a_routing_key_and_names_stay() {
        assert_eq!(routing_pattern("order.17.paid"), "order.*.paid");
        assert_eq!(routing_pattern("v2.eu-west-1/6f1c2a9e-77b0-4c1d-9d55-0e4f5a6b7c8d"), "v2.eu-west-1/*");
        assert_eq!(routing_pattern(""), "");
    }

    #[test]
    fn a_title_leads_with_the_exception() {
        let cause = Cause {
            origin: Some("billing".into()),
            message_type: Some("Shop.Contracts.OrderPlaced".into()),
            exception_type: Some("System.TimeoutException".into()),
            frame: Some("Shop.Billing.Gateway.Charge".into()),
            error: Some("No answer in *".into()),
            ..Cause::default()
        };
        assert_eq!(cause.title(), "TimeoutException: No answer in * (OrderPlaced at Gateway.Charge in billing)");
    }

    #[test]
    fn parts_do_not_run_together() {
        let cause = |origin: &str, reason: &str| Cause {
            origin: Some(origin.into()),
            reason: Some(reason.into()),
            ..Cause::default()
        };
        assert_ne!(cause("ab", "c").fingerprint(), cause("a", "bc").fingerprint());
    }
}
