//! ```text
//! shop.events -> orders     -- arguments --> shop.dlx       -> orders.dlq      classic
//!             -> payments   -- arguments --> payments.dlx   -> payments.dlq    quorum, default delivery limit
//!             -> shipping   -- policy ---+-> fulfilment.dlx -> fulfilment.dlq  classic, shared
//!             -> emails     -- policy ---+
//!                  ^-- TTL -- emails.retry
//!             -> analytics  sees every event, so a replay through the exchange would count twice
//! ```

use anyhow::Result;
use dlqw_lab::management::Management;
use serde_json::json;

pub const VHOST: &str = "shop";
pub const EVENTS: &str = "shop.events";
pub const ORDERS: &str = "orders";
pub const PAYMENTS: &str = "payments";
pub const SHIPPING: &str = "shipping";
pub const EMAILS: &str = "emails";
pub const EMAILS_RETRY: &str = "emails.retry";
pub const ANALYTICS: &str = "analytics";
pub const ORDERS_DLQ: &str = "orders.dlq";
pub const PAYMENTS_DLQ: &str = "payments.dlq";
pub const FULFILMENT_DLQ: &str = "fulfilment.dlq";

pub const SHOP_DLX: &str = "shop.dlx";
pub const PAYMENTS_DLX: &str = "payments.dlx";
const FULFILMENT_DLX: &str = "fulfilment.dlx";

pub async fn recreate(management: &Management, user: &str) -> Result<()> {
    management.delete_if_present(&format!("vhosts/{VHOST}")).await?;
    management.put(&format!("vhosts/{VHOST}"), &json!({ "description": "The sample shop" })).await?;
    let everything = json!({ "configure": ".*", "write": ".*", "read": ".*" });
    management.put(&format!("permissions/{VHOST}/{user}"), &everything).await?;

    let policy = json!({
        "pattern": format!("^({SHIPPING}|{EMAILS})$"),
        "apply-to": "queues",
        "definition": { "dead-letter-exchange": FULFILMENT_DLX },
    });
    management.put(&format!("policies/{VHOST}/fulfilment-dead-letters"), &policy).await?;

    for (name, kind) in [(EVENTS, "topic"), (SHOP_DLX, "direct"), (PAYMENTS_DLX, "topic"), (FULFILMENT_DLX, "fanout")] {
        management.put(&format!("exchanges/{VHOST}/{name}"), &json!({ "type": kind, "durable": true })).await?;
    }

    let queues = [
        (ORDERS, json!({ "x-dead-letter-exchange": SHOP_DLX, "x-dead-letter-routing-key": ORDERS })),
        (PAYMENTS, json!({ "x-queue-type": "quorum", "x-dead-letter-exchange": PAYMENTS_DLX, "x-delivery-limit": 3 })),
        (SHIPPING, json!({})),
        (EMAILS, json!({})),
        (
            EMAILS_RETRY,
            json!({ "x-message-ttl": 30_000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": EMAILS }),
        ),
        (ANALYTICS, json!({})),
        (ORDERS_DLQ, json!({})),
        (PAYMENTS_DLQ, json!({ "x-queue-type": "quorum" })),
        (FULFILMENT_DLQ, json!({})),
    ];
    for (name, arguments) in queues {
        management.put(&format!("queues/{VHOST}/{name}"), &json!({ "durable": true, "arguments": arguments })).await?;
    }

    let bindings = [
        (EVENTS, "order.*", ORDERS),
        (EVENTS, "payment.*", PAYMENTS),
        (EVENTS, "shipment.*", SHIPPING),
        (EVENTS, "email.*", EMAILS),
        (EVENTS, "#", ANALYTICS),
        (SHOP_DLX, ORDERS, ORDERS_DLQ),
        (PAYMENTS_DLX, "payment.#", PAYMENTS_DLQ),
        (FULFILMENT_DLX, "", FULFILMENT_DLQ),
    ];
    for (exchange, key, queue) in bindings {
        management.post(&format!("bindings/{VHOST}/e/{exchange}/q/{queue}"), &json!({ "routing_key": key })).await?;
    }
    Ok(())
}
