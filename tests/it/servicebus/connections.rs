//! Adding a namespace, testing it and listing it.

use dlqw_api::{ConnectionInput, QueueRole, Stage};
use dlqw_domain::audit::AuditAction;
use dlqw_testbus::{Filter, Letter, Rights, Settings};
use dlqw_tests::{App, CONNECTION, PASSWORD, Refusal};

use super::{DEAD, Shell, app_on, bus_with, connect, input};

#[tokio::test]
async fn every_queue_and_subscription_is_listed_with_its_dead_letters() {
    let bus = bus_with(7, Settings::default());
    (0..120).for_each(|number| bus.declare_queue(&format!("idle-{number}"), Settings::default()));
    bus.declare_topic("events", Settings::default());
    bus.subscribe("events", "billing", Filter::All, Settings::default());
    bus.dead_letter("events/Subscriptions/billing", (0..9).map(Letter::number));
    let app = app_on(&bus).await;

    let mut queues = app.viewer.queues(CONNECTION).await.unwrap().queues;

    queues.retain(|queue| queue.role == QueueRole::DeadLetter);
    let deepest = Vec::from_iter(queues[..2].iter().map(|it| (&*it.name, it.depth.unwrap(), &*it.feeds[0].source)));
    let billing = ("events/Subscriptions/billing/$DeadLetterQueue", 9, "events/Subscriptions/billing");
    assert_eq!((queues.len(), deepest), (122, vec![billing, (DEAD, 7, "orders")]));
    assert!(app.try_inspect("events").await.unwrap_err().message.contains("is a topic"));
    assert!(app.try_inspect("nowhere/$DeadLetterQueue").await.unwrap_err().message.contains("There is no queue"));

    let app = connect(app, &bus, Rights::Listen).await;
    assert!(app.viewer.queues(CONNECTION).await.refused(409).message.contains("Manage right"));
    assert_eq!(app.inspect(DEAD).await.read, 7);
}

#[tokio::test]
async fn a_key_is_shown_nowhere_and_goes_to_no_other_namespace() {
    let (bus, other) = (bus_with(0, Settings::default()), bus_with(0, Settings::default()));
    let app = app_on(&bus).await;
    let mut connection = app.viewer.connections().await.unwrap().remove(0);
    let kept = |connection| ConnectionInput { connection, ..Default::default() };

    assert!(app.admin.test_connection(&kept(connection.clone())).await.unwrap().ok);
    let wrong = input(bus.connection_string(Rights::Manage).replace(&Rights::Manage.key(), &Rights::Send.key()));
    let endpoints = app.admin.test_connection(&wrong).await.unwrap().endpoints;
    assert_eq!(Vec::from_iter(endpoints.iter().map(|it| it.failed_at)), [Some(Stage::Login)]);

    let audited = app.audited(AuditAction::ConnectionChanged).await;
    let shown = serde_json::to_string(&(&connection, audited)).unwrap() + app.server.log().as_str();
    assert!(shown.contains(&bus.port.to_string()) && !shown.contains(Rights::Manage.key().trim_end_matches('=')));
    connection.service_bus.as_mut().unwrap().namespace = format!("127.0.0.1:{}", other.port);
    assert_eq!(app.admin.test_connection(&kept(connection)).await.refused(400).field.as_deref(), Some("password"));
}

#[tokio::test]
async fn a_namespace_is_added_and_read_from_the_command_line() {
    let (bus, app) = (bus_with(3, Settings::default()), App::start().await);
    let token = app.anonymous.login("admin", PASSWORD).await.unwrap().secret;
    let shell = Shell::new([("DLQW_URL", app.server.url.clone()), ("DLQW_TOKEN", token)]);

    let add = "connection add azure --service-bus --password-stdin";
    shell.piping("hunter2\n", add).await.says(1, "Expected a connection string");
    shell
        .piping(&format!("{}\r\n", bus.connection_string(Rights::Manage)), add)
        .await
        .says(0, "azure Manage sb://127.0.0.1");
    shell.run("connection edit azure --read-only").await.says(0, "read-only");
    shell.run("connection test azure").await.says(0, "Entities can be listed");
    shell.run("queues azure").await.says(0, "orders/$DeadLetterQueue dead-letter queue 3");
    shell.run(&format!("inspect azure {DEAD}")).await.says(0, "OrderPlaced ran out of deliveries");
    shell.run("connection add other --service-bus --namespace shop").await.says(1, "need --identity");
}
