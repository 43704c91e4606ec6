//! JSON as a folding tree. It is parsed one level at a time and leaves stay text, so numbers keep their digits, keys
//! keep their order, and a huge or deep value costs only what is unfolded.

use leptos::prelude::*;
use serde::{Deserializer, de};
use serde_json::value::RawValue;

use super::{Button, Icon};
use crate::format::{counted, thousands};

const ENTRIES_AT_ONCE: usize = 100;
const BYTES_AT_FIRST: usize = 600;
/// A value starts unfolded if it is no deeper and no longer than this.
const OPEN_DEPTH: usize = 4;
const OPEN_BYTES: usize = 4000;

type Entries = Vec<(Option<String>, Box<RawValue>)>;

struct OneLevel;

impl<'de> de::Visitor<'de> for OneLevel {
    type Value = Entries;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an object or an array")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Entries, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose())
            .map(|entry| entry.map(|(key, value)| (Some(key), value)))
            .collect()
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut list: A) -> Result<Entries, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose()).map(|item| item.map(|value| (None, value))).collect()
    }
}

/// The entries of an object or an array; none for anything else.
pub fn json_entries(json: &str) -> Entries {
    serde_json::Deserializer::from_str(json).deserialize_any(OneLevel).unwrap_or_default()
}

pub fn json_tree(json: &str) -> AnyView {
    view! { <div class="json">{node(None, json.trim(), 0)}</div> }.into_any()
}

fn node(key: Option<String>, json: &str, depth: usize) -> AnyView {
    let key = key.map(|key| {
        view! {
            <span class="key">{key}</span>
            ": "
        }
    });
    let entries = json_entries(json);
    if entries.is_empty() {
        return view! { <div class="line">{key}{leaf(json)}</div> }.into_any();
    }
    let (opening, closing, noun) = if json.starts_with('{') { ("{", "}", "key") } else { ("[", "]", "item") };
    let size = counted(entries.len() as u64, noun);
    let open = RwSignal::new(depth == 0 || (depth <= OPEN_DEPTH && json.len() <= OPEN_BYTES));
    let entries = StoredValue::new(entries);
    view! {
        <button
            type="button"
            class="line fold"
            aria-expanded=move || open.get().to_string()
            on:click=move |_| open.update(|open| *open = !*open)
        >
            {Icon::RIGHT.view()}
            {key}
            {opening}
            <span class="folded">
                <span class="size">{size}</span>
                {closing}
            </span>
        </button>
        {move || {
            open.get()
                .then(|| {
                    view! {
                        <div class="children">{children(entries, 0, depth + 1)}</div>
                        <div class="line">{closing}</div>
                    }
                })
        }}
    }
    .into_any()
}

fn children(entries: StoredValue<Entries>, from: usize, depth: usize) -> AnyView {
    let all = entries.read_value();
    let shown = all.iter().skip(from).take(ENTRIES_AT_ONCE).map(|(key, value)| node(key.clone(), value.get(), depth));
    let next = from + ENTRIES_AT_ONCE;
    let rest = on_request(all.len().saturating_sub(next), "entries", Box::new(move || children(entries, next, depth)));
    (shown.collect_view(), rest).into_any()
}

fn leaf(json: &str) -> AnyView {
    let (class, text) = match serde_json::from_str::<String>(json) {
        Ok(text) if text.starts_with("[masked") && text.ends_with(']') => ("masked", text),
        Ok(text) => ("string", format!("\"{text}\"")),
        Err(_) => ("literal", json.to_owned()),
    };
    view! { <span class=class>{long_text(&text)}</span> }.into_any()
}

/// Text of any length, of which the page holds only as much as was asked for.
pub fn long_text(text: &str) -> AnyView {
    text_from(StoredValue::new(text.to_owned()), 0)
}

/// A dotted name or a path, which a line may break only between the parts of.
pub fn long_name(name: &str) -> AnyView {
    if name.len() > BYTES_AT_FIRST {
        return long_text(name);
    }
    name.split_inclusive(['.', '/', '\\']).map(|part| (part.to_owned(), leptos::html::wbr())).collect_view().into_any()
}

fn text_from(text: StoredValue<String>, from: usize) -> AnyView {
    let all = text.read_value();
    // Each request shows several times as much as is there already.
    let end = all.floor_char_boundary(from * 8 + BYTES_AT_FIRST);
    (all[from..end].to_owned(), on_request(all.len() - end, "bytes", Box::new(move || text_from(text, end)))).into_any()
}

fn on_request(left: usize, unit: &'static str, more: Box<dyn Fn() -> AnyView + Send + Sync>) -> Option<AnyView> {
    (left > 0).then(|| {
        let asked = RwSignal::new(false);
        let label = format!("Show more ({} {unit} left)", thousands(left as u64));
        let view = move || match asked.get() {
            true => more(),
            false => view! { <Button label=label.clone() look="small" on_press=move || asked.set(true) /> }.into_any(),
        };
        view.into_any()
    })
}
