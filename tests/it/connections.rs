//! Adding, testing, editing and removing brokers.

use dlqw_api::{Connection, ConnectionInput, NewInspection, Stage};
use dlqw_tests::*;
use reqwest::Method;
use serde_json::json;
use url::Url;

async fn start() -> App {
    App::builder().workers(0).start().await
}

fn changed(app: &App, change: impl FnOnce(&mut Connection)) -> ConnectionInput {
    let mut input = app.broker.connection(CONNECTION);
    change(&mut input.connection);
    input
}

fn over_tls(app: &App, connection: &mut Connection) {
    connection.amqp_urls = vec![format!("{}/{}", setting("DLQW_TEST_AMQPS_URL"), app.broker.vhost)];
    connection.management_urls = vec![setting("DLQW_TEST_MANAGEMENT_TLS_URL")];
    connection.ca_certificate = Some(std::fs::read_to_string(setting("DLQW_TEST_CA_FILE")).unwrap());
}

/// The stage at which the AMQP and the management URL each failed.
async fn stages(app: &App, input: ConnectionInput) -> Vec<Option<Stage>> {
    let tested = app.admin.test_connection(&input).await.unwrap();
    assert_eq!(tested.ok, tested.endpoints.iter().all(|endpoint| endpoint.failed_at.is_none()));
    assert!(tested.endpoints.iter().all(|endpoint| !endpoint.message.is_empty()));
    tested.endpoints.iter().map(|endpoint| endpoint.failed_at).collect()
}

async fn read(app: &App, connection: &str) -> u64 {
    let request = NewInspection { connection: connection.into(), queue: DLQ.into(), reuse: false };
    let started = app.viewer.start_inspection(&request).await.unwrap();
    let ended = in_time("the read", app.viewer.follow_inspection(&started.id, |_| ())).await.unwrap();
    assert_eq!(ended.problem, None);
    ended.read
}

#[tokio::test]
async fn a_replay_works_over_tls_with_a_private_authority() {
    let app = App::start().await.with_dead_letters(200).await;
    app.edit_connection(|connection| over_tls(&app, connection)).await;
    app.replay(DLQ).await;
    app.broker.expect(ORDERS, 0..200).await;
}

#[tokio::test]
async fn a_failed_test_names_the_stage() {
    let app = start().await;
    assert_eq!(stages(&app, changed(&app, |_| ())).await, [None, None]);

    // Bound but not listening, so the port is ours and refuses connections.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    // A label of over 63 characters fails in the resolver, without a query being sent.
    let unresolvable = format!("{}.invalid", "x".repeat(64));
    for (host, stage) in [(unresolvable, Stage::Dns), (closed.local_addr().unwrap().to_string(), Stage::Tcp)] {
        let urls = (vec![format!("amqp://{host}")], vec![format!("http://{host}")]);
        assert_eq!(stages(&app, changed(&app, |it| (it.amqp_urls, it.management_urls) = urls)).await, [Some(stage); 2]);
    }

    let mut untrusted = changed(&app, |connection| over_tls(&app, connection));
    untrusted.connection.ca_certificate = None;
    assert_eq!(stages(&app, untrusted).await, [Some(Stage::Tls); 2]);

    let not_amqp = changed(&app, |it| it.amqp_urls = vec![app.broker.management_url.replace("http:", "amqp:")]);
    assert_eq!(stages(&app, not_amqp).await[0], Some(Stage::Protocol));

    let wrong_password = ConnectionInput { password: Some("wrong".into()), ..changed(&app, |_| ()) };
    assert_eq!(stages(&app, wrong_password).await, [Some(Stage::Login); 2]);

    assert_eq!(stages(&app, changed(&app, |it| it.amqp_urls[0].push_str("-missing"))).await[0], Some(Stage::Vhost));

    let foreign = Broker::create().await;
    let not_permitted = changed(&app, |it| it.amqp_urls = vec![foreign.amqp_url.clone()]);
    assert_eq!(stages(&app, not_permitted).await[0], Some(Stage::Permission));
}

#[tokio::test]
async fn any_vhost_name_works() {
    let app = start().await;
    for (index, prefix) in ["/", "a/b c", "100%2F+ż#?&"].into_iter().enumerate() {
        let broker = Broker::with_prefix(prefix).await;
        broker.declare_orders(json!({})).await;
        broker.fail(ORDERS, numbered(0..2)).await;
        let name = format!("odd-{index}");
        app.admin.add_connection(&broker.connection(&name)).await.unwrap();

        assert_eq!(app.viewer.queues(&name).await.unwrap().queues[0].name, DLQ, "{prefix}");
        assert_eq!(read(&app, &name).await, 2, "{prefix}");
    }
}

