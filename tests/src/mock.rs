use std::sync::{Arc, Mutex};

use axum::{
    Router,
    body::Bytes,
    http::{HeaderMap, Method, StatusCode, Uri},
};
use serde_json::Value;
use tokio::{net::TcpListener, task::JoinHandle};

use crate::eventually;

#[derive(Debug, Clone)]
pub struct Heard {
    pub method: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Heard {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        let mut pairs = url::form_urlencoded::parse(self.uri.query()?.as_bytes());
        pairs.find(|(key, _)| key == name).map(|(_, value)| value.into())
    }
}

/// An HTTP server on loopback that stands for somebody else's service, and keeps what it hears.
pub struct Mock {
    pub url: String,
    heard: Arc<Mutex<Vec<Heard>>>,
    server: JoinHandle<()>,
}

impl Mock {
    pub async fn start(answer: impl FnMut(&Heard) -> (u16, String) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (url, heard) = (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Vec<_>>>::default());
        let (kept, answer) = (heard.clone(), Arc::new(Mutex::new(answer)));
        let routes = Router::new().fallback(async move |method, uri, headers, body| {
            let request = Heard { method, uri, headers, body };
            let (status, body) = answer.lock().unwrap()(&request);
            kept.lock().unwrap().push(request);
            (StatusCode::from_u16(status).unwrap(), body)
        });
        Self { url, heard, server: tokio::spawn(async { axum::serve(listener, routes).await.unwrap() }) }
    }

    pub async fn accepting() -> Self {
        Self::start(|_| (200, String::new())).await
    }

    pub fn heard(&self) -> Vec<Heard> {
        self.heard.lock().unwrap().clone()
    }

    pub async fn wait_for(&self, count: usize) -> Vec<Heard> {
        eventually("requests", async || Some(self.heard()).filter(|heard| heard.len() >= count)).await
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.server.abort();
    }
}
