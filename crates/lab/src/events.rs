//! What the shop publishes. Every secret in here is visibly fake, and is there to be masked.

use std::time::Duration;

use chrono::Utc;
use lapin::BasicProperties;
use lapin::types::AMQPValue;
use serde_json::{Value, json};

use crate::broker::{Letter, PERSISTENT, text_table};

pub const SUPPORTED_CURRENCIES: [&str; 3] = ["EUR", "GBP", "USD"];
pub const ORDER_CANCELLED: &str = "OrderCancelled";
pub const RECEIPT: &str = "SendReceipt";

const PRODUCTS: [(&str, &str, u32); 5] = [
    ("MUG-001", "Enamel mug", 1450),
    ("TEA-210", "Green tea, 250 g", 890),
    ("KET-032", "Gooseneck kettle", 6900),
    ("FLT-100", "Paper filters", 420),
    ("GRD-007", "Hand grinder", 11900),
];

pub struct Event {
    pub routing_key: &'static str,
    /// The AMQP `type` property.
    pub kind: &'static str,
    pub order_id: String,
    pub content_type: &'static str,
    pub body: Vec<u8>,
    pub time_to_live: Option<Duration>,
}

impl Event {
    /// One that a healthy shop handles.
    pub fn everyday() -> Self {
        match fastrand::u8(..20) {
            0..5 => Self::order_created(),
            5..10 => Self::payment_capture(),
            10..14 => Self::shipment_requested(),
            14..17 => Self::receipt(),
            17 => Self::password_reset(),
            18 => Self::order_cancelled(),
            _ => Self::refund(pick(SUPPORTED_CURRENCIES)),
        }
    }

    pub fn order_created() -> Self {
        let lines: Vec<_> = fastrand::choose_multiple(PRODUCTS, fastrand::usize(1..=3))
            .into_iter()
            .map(|product| (product, fastrand::u32(1..=4)))
            .collect();
        let total: u32 = lines.iter().map(|((_, _, price), quantity)| price * quantity).sum();
        let items = lines.iter().map(|((sku, name, price), quantity)| {
            json!({ "sku": sku, "name": name, "quantity": quantity, "unit_price_cents": price })
        });
        let fields = json!({
            "customer": customer(),
            "channel": pick(["web", "web", "ios", "android"]),
            "items": items.collect::<Value>(),
            "total_cents": total,
            "currency": pick(SUPPORTED_CURRENCIES),
        });
        Self::json("order.created", "OrderCreated", fields)
    }

    pub fn order_cancelled() -> Self {
        let reason = pick(["changed_mind", "duplicate_order", "delivery_too_slow"]);
        Self::json("order.cancelled", ORDER_CANCELLED, json!({ "customer": customer(), "reason": reason }))
    }

    pub fn payment_capture() -> Self {
        Self::json("payment.capture", "CapturePayment", payment(pick(SUPPORTED_CURRENCIES)))
    }

    pub fn refund_in_unsupported_currency() -> Self {
        Self::refund("CHF")
    }

    /// A refund from a misbehaving till: its body is empty, binary or cut short, by `variant`.
    pub fn unreadable_refund(variant: usize) -> Self {
        let mut refund = Self::refund_in_unsupported_currency();
        match variant % 3 {
            0 => refund.body.clear(),
            1 => {
                refund.content_type = "application/octet-stream";
                refund.body = [0xff, 0x00].into_iter().chain((0..96).map(|_| fastrand::u8(..))).collect();
            }
            _ => refund.body.truncate(refund.body.len() - 12),
        }
        refund
    }

    pub fn shipment_requested() -> Self {
        let fields = json!({
            "warehouse": pick(["north-1", "north-2", "south-1"]),
            "carrier": { "service": pick(["standard", "standard", "express"]), "api_token": fake_secret("token") },
            "parcel": { "weight_grams": fastrand::u32(150..4000), "country": pick(["DE", "FR", "GB", "NL", "US"]) },
            "customer": customer(),
        });
        // The carrier's price holds only briefly.
        Self { time_to_live: Some(Duration::from_secs(3)), ..Self::json("shipment.requested", "BookShipment", fields) }
    }

    pub fn password_reset() -> Self {
        let account = json!({ "password": fake_secret("password"), "reset_token": fake_secret("token") });
        let fields = json!({ "template": "password-reset", "customer": customer(), "account": account });
        Self::json("email.password_reset", "SendPasswordReset", fields)
    }

    pub fn into_letter(self) -> Letter {
        let mut headers = text_table([("authorization", format!("Bearer {}", fake_secret("bearer")))]);
        headers.insert("schema-version".into(), AMQPValue::LongInt(2));
        let mut properties = BasicProperties::default()
            .with_message_id(format!("msg-{:016x}", fastrand::u64(..)).into())
            .with_correlation_id(self.order_id.into())
            .with_timestamp(Utc::now().timestamp().unsigned_abs())
            .with_content_type(self.content_type.into())
            .with_type(self.kind.into())
            .with_app_id("storefront".into())
            .with_delivery_mode(PERSISTENT)
            .with_headers(headers);
        if let Some(time_to_live) = self.time_to_live {
            properties = properties.with_expiration(time_to_live.as_millis().to_string().into());
        }
        Letter { routing_key: self.routing_key.into(), properties, body: self.body }
    }

    fn receipt() -> Self {
        Self::json("email.receipt", RECEIPT, json!({ "template": "receipt", "customer": customer() }))
    }

    fn refund(currency: &str) -> Self {
        Self::json("payment.refund", "RefundPayment", payment(currency))
    }

    fn json(routing_key: &'static str, kind: &'static str, mut fields: Value) -> Self {
        let order_id = format!("ORD-{}", fastrand::u32(100_000..1_000_000));
        fields["order_id"] = order_id.as_str().into();
        let body = fields.to_string().into_bytes();
        Self { routing_key, kind, order_id, content_type: "application/json", body, time_to_live: None }
    }
}

pub fn fake_secret(kind: &str) -> String {
    format!("fake-{kind}-{:08x}", fastrand::u32(..))
}

fn customer() -> Value {
    let number = fastrand::u32(1000..10_000);
    json!({
        "id": format!("CUS-{number}"),
        "email": format!("customer{number}@example.com"),
        "locale": pick(["en-GB", "en-US", "de-DE", "fr-FR"]),
    })
}

fn payment(currency: &str) -> Value {
    json!({
        "payment_id": format!("PAY-{}", fastrand::u32(100_000..1_000_000)),
        // Above 2^53, where a float would change the digits.
        "ledger_entry": fastrand::u64(1 << 53..1 << 54),
        "amount_cents": fastrand::u32(420..40_000),
        "currency": currency,
        "method": { "kind": "card", "card_number": "4111111111111111", "cvv": "000" },
        "gateway": { "region": pick(["eu", "eu", "us"]), "api_token": fake_secret("token") },
        "customer": customer(),
    })
}

pub fn pick<const N: usize>(choices: [&'static str; N]) -> &'static str {
    choices[fastrand::usize(..N)]
}