#[tokio::test]
async fn credentials_in_a_url_are_moved_out_of_it() {
    let app = start().await.with_dead_letters(2).await;
    let (broker, password) = (&app.broker, "p@ss:w/rd ż");
    broker.manage(Method::PUT, &["users", &broker.user], json!({"password": password, "tags": "monitoring"})).await;
    let mut url = Url::parse(&broker.url_with_credentials()).unwrap();
    url.set_password(Some(password)).unwrap();
    let mut input = ConnectionInput { password: None, ..broker.connection("pasted") };
    (input.connection.amqp_urls, input.connection.username) = (vec![format!(" {url} ")], String::new());

    let saved = app.admin.add_connection(&input).await.unwrap();

    assert_eq!(saved, broker.connection("pasted").connection);
    assert_eq!(read(&app, "pasted").await, 2);
}

#[tokio::test]
async fn a_login_with_only_the_management_tag_is_enough() {
    let app = App::start().await.with_dead_letters(5).await;
    let login = json!({"password": app.broker.password, "tags": "management"});
    app.broker.manage(Method::PUT, &["users", &app.broker.user], login).await;

    assert_eq!(app.viewer.queues(CONNECTION).await.unwrap().queues[0].depth, Some(5));
    app.replay(DLQ).await;
}

#[tokio::test]
async fn a_saved_password_is_never_sent_to_another_host() {
    let app = start().await.with_dead_letters(2).await;
    let (amqp, management) =
        (Proxy::before(&app.broker.amqp_url).await, Proxy::before(&app.broker.management_url).await);
    amqp.record();
    management.record();
    let certificate = std::fs::read_to_string(setting("DLQW_TEST_CA_FILE")).unwrap();
    for mut input in [
        changed(&app, |it| it.amqp_urls = vec![amqp.url.clone()]),
        changed(&app, |it| it.amqp_urls.push(amqp.url.clone())),
        changed(&app, |it| it.management_urls = vec![management.url.clone()]),
        changed(&app, |it| it.username = "another".into()),
        changed(&app, |it| it.ca_certificate = Some(certificate)),
    ] {
        input.password = None;
        assert_eq!(app.admin.edit_connection(&input).await.refused(400).field.as_deref(), Some("password"));
        assert_eq!(app.admin.test_connection(&input).await.refused(400).field.as_deref(), Some("password"));
    }
    assert!(amqp.recording().requests.is_empty() && management.recording().requests.is_empty());

    let same_host = ConnectionInput { password: None, ..changed(&app, |it| it.second_approver_above = Some(0)) };
    assert_eq!(app.admin.edit_connection(&same_host).await.unwrap(), same_host.connection);
    assert_eq!(read(&app, CONNECTION).await, 2);
}

#[tokio::test]
async fn the_next_node_is_used_when_the_first_is_down() {
    let app = App::start().await.with_dead_letters(5).await;
    let (amqp, management) =
        (Proxy::before(&app.broker.amqp_url).await, Proxy::before(&app.broker.management_url).await);
    amqp.cut();
    management.cut();
    app.edit_connection(|connection| {
        connection.amqp_urls.insert(0, amqp.url.clone());
        connection.management_urls.insert(0, management.url.clone());
    })
    .await;

    app.replay(DLQ).await;

    app.broker.expect(ORDERS, 0..5).await;
}

#[tokio::test]
async fn a_name_is_taken_once_and_a_connection_with_an_active_plan_stays() {
    let app = start().await.with_dead_letters(2).await;
    assert!(app.admin.add_connection(&app.broker.connection(CONNECTION)).await.is_err());
    let plan = app.approve(&app.plan(DLQ, full_speed()).await).await;
    app.admin.remove_connection(CONNECTION).await.refused(409);

    app.cancel(&plan).await;
    app.admin.remove_connection(CONNECTION).await.unwrap();

    assert_eq!(app.viewer.connections().await.unwrap(), []);
    app.viewer.queues(CONNECTION).await.refused(404);
    assert_eq!(app.viewer.plan(&plan.id).await.unwrap().connection, CONNECTION, "its history stays");
}
