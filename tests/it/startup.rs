//! Settings, health, metrics and shutdown of both binaries.

use base64::{Engine, prelude::BASE64_STANDARD};
use dlqw_cli::Client;
use dlqw_tests::*;

/// What the binary says as it refuses to start with this one setting changed or, for `None`, removed.
async fn complaint(app: &App, binary: &str, name: &str, value: Option<&str>) -> String {
    let mut settings = app.settings.clone();
    settings.remove(name);
    settings.extend(value.map(|value| (name.into(), value.into())));
    let process = Process::spawn(binary, &settings);
    assert!(!process.ended().await.success(), "{binary} accepted {name}={value:?}");
    let log = process.log();
    assert!(log.contains(name) && !log.contains("panicked"), "{binary} with {name}={value:?} said: {log}");
    log
}

#[tokio::test]
async fn a_wrong_setting_stops_start_up_and_names_the_variable() {
    let app = App::builder().workers(0).start().await;
    let taken = app.server.url.trim_start_matches("http://");
    let missing_database = format!("{}_missing", app.database.url);
    let (short_key, other_key) = (BASE64_STANDARD.encode([7; 16]), BASE64_STANDARD.encode([7; 32]));
    for (binary, listen) in [("dlqw-server", "DLQW_LISTEN"), ("dlqw-worker", "DLQW_WORKER_LISTEN")] {
        for (name, value) in [
            ("DLQW_DATABASE_URL", None),
            ("DLQW_DATABASE_URL", Some("not a URL, hunter2")),
            ("DLQW_DATABASE_URL", Some(&missing_database)),
            ("DLQW_MASTER_KEY", None),
            ("DLQW_MASTER_KEY", Some("not base64, hunter2")),
            ("DLQW_MASTER_KEY", Some(&short_key)),
            ("DLQW_MASTER_KEY", Some(&other_key)),
            ("DLQW_LOG", Some("loud")),
            ("DLQW_LEASE_SECONDS", Some("1")),
            ("DLQW_LEASE_SECONDS", Some("soon")),
            ("DLQW_READ_BUDGET_MB", Some("-5")),
            ("DLQW_CANARY_SECONDS", Some("99999999999999999999")),
            (listen, Some("127.0.0.1:99999")),
            (listen, Some(taken)),
        ] {
            let said = complaint(&app, binary, name, value).await;
            assert!(!said.contains("hunter2") && !said.contains(&missing_database), "{said}");
        }
    }
    for name in ["DLQW_APPROVAL_SECONDS", "DLQW_SNAPSHOT_MEMORY_MB", "DLQW_SNAPSHOT_SECONDS", "DLQW_SECURE_COOKIES"] {
        complaint(&app, "dlqw-server", name, Some("plenty")).await;
    }
}

#[tokio::test]
async fn there_is_no_default_password() {
    let mut app = App::builder().workers(0).start().await;
    let empty = Database::create().await;
    app.settings.insert("DLQW_DATABASE_URL".into(), empty.url.clone());
    for password in [None, Some(""), Some("too-short")] {
        complaint(&app, "dlqw-server", "DLQW_ADMIN_PASSWORD", password).await;
    }
}

#[tokio::test]
async fn a_restart_keeps_users_connections_and_plans_but_not_snapshots() {
    let mut app = App::builder().workers(0).start().await.with_dead_letters(3).await;
    let inspection = app.inspect(DLQ).await;
    let plan = app.approve(&app.plan(DLQ, full_speed()).await).await;
    app.server.signal(Signal::SIGTERM);
    assert!(app.server.ended().await.success());

    app.settings.insert("DLQW_ADMIN_PASSWORD".into(), "only-for-an-empty-database".into());
    app.server = Process::start("dlqw-server", &app.settings).await;
    app.add_worker().await;

    app.operator = Client::new(&app.server.url).unwrap().signed_in("admin", PASSWORD).await.unwrap();
    app.operator.inspection(&inspection.id).await.refused(410);
    assert_eq!(app.run(&plan).await.tally.done, 3);
}

#[tokio::test]
async fn servers_and_a_worker_can_start_together_on_an_empty_database() {
    let mut app = App::builder().workers(0).start().await;
    let empty = Database::create().await;
    app.settings.insert("DLQW_DATABASE_URL".into(), empty.url.clone());

    let starting = ["dlqw-worker", "dlqw-server", "dlqw-server"].map(|binary| Process::start(binary, &app.settings));
    let started = futures_util::future::join_all(starting).await;

    let admin = Client::new(&started[1].url).unwrap().signed_in("admin", PASSWORD).await.unwrap();
    assert_eq!(admin.users().await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_snapshot_expires() {
    let app = App::builder().workers(0).set("DLQW_SNAPSHOT_SECONDS", 1).start().await.with_dead_letters(1).await;
    let inspection = app.inspect(DLQ).await;
    // Asking for a snapshot may keep it alive, so this lets its time pass in silence.
    until("the snapshot to expire", async || {
        tokio::time::sleep(std::time::Duration::from_millis(1500)).await;
        app.viewer.inspection(&inspection.id).await.is_err()
    })
    .await;
    app.viewer.summary(&inspection.id, &Default::default()).await.refused(410);
}

#[tokio::test]
async fn both_binaries_have_metrics_behind_their_token_and_log_json() {
    let app =
        App::builder().set("DLQW_METRICS_TOKEN", "token-for-the-scraper").start().await.with_dead_letters(7).await;
    app.replay(DLQ).await;

    for process in [&app.server, &app.workers[0]] {
        assert_eq!((process.get("/health/live").await.0, process.get("/metrics").await.0), (200, 401));
        let scrape = |token| http().get(format!("{}/metrics", process.url)).bearer_auth(token).send();
        assert_eq!(scrape("another").await.unwrap().status(), 401);
        let metrics = scrape("token-for-the-scraper").await.unwrap().text().await.unwrap();
        assert!(metrics.lines().any(|line| line.starts_with("dlqw_") && line.contains(DLQ)), "{metrics}");
        for line in process.log().lines() {
            assert!(serde_json::from_str::<serde_json::Value>(line).is_ok_and(|entry| entry.is_object()), "{line}");
        }
    }
}
