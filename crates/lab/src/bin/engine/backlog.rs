//! A seeded backlog of varied dead letters with bodies of about 1 kB: random ids, amounts, addresses and prose,
//! several shapes, secrets to mask, and a third with an exception and its stack trace in the headers.

use dlqw_domain::message::{Message, Table, Value};
use fastrand::Rng;
use serde_json::json;

const BODY_BYTES: usize = 1000;
/// 2027-01-04 00:00 UTC.
const START: u64 = 1_799_020_800;
const QUEUES: [&str; 4] = ["billing", "email", "shipping", "inventory"];
const CURRENCIES: [&str; 5] = ["EUR", "USD", "GBP", "CHF", "SEK"];
const STATES: [&str; 4] = ["placed", "paid", "packed", "returned"];

pub struct Backlog {
    random: Rng,
    vocabulary: Vec<String>,
    sequence: u64,
    /// Gives every message an exception type of its own.
    pub has_endless_causes: bool,
}

impl Backlog {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let vocabulary = (0..5000).map(|_| letters(&mut random, 3..10)).collect();
        Self { random, vocabulary, sequence: 0, has_endless_causes: false }
    }

    pub fn order_id(sequence: u64) -> String {
        format!("ORD-{:08}", 10_000_000 + sequence)
    }

    pub fn message(&mut self) -> Message {
        self.sequence += 1;
        let (queue, state) = (self.pick(&QUEUES), self.pick(&STATES));
        let routing_key = format!("order.{state}");
        let time = START + self.sequence / 20;
        let exception = (self.has_endless_causes || self.random.usize(..3) == 0).then(|| self.exception());
        let is_about_currency = exception.as_ref().is_some_and(|(_, text)| text.contains("exchange rate"));

        let mut message = Message { routing_key: routing_key.clone().into(), ..Default::default() };
        message.body = self.body(state, is_about_currency).into();
        let properties = &mut message.properties;
        properties.message_id = Some(self.uuid().into());
        properties.correlation_id = Some(Self::order_id(self.sequence).into());
        properties.content_type = Some("application/json".into());
        properties.delivery_mode = Some(2);
        properties.timestamp = Some(time);
        properties.headers = death(queue, routing_key, time);
        properties.headers.set("tenant", Value::text(format!("tenant-{}", self.random.u8(..40))));
        if let Some((kind, text)) = exception {
            let trace = stack_trace(&kind, &text, queue);
            properties.headers.set("x-original-exchange", Value::text("orders"));
            properties.headers.set("x-exception-message", Value::text(text));
            properties.headers.set("x-exception-stacktrace", Value::text(trace));
        }
        message
    }

    fn exception(&mut self) -> (String, String) {
        let order = Self::order_id(self.sequence);
        let (kind, text) = match self.random.usize(..4) {
            0 => ("OrderNotFound", format!("Order {order} not found")),
            1 => ("Conversion", "No exchange rate for this currency".into()),
            2 => ("Gateway", format!("HTTP 503 from 10.0.{}.{}", self.random.u8(..), self.random.u8(..))),
            _ => ("Timeout", format!("Timed out after {} ms", self.random.u32(3000..9000))),
        };
        let suffix = if self.has_endless_causes { letters(&mut self.random, 10..11) } else { String::new() };
        (format!("com.shop.{kind}{suffix}Exception"), text)
    }

    fn body(&mut self, state: &str, is_in_yen: bool) -> String {
        let items: Vec<_> = (0..self.random.usize(1..6)).map(|_| self.item()).collect();
        let mut body = json!({
            "eventId": self.uuid(),
            "orderId": Self::order_id(self.sequence),
            "state": state,
            "customer": {
                "id": self.random.u32(..2_000_000),
                "name": self.words(2),
                "email": format!("{}@{}.example", self.words(1), self.words(1)),
                "address": {"street": self.words(2), "number": self.random.u8(1..), "city": self.words(1)},
            },
            "items": items,
            "total": f64::from(self.random.u32(100..500_000)) / 100.0,
            "currency": if is_in_yen { "JPY" } else { self.pick(&CURRENCIES) },
        });
        match self.random.usize(..3) {
            0 => body["payment"] = json!({"card": "4111111111111111", "token": self.uuid(), "attempt": 1}),
            1 => body["shipment"] = json!({"tracking": self.random.u64(..1 << 40), "express": self.random.bool()}),
            _ => body["link"] = format!("https://shop.example/{}?ref={}", self.words(1), self.words(1)).into(),
        }
        let room = BODY_BYTES.saturating_sub(body.to_string().len());
        body["warehouseNote"] = self.words(room / 7).into();
        body["zone"] = json!({"code": self.random.u8(..12)});
        body.to_string()
    }

    fn item(&mut self) -> serde_json::Value {
        json!({
            "sku": format!("SKU-{:05}", self.random.u32(..20_000)),
            "description": self.words(3),
            "quantity": self.random.u8(1..6),
            "unitPrice": f64::from(self.random.u32(100..50_000)) / 100.0,
            "giftWrapped": self.random.bool(),
        })
    }

    /// A few words are common and most are rare, as in any language.
    fn words(&mut self, count: usize) -> String {
        let mut rank = || (self.vocabulary.len() as f64).powf(self.random.f64()) as usize - 1;
        let ranks: Vec<_> = (0..count).map(|_| rank()).collect();
        ranks.iter().map(|rank| self.vocabulary[*rank].as_str()).collect::<Vec<_>>().join(" ")
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn uuid(&mut self) -> String {
        let hex = format!("{:032x}", self.random.u128(..));
        format!("{}-{}-4{}-{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[16..20], &hex[20..])
    }
}

fn letters(random: &mut Rng, lengths: std::ops::Range<usize>) -> String {
    (0..random.usize(lengths)).map(|_| random.lowercase()).collect()
}

fn death(queue: &'static str, routing_key: String, time: u64) -> Table {
    let entry = [
        ("count", Value::I64(1)),
        ("exchange", Value::text("orders")),
        ("queue", Value::text(queue)),
        ("reason", Value::text("rejected")),
        ("routing-keys", Value::Array(vec![Value::text(routing_key)])),
        ("time", Value::Timestamp(time)),
    ];
    Table::from([
        ("x-death", Value::Array(vec![Value::Table(entry.into())])),
        ("x-first-death-exchange", Value::text("orders")),
        ("x-first-death-queue", Value::text(queue)),
        ("x-first-death-reason", Value::text("rejected")),
    ])
}

fn stack_trace(kind: &str, text: &str, queue: &str) -> String {
    format!(
        "{kind}: {text}\n\tat com.shop.{queue}.Handler.handle(Handler.java:57)\n\
         \tat org.springframework.amqp.rabbit.listener.Container.invoke(Container.java:1665)\n\
         \tat java.base/java.lang.Thread.run(Thread.java:1583)\n"
    )
}
