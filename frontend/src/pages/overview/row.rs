use dlqw_api::{Confidence, Feed, Queue};
use leptos::prelude::*;

use super::survey::Entry;
use crate::{
    format::{counted, thousands, words},
    route::Route,
    ui::*,
};

const SOURCES_SHOWN: usize = 3;

/// Each part is drawn again only when it changes, so that the focus and an unfolded diagram outlive a poll.
#[component]
pub fn Row(entries: Memo<Vec<Entry>>, key: (String, String)) -> impl IntoView {
    let (connection, name) = key.clone();
    let entry = Memo::new(move |_| {
        entries.read().iter().find(|entry| entry.connection == key.0 && entry.queue.name == key.1).cloned()
    });
    let feeds = Memo::new(move |_| entry.get().map(|entry| (entry.queue.feeds, entry.exchanges)));
    let about = move || {
        let Entry { connection, queue, .. } = entry.get()?;
        Some(view! {
            <small>{facts(connection, &queue)}</small>
            {queue.reader.map(|reader| badge(Tone::Info, format!("In use: {reader}")))}
        })
    };
    let loss = move || {
        let loss = entry.get()?.queue.loss?;
        let tone = if loss.imminent { Tone::Bad } else { Tone::Warning };
        Some(view! { <p class=tone.class("loss")>{Icon::WARNING.view()}<span>{loss.text}</span></p> })
    };
    let depth = move || entry.read().as_ref()?.queue.depth;
    let heading = link(&Route::queue(&connection, &name), &name);
    view! {
        <li class:clear=move || depth() == Some(0)>
            <div class="name">{heading}{about}</div>
            <div class="feeds">{move || feeds.get().map(|(feeds, exchanges)| diagram(&name, &feeds, &exchanges))}</div>
            <div class="trend">{move || Some(entry.read().as_ref()?.trend.as_ref()?.view())}</div>
            <strong class="depth">{move || depth().map_or("unknown".into(), thousands)}</strong>
            {loss}
        </li>
    }
}

fn facts(connection: String, queue: &Queue) -> String {
    let mut facts = vec![connection, words(&queue.queue_type)];
    let consumers = queue.consumers.filter(|count| *count > 0 && queue.reader.is_none());
    facts.extend(consumers.map(|count| counted(count, "consumer")));
    facts.extend(queue.delivery_limit.map(|limit| format!("delivery limit {limit}")));
    facts.join(" · ")
}

pub fn node(class: &'static str, text: &str, hint: &str) -> AnyView {
    view! {
        <code class=format!("node {class}") title=hint.to_owned()>
            {text.to_owned()}
        </code>
    }
    .into_any()
}

pub fn exchange_node(name: &str) -> AnyView {
    let name = if name.is_empty() { "(default)" } else { name };
    (arrow("through the exchange"), node("exchange", name, &format!("The exchange {name}"))).into_any()
}

pub fn arrow(spoken: &'static str) -> AnyView {
    view! {
        <span class="arrow">
            <span class="visually-hidden">" "{spoken}" "</span>
        </span>
    }
    .into_any()
}

/// Source, exchange, queue: one line for each exchange.
fn diagram(queue: &str, feeds: &[Feed], exchanges: &[Option<String>]) -> AnyView {
    let mut lines = Vec::<(&Option<String>, Vec<&Feed>)>::new();
    for (feed, exchange) in feeds.iter().zip(exchanges) {
        match lines.iter_mut().find(|line| line.0 == exchange) {
            Some((_, sources)) => sources.push(feed),
            None => lines.push((exchange, vec![feed])),
        }
    }
    let line = |(exchange, feeds): &(&Option<String>, Vec<&Feed>)| {
        let doubt = feeds.iter().map(|feed| feed.confidence).max().filter(|least| *least != Confidence::High);
        let sources = feeds.iter().map(|feed| node("source", &feed.source, &feed.reason));
        view! {
            <div class="feed" class:unsure=doubt.is_some()>
                <div class="sources">{first_of(sources.collect(), "more source")}</div>
                {exchange.as_deref().map(exchange_node)}
                {arrow("into")}
                {node("sink", queue, queue)}
            </div>
            {doubt.map(|confidence| view! { <small>{words(confidence.as_str())}" confidence: "{reason(feeds, confidence)}</small> })}
        }
        .into_any()
    };
    match lines.is_empty() {
        true => view! { <small>"No source is known."</small> }.into_any(),
        false => first_of(lines.iter().map(line).collect(), "more exchange"),
    }
}

fn reason(feeds: &[&Feed], confidence: Confidence) -> Option<String> {
    feeds.iter().find(|feed| feed.confidence == confidence).map(|feed| feed.reason.clone())
}

fn first_of(mut all: Vec<AnyView>, others: &str) -> AnyView {
    let rest = all.split_off(all.len().min(SOURCES_SHOWN));
    let rest = (!rest.is_empty()).then(|| {
        view! {
            <details>
                <summary>{counted(rest.len() as u64, others)}</summary>
                {rest}
            </details>
        }
    });
    (all, rest).into_any()
}
