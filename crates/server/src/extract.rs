//! Extractors whose refusals are problems that name the field. They have axum's names, by which utoipa knows them.

use std::net::{IpAddr, SocketAddr};

use axum::{
    body::Bytes,
    extract::{ConnectInfo, FromRequest, FromRequestParts, Request},
    http::{header, request::Parts},
};
use dlqw_api::{Problem, ProblemKind};
use dlqw_app::App;
use serde::de::DeserializeOwned;

use crate::answer::Failure;

pub struct Body<T>(pub T);
pub struct Query<T>(pub T);
pub struct Path<T>(pub T);
/// The caller's address.
pub struct Peer(pub IpAddr);

fn invalid(message: impl Into<String>) -> Failure {
    Failure(Problem::new(ProblemKind::Invalid, message))
}

fn name_field<E: std::fmt::Display>(error: serde_path_to_error::Error<E>) -> Failure {
    let (path, why) = (error.path().to_string(), error.inner().to_string());
    let why = why.rsplit_once(" at line ").map_or(why.as_str(), |(why, _)| why);
    let missing = why.strip_prefix("missing field `").and_then(|rest| rest.strip_suffix('`'));
    let field = [Some(path.as_str()).filter(|path| !matches!(*path, "." | "?")), missing].into_iter().flatten();
    let field = Some(field.collect::<Vec<_>>().join(".")).filter(|field| !field.is_empty());
    Failure(Problem { field, ..invalid(format!("This could not be read: {why}.")).0 })
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &S) -> Result<Self, Failure> {
        // A form on another site cannot send this type.
        let kind = request.headers().get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
        if !kind.to_ascii_lowercase().starts_with("application/json") {
            return Err(invalid("Send a JSON body, with Content-Type: application/json."));
        }
        let bytes = Bytes::from_request(request, state).await;
        let bytes = bytes.map_err(|_| invalid("The request's body was cut off, or is larger than 2 MB."))?;
        let mut json = serde_json::Deserializer::from_slice(&bytes);
        let body = serde_path_to_error::deserialize(&mut json).map_err(name_field)?;
        json.end().map_err(|_| invalid("There is more after the body's JSON."))?;
        Ok(Self(body))
    }
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        let pairs = url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs)).map(Self).map_err(name_field)
    }
}

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Failure> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|rejection| invalid(format!("{}.", rejection.body_text())))
    }
}

impl FromRequestParts<App> for Peer {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        // Our own proxy wrote the last entry. The caller may have written those before it.
        let forwarded = parts.headers.get_all("x-forwarded-for").iter().next_back().filter(|_| app.config.behind_proxy);
        let forwarded = forwarded.and_then(|list| list.to_str().ok()?.rsplit(',').next()?.trim().parse().ok());
        let direct = parts.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip());
        forwarded.or(direct).map(Self).ok_or_else(|| invalid("The caller's address is not known."))
    }
}
