use lapin::{
    BasicProperties,
    message::Delivery,
    types::{AMQPValue, FieldTable},
};
use serde_json::{Value, json};

/// A message to publish.
#[derive(Debug, Clone, Default)]
pub struct Letter {
    pub body: Vec<u8>,
    pub properties: BasicProperties,
}

impl Letter {
    pub fn new(body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), properties: BasicProperties::default() }
    }

    pub fn json(body: Value) -> Self {
        Self::new(body.to_string()).with(|properties| properties.with_content_type("application/json".into()))
    }

    /// The body `{"n": number}` and the message id `m-<number>`.
    pub fn number(number: u64) -> Self {
        Self::json(json!({"n": number})).with(|properties| properties.with_message_id(format!("m-{number}").into()))
    }

    pub fn with(self, change: impl FnOnce(BasicProperties) -> BasicProperties) -> Self {
        Self { properties: change(self.properties), ..self }
    }

    /// Replaces its headers.
    pub fn headers(self, headers: Value) -> Self {
        self.with(|properties| properties.with_headers(table(headers)))
    }
}

pub fn numbered(numbers: impl IntoIterator<Item = u64>) -> impl Iterator<Item = Letter> {
    numbers.into_iter().map(Letter::number)
}

/// A message as a consumer got it.
#[derive(Debug, Clone, PartialEq)]
pub struct Received {
    pub exchange: String,
    pub routing_key: String,
    pub properties: BasicProperties,
    pub body: Vec<u8>,
}

impl Received {
    /// The `n` of its JSON body.
    pub fn number(&self) -> u64 {
        serde_json::from_slice::<Value>(&self.body).unwrap()["n"].as_u64().unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&AMQPValue> {
        self.properties.headers().as_ref()?.inner().get(name)
    }

    pub fn text_header(&self, name: &str) -> Option<String> {
        Some(self.header(name)?.as_long_string()?.to_string())
    }
}

impl From<&Delivery> for Received {
    fn from(delivery: &Delivery) -> Self {
        Self {
            exchange: delivery.exchange.to_string(),
            routing_key: delivery.routing_key.to_string(),
            properties: delivery.properties.clone(),
            body: delivery.data.clone(),
        }
    }
}

/// Their numbers, in the order they came.
pub fn numbers(messages: &[Received]) -> Vec<u64> {
    messages.iter().map(Received::number).collect()
}

/// To compare with [`numbers`].
pub fn span(range: std::ops::Range<u64>) -> Vec<u64> {
    range.collect()
}

/// A JSON object as AMQP arguments or headers.
pub fn table(object: Value) -> FieldTable {
    let Value::Object(entries) = object else { panic!("{object} is not an object") };
    let mut table = FieldTable::default();
    for (name, value) in entries {
        table.insert(name.into(), field(value));
    }
    table
}

fn field(value: Value) -> AMQPValue {
    match value {
        Value::Null => AMQPValue::Void,
        Value::Bool(flag) => AMQPValue::Boolean(flag),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| AMQPValue::Double(number.as_f64().unwrap()), AMQPValue::LongLongInt)
        }
        Value::String(text) => AMQPValue::LongString(text.into()),
        Value::Array(values) => AMQPValue::FieldArray(values.into_iter().map(field).collect::<Vec<_>>().into()),
        Value::Object(_) => AMQPValue::FieldTable(table(value)),
    }
}
