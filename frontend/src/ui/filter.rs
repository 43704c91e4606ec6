//! Fields that edit the filters in the URL.

use leptos::prelude::*;

use super::Select;
use crate::route;

fn filter_value(name: &'static str) -> Memo<String> {
    Memo::new(move |_| route::filter(name).unwrap_or_default())
}

fn set_filter(name: &str, value: &str) {
    route::refilter(|filters| filters.with(name, value.trim()).without("before"));
}

/// Edits one filter in the URL, and goes back to the list's first page.
#[component]
pub fn TextFilter(label: &'static str, name: &'static str) -> impl IntoView {
    let value = filter_value(name);
    view! {
        <label class="field">
            <span class="label">{label}</span>
            <input
                name=name
                placeholder="Any"
                autocomplete="off"
                prop:value=move || value.get()
                on:change=move |event| set_filter(name, &event_target_value(&event))
            />
        </label>
    }
}

#[component]
pub fn ChoiceFilter(label: &'static str, name: &'static str, words: Vec<&'static str>) -> impl IntoView {
    let named = words.into_iter().map(|word| (word.into(), crate::format::words(word)));
    let choices = std::iter::once((String::new(), "Any".into())).chain(named).collect();
    view! { <Select label name choices value=filter_value(name) on_change=move |value: String| set_filter(name, &value) /> }
}

#[component]
pub fn TimeFilter(label: &'static str, name: &'static str) -> impl IntoView {
    use crate::format::{from_time_input, iso, or_blank, to_time_input, zone_name};
    let value = Memo::new(move |_| or_blank(route::filter(name).map(to_time_input)));
    view! {
        <label class="field">
            <span class="label">{move || format!("{label} ({})", zone_name())}</span>
            <input
                type="datetime-local"
                step="1"
                name=name
                prop:value=move || value.get()
                on:change=move |event| set_filter(
                    name,
                    &or_blank(from_time_input(&event_target_value(&event)).map(iso)),
                )
            />
        </label>
    }
}
