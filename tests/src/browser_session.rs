use dlqw_api::{CSRF_HEADER, Session};
use dlqw_cli::Client;
use reqwest::{
    Method, RequestBuilder,
    header::{COOKIE, SET_COOKIE},
};
use serde_json::json;

use crate::{App, PASSWORD};

/// A sign-in by cookie, as the web console makes it.
pub struct BrowserSession {
    /// The whole `Set-Cookie` header.
    pub set_cookie: String,
    pub csrf_token: String,
    anonymous: Client,
}

impl BrowserSession {
    pub async fn open(app: &App, user: &str) -> Self {
        let request = app.anonymous.request(Method::POST, &["session"]);
        let response = request.json(&json!({"user": user, "password": PASSWORD})).send().await.unwrap();
        assert_eq!(response.status(), 200);
        let set_cookie = response.headers()[SET_COOKIE].to_str().unwrap().to_owned();
        let csrf_token = response.json::<Session>().await.unwrap().csrf_token.unwrap();
        Self { set_cookie, csrf_token, anonymous: app.anonymous.clone() }
    }

    /// `name=value`.
    pub fn cookie(&self) -> &str {
        self.set_cookie.split(';').next().unwrap()
    }

    pub fn request(&self, method: Method, segments: &[&str]) -> RequestBuilder {
        self.without_csrf_token(method, segments).header(CSRF_HEADER, &self.csrf_token)
    }

    pub fn without_csrf_token(&self, method: Method, segments: &[&str]) -> RequestBuilder {
        self.anonymous.request(method, segments).header(COOKIE, self.cookie())
    }
}
