//! A replay reaches only the queue that failed, as the message it was.

use dlqw_domain::{
    plan::{FindingCode, Settings},
    replay::{ATTEMPTS_HEADER, REPLAY_ID_HEADER},
    selection::Selection,
};
use dlqw_tests::*;
use lapin::{
    BasicProperties,
    types::{AMQPValue, DecimalValue},
};
use serde_json::json;

#[tokio::test]
async fn case_01_only_the_queue_that_rejected_it_gets_it_again() {
    let app = App::start().await;
    let broker = &app.broker;
    broker.declare_orders(json!({})).await;
    broker.declare("succeeded", json!({})).await;
    broker.bind("amq.fanout", "", ORDERS).await;
    broker.bind("amq.fanout", "", "succeeded").await;
    broker.publish("amq.fanout", "any.key", numbered(0..1)).await;
    broker.expect("succeeded", [0]).await;
    broker.reject(ORDERS, 1).await;
    broker.wait_for_depth(DLQ, 1).await;

    app.replay(DLQ).await;

    broker.expect(ORDERS, [0]).await;
    broker.expect("succeeded", []).await;
    broker.expect(DLQ, []).await;
}

#[tokio::test]
async fn case_02_a_second_rejection_comes_back_through_a_direct_exchange() {
    // Without configure permission the replay cannot declare its own exchange, and takes another route.
    for configure in [".*", "^$"] {
        let app = App::start().await;
        let broker = &app.broker;
        broker.permit(configure, ".*", ".*").await;
        broker.exchange("dlx", "direct", json!({})).await;
        broker.declare(DLQ, json!({})).await;
        broker.bind("dlx", "k", DLQ).await;
        broker.declare(ORDERS, json!({"x-dead-letter-exchange": "dlx"})).await;
        broker.bind("amq.direct", "k", ORDERS).await;
        broker.publish("amq.direct", "k", numbered(0..1)).await;
        broker.reject(ORDERS, 1).await;
        broker.wait_for_depth(DLQ, 1).await;

        app.replay(DLQ).await;

        assert_eq!(broker.reject(ORDERS, 1).await[0].routing_key, "k");
        broker.expect(DLQ, [0]).await;
    }
}

