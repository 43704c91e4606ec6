//! A message, as tests make and read it.

use fe2o3_amqp::types::{
    messaging::{
        Body, Data, Message, MessageId, Properties,
        message::__private::{Deserializable, Serializable},
    },
    primitives::{SimpleValue, Value},
};

#[derive(Debug, Clone, PartialEq)]
pub struct Letter(pub Message<Body<Value>>);

impl Letter {
    pub fn new(id: &str, subject: &str, body: impl Into<Vec<u8>>) -> Self {
        let properties = Properties::builder().message_id(id.to_owned()).subject(subject).build();
        let body = Body::Data(vec![Data(body.into().into())].into());
        Self(Message::builder().properties(properties).body(body).build())
    }

    /// With the id `m-N` and the body `{"n":N}`.
    pub fn number(number: u64) -> Self {
        Self::new(&format!("m-{number}"), "OrderPlaced", format!(r#"{{"n":{number}}}"#))
    }

    /// Sets an application property.
    pub fn with(mut self, name: &str, value: impl Into<SimpleValue>) -> Self {
        self.0.application_properties.get_or_insert_default().0.insert(name.into(), value.into());
        self
    }

    pub fn because(self, reason: &str, description: &str) -> Self {
        self.with("DeadLetterReason", reason).with("DeadLetterErrorDescription", description)
    }

    pub fn enqueued_at(self, unix_milliseconds: i64) -> Self {
        self.annotated("x-opt-enqueued-time", Value::Timestamp(unix_milliseconds.into()))
    }

    pub(crate) fn annotated(mut self, name: &str, value: Value) -> Self {
        self.0.message_annotations.get_or_insert_default().0.insert(name.into(), value);
        self
    }

    pub fn id(&self) -> Option<&str> {
        if let MessageId::String(id) = self.0.properties.as_ref()?.message_id.as_ref()? { Some(id) } else { None }
    }

    pub fn subject(&self) -> Option<&str> {
        self.0.properties.as_ref()?.subject.as_deref()
    }

    pub fn session(&self) -> Option<&str> {
        self.0.properties.as_ref()?.group_id.as_deref()
    }

    /// An application property that is text.
    pub fn text(&self, name: &str) -> Option<&str> {
        if let SimpleValue::String(text) = self.0.application_properties.as_ref()?.0.get(name)? {
            Some(text)
        } else {
            None
        }
    }

    pub fn sections(&self) -> Vec<&[u8]> {
        if let Body::Data(sections) = &self.0.body {
            sections.iter().map(|data| &data.0[..]).collect()
        } else {
            Vec::new()
        }
    }

    pub(crate) fn decode(bytes: &[u8]) -> anyhow::Result<Self> {
        Ok(Self(serde_amqp::from_slice::<Deserializable<_>>(bytes)?.0))
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        serde_amqp::to_vec(&Serializable(&self.0)).expect("what was decoded can be encoded")
    }
}
