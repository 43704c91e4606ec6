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
        let parts = serde_json::json!([self.origin, self.reason, self.message_type, self.routing_pattern]);
        Fingerprint(blake3::hash(parts.to_string().as_bytes()).to_hex()[..16].into())
    }

    pub fn title(&self) -> String {
        let subject = match (self.message_type.as_deref(), self.routing_pattern.as_str()) {
            (Some(message_type), "") => message_type.to_owned(),
            (Some(message_type), key) => format!("{message_type} ({key})"),
            (None, "") => "Message".to_owned(),
            (None, key) => key.to_owned(),
        };
        let Some(origin) = &self.origin else { return format!("{subject}, not dead-lettered by the broker") };
        match self.reason.as_deref() {
            Some("rejected") => format!("{subject} rejected in {origin}"),
            Some("expired") => format!("{subject} expired in {origin}"),
            Some("maxlen") => format!("{subject} pushed out of {origin}, which was full"),
            Some("delivery_limit") => format!("{subject} ran out of deliveries in {origin}"),
            _ => format!("{subject} failed in {origin}"),
        }
    }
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
    fn parts_do_not_run_together() {
        let cause = |origin: &str, reason: &str| Cause {
            origin: Some(origin.into()),
            reason: Some(reason.into()),
            ..Cause::default()
        };
        assert_ne!(cause("ab", "c").fingerprint(), cause("a", "bc").fingerprint());
    }
}
