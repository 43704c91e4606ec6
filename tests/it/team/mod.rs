//! What a team needs in production.

mod alerts;
mod keeping;
mod notes;
mod people;
mod sso;
mod traces;
mod trello;

use dlqw_domain::id::PlanId;
use dlqw_tests::{Letter, in_time};
use reqwest::{Method, RequestBuilder, Response};
use serde_json::json;

const SECRET: &str = "planted-s3cret";
const CONTENT: &str = "planted-body-text";

/// With [`SECRET`] in its error and its body, and [`CONTENT`] in its body.
fn failure(error: &str, correlation_id: &str) -> Letter {
    Letter::json(json!({"note": CONTENT, "password": SECRET}))
        .headers(
            json!({"x-original-exchange": "shop", "x-exception-message": format!("{error} with password={SECRET}")}),
        )
        .with(|it| it.with_correlation_id(correlation_id.into()))
}

/// A plan's server-sent events.
struct Events {
    response: Response,
    unread: String,
}

impl Events {
    async fn open(start: impl FnOnce(Method, &[&str]) -> RequestBuilder, plan: &PlanId) -> Self {
        let response = start(Method::GET, &["plans", plan.as_str(), "events"]).send().await.unwrap();
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Self { response, unread: String::new() }
    }

    /// `None` once the server has ended them.
    async fn next(&mut self) -> Option<dlqw_api::Plan> {
        let next = async {
            loop {
                while let Some((line, rest)) = self.unread.clone().split_once('\n') {
                    self.unread = rest.into();
                    if let Some(plan) = line.strip_prefix("data:") {
                        return Some(serde_json::from_str(plan).unwrap());
                    }
                }
                self.unread += str::from_utf8(&self.response.chunk().await.unwrap()?).unwrap();
            }
        };
        in_time("an event, or their end", next).await
    }
}
