//! Builds a patch, one edit a row.

use dlqw_api::{MessageView, NewEdit, Problem};
use dlqw_domain::{
    mask::MASKED,
    patch::{Edit, Patch},
    plan::Settings,
    selection::Selection,
};
use leptos::prelude::*;
use serde_json::value::RawValue;

use super::Snapshot;
use crate::{
    api::{self, Answer},
    pages::plan,
    remote::Task,
    ui::*,
};

const MOST_FIELDS: usize = 200;
const DEEPEST_FIELD: usize = 6;
const LONGEST_VALUE: usize = 500;
const OPERATIONS: [(&str, &str); 4] =
    [("set", "Set"), ("remove", "Remove"), ("rename", "Rename"), ("replace", "Replace text")];

/// Places to suggest, each with its value as JSON text where that can be offered for editing.
pub type Fields = Vec<(String, Option<String>)>;

pub fn fields_of(message: &MessageView) -> Fields {
    let mut fields = Fields::new();
    for (sign, json, depth) in [("$", &message.body, DEEPEST_FIELD), ("#", &message.headers, 1)] {
        gather(sign, json.as_deref().map_or("", RawValue::get), depth, &mut fields);
    }
    fields
}

/// Only keys that a path names without quotes.
fn gather(prefix: &str, json: &str, depth: usize, fields: &mut Fields) {
    let is_plain = |key: &String| !key.is_empty() && key.chars().all(|it| it.is_alphanumeric() || "_-".contains(it));
    for (key, value) in json_entries(json) {
        let Some(key) = key.filter(|key| is_plain(key) && fields.len() < MOST_FIELDS) else { continue };
        let (place, value) = (format!("{prefix}{key}"), value.get());
        let is_offered = value.len() <= LONGEST_VALUE && !value.contains(MASKED);
        fields.push((place.clone(), is_offered.then(|| value.to_owned())));
        if depth > 1 && value.starts_with('{') {
            gather(&format!("{place}."), value, depth - 1, fields);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Row {
    operation: RwSignal<String>,
    subject: RwSignal<String>,
    value: RwSignal<String>,
}

impl Row {
    fn new() -> Self {
        Self { operation: RwSignal::new("set".into()), subject: RwSignal::default(), value: RwSignal::default() }
    }

    fn edit(self) -> Answer<Edit> {
        let (place, value) = (self.subject.read().trim().to_owned(), self.value.get());
        Ok(match self.operation.read().as_str() {
            "set" => Edit::Set { value: as_json(&place, &value)?, place },
            "remove" => Edit::Remove { place },
            "rename" => Edit::Rename { place, to: value.trim().into() },
            _ => Edit::Replace { text: self.subject.get(), with: value },
        })
    }
}

/// JSON stays as typed, and bare words become a string. What only starts like JSON is more likely a slip.
fn as_json(place: &str, typed: &str) -> Answer<String> {
    match serde_json::from_str::<&RawValue>(typed) {
        Ok(json) => Ok(json.get().into()),
        Err(error) if typed.trim_start().starts_with(['{', '[', '"']) => {
            Err(Problem::invalid("patch", format!("The value for {place} is not valid JSON: {error}.")))
        }
        Err(_) => Ok(serde_json::Value::from(typed).to_string()),
    }
}

#[component]
pub fn Editor(snapshot: Snapshot, selection: Signal<Selection>, fields: StoredValue<Fields>) -> impl IntoView {
    let (rows, task) = (RwSignal::new(vec![Row::new()]), Task::default());
    let owner = Owner::current().unwrap_or_default();
    let add = move || rows.write().push(owner.with(Row::new));
    let on_submit = move || {
        let edits: Answer<Vec<_>> = rows.get().into_iter().map(Row::edit).collect();
        let (inspection, selection) = (snapshot.id(), selection.get());
        let create = async move {
            let edit = NewEdit { inspection, selection, settings: Settings::default(), patch: Patch(edits?) };
            api::post("/plans/edit").json(&edit).send().await
        };
        task.run(create, plan::open_new);
    };
    let places = Signal::derive(move || match fields.read_value().is_empty() {
        true => snapshot
            .hints
            .get()
            .into_iter()
            .flat_map(|it| it.fields)
            .map(|it| it.field)
            .filter(|it| it.starts_with(['$', '#']))
            .collect(),
        false => fields.get_value().into_iter().map(|(place, _)| place).collect(),
    });
    view! {
        <Form task on_submit>
            <For each=move || rows.get() key=Row::clone let:row>
                <EditRow row rows fields />
            </For>
            {suggestion_list("place", places)}
            <p class="hint">
                "A place is $body.path or #header; $ alone is the whole body. 12 is a number and \"12\" is text. Masked values stay as they are unless you set them. The dry run shows what changes."
            </p>
            <div class="actions">
                <Button label="Add an edit" icon=Icon::PLUS on_press=add />
                <Button label="Make the plan" look="primary push" busy=task.busy />
            </div>
        </Form>
    }
}

#[component]
fn EditRow(row: Row, rows: RwSignal<Vec<Row>>, fields: StoredValue<Fields>) -> impl IntoView {
    let is = move |operation: &str| *row.operation.read() == operation;
    let offer_value = move |_| {
        let known =
            fields.read_value().iter().find(|(place, _)| *place == *row.subject.read()).and_then(|it| it.1.clone());
        if let Some(value) = known.filter(|_| is("set") && row.value.read().is_empty()) {
            row.value.set(value);
        }
    };
    let only_one = Signal::derive(move || (rows.read().len() == 1).then(|| "A patch needs one edit.".to_owned()));
    view! {
        <div class="edit">
            <Select
                label="Edit"
                name="operation"
                choices=OPERATIONS.map(|(word, label)| (word.into(), label.into())).into()
                value=row.operation
                on_change=move |operation: String| row.operation.set(operation)
            />
            <label class="field">
                <span class="label">{move || if is("replace") { "Text" } else { "Place" }}</span>
                <input
                    name="place"
                    list="place-suggestions"
                    required
                    autocomplete="off"
                    spellcheck="false"
                    bind:value=row.subject
                    on:change=offer_value
                />
            </label>
            <label class="field" hidden=move || is("remove")>
                <span class="label">{move || if is("rename") { "New name" } else { "New value" }}</span>
                <input name="value" autocomplete="off" spellcheck="false" bind:value=row.value />
            </label>
            <Button
                label="Remove this edit"
                icon=Icon::CLOSE
                look="quiet icon-only"
                denied=only_one
                on_press=move || rows.write().retain(|other| *other != row)
            />
        </div>
    }
}
