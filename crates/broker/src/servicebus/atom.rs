//! The Atom API, which lists and describes entities. All of it needs the Manage right.

use dlqw_api::Stage;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::AUTHORIZATION;
use roxmltree::{Document, Node};

use super::{
    ServiceBus,
    entity::{Entity, Part},
    fault::{Fault, NOT_FOUND, Outcome, UNAUTHORIZED, patiently},
    filter::Filter,
};

const PAGE: usize = 100;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'$').remove(b'-').remove(b'_').remove(b'.');

#[derive(Debug, Clone, Default)]
pub struct Description {
    pub name: String,
    pub is_topic: bool,
    pub active: u64,
    pub dead_letters: u64,
    pub transfer_dead_letters: u64,
    pub requires_session: bool,
    pub detects_duplicates: bool,
    pub is_partitioned: bool,
    pub forwards_dead_letters_to: Option<String>,
}

/// What can be learned about one entity.
pub enum Lookup {
    Found(Description),
    Missing,
    /// The credentials lack the Manage right.
    Hidden,
}

/// By its name without the prefix, which varies.
pub fn child<'a, 'input>(node: Node<'a, 'input>, name: &str) -> Option<Node<'a, 'input>> {
    node.children().find(|child| child.tag_name().name() == name)
}

pub fn child_text<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    child(node, name)?.text()
}

fn content<'a, 'input>(entry: Node<'a, 'input>) -> Option<Node<'a, 'input>> {
    child(entry, "content")?.first_element_child()
}

impl Description {
    fn read(entry: Node) -> Option<Self> {
        let content = content(entry)?;
        let flag = |name| child_text(content, name) == Some("true");
        let count = |name| {
            child(content, "CountDetails").and_then(|counts| child_text(counts, name)?.parse().ok()).unwrap_or(0)
        };
        Some(Self {
            name: child_text(entry, "title")?.into(),
            is_topic: content.tag_name().name() == "TopicDescription",
            active: count("ActiveMessageCount"),
            dead_letters: count("DeadLetterMessageCount"),
            transfer_dead_letters: count("TransferDeadLetterMessageCount"),
            requires_session: flag("RequiresSession"),
            detects_duplicates: flag("RequiresDuplicateDetection"),
            is_partitioned: flag("EnablePartitioning"),
            // It is given as a URL.
            forwards_dead_letters_to: child_text(content, "ForwardDeadLetteredMessagesTo").map(|target| {
                target.split_once("://").and_then(|(_, rest)| rest.split_once('/')).map_or(target, |it| it.1).into()
            }),
        })
    }

    pub fn depth(&self, part: Part) -> u64 {
        match part {
            Part::Active => self.active,
            Part::DeadLetters => self.dead_letters,
            Part::TransferDeadLetters => self.transfer_dead_letters,
        }
    }
}

impl ServiceBus {
    /// Each entry of a feed, or the one entry that was asked for.
    async fn get<T>(&self, path: &str, query: &str, read: fn(Node) -> Option<T>) -> Outcome<Vec<T>> {
        let base = &self.0.address.management_url;
        let url = format!("{base}/{}?api-version=2021-05{query}", utf8_percent_encode(path, ESCAPED));
        let unreachable = |error: reqwest::Error| {
            let cause = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
            let why = cause.map(ToString::to_string).unwrap_or_default();
            Fault::Connect { stage: Stage::Protocol, message: format!("{base} did not answer: {why}.") }
        };
        let xml = patiently(|| async {
            let token = self.0.credential.token(&format!("https://{}/{path}", self.0.address.namespace)).await?;
            let authorization = if token.is_signature() { token.text } else { format!("Bearer {}", token.text) };
            let answer =
                self.0.http.get(&url).header(AUTHORIZATION, authorization).send().await.map_err(unreachable)?;
            let (status, xml) = (answer.status(), answer.text().await.map_err(unreachable)?);
            if status.is_success() {
                return Ok(xml);
            }
            let detail = Document::parse(&xml)
                .ok()
                .and_then(|error| Some(child_text(error.root_element(), "Detail")?.to_owned()));
            Err(Fault::of_status(status.as_u16().into(), detail.unwrap_or_else(|| status.to_string())))
        })
        .await?;

        let document =
            Document::parse(&xml).ok().filter(|it| ["feed", "entry"].contains(&it.root_element().tag_name().name()));
        let document = document.ok_or_else(|| Fault::Connect {
            stage: Stage::Protocol,
            message: format!("{base} does not answer as Service Bus does."),
        })?;
        let root = document.root_element();
        Ok(root.children().chain([root]).filter(|node| node.tag_name().name() == "entry").filter_map(read).collect())
    }

    /// The feed's own link to its next page is not followed, since the token would go wherever it points.
    async fn list<T>(&self, path: &str, read: fn(Node) -> Option<T>) -> Outcome<Vec<T>> {
        let mut all = Vec::new();
        loop {
            let page = self.get(path, &format!("&$skip={}&$top={PAGE}", all.len()), read).await?;
            let is_last = page.len() < PAGE;
            all.extend(page);
            if is_last {
                return Ok(all);
            }
        }
    }

    pub(super) async fn describe(&self, entity: &Entity) -> Outcome<Lookup> {
        // A URL would resolve the dots, and so name another entity.
        let path = entity.with(Part::Active).to_string();
        if path.split('/').any(|segment| segment.starts_with('$') || segment.trim_matches('.').is_empty()) {
            return Ok(Lookup::Missing);
        }
        match self.get(&path, "", Description::read).await {
            // For a queue that does not exist the answer is an empty feed.
            Ok(found) => Ok(found.into_iter().next().map_or(Lookup::Missing, Lookup::Found)),
            Err(fault) if fault.is(NOT_FOUND) || fault.is("400") => Ok(Lookup::Missing),
            Err(fault) if fault.is(UNAUTHORIZED) => Ok(Lookup::Hidden),
            Err(fault) => Err(fault),
        }
    }

    pub(super) async fn queues(&self) -> Outcome<Vec<Description>> {
        self.list("$Resources/Queues", Description::read).await
    }

    pub(super) async fn topics(&self) -> Outcome<Vec<Description>> {
        match self.list("$Resources/Topics", Description::read).await {
            // The Basic tier has none.
            Err(fault) if fault.is("400") => Ok(Vec::new()),
            other => other,
        }
    }

    pub(super) async fn subscriptions(&self, topic: &str) -> Outcome<Vec<Description>> {
        self.list(&format!("{topic}/Subscriptions/"), Description::read).await
    }

    pub(super) async fn filters(&self, topic: &str, subscription: &str) -> Outcome<Vec<Filter>> {
        let read = |entry: Node| {
            Some(content(entry).and_then(|rule| child(rule, "Filter")).map_or(Filter::Unknown, Filter::read))
        };
        self.list(&format!("{topic}/Subscriptions/{subscription}/Rules/"), read).await
    }
}
