//! Looking at a queue loses nothing, and never passes off part of a queue as the whole.

use dlqw_api::{BodyKind, InspectionState, NewInspection, Problem, ProblemKind};
use dlqw_domain::selection::Selection;
use dlqw_tests::*;
use lapin::options::QueueDeclareOptions;
use serde_json::json;

async fn refusal(app: &App, queue: &str) -> Problem {
    let problem = app.try_inspect(queue).await.unwrap_err();
    assert_eq!(problem.kind, ProblemKind::Refused, "{problem}");
    problem
}

#[tokio::test]
async fn invariant_1_looking_keeps_every_message_in_its_place() {
    let app = App::builder().workers(0).start().await;
    let unlimited = if app.broker.version.0 >= 4 { json!(-1) } else { json!(1000) };
    for (queue, arguments) in [
        ("classic", json!({})),
        ("priority", json!({"x-max-priority": 5})),
        ("full", json!({"x-max-length": 2500})),
        ("quorum", json!({"x-queue-type": "quorum", "x-delivery-limit": unlimited})),
        ("single", json!({"x-queue-type": "quorum", "x-delivery-limit": unlimited, "x-single-active-consumer": true})),
    ] {
        app.broker.declare(queue, arguments).await;
        app.broker.publish("", queue, numbered(0..2500)).await;
        for _ in 0..3 {
            let inspection = app.inspect(queue).await;
            assert_eq!((inspection.depth, inspection.read), (Some(2500), 2500), "{queue}");
        }
        app.broker.expect(queue, 0..2500).await;
    }
}

#[tokio::test]
async fn an_auto_delete_queue_outlives_a_look_and_a_replay() {
    let app = App::start().await;
    let auto_delete = QueueDeclareOptions { auto_delete: true, ..QueueDeclareOptions::durable() };
    app.broker.declare_with(DLQ, auto_delete, json!({})).await;
    app.broker.declare_source(ORDERS, DLQ, json!({})).await;
    app.broker.fail(ORDERS, numbered(0..20)).await;

    assert_eq!(app.inspect(DLQ).await.read, 20);
    let plan = app.plan_some(DLQ, Selection { first: Some(5), ..Selection::default() }, full_speed()).await;
    app.completed(&app.launch(&plan).await).await;

    app.broker.expect(ORDERS, 0..5).await;
    app.broker.expect(DLQ, 5..20).await;
}

#[tokio::test]
async fn a_single_active_consumer_queue_is_read_whole_or_not_called_whole() {
    let app = App::builder().workers(0).start().await;
    for queue in ["classic", "quorum"] {
        app.broker.declare(queue, json!({"x-queue-type": queue, "x-single-active-consumer": true})).await;
        app.broker.publish("", queue, numbered(0..1500)).await;
        assert_eq!(app.inspect(queue).await.read, 1500, "{queue}");

        let active = app.broker.consume(queue, |_| Reply::Hold).await;
        active.wait_for(1).await;
        match app.try_inspect(queue).await {
            Ok(look) => assert!(look.read == 1499 || look.state == InspectionState::Partial, "{look:#?}"),
            Err(problem) => assert!(problem.message.contains("consumer"), "{problem}"),
        }
        active.stop().await;
        app.broker.expect_unordered(queue, 0..1500).await;
    }
}

#[tokio::test]
async fn a_look_says_when_another_consumer_may_hide_messages() {
    let app = App::builder().workers(0).start().await.with_dead_letters(10).await;
    let other = app.broker.consume(DLQ, |_| Reply::Hold).await;
    other.wait_for(1).await;

    let inspection = app.try_inspect(DLQ).await.unwrap();

    assert_eq!(inspection.read, 9);
    assert!(inspection.notes.iter().any(|note| note.contains("consumer")), "{inspection:#?}");
}

