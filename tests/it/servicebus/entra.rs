//! Entra identities and TLS, against mocks on loopback. Each test names its mock, so that no real address is asked.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf, sync::Arc};

use axum::{Json, Router, extract::RawQuery, http::StatusCode};
use dlqw_api::{Connection, ConnectionInput, Identity, ServiceBusSettings, Stage};
use dlqw_testbus::{Rights, Settings};
use dlqw_tests::{App, CONNECTION, setting, span};
use rustls::{
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};

use super::{DEAD, QUEUE, Shell, bodies, bus_with, numbers_in};

const SECRET: &str = "app-secret-51";

/// Gives its port. It answers both as Entra's token endpoint and as App Service's.
async fn token_service(rights: Rights) -> u16 {
    let answer = move |RawQuery(query): RawQuery, form: String| async move {
        let asked = query.unwrap_or_default() + form.as_str();
        if !asked.contains("servicebus.azure.net") || (asked.contains("client_secret") && !asked.contains(SECRET)) {
            return (
                StatusCode::UNAUTHORIZED,
                Json(json!({"error_description": "AADSTS7000215: Invalid client secret."})),
            );
        }
        let expires_on = (chrono::Utc::now().timestamp() + 3600).to_string();
        let token = json!({
            "access_token": rights.bearer_token(), "token_type": "Bearer", "resource": "https://servicebus.azure.net",
            "expires_in": 3600, "ext_expires_in": 3600, "expires_on": expires_on,
        });
        (StatusCode::OK, Json(token))
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    port
}

/// `localhost:PORT`, where the service answers in TLS with the certificate of the tests' authority.
async fn behind_tls(port: u16) -> String {
    let file = |name| PathBuf::from(setting("DLQW_TEST_CA_FILE")).with_file_name(name);
    let certificate = CertificateDer::from_pem_file(file("server.pem")).unwrap();
    // Making a client installs the TLS provider.
    dlqw_tests::http();
    let config = rustls::ServerConfig::builder_with_provider(CryptoProvider::get_default().unwrap().clone());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = config.with_single_cert(vec![certificate], PrivateKeyDer::from_pem_file(file("server.key")).unwrap());
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("localhost:{}", listener.local_addr().unwrap().port());
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let handshake = acceptor.accept(client);
            tokio::spawn(async move {
                let mut service = TcpStream::connect(("127.0.0.1", port)).await?;
                tokio::io::copy_bidirectional(&mut handshake.await?, &mut service).await
            });
        }
    });
    address
}

#[tokio::test]
async fn an_app_registration_signs_in_and_replays_over_tls() {
    let bus = bus_with(3, Settings::default());
    let authority = format!("https://{}", behind_tls(token_service(Rights::Manage).await).await);
    let app = App::builder().set("AZURE_AUTHORITY_HOST", authority).start().await;
    let settings = ServiceBusSettings {
        identity: Identity::ClientSecret,
        namespace: behind_tls(bus.port).await,
        tenant_id: Some("tenant".into()),
        client_id: Some("client".into()),
        ..Default::default()
    };
    let ca_certificate = fs::read_to_string(setting("DLQW_TEST_CA_FILE")).ok();
    let connection =
        Connection { name: CONNECTION.into(), service_bus: Some(settings), ca_certificate, ..Default::default() };
    let with = |secret: &str| ConnectionInput {
        connection: connection.clone(),
        password: Some(secret.into()),
        management_password: None,
    };

    let refused = app.admin.test_connection(&with("wrong-secret-52")).await.unwrap().endpoints.remove(0);
    assert_eq!(refused.failed_at, Some(Stage::Login));
    assert!(
        refused.message.contains("AADSTS7000215") && !refused.message.contains("wrong-secret"),
        "{}",
        refused.message
    );
    app.admin.edit_connection(&with(SECRET)).await.unwrap();
    assert_eq!(app.viewer.queues(CONNECTION).await.unwrap().queues[0].depth, Some(3));
    app.replay(DEAD).await;

    assert_eq!(numbers_in(&bus, QUEUE), span(0..3));
}

#[tokio::test]
async fn a_dump_signs_in_as_the_environment_says_with_the_receiver_role() {
    let (bus, tokens) = (bus_with(3, Settings::default()), token_service(Rights::Listen).await);
    let options = format!("-n {} --ca-file {} -q {QUEUE}", behind_tls(bus.port).await, setting("DLQW_TEST_CA_FILE"));
    let app = [
        ("AZURE_AUTHORITY_HOST", format!("https://{}", behind_tls(tokens).await)),
        ("AZURE_TENANT_ID", "tenant".into()),
        ("AZURE_CLIENT_ID", "client".into()),
    ];
    let federated = tempfile::NamedTempFile::new().unwrap();
    fs::write(&federated, "assertion").unwrap();
    let with = |name, value: &str| Shell::new(app.clone().into_iter().chain([(name, value.to_owned())]));
    let shells = [
        with("AZURE_CLIENT_SECRET", SECRET),
        with("AZURE_FEDERATED_TOKEN_FILE", federated.path().to_str().unwrap()),
        Shell::new([
            ("IDENTITY_ENDPOINT", format!("http://127.0.0.1:{tokens}/")),
            ("IDENTITY_HEADER", "header".into()),
        ]),
    ];
    for shell in shells {
        assert_eq!(bodies(&shell.dump(&options).await), span(0..3));
    }

    let shell = Shell::new([]);
    shell.run(&format!("dump-dlq --dry-run {options}")).await.says(1, "Microsoft Entra gave no token");
    let token =
        json!({"accessToken": Rights::Listen.bearer_token(), "expires_on": 4_000_000_000_u64, "tokenType": "Bearer"});
    fs::write(shell.path("az"), format!("#!/bin/sh\necho '{token}'\n")).unwrap();
    fs::set_permissions(shell.path("az"), fs::Permissions::from_mode(0o700)).unwrap();
    shell.run(&format!("dump-dlq --dry-run {options}")).await.says(0, "Found 3 messages");
}