fn with_every_property_and_header_type() -> Letter {
    let mut headers = table(json!({"nested": {"list": [1, "two", null, {"deep": true}]}, "text": "żółć", "": 0}));
    for (name, value) in [
        ("i8", AMQPValue::ShortShortInt(-8)),
        ("u8", AMQPValue::ShortShortUInt(200)),
        ("i16", AMQPValue::ShortInt(-16)),
        ("u16", AMQPValue::ShortUInt(60_000)),
        ("i32", AMQPValue::LongInt(-32)),
        ("u32", AMQPValue::LongUInt(4_000_000_000)),
        ("i64", AMQPValue::LongLongInt(9_007_199_254_740_993)),
        ("f32", AMQPValue::Float(0.1)),
        ("f64", AMQPValue::Double(0.1)),
        ("decimal", AMQPValue::DecimalValue(DecimalValue { scale: 2, value: 1999 })),
        ("time", AMQPValue::Timestamp(1_700_000_000)),
        ("bytes", AMQPValue::ByteArray(vec![0, 255].into())),
        ("not-utf-8", AMQPValue::LongString(vec![0xff, 0xfe].into())),
    ] {
        headers.insert(name.into(), value);
    }
    let properties = BasicProperties::default()
        .with_content_type("application/json".into())
        .with_content_encoding("utf-8".into())
        .with_delivery_mode(2)
        .with_priority(3)
        .with_correlation_id("c-1".into())
        .with_reply_to("answers".into())
        .with_message_id("m-1".into())
        .with_timestamp(1_700_000_000)
        .with_type("order.created".into())
        .with_app_id("checkout".into())
        .with_headers(headers);
    Letter { body: br#"{ "z": 9007199254740993, "password": "hunter2", "a": 1.10 }"#.into(), properties }
}

#[tokio::test]
async fn invariant_6_a_replay_adds_two_headers_and_changes_nothing_else() {
    for (exchange, key, configure) in
        [("", ORDERS, ".*"), ("amq.direct", "orders.created", ".*"), ("amq.direct", "orders.created", "^$")]
    {
        let app = App::start().await.with_dead_letters(0).await;
        app.broker.permit(configure, ".*", ".*").await;
        app.broker.publish(exchange, key, [with_every_property_and_header_type()]).await;
        app.broker.reject(ORDERS, 1).await;
        app.broker.wait_for_depth(DLQ, 1).await;
        let dead = app.broker.peek(DLQ).await;

        let plan = app.replay(DLQ).await;

        let item = &app.operator.plan_items(&plan.id, &Default::default()).await.unwrap().items[0];
        let mut headers = dead.properties.headers().clone().unwrap();
        headers.insert(REPLAY_ID_HEADER.into(), AMQPValue::LongString(format!("{}.{}", plan.id, item.number).into()));
        headers.insert(ATTEMPTS_HEADER.into(), AMQPValue::LongLongInt(1));
        let replayed = app.broker.take(ORDERS, 1).await.remove(0);
        assert_eq!((replayed.routing_key.as_str(), &replayed.body), (key, &dead.body));
        assert_eq!(replayed.properties, dead.properties.with_headers(headers), "{key}, configure {configure}");
    }
}

#[tokio::test]
async fn cc_sends_no_second_copy_and_the_dry_run_says_so() {
    let app = App::start().await.with_dead_letters(0).await;
    app.broker.declare("bystander", json!({})).await;
    app.broker.publish("", ORDERS, [Letter::number(0).headers(json!({"CC": ["bystander"]}))]).await;
    app.broker.expect("bystander", [0]).await;
    app.broker.reject(ORDERS, 1).await;
    app.broker.wait_for_depth(DLQ, 1).await;

    let plan = app.replay(DLQ).await;

    assert!(finding(&plan, FindingCode::Changed).message.contains("CC"));
    app.broker.expect(ORDERS, [0]).await;
    app.broker.expect("bystander", []).await;
}

#[tokio::test]
async fn case_10_each_goes_to_its_own_origin_and_a_mistyped_target_is_refused() {
    let app = App::start().await.with_dead_letters(3).await;
    for (queue, numbers) in [("billing", 3..5), ("email", 5..9)] {
        app.broker.declare_source(queue, DLQ, json!({})).await;
        app.broker.fail(queue, numbered(numbers)).await;
    }
    let inspection = app.inspect(DLQ).await;
    for target in ["ordres", DLQ] {
        let settings = Settings { target: Some(target.into()), ..full_speed() };
        let problem = app.try_plan(&inspection, Selection::default(), settings).await.refused(400);
        assert_eq!(problem.field.as_deref(), Some("settings.target"), "{problem}");
    }

    app.replay(DLQ).await;

    for (queue, numbers) in [(ORDERS, 0..3), ("billing", 3..5), ("email", 5..9), (DLQ, 0..0)] {
        app.broker.expect(queue, numbers).await;
    }
}

#[tokio::test]
async fn a_message_without_an_origin_stays_until_it_is_given_a_target() {
    let app = App::start().await.with_dead_letters(2).await;
    app.broker.publish("", DLQ, numbered(2..5)).await;

    let plan = app.replay(DLQ).await;
    assert_eq!((plan.count, plan.leaves.len(), finding(&plan, FindingCode::LeftOut).count), (2, 1, 3));
    app.broker.expect(ORDERS, 0..2).await;

    let plan = app.plan(DLQ, Settings { target: Some(ORDERS.into()), ..full_speed() }).await;
    app.completed(&app.launch(&plan).await).await;
    app.broker.expect(ORDERS, 2..5).await;
}

#[tokio::test]
async fn the_origin_is_the_queue_that_rejected_it_and_not_a_retry_delay_after_it() {
    let app = App::start().await;
    let to = |queue: &str| json!({"x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue});
    let mut delay = to(DLQ);
    delay["x-message-ttl"] = json!(1);
    for (queue, arguments) in [(DLQ, json!({})), ("delay", delay), (ORDERS, to("delay"))] {
        app.broker.declare(queue, arguments).await;
    }
    app.broker.bind("amq.direct", "k", ORDERS).await;
    app.broker.publish("amq.direct", "k", numbered(0..1)).await;
    app.broker.reject(ORDERS, 1).await;
    app.broker.wait_for_depth(DLQ, 1).await;

    app.replay(DLQ).await;

    assert_eq!(app.broker.take(ORDERS, 1).await[0].routing_key, "k");
}

#[tokio::test]
async fn case_12_another_logins_user_id_is_announced_and_harms_no_other_message() {
    let app = App::start().await.with_dead_letters(4).await;
    let login = app.broker.administrator.as_str();
    app.broker.fail(ORDERS, [Letter::number(4).with(|it| it.with_user_id(login.into()))]).await;
    app.broker.fail(ORDERS, numbered(5..10)).await;

    let plan = app.replay(DLQ).await;

    let changed = finding(&plan, FindingCode::Changed);
    assert!(changed.count == 1 && changed.message.contains("user_id"), "{changed:?}");
    let replayed = app.broker.take(ORDERS, 10).await;
    assert_eq!(numbers(&replayed), span(0..10));
    for message in replayed {
        let moved = message.text_header("x-dlq-workbench-user-id");
        assert_eq!(moved.as_deref(), (message.number() == 4).then_some(login));
        assert_eq!(message.properties.user_id(), &None);
    }
}

#[tokio::test]
async fn odd_queue_names_work_from_discovery_to_replay() {
    let app = App::start().await;
    let (queue, dlq) = ("zamówienia/eu #1?", "50% dead + \"gone\"/../x");
    app.broker.declare(dlq, json!({})).await;
    app.broker.declare_source(queue, dlq, json!({})).await;
    app.broker.fail(queue, numbered(0..2)).await;

    let first = app.viewer.queues(CONNECTION).await.unwrap().queues.remove(0);
    assert_eq!((first.name.as_str(), first.feeds[0].source.as_str()), (dlq, queue));
    app.replay(dlq).await;
    app.broker.expect(queue, 0..2).await;
}
