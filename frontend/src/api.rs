//! Calls to the server's API.

use std::marker::PhantomData;

use dlqw_api::{CSRF_HEADER, Problem, ProblemKind};
use leptos::{
    prelude::{document, window},
    wasm_bindgen::{JsCast, JsValue, closure::Closure},
};
use serde::{Serialize, de::DeserializeOwned};
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortSignal, Blob, EventSource, Headers, HtmlAnchorElement, MessageEvent, RequestInit, Response, Url};

use crate::{route, session};

const GET_TIMEOUT_MS: u32 = 30_000;

pub type Answer<T> = Result<T, Problem>;

#[derive(Clone, PartialEq)]
pub struct Call {
    method: &'static str,
    path: String,
    body: Option<String>,
}

/// A call that is answered with a `T`.
pub struct Request<T> {
    pub call: Call,
    answer: PhantomData<fn() -> T>,
}

pub fn get<T>(path: impl Into<String>) -> Request<T> {
    Request::new("GET", path.into())
}

pub fn post<T>(path: impl Into<String>) -> Request<T> {
    Request::new("POST", path.into())
}

pub fn put<T>(path: impl Into<String>) -> Request<T> {
    Request::new("PUT", path.into())
}

pub fn delete(path: impl Into<String>) -> Request<serde::de::IgnoredAny> {
    Request::new("DELETE", path.into())
}

/// A name as one segment of a path.
pub fn segment(name: &str) -> String {
    web_sys::js_sys::encode_uri_component(name).into()
}

impl<T> Request<T> {
    fn new(method: &'static str, path: String) -> Self {
        Self { call: Call { method, path, body: None }, answer: PhantomData }
    }

    pub fn json(mut self, body: &impl Serialize) -> Self {
        self.call.body = serde_json::to_string(body).ok();
        self
    }

    /// Adds a query parameter, unless it has no value.
    pub fn with(mut self, name: &str, value: Option<impl ToString>) -> Self {
        if let Some(value) = value {
            let joint = if self.call.path.contains('?') { '&' } else { '?' };
            self.call.path += &format!("{joint}{name}={}", segment(&value.to_string()));
        }
        self
    }

    /// Passes on those of the page's filters that have these names.
    pub fn filtered_by(self, names: &[&str]) -> Self {
        names.iter().fold(self, |request, name| request.with(name, route::filter::<String>(name)))
    }
}

impl<T: DeserializeOwned> Request<T> {
    pub async fn send(self) -> Answer<T> {
        parse(&self.call.send().await?)
    }
}

pub fn parse<T: DeserializeOwned>(text: &str) -> Answer<T> {
    serde_json::from_str(if text.is_empty() { "null" } else { text }).map_err(|_| {
        let message = "Its answer could not be read. If it has just been upgraded, reload this page.";
        Problem::new(ProblemKind::Internal, message)
    })
}

impl Call {
    pub fn url(&self) -> String {
        format!("{}/api/v1{}", *route::PREFIX, self.path)
    }

    /// The text of a successful answer.
    pub async fn send(&self) -> Answer<String> {
        text_of(self.respond(None).await?).await
    }

    /// Sends the file as the body.
    pub async fn upload(&self, file: &Blob) -> Answer<String> {
        text_of(self.respond(Some(file)).await?).await
    }

    /// Saves the answer as a file, once all of it has arrived.
    pub async fn download(&self, file_name: &str) -> Answer<()> {
        let response = self.respond(None).await?;
        let save = async {
            let content: Blob = JsFuture::from(response.blob()?).await?.unchecked_into();
            let url = Url::create_object_url_with_blob(&content)?;
            let link: HtmlAnchorElement = document().create_element("a")?.unchecked_into();
            link.set_href(&url);
            link.set_download(file_name);
            link.click();
            Url::revoke_object_url(&url)
        };
        save.await.map_err(|_| unreachable("broke off the download, so nothing was saved"))
    }

    async fn respond(&self, file: Option<&Blob>) -> Answer<Response> {
        let response = self.fetch(file).await.map_err(|_| unreachable("cannot be reached"))?;
        if response.ok() {
            return Ok(response);
        }
        let other = unreachable(&format!("answered HTTP {}", response.status()));
        let problem = serde_json::from_str(&text_of(response).await?).unwrap_or(other);
        if problem.kind == ProblemKind::Unauthenticated {
            session::expire();
        }
        Err(problem)
    }

    async fn fetch(&self, file: Option<&Blob>) -> Result<Response, JsValue> {
        let (init, headers) = (RequestInit::new(), Headers::new()?);
        if let Some(file) = file {
            headers.set("content-type", "application/x-ndjson")?;
            init.set_body(file);
        } else if let Some(body) = &self.body {
            headers.set("content-type", "application/json")?;
            init.set_body(&body.into());
        }
        if self.method == "GET" {
            init.set_signal(Some(&AbortSignal::timeout_with_u32(GET_TIMEOUT_MS)));
        } else if let Some(token) = session::csrf_token() {
            headers.set(CSRF_HEADER, &token)?;
        }
        init.set_method(self.method);
        init.set_headers(&headers);
        let sent = window().fetch_with_str_and_init(&self.url(), &init);
        Ok(JsFuture::from(sent).await?.unchecked_into())
    }
}

/// Server-sent events, until it is dropped.
pub struct Events {
    source: EventSource,
    _handler: Closure<dyn Fn(MessageEvent)>,
}

impl Events {
    /// `hear` gets each event's data, and `None` when the stream breaks. The browser then connects again.
    pub fn open(url: &str, hear: impl Fn(Option<String>) + 'static) -> Option<Self> {
        let source = EventSource::new(url).ok()?;
        let handler = Closure::<dyn Fn(MessageEvent)>::new(move |event: MessageEvent| hear(event.data().as_string()));
        source.set_onmessage(Some(handler.as_ref().unchecked_ref()));
        source.set_onerror(Some(handler.as_ref().unchecked_ref()));
        Some(Self { source, _handler: handler })
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        self.source.close();
    }
}

async fn text_of(response: Response) -> Answer<String> {
    let read = async { JsFuture::from(response.text()?).await };
    read.await.map(|text| text.as_string().unwrap_or_default()).map_err(|_| unreachable("cannot be reached"))
}

fn unreachable(how: &str) -> Problem {
    let host = window().location().host().unwrap_or_default();
    Problem::new(ProblemKind::Internal, format!("DLQ Workbench at {host} {how}."))
}
