//! An unreachable broker or database is a clear error, never an empty queue, and heals without a restart.

use dlqw_api::ProblemKind;
use dlqw_domain::plan::PlanState;
use dlqw_tests::*;

async fn broker_outage(fail: fn(&Proxy)) {
    let app = App::start().await.with_dead_letters(5).await;
    let (amqp, management) =
        (Proxy::before(&app.broker.amqp_url).await, Proxy::before(&app.broker.management_url).await);
    let urls = (vec![amqp.url.clone()], vec![management.url.clone()]);
    app.edit_connection(|connection| (connection.amqp_urls, connection.management_urls) = urls).await;
    let plan = app.plan(DLQ, full_speed()).await;

    for proxy in [&management, &amqp] {
        fail(proxy);
        let (queues, inspection) =
            tokio::join!(in_time("an error", app.viewer.queues(CONNECTION)), app.try_inspect(DLQ));
        let problem = inspection.unwrap_err();
        assert!(problem.kind == ProblemKind::BrokerUnavailable && problem.message.contains("127.0.0.1"), "{problem}");
        match queues {
            // The management API alone can list queues, and must then not call this one empty.
            Ok(found) => assert_ne!(found.queues.iter().find(|queue| queue.name == DLQ).unwrap().depth, Some(0)),
            failed => drop(failed.refused(502)),
        }
        in_time("an error", app.operator.dry_run(&plan.id)).await.refused(502);
        proxy.restore();
    }

    assert_eq!(app.server.get("/health/ready").await.0, 200, "one broker does not take the console down");
    app.completed(&app.launch(&plan).await).await;
    app.broker.expect(ORDERS, 0..5).await;
}

#[tokio::test]
async fn a_management_api_that_closes_idle_connections_is_no_outage() {
    let app = App::builder().workers(0).start().await.with_dead_letters(5).await;
    let management = Proxy::before(&app.broker.management_url).await;
    app.edit_connection(|connection| connection.management_urls = vec![management.url.clone()]).await;
    let longest_idle = std::time::Duration::from_secs(4);
    management.hang_up_after_idling(longest_idle);
    app.viewer.queues(CONNECTION).await.unwrap();

    tokio::time::sleep(longest_idle + longest_idle / 20).await;

    assert_eq!(app.inspect(DLQ).await.read, 5);
}

#[tokio::test]
async fn a_broker_that_is_cut_off() {
    broker_outage(Proxy::cut).await;
}

#[tokio::test]
async fn a_broker_that_does_not_answer() {
    broker_outage(Proxy::stall).await;
}

#[tokio::test]
async fn a_plan_that_cannot_reach_its_broker_halts_and_can_be_resumed() {
    let app = App::start().await.with_dead_letters(5).await;
    let proxy = app.proxy_broker().await;
    let plan = app.approve(&app.plan(DLQ, full_speed()).await).await;
    proxy.cut();

    let halted = app.run(&plan).await;

    assert!(halted.state == PlanState::Halted && halted.reason.is_some(), "{halted:#?}");
    proxy.restore();
    app.completed(&app.operator.resume(&plan.id).await.unwrap()).await;
    app.broker.expect(ORDERS, 0..5).await;
}

async fn database_outage(fail: fn(&Proxy)) {
    let app = App::builder().proxied_database().start().await.with_dead_letters(5).await;
    let browser = BrowserSession::open(&app, "viewer").await;
    let (server, worker) = (&app.server, &app.workers[0]);

    fail(app.database_proxy());

    let by_cookie = browser.request(reqwest::Method::GET, &["session"]).send();
    let (by_token, login) = (app.viewer.connections(), app.anonymous.login("viewer", PASSWORD));
    let answers =
        async { tokio::join!(by_token, by_cookie, login, server.get("/health/ready"), worker.get("/health/ready")) };
    let (by_token, by_cookie, login, server_ready, worker_ready) = in_time("errors", answers).await;
    assert_eq!(by_token.refused(503).kind, ProblemKind::DatabaseUnavailable);
    login.refused(503);
    assert_eq!([by_cookie.unwrap().status().as_u16(), server_ready.0, worker_ready.0], [503; 3]);
    assert_eq!([server.get("/health/live").await.0, worker.get("/health/live").await.0], [200; 2]);

    app.database_proxy().restore();
    for process in [server, worker] {
        until("it to heal", async || process.get("/health/ready").await.0 == 200).await;
    }
    app.replay(DLQ).await;
    app.broker.expect(ORDERS, 0..5).await;
}

#[tokio::test]
async fn a_database_that_is_cut_off() {
    database_outage(Proxy::cut).await;
}

#[tokio::test]
async fn a_database_that_does_not_answer() {
    database_outage(Proxy::stall).await;
}
