//! Frameworks that leave the body alone. The samples follow each framework's source.

use dlqw_domain::message::{Message, Table, Value};
use dlqw_payload::{queue_by_name, replay::prepare};

use crate::support::*;

const DOTNET_FRAMES: &str = "   at System.Net.Http.HttpClient.Send(HttpRequestMessage request)\r\n   \
    at Shop.Gateway.<Charge>d__5.MoveNext() in C:\\src\\Gateway.cs:line 42\r\n   at MassTransit.Pipe.Send()";

fn masstransit() -> Message {
    let body = r#"{"messageId":"m1","message":{"total":9007199254740993},"headers":{"MT-Redelivery-Count":1,"a":"b"}}"#;
    let message = with_text_headers(
        body,
        &[
            ("MT-Reason", "fault"),
            ("MT-Fault-InputAddress", "rabbitmq://broker/shop/billing%20eu?bind=true"),
            ("MT-Fault-MessageType", "Shop.OrderPlaced"),
            ("MT-Fault-ExceptionType", "System.TimeoutException"),
            ("MT-Fault-Message", "No answer from amqp://app:hunter2@db"),
            ("MT-Fault-StackTrace", DOTNET_FRAMES),
            ("MT-Fault-Timestamp", "2026-01-31T09:05:07.1234567Z"),
            ("MT-Fault-Address", "rabbitmq://broker/faults"),
        ],
    );
    with(with(message, "MT-Fault-RetryCount", Value::I32(2)), "MT-Redelivery-Count", Value::I32(1))
}

