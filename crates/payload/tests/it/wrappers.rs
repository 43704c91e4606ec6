//! Frameworks that wrap the message or write in its body. The samples follow each framework's source.

use base64::{Engine, prelude::BASE64_STANDARD};
use dlqw_domain::{
    id::PlanId,
    message::{Message, Table, Value},
};
use dlqw_payload::replay::{mark, marks, prepare};
use serde_json::json;

use crate::support::*;

const ORDER: &str = r#"{ "total": 9007199254740993, "password": "hunter2" }"#;

fn easynetq(body: &str, headers: serde_json::Value) -> Message {
    let wrapper = json!({
        "RoutingKey": "order.placed", "Exchange": "orders", "Queue": "billing", "Message": body,
        "Exception": "System.AggregateException: outer ---> Shop.Declined: no\r\n   at Shop.Gateway.Charge()",
        "DateTime": "2026-01-31T09:05:07.1234567Z",
        "BasicProperties": {
            "Type": "Shop.OrderPlaced, Shop", "MessageId": "m1", "DeliveryMode": 2, "Priority": 0, "ReplyTo": null,
            "Expiration": "00:01:00.5", "Headers": headers,
        },
    });
    let mut message = typed("application/json", wrapper.to_string());
    message.properties.message_type = Some("EasyNetQ.SystemMessages.Error, EasyNetQ".into());
    message
}

