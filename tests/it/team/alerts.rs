//! Alerts are stored, signed, retried and not repeated.

use base64::{Engine, prelude::BASE64_STANDARD};
use dlqw_api::{Alert, AlertKind, AlertKind::*, Channel, ChannelFormat, ChannelInput, ChannelSettings, NewRule};
use dlqw_domain::{plan::Settings, rule::RuleSettings};
use dlqw_tests::*;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;

use super::{CONTENT, SECRET, failure};

fn input(receiver: &Mock, format: ChannelFormat, kinds: &[AlertKind]) -> ChannelInput {
    let (name, kinds, depth_above, growth_above) = ("on-call".into(), kinds.into(), Some(10), Some(5));
    let settings = ChannelSettings { name, format, kinds, connection: None, queue: None, depth_above, growth_above };
    ChannelInput { settings, url: Some(format!("{}/hook/url-s3cret", receiver.url)) }
}

async fn add_webhook(app: &App, receiver: &Mock, kinds: &[AlertKind]) -> Channel {
    app.admin.add_channel(&input(receiver, ChannelFormat::Webhook, kinds)).await.unwrap()
}

/// Waits for this many alerts, and checks that no more are stored.
async fn alerts(app: &App, receiver: &Mock, count: usize) -> Vec<Alert> {
    let heard = receiver.wait_for(count).await;
    assert_eq!((heard.len(), app.admin.alerts().await.unwrap().len()), (count, count), "{heard:#?}");
    heard.iter().map(|request| serde_json::from_slice(&request.body).unwrap()).collect()
}

/// Until a whole survey has passed that began after the broker's statistics showed this depth.
async fn surveyed(app: &App, depth: u64) {
    until("statistics", async || app.viewer.queues(CONNECTION).await.unwrap().queues[0].depth == Some(depth)).await;
    let mut database = app.database.connect().await;
    let sql = "SELECT (SELECT begun_at::text FROM surveys)";
    let mut begun = async || sqlx::query_scalar::<_, Option<String>>(sql).fetch_one(&mut database).await.unwrap();
    for _ in 0..2 {
        let before = begun().await;
        until("the next survey", async || begun().await != before).await;
    }
}

#[tokio::test]
async fn an_alert_is_signed_and_tried_again_across_a_restart_until_it_is_taken() {
    let mut answers = [500, 302].into_iter();
    let receiver = Mock::start(move |_| (answers.next().unwrap_or(204), String::new())).await;
    let mut app = App::builder().workers(0).set("DLQW_LOG", "trace").start().await;
    let channel = add_webhook(&app, &receiver, &[NewCause]).await;
    let id = app.admin.test_channel(&channel.id).await.unwrap().id;
    let fault = eventually("a fault", async || app.admin.alerts().await.unwrap().remove(0).fault).await;
    assert!(fault.starts_with("It answered"), "{fault}");

    app.server.signal(Signal::SIGTERM);
    app.server.ended().await;
    let log = app.server.log();
    app.server = Process::start("dlqw-server", &app.settings).await;
    let admin = dlqw_cli::Client::new(&app.server.url).unwrap().signed_in("admin", PASSWORD).await.unwrap();
    let delivered = async || admin.alerts().await.unwrap().pop().filter(|it| it.delivered_at.is_some());
    let delivery = eventually("the delivery", delivered).await;

    assert_eq!((delivery.attempts, delivery.next_attempt_at, receiver.heard().len()), (3, None, 3));
    let secret = channel.signing_secret.unwrap();
    let key = BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap()).unwrap();
    for request in receiver.heard() {
        assert_eq!(request.header("webhook-id"), id.as_str());
        let signature = BASE64_STANDARD.decode(request.header("webhook-signature").strip_prefix("v1,").unwrap());
        let mac = Hmac::<sha2::Sha256>::new_from_slice(&key).unwrap();
        let mac = mac.chain_update(format!("{id}.{}.", request.header("webhook-timestamp")));
        mac.chain_update(&request.body).verify_slice(&signature.unwrap()).unwrap();
    }
    let kept = format!("{log}{}", app.database.dump().await);
    assert!(!kept.contains("url-s3cret") && !kept.contains(&secret));
}

