//! `GET /masking` and `PUT /masking` (admin) give the [`MaskRules`]. A change ends every open snapshot.

use dlqw_domain::mask::MaskRules;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

/// `POST /masking/preview` (admin) saves nothing and gives a [`MaskPreview`].
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MaskSample {
    pub rules: MaskRules,
    /// A message body, as text.
    pub sample: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MaskPreview {
    /// JSON text.
    pub masked: String,
}

/// `POST /inspections/{id}/messages/{position}/reveal` (admin, audited) reads one message from the broker again.
/// Nothing in it is masked.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct RevealedMessage {
    #[schema(value_type = Object)]
    pub properties: Box<RawValue>,
    #[schema(value_type = Object)]
    pub headers: Box<RawValue>,
    /// The decoded body, where it can be decoded.
    #[schema(value_type = Option<Value>)]
    pub body: Option<Box<RawValue>>,
    /// The body's exact bytes.
    pub body_base64: String,
}