#[test]
fn masstransit_is_read_and_reset() {
    assert_eq!(
        facts(&masstransit()),
        "MassTransit | billing eu | Shop.OrderPlaced | m1 | System.TimeoutException | No answer from \
         amqp://app:[masked]@db | Shop.Gateway.Charge | 2026-01-31 09:05:07 | 6"
    );
    assert_eq!(read(&masstransit()).0.stack_trace().unwrap(), DOTNET_FRAMES);

    let prepared = prepare(masstransit());
    assert_eq!(header_names(&prepared.message), ["MT-Fault-Address"]);
    assert_eq!(prepared.message.body, r#"{"messageId":"m1","message":{"total":9007199254740993},"headers":{"a":"b"}}"#);
    assert_eq!((prepared.changes.len(), prepared.has_own_way_back), (2, true));
}

#[test]
fn a_skipped_message_is_traced_by_its_exchange() {
    let body = r#"{"messageType":["urn:message:Shop.Email:Send"]}"#;
    let message =
        Message { exchange: "billing_skipped".into(), ..with_text_headers(body, &[("MT-Reason", "dead-letter")]) };
    assert_eq!(read(&message).1.title(), "Shop.Email.Send had no consumer in billing: {messageType}");
}

#[test]
fn marks_that_are_older_than_the_last_rejection_are_not_believed() {
    let message = rejected(masstransit(), "shipping");
    assert_eq!(facts(&message), "MassTransit | shipping | Shop.OrderPlaced | m1 | - | - | - | 2027-01-15 08:00:00 | -");
    assert!(!prepare(message).has_own_way_back);
}

#[test]
fn nservicebus_is_read_past_its_delay_queues() {
    let message = with_text_headers(
        "{}",
        &[
            ("NServiceBus.MessageId", "m1"),
            ("NServiceBus.EnclosedMessageTypes", "Shop.OrderPlaced, Shop, Version=1.0.0.0;Shop.IEvent, Shop"),
            ("NServiceBus.FailedQ", "billing"),
            ("NServiceBus.TimeOfFailure", "2026-01-31 09:05:07:123456 Z"),
            ("NServiceBus.ExceptionInfo.ExceptionType", "Shop.Declined"),
            ("NServiceBus.ExceptionInfo.Message", "Card 4111111111111111 declined"),
            ("NServiceBus.ExceptionInfo.StackTrace", &format!("Shop.Declined: no\r\n{DOTNET_FRAMES}")),
            ("NServiceBus.ExceptionInfo.Data.Password", "hunter2"),
            ("NServiceBus.Retries.Timestamp", "2026-01-31 09:05:00:000000 Z"),
        ],
    );
    let message =
        with(message, "x-death", Value::Array(vec![death("nsb.v2.delay-level-03", "expired", "0.1.billing")]));
    assert_eq!(
        facts(&message),
        "NServiceBus | billing | Shop.OrderPlaced | m1 | Shop.Declined | Card [masked] declined | Shop.Gateway.Charge | \
         2026-01-31 09:05:07 | -"
    );
    let sent = prepare(message).message;
    assert_eq!(header_names(&sent), ["NServiceBus.MessageId", "NServiceBus.EnclosedMessageTypes", "x-death"]);
    assert_eq!(sent.routing_key, "billing");
}

#[test]
fn rebus_gives_its_last_exception_and_its_time_in_any_locale() {
    for time in [
        "02/03/2026 10:05:07 +01:00",
        "03/02/2026 10:05:07 +01:00",
        "2/3/2026 9:05:07 AM +00:00",
        "03.02.2026 09:05:07 +00:00",
    ] {
        let details = format!(
            "2 unhandled exceptions: {time}: System.Exception: first\n   at Shop.Other.Run()\n\n\
             {time}: System.AggregateException: outer\n ---> Shop.Declined: inner\n\nmore\n{DOTNET_FRAMES}"
        );
        let message = with_text_headers(
            "{}",
            &[
                ("rbs2-msg-id", "m1"),
                ("rbs2-msg-type", "Shop.OrderPlaced, Shop"),
                ("rbs2-senttime", "2026-02-03T09:00:00.0000000+00:00"),
                ("rbs2-error-details", &details),
                ("rbs2-source-queue", "billing"),
                ("rbs2-delivery-count", "5"),
            ],
        );
        assert_eq!(
            facts(&message),
            "Rebus | billing | Shop.OrderPlaced | m1 | Shop.Declined | inner\n\nmore | Shop.Gateway.Charge | \
             2026-02-03 09:05:07 | 2"
        );
        assert_eq!(header_names(&prepare(message).message), ["rbs2-msg-id", "rbs2-msg-type", "rbs2-senttime"]);
    }
}

#[test]
fn wolverine_is_read_whether_it_copies_or_rejects() {
    let version = ("wolverine-protocol-version", "1.0");
    let copied = with_text_headers(
        "{}",
        &[
            version,
            ("original-destination", "rabbitmq://queue/billing"),
            ("exception-type", "Shop.Declined"),
            ("exception-message", "no"),
            ("exception-stack", DOTNET_FRAMES),
            ("failed-at", "1769850307000"),
            ("attempts", "3"),
        ],
    );
    assert_eq!(
        facts(&copied),
        "Wolverine | billing | - | - | Shop.Declined | no | Shop.Gateway.Charge | 2026-01-31 09:05:07 | 3"
    );
    assert_eq!(header_names(&prepare(copied).message), [version.0]);

    let prepared = prepare(rejected(with_text_headers("{}", &[version]), "billing"));
    assert!(prepared.message.routing_key == "order.placed" && !prepared.has_own_way_back);
}

fn spring(exchange: &'static str, key: &'static str) -> Message {
    let trace = "org.springframework.amqp.ListenerExecutionFailedException: Listener threw exception\n\
        \tat org.springframework.amqp.Adapter.invoke(Adapter.java:1)\n\
        Caused by: java.lang.IllegalStateException: outer\n\tat com.shop.Listener.lambda$handle$0(Listener.java:7)\n\
        Caused by: java.net.ConnectException: Connection refused\n\tat java.base/sun.nio.ch.Net.connect(Net.java:5)\n\t... 9 more";
    let headers = [
        ("__TypeId__", "com.shop.Order"),
        ("x-exception-message", "outer"),
        ("x-exception-stacktrace", trace),
        ("x-original-exchange", "orders"),
        ("x-original-routingKey", "order.placed"),
    ];
    Message { exchange: exchange.into(), routing_key: key.into(), ..with_text_headers("{}", &headers) }
}

#[test]
fn spring_gives_the_root_cause_and_no_guess_at_the_queue() {
    let mut message = spring("errors", "error.order.placed");
    assert_eq!(
        facts(&message),
        "Spring AMQP | - | com.shop.Order | - | java.net.ConnectException | Connection refused | com.shop.Listener.handle | - | -"
    );
    let sent = prepare(message.clone()).message;
    assert!(header_names(&sent) == ["__TypeId__"] && sent.routing_key == "order.placed");

    message.properties.headers.remove("x-exception-stacktrace");
    let message = with(message, "x-original-exchange", Value::text(""));
    assert_eq!(facts(&message), "Spring AMQP | order.placed | com.shop.Order | - | - | outer | - | - | -");
}

#[test]
fn spring_cloud_stream_is_keyed_by_its_queue() {
    assert!(
        facts(&spring("DLX", "orders.billing")).starts_with("Spring Cloud Stream | orders.billing | com.shop.Order")
    );
    assert!(facts(&spring("DLX", "chosen-key")).starts_with("Spring Cloud Stream | - |"));
}

#[test]
fn celery_is_read_in_both_protocols() {
    let headers =
        [("task", "shop.charge"), ("id", "m1"), ("kwargsrepr", "{'password': 'hunter2'}"), ("expires", "2020-01-01")];
    let new = with(with_text_headers(r#"[[17],{"password":"hunter2"},{}]"#, &headers), "retries", Value::I32(2));
    let old =
        typed("application/json", r#"{"task":"shop.charge","id":"m1","kwargs":{},"retries":2,"expires":"2020-01-01"}"#);
    for message in [new, old] {
        let message = rejected(message, "billing");
        assert_eq!(facts(&message), "Celery | billing | shop.charge | m1 | - | - | - | 2027-01-15 08:00:00 | 3");
        let prepared = prepare(message);
        assert!(facts(&prepared.message).ends_with("| 1") && !read(&prepared.message).0.searchable().contains("2020"));
        assert_eq!(prepared.changes.len(), 2);
    }
}

#[test]
fn rascal_loses_its_immediate_nack() {
    let table = |entries: Table| Value::Table(entries);
    let rascal = [
        ("originalQueue", Value::text("billing")),
        ("originalRoutingKey", Value::text("order.paid")),
        ("error", table([("message", Value::text("refused")), ("code", Value::text("ECONNREFUSED"))].into())),
        ("recovery", table([("billing", table([("immediateNack", Value::Bool(true))].into()))].into())),
    ];
    let message = rejected(with(typed("text/plain", "x"), "rascal", table(rascal.into())), "billing");
    assert_eq!(facts(&message), "Rascal | billing | - | - | ECONNREFUSED | refused | - | 2027-01-15 08:00:00 | -");
    let sent = prepare(message).message;
    assert!(sent.routing_key == "order.paid" && !read(&sent).0.searchable().contains("immediateNack"));
}

#[test]
fn a_plain_dead_letter_only_gets_its_key_back() {
    let message = rejected(typed("text/plain", "x"), "billing");
    let prepared = prepare(message.clone());
    assert!(prepared.message == Message { routing_key: "order.placed".into(), ..message.clone() });
    assert!(prepared.changes.is_empty() && !prepared.has_own_way_back);

    let prepared = prepare(with(message, "x-death", Value::text("[{queue=billing}]")));
    assert!(prepared.changes.len() == 1 && header_names(&prepared.message).is_empty());
}

#[test]
fn a_message_that_only_resembles_a_frameworks_is_not_changed() {
    let lookalikes = [
        with_text_headers(r#"{"task": "a", "id": 1, "kwargs": {}}"#, &[]),
        with_text_headers(r#"{"log": {"queue_name": "a", "actor_name": "b", "options": {"retries": 1}}}"#, &[]),
        with_text_headers("{}", &[("retry_info", "twice"), ("attempts", "2"), ("retries", "2")]),
    ];
    for message in lookalikes {
        let prepared = prepare(message.clone());
        assert!(prepared.message == message && prepared.changes.is_empty() && !prepared.has_own_way_back);
    }
}

#[test]
fn queues_are_known_by_their_names() {
    let cases = [
        ("billing_error", "MassTransit", Some("billing"), false),
        ("error", "NServiceBus", None, false),
        ("nsb.v2.delay-level-03", "NServiceBus", None, true),
        ("EasyNetQ_Default_Error_Queue", "EasyNetQ", None, false),
        ("wolverine-dead-letter-queue", "Wolverine", None, false),
        ("orders.billing.dlq", "Spring Cloud Stream", Some("orders.billing"), false),
        ("delay_messages_billing_1000_retry", "Symfony Messenger", None, true),
        ("default.XQ", "Dramatiq", Some("default"), false),
        ("default.DQ", "Dramatiq", Some("default"), true),
        ("billing-error", "Sneakers", Some("billing"), false),
        ("billing-retry", "Sneakers", Some("billing"), true),
        ("billing.failed", "Laravel", Some("billing"), false),
        ("billing.delay.5000", "Laravel", Some("billing"), true),
    ];
    for (name, framework, source, is_delay) in cases {
        let found = queue_by_name(name).unwrap();
        assert_eq!((found.framework, found.source.as_deref(), found.is_delay), (framework, source, is_delay));
    }
    assert_eq!(["billing", "_error", "billing.dlq"].map(queue_by_name), [None, None, None]);
}
