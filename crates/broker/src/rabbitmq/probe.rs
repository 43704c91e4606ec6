//! Tests a connection, one URL and one stage at a time.

use std::time::Duration;

use dlqw_api::{ConnectionTest, EndpointTest, Stage};
use futures_util::future::join_all;
use reqwest::StatusCode;
use url::Url;

use super::{RabbitMq, management::Overview};
use crate::amqp::{self, Connection, Endpoint};

const WAIT: Duration = Duration::from_secs(4);

type Fault = (Stage, String);

pub async fn test(broker: &RabbitMq) -> ConnectionTest {
    let address = &broker.0.address;
    let (amqp, management) = tokio::join!(
        join_all(address.endpoints.iter().map(|endpoint| test_amqp(broker, endpoint))),
        join_all(address.management_urls.iter().map(|url| test_management(broker, url))),
    );
    let first_cluster = amqp.iter().flatten().map(|(cluster, _)| cluster.clone()).next();
    let management_urls = address.management_urls.iter().map(|url| url.as_str().trim_end_matches('/').to_owned());
    let urls = address.amqp_urls.iter().cloned().chain(management_urls);
    let report = |(url, outcome): (String, Result<(String, String), Fault>)| {
        let (failed_at, message) = match outcome {
            Ok((cluster, _)) if first_cluster.as_ref().is_some_and(|first| *first != cluster) => (
                Some(Stage::Protocol),
                format!("This is another cluster, {cluster}, than the first AMQP URL leads to."),
            ),
            Ok((cluster, version)) => (None, format!("RabbitMQ {version}, cluster {cluster}.")),
            Err((stage, message)) => (Some(stage), message),
        };
        EndpointTest { url, failed_at, message }
    };
    let endpoints: Vec<_> = urls.zip(amqp.into_iter().chain(management)).map(report).collect();
    ConnectionTest { ok: endpoints.iter().all(|endpoint| endpoint.failed_at.is_none()), endpoints }
}

fn fault(error: amqp::Error) -> Fault {
    match error {
        amqp::Error::Connect { stage, message } => (stage, message),
        other => (Stage::Protocol, other.to_string()),
    }
}

pub fn server_text(connection: &Connection, name: &str) -> String {
    connection.server.get(name).and_then(|value| value.as_str()).unwrap_or_default().into()
}

/// The cluster's name and version.
async fn test_amqp(broker: &RabbitMq, endpoint: &Endpoint) -> Result<(String, String), Fault> {
    let connection = Connection::open(endpoint, &broker.0.address.login, "DLQ Workbench: test").await.map_err(fault)?;
    connection.close().await;
    Ok((server_text(&connection, "cluster_name"), server_text(&connection, "version")))
}

async fn test_management(broker: &RabbitMq, url: &Url) -> Result<(String, String), Fault> {
    let (address, management) = (&broker.0.address, broker.management());
    let (host, port) = amqp::split_host(url, 15672);
    amqp::open_stream(&host, port, (url.scheme() == "https").then_some(&address.tls)).await.map_err(fault)?;

    let ask =
        async |path: &str| management.ask(url, path, WAIT).await.map_err(|why| (Stage::Protocol, why.to_string()));
    let (user, vhost) = (&address.management_login.username, address.vhost());
    let overview = match ask("overview?disable_stats=true").await? {
        (StatusCode::UNAUTHORIZED, body) if String::from_utf8_lossy(&body).contains("management user") => {
            return Err((Stage::Permission, format!("The login {user} needs the management tag.")));
        }
        (StatusCode::UNAUTHORIZED, _) => {
            return Err((Stage::Login, format!("The management API refused the login {user}.")));
        }
        (status, body) => serde_json::from_slice::<Overview>(&body)
            .map_err(|_| (Stage::Protocol, format!("It answered {status}, and not as RabbitMQ's management API.")))?,
    };
    match ask(&management.vhost_path()).await?.0 {
        StatusCode::OK => Ok((overview.cluster_name, overview.rabbitmq_version)),
        StatusCode::NOT_FOUND => Err((Stage::Vhost, format!("There is no vhost {vhost}."))),
        _ => Err((
            Stage::Permission,
            format!("The login {user} has no access to the vhost {vhost}, or it does not exist."),
        )),
    }
}
