//! A message as the broker holds it. Names and values are bytes, since nothing makes a publisher send UTF-8.

pub mod envelope;
mod hash;
mod value;

pub use hash::MessageHash;
pub use value::{Table, Value};

use bytes::Bytes;

crate::word_enum! {
    /// What a body holds, once any compression is undone. Whatever can be decoded is shown as masked JSON.
    pub enum BodyKind {
        Json, Empty, BrokenJson, Text, Xml, Form, MessagePack, Cbor, Protobuf, Php,
        Binary, Pickle, JavaObject, Encrypted, Compressed, TooLarge, TooDeep,
    }
}

impl BodyKind {
    /// For people: "2 kB of ...".
    pub fn label(self) -> &'static str {
        match self {
            Self::Json => "JSON",
            Self::Empty => "nothing",
            Self::BrokenJson => "broken JSON",
            Self::Text => "text",
            Self::Xml => "XML",
            Self::Form => "form data",
            Self::MessagePack => "MessagePack",
            Self::Cbor => "CBOR",
            Self::Protobuf => "protobuf",
            Self::Php => "serialized PHP",
            Self::Binary => "binary data",
            Self::Pickle => "pickled Python",
            Self::JavaObject => "serialized Java",
            Self::Encrypted => "encrypted data",
            Self::Compressed => "compressed data that cannot be opened",
            Self::TooLarge => "data too large to decode",
            Self::TooDeep => "data nested too deep to decode",
        }
    }
}

/// Has no `Debug`, so that it cannot reach a log by accident.
#[derive(Clone, Default, PartialEq)]
pub struct Message {
    pub exchange: Bytes,
    pub routing_key: Bytes,
    pub properties: Properties,
    pub body: Bytes,
}

#[derive(Clone, Default, PartialEq)]
pub struct Properties {
    pub content_type: Option<Bytes>,
    pub content_encoding: Option<Bytes>,
    pub headers: Table,
    pub delivery_mode: Option<u8>,
    pub priority: Option<u8>,
    pub correlation_id: Option<Bytes>,
    pub reply_to: Option<Bytes>,
    pub expiration: Option<Bytes>,
    pub message_id: Option<Bytes>,
    pub timestamp: Option<u64>,
    pub message_type: Option<Bytes>,
    pub user_id: Option<Bytes>,
    pub app_id: Option<Bytes>,
    pub cluster_id: Option<Bytes>,
}

impl Properties {
    /// Every property but the headers, by its AMQP name.
    pub fn named(&self) -> impl Iterator<Item = (&'static str, Value)> {
        let text = |property: &Option<Bytes>| property.clone().map(Value::Text);
        let all = [
            ("message_id", text(&self.message_id)),
            ("correlation_id", text(&self.correlation_id)),
            ("type", text(&self.message_type)),
            ("content_type", text(&self.content_type)),
            ("content_encoding", text(&self.content_encoding)),
            ("timestamp", self.timestamp.map(Value::Timestamp)),
            ("delivery_mode", self.delivery_mode.map(Value::U8)),
            ("priority", self.priority.map(Value::U8)),
            ("reply_to", text(&self.reply_to)),
            ("expiration", text(&self.expiration)),
            ("user_id", text(&self.user_id)),
            ("app_id", text(&self.app_id)),
            ("cluster_id", text(&self.cluster_id)),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value?)))
    }
}
