use dlqw_domain::audit::AuditAction;
use dlqw_tests::*;
use serde_json::json;

#[tokio::test]
async fn the_overview_puts_the_worst_first_and_reads_no_message() {
    let app = App::start().await.with_dead_letters(9).await;
    let other = Broker::create().await;
    app.admin.add_connection(&other.connection("mail")).await.unwrap();
    other.declare("letters.dlq", json!({ "x-message-ttl": 600_000 })).await;
    other.declare_source("letters", "letters.dlq", json!({})).await;
    other.fail("letters", numbered(0..2)).await;
    other.declare("lossy", json!({ "x-dead-letter-exchange": "missing" })).await;
    other.declare("plain", json!({})).await;
    app.dry_run(&app.plan(DLQ, full_speed()).await).await;
    let reads = app.audited(AuditAction::InspectionOpened).await.len();

    let browser = Browser::signed_in(&app, "viewer", "/").await;
    browser.sees(".tiles", "Dead letters 11 Queues at risk of loss 1 Plans running 0 Awaiting approval 1").await;
    assert_eq!(browser.text(".dead .name a").await, "letters.dlq orders.dlq");
    assert_eq!(browser.count(".dead li:first-child .loss.bad").await, 1);
    assert_eq!(browser.text(".dead li:last-child :is(.source, .sink)").await, "orders orders.dlq");
    assert_eq!(browser.text(".dead-ends .node").await, "lossy missing nowhere");
    browser.sees(".unguarded", "1 working queue without a dead-letter exchange").await;
    browser.sees("tbody", "Replay 9 messages").await;
    assert_eq!(app.audited(AuditAction::InspectionOpened).await.len(), reads);

    app.proxy_broker().await.cut();
    browser.sees("[role=alert]", &format!("The broker is unavailable {CONNECTION}:")).await;
    browser.sees(".tiles", "Dead letters at least").await;
}
