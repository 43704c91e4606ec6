//! A reverse proxy as people set one up: it serves one path, takes that prefix off, and knows no other.

use axum::{
    Router,
    body::{Body, Bytes},
    extract::State,
    http::{HeaderMap, Method, Uri},
    response::Response,
};
use dlqw_tests::{App, AppBuilder};
use reqwest::redirect::Policy;
use tokio::net::TcpListener;

pub const PREFIX: &str = "/tools/dlq";

/// `configure` is told the public URL. Also gives the proxy's own URL, without the prefix.
pub async fn start_behind_proxy(configure: impl FnOnce(&str) -> AppBuilder) -> (App, String) {
    let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let site = format!("http://{}", socket.local_addr().unwrap());
    let public_url = format!("{site}{PREFIX}");
    let app = configure(&public_url).set("DLQW_PUBLIC_URL", public_url).start().await;
    let forwarding = Router::new().fallback(forward).with_state(app.server.url.clone());
    tokio::spawn(axum::serve(socket, Router::new().nest_service(PREFIX, forwarding)).into_future());
    (app, site)
}

async fn forward(State(server): State<String>, method: Method, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none()).build().unwrap();
    let request = client.request(method, format!("{server}{uri}")).headers(headers).body(body);
    Response::<reqwest::Body>::from(request.send().await.unwrap()).map(Body::new)
}