#[test]
fn easynetq_is_unwrapped_with_its_header_types() {
    let message = easynetq(
        ORDER,
        json!({
            "link": {"Type": 14, "Value": BASE64_STANDARD.encode("amqp://app:hunter2@db")},
            "list": {"Type": 15, "Value": [{"Type": 5, "Value": -2}, {"Type": 1, "Value": null}]},
            "x-dlq-workbench-attempts": {"Type": 8, "Value": 2},
        }),
    );
    assert_eq!(
        facts(&message),
        "EasyNetQ | billing | Shop.OrderPlaced | m1 | Shop.Declined | no | Shop.Gateway.Charge | 2026-01-31 09:05:07 | -"
    );
    assert_eq!(read(&message).0.body_json(), Some(r#"{"total":9007199254740993,"password":"[masked]"}"#));
    assert_eq!(marks(&message).0, 2);

    let mut expected = Message {
        exchange: "orders".into(),
        routing_key: "order.placed".into(),
        body: ORDER.into(),
        ..Message::default()
    };
    let properties = &mut expected.properties;
    (properties.message_type, properties.message_id) = (Some("Shop.OrderPlaced, Shop".into()), Some("m1".into()));
    (properties.delivery_mode, properties.expiration) = (Some(2), Some("60500".into()));
    properties.headers = Table::from([
        ("link", Value::text("amqp://app:hunter2@db")),
        ("list", Value::Array(vec![Value::I16(-2), Value::Void])),
        ("x-dlq-workbench-attempts", Value::I64(2)),
    ]);
    assert!(prepare(message).message == expected);
}

#[test]
fn easynetq_base64_is_undone_and_damage_is_named() {
    let sent =
        prepare(easynetq(&BASE64_STANDARD.encode(ORDER), json!({"old": BASE64_STANDARD.encode("text")}))).message;
    assert!(sent.body == ORDER && sent.properties.headers.get("old").unwrap().as_str() == Some("text"));
    assert_eq!(prepare(easynetq("1234", json!({}))).message.body, "1234");
    assert!(prepare(easynetq("\u{fffd}", json!({}))).changes[1].contains("damaged"));
}

#[test]
fn sneakers_is_restored_from_either_form() {
    let saved = json!({
        "content_type": "application/json", "message_id": "m1", "timestamp": "2026-01-31 09:00:00 +0000",
        "headers": {"token": "hunter2", "x-death": [{"queue": "billing-retry", "reason": "expired"}, {"queue": "billing", "reason": "rejected"}]},
    });
    let frames = ["/gems/net-http/http.rb:9:in 'connect'", "/app/worker.rb:12:in 'Worker#work'"];
    let mut info = json!({
        "error": "no", "error_class": "Shop::Declined", "error_message": "no", "backtrace": frames, "num_attempts": 6,
        "failed_at": "2026-01-31T10:05:07+01:00", "properties": saved,
    });
    let new = with_text_headers(ORDER, &[("retry_info", &info.to_string())]);
    let repeated = with_text_headers(ORDER, &[("retry_info", &json!([info, {"error": "older"}]).to_string())]);
    info["payload"] = format!("{}\n", BASE64_STANDARD.encode(ORDER)).into();
    (info["properties"], info["backtrace"]) =
        (BASE64_STANDARD.encode(saved.to_string()).into(), frames.join(", ").into());
    let old = with_text_headers(&info.to_string(), &[]);

    for message in [new, repeated, old] {
        assert_eq!(
            facts(&message),
            "Sneakers | billing | - | m1 | Shop::Declined | no | worker.rb:Worker#work | 2026-01-31 09:05:07 | 6"
        );
        assert_eq!(read(&message).0.stack_trace().unwrap(), frames.join("\n"));
        let sent = prepare(message).message;
        assert!(sent.body == ORDER && header_names(&sent) == ["token"]);
        assert_eq!(sent.properties.timestamp, Some(1_769_850_000));
    }
}

fn php_text(text: &str) -> String {
    format!("s:{}:\"{text}\";", text.len())
}

fn php_object(class: &str, properties: &[(&str, &str)]) -> String {
    let entries: String =
        properties.iter().map(|(name, value)| php_text(&format!("\0{class}\0{name}")) + value).collect();
    format!("O:{}:\"{class}\":{}:{{{entries}}}", class.len(), properties.len())
}

fn stamp(name: &str, each: &[&[(&str, &str)]]) -> String {
    let class = format!("Symfony\\Component\\Messenger\\Stamp\\{name}");
    let list: String =
        each.iter().enumerate().map(|(index, one)| format!("i:{index};{}", php_object(&class, one))).collect();
    format!("{}a:{}:{{{list}}}", php_text(&class), each.len())
}

/// Its message refers twice to one object, whose number depends on the stamps before it.
fn envelope(stamps: &[String], shared_object: usize) -> Message {
    let (item, again) = (php_object("App\\Item", &[]), format!("r:{shared_object};"));
    let message = php_object("App\\Order", &[("item", &item), ("again", &again), ("password", &php_text("hunter2"))]);
    let stamps = format!("a:{}:{{{}}}", stamps.len(), stamps.concat());
    let serialized =
        php_object("Symfony\\Component\\Messenger\\Envelope", &[("stamps", &stamps), ("message", &message)]);
    let escaped = serialized.replace('\\', "\\\\").replace('"', "\\\"").replace('\0', "\\0");
    Message { routing_key: "billing".into(), body: escaped.into(), ..Message::default() }
}

#[test]
fn symfony_stamps_are_taken_out_of_serialized_php() {
    let bus = stamp("BusNameStamp", &[&[("busName", &php_text("default"))]]);
    let trace = php_text(
        "#0 /app/vendor/a.php(1): Doctrine\\Connection->query()\n#1 /app/vendor/b.php(2): App\\Handler->__invoke()",
    );
    let flattened = php_object("Flat", &[("traceAsString", &trace)]);
    let (class, error) = (php_text("App\\Declined"), php_text("no"));
    let time = php_object(
        "DateTimeImmutable",
        &[("date", &php_text("2026-01-31 09:05:07.123456")), ("timezone", &php_text("UTC"))],
    );
    let stamps = [
        stamp("RedeliveryStamp", &[&[("retryCount", "i:3;")], &[("retryCount", "i:0;"), ("redeliveredAt", &time)]]),
        bus.clone(),
        stamp(
            "ErrorDetailsStamp",
            &[&[("exceptionClass", &class), ("exceptionMessage", &error), ("flattenException", &flattened)]],
        ),
        stamp("SentToFailureTransportStamp", &[&[("originalReceiverName", &php_text("async"))]]),
    ];
    // The envelope, its stamps, then 8 + 3 + 6 + 3 values in them, the message, and the item.
    let failed = envelope(&stamps, 24);
    let in_base64 = Message { body: BASE64_STANDARD.encode(&failed.body).into(), ..failed.clone() };
    for message in [failed.clone(), in_base64] {
        assert_eq!(
            facts(&message),
            "Symfony Messenger | billing | App\\Order | - | App\\Declined | no | App\\Handler->__invoke | 2026-01-31 09:05:07 | 4"
        );
        let prepared = prepare(message);
        assert!(prepared.message == envelope(std::slice::from_ref(&bus), 7) && prepared.has_own_way_back);
    }

    let refers_into_a_stamp = envelope(&stamps, 4);
    for message in [with(failed, "Body-Sign", Value::text("abc")), refers_into_a_stamp] {
        let prepared = prepare(message.clone());
        assert!(prepared.message == message && !prepared.has_own_way_back);
        assert!(prepared.changes[0].contains("would not store a second failure"));
    }
}

#[test]
fn symfony_stamps_are_read_from_headers() {
    let name = |class| format!("X-Message-Stamp-Symfony\\Component\\Messenger\\Stamp\\{class}");
    let error = json!([{"exceptionClass": "App\\Declined", "exceptionMessage": "no", "flattenException": {"trace_as_string": "#0 a.php(1): App\\A->b()"}}]);
    let headers = [
        ("type", "App\\Order"),
        (&name("ErrorDetailsStamp"), &error.to_string()),
        (
            &name("RedeliveryStamp"),
            r#"[{"retryCount":1},{"retryCount":0,"redeliveredAt":"2026-01-31T09:05:07+00:00"}]"#,
        ),
        (&name("SentToFailureTransportStamp"), r#"[{"originalReceiverName":"async"}]"#),
    ];
    let message = Message { routing_key: "billing".into(), ..with_text_headers(ORDER, &headers) };
    assert_eq!(
        facts(&message),
        "Symfony Messenger | billing | App\\Order | - | App\\Declined | no | App\\A->b | 2026-01-31 09:05:07 | 2"
    );
    assert_eq!(header_names(&prepare(message).message), ["type"]);
}

#[test]
fn laravel_commands_are_opened_and_its_counters_reset() {
    let command = php_object("App\\Charge", &[("order", "i:17;"), ("password", &php_text("hunter2"))]);
    let job =
        json!({"uuid": "m1", "displayName": "App\\Charge", "retryUntil": 1_600_000_000, "data": {"command": command}});
    let attempts = Value::Table([("attempts", Value::I32(2))].into());
    let message = rejected(with(typed("application/json", job.to_string()), "laravel", attempts), "billing");
    assert_eq!(facts(&message), "Laravel | billing | App\\Charge | m1 | - | - | - | 2027-01-15 08:00:00 | 3");
    assert!(
        read(&message).0.body_json().unwrap().contains(r#"{"@class":"App\\Charge","order":17,"password":"[masked]"}"#)
    );

    let sent = prepare(message).message;
    let body: serde_json::Value = serde_json::from_slice(&sent.body).unwrap();
    assert!(facts(&sent).ends_with("| 1") && body["retryUntil"].is_null() && body["data"] == job["data"]);
}

#[test]
fn our_marks_outlive_a_retry_that_drops_every_header() {
    let traceback = "Traceback (most recent call last):\n  File \"/app/tasks.py\", line 3, in charge\n    post()\n  \
        File \"/venv/site-packages/requests/api.py\", line 9, in post\n    raise e\nrequests.HTTPError: HTTP 503\n";
    let start =
        r#"{"queue_name":"billing","actor_name":"charge","args":[9007199254740993, 1.10],"message_id":"m1","options":"#;
    let mut message = with_text_headers(&format!("{start}{}}}", json!({"retries": 2, "traceback": traceback})), &[]);
    assert_eq!(
        facts(&message),
        "Dramatiq | billing | charge | m1 | requests.HTTPError | HTTP 503 | tasks.py:charge | - | 3"
    );
    assert_eq!(prepare(message.clone()).message.body, format!("{start}{{}}}}"));

    let plan = PlanId::from_random([1; 12]);
    for attempt in 1..=3 {
        message = prepare(message).message;
        mark(&mut message, &plan, 7);
        message.properties.headers = Table::default();
        let (masked, _) = read(&message);
        assert_eq!((masked.attempts, masked.replay_id().map(|id| id.item)), (attempt, Some(7)));
    }
}