#[tokio::test]
async fn depth_and_growth_are_told_once_until_they_have_passed_and_no_message_is_read() {
    let receiver = Mock::accepting().await;
    let app = App::builder().set("DLQW_SURVEY_SECONDS", 1).start().await.with_dead_letters(3).await;
    let amqp = app.proxy_broker().await;
    amqp.record();
    add_webhook(&app, &receiver, &[Depth, Growth]).await;
    surveyed(&app, 3).await;
    alerts(&app, &receiver, 0).await;

    app.broker.fail(ORDERS, numbered(3..12)).await;
    // The second finds the same again.
    surveyed(&app, 12).await;
    surveyed(&app, 12).await;
    let told = alerts(&app, &receiver, 2).await;
    let depth = told.iter().find(|alert| alert.kind == Depth).unwrap();
    assert!(depth.text.starts_with("orders.dlq on shop holds 1") && depth.text.ends_with("which is over 10."));
    assert!(told.iter().any(|alert| alert.kind == Growth));

    app.broker.take(DLQ, 12).await;
    surveyed(&app, 0).await;
    app.broker.fail(ORDERS, numbered(0..11)).await;
    surveyed(&app, 11).await;
    let stored = app.admin.alerts().await.unwrap();
    assert_eq!(stored.iter().filter(|it| it.alert.kind == Depth).count(), 2);
    assert!(!String::from_utf8_lossy(&amqp.recording().replies).contains(r#"{"n":"#));
}

#[tokio::test]
async fn messages_about_to_expire_are_told_of_in_the_channels_that_want_them() {
    let receiver = Mock::accepting().await;
    let app = App::builder().workers(0).set("DLQW_SURVEY_SECONDS", 1).start().await;
    app.broker.declare_orders(json!({"x-message-ttl": 1_800_000})).await;
    add_webhook(&app, &receiver, &[Expiry]).await;
    let mut elsewhere = input(&receiver, ChannelFormat::Webhook, &[Expiry]);
    elsewhere.settings.queue = Some("payments.dlq".into());
    app.admin.add_channel(&elsewhere).await.unwrap();

    app.broker.fail(ORDERS, numbered(0..4)).await;
    surveyed(&app, 4).await;

    let text = &alerts(&app, &receiver, 1).await[0].text;
    assert!(text.contains("about to lose") && text.contains("after 30 minutes"), "{text}");
}

#[tokio::test]
async fn a_new_cause_is_told_once_masked_and_as_plain_text() {
    let slack = Mock::accepting().await;
    let app = App::builder().set("DLQW_PUBLIC_URL", "http://127.0.0.1:1").start().await;
    app.admin.add_channel(&input(&slack, ChannelFormat::Slack, &[NewCause])).await.unwrap();
    app.broker.declare_orders(json!({})).await;
    app.broker.fail(ORDERS, [failure("Tell <!channel> now", "order-1")]).await;

    app.inspect(DLQ).await;
    let by_inspection = slack.wait_for(1).await[0].json();
    app.inspect(DLQ).await;
    app.broker.fail(ORDERS, [failure("The ledger is closed", "order-2")]).await;
    let settings = RuleSettings { retries: 0, ..RuleSettings::default() };
    app.operator.create_rule(&NewRule { connection: CONNECTION.into(), queue: DLQ.into(), settings }).await.unwrap();
    let by_rule = slack.wait_for(2).await[1].json();

    assert!(by_inspection["text"].as_str().unwrap().contains("Tell &lt;!channel&gt; now"), "{by_inspection}");
    assert_eq!(by_inspection["blocks"][0]["text"]["type"], "plain_text");
    assert!(by_inspection["blocks"][1]["text"]["text"].as_str().unwrap().starts_with("<http://127.0.0.1:1/queue?"));
    let text = by_rule["text"].as_str().unwrap();
    assert!(text.contains("1 new cause") && text.contains("The ledger is closed"), "{text}");
    let sent = format!("{by_inspection}{by_rule}");
    assert!(!sent.contains(SECRET) && !sent.contains(CONTENT), "{sent}");
    assert!(!app.database.dump().await.contains("ledger"));
}

#[tokio::test]
async fn a_waiting_approval_a_halt_and_an_interruption_are_each_told_once() {
    let receiver = Mock::accepting().await;
    let app = App::builder().set("DLQW_LEASE_SECONDS", 3).start().await.with_dead_letters(200).await;
    add_webhook(&app, &receiver, &[ApprovalWaiting, PlanStopped]).await;
    app.edit_connection(|connection| connection.second_approver_above = Some(0)).await;
    let plan = app.plan(DLQ, Settings { canary: Some(2), ..at_rate(2) }).await;
    app.dry_run(&app.dry_run(&plan).await).await;
    receiver.wait_for(1).await;

    let broken = app.broker.consume(ORDERS, |_| Reply::Reject).await;
    app.admin.approve(&plan.id, &dlqw_api::Approve { count: 200, dry_run: None, reason: None }).await.unwrap();
    app.run(&plan).await;
    receiver.wait_for(2).await;
    broken.stop().await;
    app.has_sent(&app.operator.resume(&plan.id).await.unwrap(), 3).await;
    app.workers[0].signal(Signal::SIGKILL);

    let told = alerts(&app, &receiver, 3).await;
    for (alert, words) in told.iter().zip(["waits for a second person", "was halted. ", "was interrupted. "]) {
        assert!(alert.text.contains(words) && alert.plan.as_ref() == Some(&plan.id), "{alert:?}");
    }
}

#[tokio::test]
async fn a_channel_that_could_never_speak_is_refused() {
    let (app, receiver) = (App::builder().workers(0).start().await, Mock::accepting().await);
    let changes: [(_, fn(&mut ChannelInput)); 4] = [
        ("url", |it| it.url = Some("hooks.example/path".into())),
        ("settings.kinds", |it| it.settings.kinds.clear()),
        ("settings.depth_above", |it| it.settings.depth_above = None),
        ("settings.connection", |it| it.settings.connection = Some("missing".into())),
    ];
    for (field, change) in changes {
        let mut input = input(&receiver, ChannelFormat::Webhook, &[Depth]);
        change(&mut input);
        assert_eq!(app.admin.add_channel(&input).await.refused(400).field.unwrap(), field);
    }
}
