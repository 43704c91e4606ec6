//! A quorum queue deletes a message that has been looked at too often, so a look renews it in time.

use dlqw_api::ProblemKind;
use dlqw_domain::{
    audit::AuditAction,
    plan::FindingCode,
    replay::{ATTEMPTS_HEADER, REPLAY_ID_HEADER},
};
use dlqw_tests::*;
use serde_json::{Value, json};

fn limited(limit: u32) -> Value {
    json!({"x-queue-type": "quorum", "x-delivery-limit": limit})
}

async fn ten_dead_letters(dlq_arguments: Value) -> App {
    let app = App::start().await;
    app.broker.declare_orders(dlq_arguments).await;
    app.broker.fail(ORDERS, numbered(0..10)).await;
    app
}

async fn survives_60_looks(app: &App) {
    for look in 1..=60 {
        assert_eq!(app.inspect(DLQ).await.read, 10, "look {look}");
    }
    app.broker.expect_unordered(DLQ, 0..10).await;
}

/// A refused look may itself spend a delivery, so this goes on well past the first refusal.
async fn is_refused_before_anything_is_lost(app: &App, fix: &str) {
    let mut last = None;
    for _ in 0..25 {
        last = app.try_inspect(DLQ).await.err();
    }
    app.broker.expect_unordered(DLQ, 0..10).await;
    let problem = last.expect("the last look was not refused");
    assert!(problem.kind == ProblemKind::Refused && problem.message.contains(fix), "{problem}");
}

#[tokio::test]
async fn case_03_a_default_quorum_queue_survives_60_looks() {
    survives_60_looks(&ten_dead_letters(json!({"x-queue-type": "quorum"})).await).await;
}

#[tokio::test]
async fn case_03_a_delivery_limit_of_2_survives_60_looks() {
    let app = ten_dead_letters(limited(2)).await;
    survives_60_looks(&app).await;
    assert_eq!(app.audited(AuditAction::MessagesRenewed).await[0].queue.as_deref(), Some(DLQ));
}

#[tokio::test]
async fn a_delivery_limit_set_by_a_policy_a_moment_ago_counts() {
    for kind in ["policies", "operator-policies"] {
        let app = ten_dead_letters(json!({"x-queue-type": "quorum"})).await;
        app.inspect(DLQ).await;
        app.broker.set_policy(kind, "dlq$", json!({"delivery-limit": 3})).await;
        for _ in 0..8 {
            app.inspect(DLQ).await;
        }
        app.broker.expect_unordered(DLQ, 0..10).await;
    }
}

#[tokio::test]
async fn case_04_a_selection_is_found_though_its_delivery_counts_changed() {
    for arguments in [json!({"x-queue-type": "quorum"}), limited(2)] {
        let app = ten_dead_letters(arguments).await;
        let plan = app.plan(DLQ, full_speed()).await;
        for _ in 0..3 {
            app.inspect(DLQ).await;
        }
        app.completed(&app.launch(&plan).await).await;
        app.broker.expect_unordered(ORDERS, 0..10).await;
        app.broker.expect(DLQ, []).await;
    }
}

#[tokio::test]
async fn a_large_queue_is_renewed_without_being_read_twice() {
    let app = App::builder().workers(0).start().await;
    app.broker.declare_orders(limited(2)).await;
    app.broker.fail(ORDERS, numbered(0..2500)).await;
    for _ in 0..4 {
        assert_eq!(app.inspect(DLQ).await.read, 2500);
    }
    app.broker.expect_unordered(DLQ, 0..2500).await;
}

#[tokio::test]
async fn renewal_keeps_headers_routing_key_user_id_and_cc_and_sends_no_copies() {
    let app = App::start().await;
    let login = app.broker.administrator.clone();
    let letter = Letter::number(0).headers(json!({"tenant": "acme", "retries": 3, "CC": ["bystander"]}));
    app.broker.declare_orders(limited(2)).await;
    app.broker.declare("bystander", json!({})).await;
    app.broker.fail(ORDERS, [letter.with(|it| it.with_user_id(login.as_str().into()))]).await;

    for _ in 0..5 {
        let seen = app.messages(&app.inspect(DLQ).await).await.remove(0);
        let [properties, headers] =
            [seen.properties, seen.headers].map(|json| serde_json::from_str::<Value>(json.unwrap().get()).unwrap());
        assert_eq!((seen.routing_key.as_str(), seen.origin.as_deref()), ("orders.created", Some(ORDERS)));
        assert_eq!((&properties["user_id"], &headers["CC"]), (&json!(login), &json!(["bystander"])));
        assert_eq!((&headers["tenant"], &headers["retries"]), (&json!("acme"), &json!(3)));
    }
    assert!(!app.audited(AuditAction::MessagesRenewed).await.is_empty());

    let plan = app.replay(DLQ).await;
    assert_eq!(finding(&plan, FindingCode::Changed).count, 1);
    let replayed = app.broker.take(ORDERS, 1).await.remove(0);
    assert_eq!(
        (replayed.routing_key.as_str(), replayed.text_header("tenant").unwrap().as_str()),
        ("orders.created", "acme")
    );
    let names = replayed.properties.headers().as_ref().unwrap().inner().keys().map(|name| name.as_str());
    let ours = Vec::from_iter(names.filter(|name| name.starts_with("x-dlq-workbench")));
    assert_eq!(ours, [ATTEMPTS_HEADER, REPLAY_ID_HEADER, "x-dlq-workbench-user-id"]);
    app.broker.expect("bystander", []).await;
}

#[tokio::test]
async fn a_read_only_connection_is_refused_instead_of_renewing() {
    let app = ten_dead_letters(limited(20)).await;
    app.edit_connection(|connection| connection.read_only = true).await;
    is_refused_before_anything_is_lost(&app, "read-only").await;
    assert_eq!(app.audited(AuditAction::MessagesRenewed).await, []);
}

#[tokio::test]
async fn a_login_that_may_not_write_is_refused_instead_of_renewing() {
    let app = ten_dead_letters(limited(20)).await;
    app.broker.permit("^$", "^$", ".*").await;
    is_refused_before_anything_is_lost(&app, "write").await;
}

#[tokio::test]
async fn a_full_queue_loses_nothing_to_renewal() {
    for overflow in ["drop-head", "reject-publish"] {
        let mut arguments = limited(3);
        (arguments["x-max-length"], arguments["x-overflow"]) = (json!(10), json!(overflow));
        let app = ten_dead_letters(arguments).await;
        for _ in 0..8 {
            match app.try_inspect(DLQ).await {
                Ok(inspection) => assert_eq!(inspection.read, 10, "{overflow}"),
                Err(problem) => assert_eq!(problem.kind, ProblemKind::Refused, "{problem}"),
            }
        }
        app.broker.expect_unordered(DLQ, 0..10).await;
    }
}
