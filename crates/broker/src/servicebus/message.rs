//! From a Service Bus message to ours, and back. Application properties are the headers, and the subject is also the
//! routing key. All else goes into the envelope.

use bytes::Bytes;
use dlqw_domain::message::{
    self, Message, Table, Value,
    envelope::{self, Envelope},
};
use fe2o3_amqp::types::{
    messaging::{
        self, AmqpSequence, AmqpValue, ApplicationProperties, Body, Data, Footer, Header, MessageAnnotations,
        MessageId, Priority, Properties,
        annotations::{Annotations, OwnedKey},
        message::__private::{Deserializable, Serializable},
    },
    primitives::{LazyValue, SimpleValue, Symbol, Timestamp, Value as Amqp},
};

use super::{
    entity::{Entity, Part},
    value::{restored, restored_map, shown, shown_map, time_text},
};

/// The body stays in its encoding, however deep it is nested.
pub type Wired = messaging::Message<Body<LazyValue>>;

pub const SEQUENCE_NUMBER: &str = "x-opt-sequence-number";
pub const LOCKED_UNTIL: &str = "x-opt-locked-until";
const PARTITION_KEY: &str = "x-opt-partition-key";
/// What the broker says about this one stay in a queue. The others are the sender's.
const BROKERS_OWN: [&str; 5] = [
    LOCKED_UNTIL,
    "x-opt-lock-token",
    "x-opt-enqueue-sequence-number",
    "x-opt-scheduled-enqueue-time",
    "x-opt-partition-id",
];
const DEFERRED: i32 = 1;

const CREATED_AT: &str = "created_at";
const GROUP_SEQUENCE: &str = "group_sequence";
/// Only set for a body that is not plain data.
const BODY_TYPE: &str = "body_type";
const ANNOTATIONS: [&str; 2] = ["annotations", "annotation_types"];
const FOOTER: [&str; 2] = ["footer", "footer_types"];
const MESSAGE_ID: [&str; 2] = ["message_id", "message_id_type"];
const CORRELATION_ID: [&str; 2] = ["correlation_id", "correlation_id_type"];

/// The most that the vault stores of a property or a header's name.
pub const LONGEST_SHORT: usize = 255;
/// The start of the year 9999. An expiry after it stands for none.
const NEVER: i64 = 253_370_764_800_000;

pub struct Peeked {
    pub sequence_number: i64,
    pub is_deferred: bool,
    pub message: Message,
}

pub fn annotation<'a>(message: &'a Wired, name: &str) -> Option<&'a Amqp> {
    message.message_annotations.as_ref()?.0.get(&OwnedKey::from(name))
}

/// The fields of an envelope in the making.
#[derive(Default)]
struct Fields(Table);

impl Fields {
    fn put(&mut self, name: &'static str, value: Option<Value>) {
        self.0.0.extend(value.map(|value| (name.into(), value)));
    }

    fn text(&mut self, name: &'static str, text: Option<String>) {
        self.put(name, text.map(Value::text));
    }

    fn table(&mut self, name: &'static str, table: Table) {
        self.put(name, (!table.0.is_empty()).then_some(Value::Table(table)));
    }

