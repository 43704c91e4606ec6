//! Searching and regrouping real dead letters, and replaying what was found.

use dlqw_api::{GroupQuery, MessageQuery};
use dlqw_domain::selection::{GroupChoice, Selection};
use dlqw_tests::*;
use serde_json::json;

fn search(text: &str) -> Selection {
    Selection { search: Some(text.into()), ..Selection::default() }
}

fn not_found(number: u64) -> Letter {
    let text = format!("Order {} not found", 1000 + number);
    let trace = format!("com.shop.OrderMissing: {text}\n\tat com.shop.Orders.load(Orders.java:57)\n");
    let headers =
        json!({"x-original-exchange": "amq.direct", "x-exception-message": text, "x-exception-stacktrace": trace});
    Letter::number(number).headers(headers)
}

/// Twelve orders. Every third is in yen with a note about its rate, and the last has no currency.
async fn with_orders() -> App {
    let order = |n: u64| match n {
        11 => json!({"n": n, "note": "Empty basket"}),
        _ if n.is_multiple_of(3) => json!({"n": n, "currency": "JPY", "note": format!("No rate for order {n}")}),
        _ => json!({"n": n, "currency": "EUR", "note": "Declined", "password": "hunter2"}),
    };
    let app = App::start().await;
    app.broker.declare_orders(json!({})).await;
    app.broker.fail(ORDERS, (0..12).map(order).map(Letter::json)).await;
    app
}

#[tokio::test]
async fn field_case_18_an_order_id_is_found_in_the_last_of_50_000() {
    const COUNT: u64 = 50_000;
    let app = App::builder().workers(0).start().await;
    app.broker.declare(DLQ, json!({})).await;
    app.broker.publish("", DLQ, (1..=COUNT).map(|n| Letter::json(json!({"order": format!("ORD-{n:06}")})))).await;

    let inspection = app.inspect(DLQ).await;
    let query = MessageQuery { selection: search(" ord-050000 "), ..MessageQuery::default() };
    let page = app.viewer.messages(&inspection.id, &query).await.unwrap();
    assert_eq!((inspection.read, page.matched), (COUNT, 1));
    assert_eq!((page.messages[0].position, page.messages[0].preview.as_str()), (50_000, r#"{"order":"ORD-050000"}"#));
    // The depth counts only messages that nobody holds.
    app.broker.wait_for_depth(DLQ, COUNT).await;
    assert_eq!(app.broker.consumers(DLQ).await, 0);
}

#[tokio::test]
async fn field_case_21_the_same_exception_in_two_queues_is_viewed_and_replayed_apart() {
    let app = App::start().await;
    app.broker.declare(DLQ, json!({})).await;
    for (queue, numbers) in [("billing", 0..3), ("email", 3..5)] {
        app.broker.declare_source(queue, DLQ, json!({})).await;
        app.broker.fail(queue, numbers.map(not_found)).await;
    }
    let inspection = app.inspect(DLQ).await;
    let causes = app.summary(&inspection).await.causes;
    let described: Vec<_> =
        causes.iter().map(|cause| (cause.origin.as_deref(), cause.exception_type.as_deref(), cause.count)).collect();
    let exception = Some("com.shop.OrderMissing");
    assert_eq!(described, [(Some("billing"), exception, 3), (Some("email"), exception, 2)]);

    let email = Selection { causes: vec![causes[1].fingerprint.clone()], ..Selection::default() };
    let query = MessageQuery { selection: email.clone(), ..MessageQuery::default() };
    let page = app.viewer.messages(&inspection.id, &query).await.unwrap();
    assert_eq!(page.messages.iter().map(|message| message.position).collect::<Vec<_>>(), [4, 5]);

    app.execute(&app.try_plan(&inspection, email, full_speed()).await.unwrap()).await;
    app.broker.expect("email", 3..5).await;
    app.broker.expect(DLQ, 0..3).await;
    assert_eq!(app.broker.depth("billing").await, 0);
}

#[tokio::test]
async fn all_that_a_search_matches_is_replayed_and_a_bad_search_plans_nothing() {
    let app = with_orders().await;
    let inspection = app.inspect(DLQ).await;
    let summary = async |text| app.viewer.summary(&inspection.id, &search(text)).await;
    assert_eq!(summary("hunter2").await.unwrap().matched, 0);
    assert_eq!(summary("failed > -1h and origin = orders").await.unwrap().matched, 12);
    assert_eq!(summary("$n > 2 and").await.refused(400).search_fault_at(), Some(11));
    let problem = app.try_plan(&inspection, search("($n > 2"), full_speed()).await.refused(400);
    assert_eq!(problem.search_fault_at(), Some(1));

    let selection = search("($currency = jpy and not $n < 5) or empty basket");
    app.execute(&app.try_plan(&inspection, selection, full_speed()).await.unwrap()).await;
    app.broker.expect(ORDERS, [6, 9, 11]).await;
    app.broker.wait_for_depth(DLQ, 9).await;
}

#[tokio::test]
async fn a_merged_group_is_explained_and_replayed() {
    let app = with_orders().await;
    let inspection = app.inspect(DLQ).await;
    let hints = app.viewer.fields(&inspection.id, &Selection::default()).await.unwrap().fields;
    assert!(hints.iter().any(|hint| hint.field == "$currency" && hint.examples == ["EUR", "JPY"]), "{hints:?}");

    let by = vec!["$currency".to_owned(), "$note".to_owned()];
    let query = GroupQuery { by: by.clone(), merge_similar: true, ..GroupQuery::default() };
    let groups = app.viewer.groups(&inspection.id, &query).await.unwrap().groups;
    let rows: Vec<_> = groups.iter().map(|group| format!("{} {}", group.count, group.values.join(": "))).collect();
    assert_eq!(rows, ["7 EUR: Declined", "4 JPY: No rate for order *", "1 (none): Empty basket"]);

    let choice = GroupChoice { by, merge_similar: true, keys: vec![groups[1].key.clone()] };
    let selection = Selection { groups: vec![choice], ..Selection::default() };
    let contrast = app.viewer.contrast(&inspection.id, &selection).await.unwrap();
    assert_eq!(contrast.distinctions[0].to_string(), "$currency = JPY: 100% here, 0% elsewhere");

    app.execute(&app.try_plan(&inspection, selection, full_speed()).await.unwrap()).await;
    app.broker.expect(ORDERS, [0, 3, 6, 9]).await;
    app.broker.wait_for_depth(DLQ, 8).await;
}
