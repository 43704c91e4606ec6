//! The Atom API's listings and descriptions. Names and filters are written unescaped, so tests keep them plain.

use std::collections::HashMap;

use axum::{
    Router,
    extract::{Query, State},
    http::{HeaderMap, StatusCode, Uri, header::AUTHORIZATION},
    routing::get,
};
use percent_encoding::percent_decode_str;

use crate::{
    Filter, Operation, Rights, Settings, Shared,
    auth::{path_of, verify},
    namespace::{Entity, Namespace, Refusal},
};

const ATOM: &str = r#"xmlns="http://www.w3.org/2005/Atom""#;
const CONNECT: &str = r#"xmlns="http://schemas.microsoft.com/netservices/2010/10/servicebus/connect" xmlns:i="http://www.w3.org/2001/XMLSchema-instance""#;
const LARGEST_PAGE: usize = 100;

pub fn router(namespace: Shared) -> Router {
    Router::new().fallback(get(answer)).with_state(namespace)
}

async fn answer(
    State(namespace): State<Shared>,
    Query(query): Query<HashMap<String, String>>,
    uri: Uri,
    headers: HeaderMap,
) -> (StatusCode, String) {
    let path = path_of(&percent_decode_str(uri.path()).decode_utf8_lossy());
    let token = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let found = match verify(token.trim_start_matches("Bearer "), &path) {
        Some(Rights::Manage) => look_up(&mut namespace.lock(), &path, &query),
        _ => Err(Refusal(401, Refusal::UNAUTHORIZED.1, "Manage,EntityRead claims required for this operation.")),
    };
    match found {
        Ok(xml) => (StatusCode::OK, xml),
        Err(Refusal(code, _, detail)) => (
            StatusCode::from_u16(code).expect("our own codes are valid"),
            format!("<Error><Code>{code}</Code><Detail>{detail}</Detail></Error>"),
        ),
    }
}

fn look_up(namespace: &mut Namespace, path: &str, query: &HashMap<String, String>) -> Result<String, Refusal> {
    namespace.admit(Operation::Atom)?;
    let top_level = |is_topic| {
        namespace.entities.values().filter(|it| it.filter.is_none() && it.is_topic == is_topic).map(describe).collect()
    };
    let entries: Vec<String> = match path.rsplit_once('/') {
        Some(("$resources", "queues")) => top_level(false),
        Some(("$resources", "topics")) => top_level(true),
        Some((topic, "subscriptions")) => namespace.subscriptions(topic).map(|it| describe(it)).collect(),
        Some((subscription, "rules")) => Vec::from_iter(namespace.entity(subscription)?.0.filter.as_ref().map(rule)),
        _ if let Some(entity) = namespace.entities.get(path) => return Ok(describe(entity)),
        _ if path.contains("/subscriptions/") => return Err(Refusal::NOT_FOUND),
        // A queue that does not exist is an empty feed.
        _ => Vec::new(),
    };
    let number = |name| query.get(name).and_then(|text: &String| text.parse::<usize>().ok());
    let page = entries.into_iter().skip(number("$skip").unwrap_or(0));
    let page = String::from_iter(page.take(number("$top").unwrap_or(LARGEST_PAGE).min(LARGEST_PAGE)));
    Ok(format!(r#"<feed {ATOM}><title type="text">Entities</title>{page}</feed>"#))
}

fn entry(title: &str, kind: &str, fields: &str) -> String {
    let content = format!("<{kind}Description {CONNECT}>{fields}</{kind}Description>");
    format!(
        r#"<entry {ATOM}><title type="text">{title}</title><content type="application/xml">{content}</content></entry>"#
    )
}

fn describe(entity: &Entity) -> String {
    let Settings { lock_time, requires_session, detects_duplicates, is_partitioned } = entity.settings;
    let fields = format!(
        "<LockDuration>PT{}S</LockDuration><RequiresDuplicateDetection>{detects_duplicates}</RequiresDuplicateDetection>\
         <RequiresSession>{requires_session}</RequiresSession><EnablePartitioning>{is_partitioned}</EnablePartitioning>\
         <CountDetails xmlns:d2p1=\"http://schemas.microsoft.com/netservices/2011/06/servicebus\">\
         <d2p1:ActiveMessageCount>{}</d2p1:ActiveMessageCount><d2p1:DeadLetterMessageCount>{}</d2p1:DeadLetterMessageCount>\
         <d2p1:TransferDeadLetterMessageCount>0</d2p1:TransferDeadLetterMessageCount></CountDetails>",
        lock_time.as_secs(),
        entity.active.len(),
        entity.dead_letters.len()
    );
    match entity.path.split_once("/Subscriptions/") {
        Some((_, name)) => entry(name, "Subscription", &fields),
        None => entry(&entity.path, if entity.is_topic { "Topic" } else { "Queue" }, &fields),
    }
}

fn rule(filter: &Filter) -> String {
    let sql =
        |text: String| format!("<SqlExpression>{text}</SqlExpression><CompatibilityLevel>20</CompatibilityLevel>");
    let (kind, fields) = match filter {
        Filter::All => ("TrueFilter", sql("1=1".into())),
        Filter::Subject(subject) => ("CorrelationFilter", format!("<Label>{subject}</Label><Properties/>")),
        Filter::Property(name, value) => ("SqlFilter", sql(format!("{name} = '{value}'"))),
        Filter::Lacks(name) => ("SqlFilter", sql(format!("[{name}] IS NULL"))),
    };
    entry(
        "$Default",
        "Rule",
        &format!(r#"<Filter i:type="{kind}">{fields}</Filter><Action i:type="EmptyRuleAction"/>"#),
    )
}