    fn annotations(&mut self, [name, types]: [&'static str; 2], entries: impl IntoIterator<Item = (String, Amqp)>) {
        let (values, kinds) = shown_map(entries);
        self.table(name, values);
        self.table(types, kinds);
    }

    /// Gives the property, or keeps it if it is too long for its usual place.
    fn property(&mut self, name: &'static str, bytes: Option<impl Into<Bytes>>) -> Option<Bytes> {
        let mut bytes = bytes.map(Into::into);
        self.put(name, bytes.take_if(|bytes| bytes.len() > LONGEST_SHORT).map(Value::Text));
        bytes
    }

    fn id(&mut self, [name, type_name]: [&'static str; 2], id: Option<MessageId>) -> Option<Bytes> {
        let (bytes, kind) = match id? {
            MessageId::String(text) => (Bytes::from(text), None),
            MessageId::Binary(bytes) => (bytes.into_vec().into(), Some("binary")),
            MessageId::Ulong(number) => (number.to_string().into(), Some("ulong")),
            MessageId::Uuid(uuid) => (shown(Amqp::Uuid(uuid)).0.as_bytes()?.clone(), Some("uuid")),
        };
        self.put(type_name, kind.map(Value::text));
        self.property(name, Some(bytes))
    }
}

fn named(annotations: Annotations) -> impl Iterator<Item = (String, Amqp)> {
    annotations
        .into_iter()
        .filter_map(|(key, value)| if let OwnedKey::Symbol(name) = key { Some((name.0, value)) } else { None })
}

/// `None` if it is not a message with a sequence number.
pub fn decode(encoded: &[u8], source: &Entity) -> Option<Peeked> {
    let Deserializable::<Wired>(wired) = serde_amqp::from_slice(encoded).ok()?;
    let (header, properties) = (wired.header.unwrap_or_default(), wired.properties.unwrap_or_default());
    let (mut sequence_number, mut is_deferred, mut enqueued_at, mut partition_key) = (None, false, None, None);
    let mut origin = (source.part != Part::Active).then(|| source.with(Part::Active).to_string());
    let mut others = Vec::new();
    for (name, value) in named(wired.message_annotations?.0) {
        match (&*name, value) {
            (SEQUENCE_NUMBER, Amqp::Long(number)) => sequence_number = Some(number),
            ("x-opt-enqueued-time", Amqp::Timestamp(time)) => enqueued_at = Some(time),
            ("x-opt-message-state", state) => is_deferred = state == Amqp::Int(DEFERRED),
            // Set on what was forwarded out of a dead-letter queue. If it has died again since, that counts.
            ("x-opt-deadletter-source", Amqp::String(path)) => {
                origin = origin.or(Some(Entity::parse(&path).with(Part::Active).to_string()));
            }
            (PARTITION_KEY, Amqp::String(key)) => partition_key = Some(key),
            (name, _) if BROKERS_OWN.contains(&name) => {}
            (_, value) => others.push((name, value)),
        }
    }

    let (created_at, expires_at) = (properties.creation_time, properties.absolute_expiry_time);
    // The header cannot hold more than 49 days, so the SDKs prefer the two times.
    let time_to_live = match (&created_at, &expires_at) {
        (_, Some(expiry)) if expiry.milliseconds() >= NEVER => None,
        (Some(creation), Some(expiry)) => Some(expiry.milliseconds().saturating_sub(creation.milliseconds())),
        _ => header.ttl.filter(|ttl| *ttl < u32::MAX).map(i64::from),
    };
    let time_to_live = time_to_live.filter(|milliseconds| *milliseconds > 0);
    let expires_at =
        expires_at.or_else(|| Some(enqueued_at.as_ref()?.milliseconds().saturating_add(time_to_live?).into()));
    let subject = properties.subject.as_deref().unwrap_or_default();
    let routing_key = Bytes::copy_from_slice(&subject.as_bytes()[..subject.floor_char_boundary(LONGEST_SHORT)]);

    let mut fields = Fields::default();
    fields.text(envelope::ORIGIN, origin);
    fields.text(envelope::SEQUENCE_NUMBER, Some(sequence_number?.to_string()));
    for (name, time) in
        [(envelope::ENQUEUED_AT, enqueued_at), (envelope::EXPIRES_AT, expires_at), (CREATED_AT, created_at)]
    {
        fields.text(name, time.as_ref().and_then(time_text));
    }
    fields.text(envelope::SUBJECT, properties.subject);
    fields.text(envelope::SESSION, properties.group_id);
    fields.text(envelope::REPLY_TO_SESSION, properties.reply_to_group_id);
    fields.text(envelope::PARTITION_KEY, partition_key);
    fields.text(envelope::TO, properties.to);
    fields.put(GROUP_SEQUENCE, properties.group_sequence.map(Value::U32));
    fields.annotations(ANNOTATIONS, others);
    fields.annotations(FOOTER, named(wired.footer.unwrap_or_default().0));
    let (body, body_type) = open_body(wired.body)?;
    fields.put(BODY_TYPE, body_type.map(Value::text));
    let application = wired.application_properties.unwrap_or_default().0;
    let (headers, header_types) = shown_map(application.into_iter().map(|(name, value)| (name, value.into())));
    fields.table(envelope::HEADER_TYPES, header_types);

    let mut properties = message::Properties {
        message_id: fields.id(MESSAGE_ID, properties.message_id),
        correlation_id: fields.id(CORRELATION_ID, properties.correlation_id),
        content_type: fields.property("content_type", properties.content_type.map(|symbol| symbol.0)),
        content_encoding: fields.property("content_encoding", properties.content_encoding.map(|symbol| symbol.0)),
        reply_to: fields.property("reply_to", properties.reply_to),
        user_id: fields.property("user_id", properties.user_id.map(|bytes| bytes.into_vec())),
        expiration: time_to_live.map(|milliseconds| milliseconds.to_string().into()),
        delivery_mode: header.durable.then_some(2),
        priority: Some(header.priority.0).filter(|priority| *priority != Priority::default().0),
        headers,
        ..Default::default()
    };
    properties.headers.set(envelope::HEADER, Value::Table(fields.0));
    let message = Message { exchange: Bytes::new(), routing_key, properties, body };
    Some(Peeked { sequence_number: sequence_number?, is_deferred, message })
}

fn open_body(body: Body<LazyValue>) -> Option<(Bytes, Option<&'static str>)> {
    Some(match body {
        Body::Data(sections) => {
            let joined = sections.into_iter().map(|data| data.0.into_vec()).reduce(|all, next| [all, next].concat());
            (joined.unwrap_or_default().into(), None)
        }
        Body::Value(AmqpValue(value)) => {
            let encoded = value.into_bytes();
            match encoded.first()? {
                0xa1 => (encoded.slice(2..), Some("string")),
                0xb1 => (encoded.slice(5..), Some("string")),
                0xa0 => (encoded.slice(2..), Some("binary")),
                0xb0 => (encoded.slice(5..), Some("binary")),
                _ => (encoded, Some("value")),
            }
        }
        Body::Sequence(sections) => {
            let lists: Vec<_> = sections.into_iter().map(|section| section.0).collect();
            (serde_amqp::to_vec(&lists).ok()?.into(), Some("sequence"))
        }
        Body::Empty => (Bytes::new(), Some("none")),
    })
}

fn close_body(body: &[u8], body_type: Option<&str>) -> Body<LazyValue> {
    let value = |value: Amqp| serde_amqp::lazy::to_lazy_value(&value).ok().map(|value| Body::Value(AmqpValue(value)));
    let typed = || match body_type? {
        "string" => value(Amqp::String(str::from_utf8(body).ok()?.into())),
        "binary" => value(Amqp::Binary(body.to_vec().into())),
        "value" => Some(Body::Value(AmqpValue(serde_amqp::from_slice(body).ok()?))),
        "sequence" => {
            let lists: Vec<Vec<LazyValue>> = serde_amqp::from_slice(body).ok()?;
            Some(Body::Sequence(lists.into_iter().map(AmqpSequence).collect()))
        }
        _ => body.is_empty().then_some(Body::Empty),
    };
    typed().unwrap_or_else(|| Body::Data(vec![Data(body.to_vec().into())].into()))
}

fn restored_id(envelope: Envelope, [name, type_name]: [&str; 2], usual: &Option<Bytes>) -> Option<MessageId> {
    let (bytes, kind) = (Bytes::copy_from_slice(envelope.property(name, usual)?), envelope.text(type_name));
    let value = if kind == Some("binary") { Value::Binary(bytes) } else { Value::Text(bytes) };
    match restored(&value, kind)? {
        Amqp::String(text) => Some(MessageId::String(text)),
        Amqp::Binary(bytes) => Some(MessageId::Binary(bytes)),
        Amqp::Ulong(number) => Some(MessageId::Ulong(number)),
        Amqp::Uuid(uuid) => Some(MessageId::Uuid(uuid)),
        _ => None,
    }
}

fn restored_annotations(envelope: Envelope, [name, types]: [&str; 2]) -> Annotations {
    let entries = envelope.get(name).and_then(Value::as_table).map(|values| restored_map(values, envelope.get(types)));
    entries.into_iter().flatten().map(|(name, value)| (OwnedKey::from(name), value)).collect()
}

/// A message from another broker has no envelope, and its routing key serves as the subject.
pub fn subject(message: &Message) -> Option<&str> {
    match Envelope::of(message) {
        Some(envelope) => envelope.text(envelope::SUBJECT),
        None => str::from_utf8(&message.routing_key).ok().filter(|key| !key.is_empty()),
    }
}

/// A time to live starts again at `now`, in Unix milliseconds.
pub fn encode(message: &Message, now: i64) -> Wired {
    let (envelope, ours) = (Envelope::or_empty(message), &message.properties);
    let text = |name| envelope.text(name).map(str::to_owned);
    let property =
        |name, usual| envelope.property(name, usual).map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    let time_to_live = ours.expiration.as_ref().and_then(|text| str::from_utf8(text).ok()?.parse::<i64>().ok());
    let created_at = time_to_live.map(|_| now).or(envelope.time(CREATED_AT).map(|time| time.timestamp_millis()));

    let mut annotations = restored_annotations(envelope, ANNOTATIONS);
    if let Some(key) = text(envelope::PARTITION_KEY) {
        annotations.insert(PARTITION_KEY.into(), Amqp::String(key));
    }
    let footer = restored_annotations(envelope, FOOTER);
    let application = restored_map(&ours.headers, envelope.get(envelope::HEADER_TYPES))
        .filter_map(|(name, value)| Some((name, simple(value)?)));
    Wired {
        header: Some(Header {
            durable: ours.delivery_mode == Some(2),
            priority: ours.priority.map(Priority).unwrap_or_default(),
            ttl: time_to_live.map(|milliseconds| milliseconds.try_into().unwrap_or(u32::MAX)),
            ..Default::default()
        }),
        delivery_annotations: None,
        message_annotations: (!annotations.is_empty()).then_some(MessageAnnotations(annotations)),
        properties: Some(Properties {
            message_id: restored_id(envelope, MESSAGE_ID, &ours.message_id),
            correlation_id: restored_id(envelope, CORRELATION_ID, &ours.correlation_id),
            user_id: envelope.property("user_id", &ours.user_id).map(|bytes| bytes.to_vec().into()),
            to: text(envelope::TO),
            subject: subject(message).map(str::to_owned),
            reply_to: property("reply_to", &ours.reply_to),
            content_type: property("content_type", &ours.content_type).map(Symbol),
            content_encoding: property("content_encoding", &ours.content_encoding).map(Symbol),
            absolute_expiry_time: time_to_live.map(|milliseconds| now.saturating_add(milliseconds).min(NEVER).into()),
            creation_time: created_at.map(Timestamp::from),
            group_id: text(envelope::SESSION),
            group_sequence: envelope.get(GROUP_SEQUENCE).and_then(|number| number.as_integer()?.try_into().ok()),
            reply_to_group_id: text(envelope::REPLY_TO_SESSION),
        }),
        application_properties: Some(ApplicationProperties(application.collect())),
        body: close_body(&message.body, envelope.text(BODY_TYPE)),
        footer: (!footer.is_empty()).then_some(Footer(footer)),
    }
}

fn simple(value: Amqp) -> Option<SimpleValue> {
    match value {
        Amqp::Described(described) => Some(SimpleValue::Described(described)),
        other => other.try_into().ok(),
    }
}

pub fn encoded_size(wired: &Wired) -> u64 {
    serde_amqp::to_vec(&Serializable(wired)).map_or(u64::MAX, |bytes| bytes.len() as u64)
}

#[cfg(test)]
mod tests {
    use serde_amqp::{described::Described, descriptor::Descriptor, lazy::to_lazy_value};

    use super::*;
    use crate::amqp::{decode_message, encode_message};

    const NOW: i64 = 1_700_000_000_000;

    fn full(body: Body<LazyValue>) -> Wired {
        let uri =
            Described { descriptor: Descriptor::Name("com.microsoft:uri".into()), value: Amqp::String("a:b".into()) };
        let application = [
            ("link".to_owned(), SimpleValue::Described(Box::new(uri))),
            ("id".into(), SimpleValue::Uuid([7; 16].into())),
            ("nothing".into(), SimpleValue::Null),
            ("count".into(), SimpleValue::Short(3)),
        ];
        let annotations =
            [("x-opt-jms-msg-type".into(), Amqp::Byte(5)), (PARTITION_KEY.into(), Amqp::String("s".into()))];
        Wired {
            header: Some(Header { durable: true, priority: Priority(9), ttl: Some(u32::MAX), ..Default::default() }),
            delivery_annotations: None,
            message_annotations: Some(MessageAnnotations(annotations.into_iter().collect())),
            properties: Some(Properties {
                message_id: Some(MessageId::Uuid([1; 16].into())),
                user_id: Some(vec![0xff].into()),
                to: Some("to".into()),
                subject: Some("é".repeat(200)),
                reply_to: Some("r".repeat(300)),
                correlation_id: Some(MessageId::Binary(vec![0xff; 300].into())),
                content_type: Some("text/plain".into()),
                content_encoding: Some("identity".into()),
                absolute_expiry_time: Some((NOW + 90 * 86_400_000).into()),
                creation_time: Some(NOW.into()),
                group_id: Some("s".into()),
                group_sequence: Some(2),
                reply_to_group_id: Some("t".into()),
            }),
            application_properties: Some(ApplicationProperties(application.into_iter().collect())),
            body,
            footer: Some(Footer([("sum".into(), Amqp::Ulong(u64::MAX))].into_iter().collect())),
        }
    }

    #[test]
    fn a_message_comes_back_from_the_vault_as_it_was_sent() {
        let lazy = |value: Amqp| to_lazy_value(&value).unwrap();
        let bodies = [
            Body::Data(vec![Data(vec![0, 0xff].into())].into()),
            Body::Value(AmqpValue(lazy(Amqp::String("text".into())))),
            Body::Value(AmqpValue(lazy(Amqp::Binary(vec![1; 300].into())))),
            Body::Value(AmqpValue(lazy(Amqp::List(vec![Amqp::Int(1), Amqp::Null])))),
            Body::Sequence(
                vec![AmqpSequence(vec![lazy(Amqp::Int(1))]), AmqpSequence(vec![lazy(Amqp::Bool(true))])].into(),
            ),
        ];
        for sent in bodies.map(full) {
            let mut stored = sent.clone();
            stored.header.as_mut().unwrap().delivery_count = 10;
            let annotations = &mut stored.message_annotations.as_mut().unwrap().0;
            annotations.insert(SEQUENCE_NUMBER.into(), Amqp::Long(i64::MAX));
            annotations.insert(LOCKED_UNTIL.into(), Amqp::Timestamp(NOW.into()));
            let encoded = serde_amqp::to_vec(&Serializable(stored)).unwrap();
            let peeked = decode(&encoded, &Entity::parse("orders/$DeadLetterQueue")).unwrap();
            assert_eq!(Envelope::or_empty(&peeked.message).text(envelope::ORIGIN), Some("orders"));
            let from_vault = decode_message(encode_message(&peeked.message).unwrap().into()).unwrap();
            assert_eq!(encode(&from_vault, NOW), sent);
        }
    }
}