#[tokio::test]
async fn queues_that_cannot_be_read_safely_are_refused_with_the_reason() {
    let app = App::builder().workers(0).start().await.with_dead_letters(3).await;
    let exclusive = QueueDeclareOptions { exclusive: true, ..QueueDeclareOptions::default() };
    app.broker.declare_with("private", exclusive, json!({})).await;
    app.broker.declare("log", json!({"x-queue-type": "stream"})).await;
    assert!(refusal(&app, "private").await.message.contains("exclusive"));
    assert!(refusal(&app, "log").await.message.contains("stream"));

    for limit in [0, 1] {
        let queue = format!("fragile-{limit}");
        app.broker.declare(&queue, json!({"x-queue-type": "quorum", "x-delivery-limit": limit})).await;
        app.broker.publish("", &queue, numbered(0..3)).await;
        for _ in 0..3 {
            assert!(refusal(&app, &queue).await.message.contains("delivery limit"));
        }
        app.broker.expect(&queue, 0..3).await;
    }

    assert_eq!(app.try_inspect("no-such-queue").await.unwrap_err().kind, ProblemKind::NotFound);
    app.edit_connection(|connection| connection.management_urls.clear()).await;
    assert!(refusal(&app, DLQ).await.message.contains("management URL"));
}

#[tokio::test]
async fn the_read_budget_gives_a_view_that_says_it_is_partial() {
    let app = App::builder().set("DLQW_READ_BUDGET_MB", 2).start().await;
    app.broker.declare_orders(json!({})).await;
    app.broker.fail(ORDERS, (0..400).map(|n| Letter::json(json!({"n": n, "padding": "x".repeat(20_000)})))).await;

    let inspection = app.try_inspect(DLQ).await.unwrap();
    let read = inspection.read;
    assert_eq!((inspection.state, inspection.depth), (InspectionState::Partial, Some(400)));
    assert!(read > 0 && read * 20_000 <= 2 << 20, "{read} messages of 20 kB were held within 2 MB");
    assert!(!inspection.notes.is_empty());

    let plan = app.try_plan(&inspection, Selection::default(), full_speed()).await.unwrap();
    assert_eq!(plan.count, read);
    assert!(plan.leaves.concat().contains(&(400 - read).to_string()), "{:?}", plan.leaves);
    app.completed(&app.launch(&plan).await).await;
    app.broker.expect(ORDERS, 0..read).await;
    app.broker.expect(DLQ, read..400).await;
}

#[tokio::test]
async fn any_body_is_listed_and_replays_unchanged() {
    let app = App::start().await;
    let deep = format!("{}{}", "[".repeat(10_000), "]".repeat(10_000));
    let bodies: [&[u8]; 5] = [b"", b"\x00\xff\xfe\x01", br#"{"cut": "off"#, b"plain words", deep.as_bytes()];
    app.broker.declare_orders(json!({})).await;
    app.broker.fail(ORDERS, bodies.map(Letter::new)).await;

    let listed = app.messages(&app.inspect(DLQ).await).await;
    assert_eq!(Vec::from_iter(listed.iter().map(|message| message.size as usize)), bodies.map(<[u8]>::len));
    assert_eq!(listed[0].body_kind, BodyKind::Empty);
    assert!(listed.iter().all(|message| message.origin.as_deref() == Some(ORDERS)));

    app.replay(DLQ).await;
    assert_eq!(Vec::from_iter(app.broker.take(ORDERS, 5).await.into_iter().map(|message| message.body)), bodies);
}

#[tokio::test]
async fn an_empty_queue_is_read_as_empty_and_gives_no_plan() {
    let app = App::builder().workers(0).start().await.with_dead_letters(0).await;
    let inspection = app.inspect(DLQ).await;
    assert_eq!((inspection.depth, app.summary(&inspection).await.matched), (Some(0), 0));
    app.try_plan(&inspection, Selection::default(), full_speed()).await.refused(400);
}

#[tokio::test]
async fn a_snapshot_is_shared_with_those_who_ask_to_reuse_it() {
    let app = App::builder().workers(0).start().await.with_dead_letters(3).await;
    let first = app.inspect(DLQ).await;
    app.broker.fail(ORDERS, numbered(3..5)).await;

    let request = NewInspection { connection: CONNECTION.into(), queue: DLQ.into(), reuse: true };
    let shared = app.viewer.start_inspection(&request).await.unwrap();

    assert_eq!((shared.id, shared.read), (first.id, 3));
    assert_eq!(app.inspect(DLQ).await.read, 5);
}

#[tokio::test]
async fn a_look_warns_of_what_the_queue_is_about_to_lose() {
    let app = App::builder().workers(0).start().await;
    app.broker.declare_orders(json!({"x-message-ttl": 600_000, "x-max-length": 10})).await;
    app.broker.fail(ORDERS, numbered(0..10)).await;

    let notes = app.inspect(DLQ).await.notes.concat();

    assert!(notes.contains("TTL") && notes.contains("limit"), "{notes}");
}
