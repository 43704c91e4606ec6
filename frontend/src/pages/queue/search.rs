//! The search box, the time range, and a chip for each filter in force.

use dlqw_api::Problem;
use leptos::{ev, prelude::*};

use super::{
    Snapshot,
    filters::{self, FACETS, SEARCH, SINCE, UNTIL},
    suggestions::{Suggestion, suggestions},
};
use crate::{
    format::{self, messages},
    route,
    ui::*,
};

/// What is wrong with the search, if the server could not read it.
pub fn fault(snapshot: Snapshot) -> Option<Problem> {
    snapshot.summary.problem().filter(|problem| problem.field.as_deref() == Some("selection.search"))
}

#[component]
pub fn Search(snapshot: Snapshot) -> impl IntoView {
    let applied = Memo::new(|_| route::filter::<String>(SEARCH).unwrap_or_default());
    let (typed, suggesting, timing) = (RwSignal::new(String::new()), RwSignal::new(false), RwSignal::new(false));
    Effect::new(move || typed.set(applied.get()));
    let apply = move |text: &str| {
        suggesting.set(false);
        route::refilter(|filters| filters.with(SEARCH, text.trim()));
    };
    let submit = move |event: ev::SubmitEvent| {
        event.prevent_default();
        apply(&typed.get());
    };
    let offered = Memo::new(move |_| if suggesting.get() { suggestions(snapshot, &typed.read()) } else { Vec::new() });
    let take = move |index: usize| {
        let Suggestion { filter, value, .. } = offered.get_untracked().swap_remove(index);
        typed.set(applied.get_untracked());
        suggesting.set(false);
        route::refilter(
            |filters| if filter == SEARCH { filters.with(SEARCH, &value) } else { filters.toggled(filter, &value) },
        );
    };
    let entries = Memo::new(move |_| offered.get().into_iter().map(|it| (it.label, it.about)).collect());
    let options = Options::new("suggestions", entries, None, Callback::new(take));
    let steer = move |press: ev::KeyboardEvent| match press.key().as_str() {
        "Escape" if !options.is_empty() => {
            press.prevent_default();
            suggesting.set(false);
        }
        "ArrowDown" if !suggesting.get() => suggesting.set(true),
        _ => options.steer(press),
    };
    shortcut("/", || focus("input[name=search]"));

    let remarks = move || {
        let (read_as, unsearched) = snapshot.summary.map(|it| (it.search_read_as.clone(), it.unsearched))?;
        let read_as = read_as.filter(|read_as| read_as.trim_matches('"') != applied.read().trim_matches('"'));
        Some(view! {
            {read_as.map(|text| view! { <p class="muted">"Understood as "<code>{text}</code></p> })}
            {(unsearched > 0)
                .then(|| {
                    view! {
                        <Notice
                            tone=Tone::Warning
                            text=format!(
                                "There may be more matches: the search could not see the whole body of {}.",
                                messages(unsearched),
                            )
                        />
                    }
                })}
        })
    };
    view! {
        <div class="toolbar">
            <form class="search" role="search" on:submit=submit>
                {Icon::SEARCH.view()}
                <input
                    type="search"
                    name="search"
                    role="combobox"
                    aria-controls="suggestions"
                    aria-expanded=move || (!options.is_empty()).to_string()
                    aria-activedescendant=move || options.active_id()
                    aria-label="Search the messages"
                    aria-invalid=move || fault(snapshot).map(|_| "true")
                    placeholder="Search for text, or try $currency = JPY and not \"timed out\""
                    autocomplete="off"
                    spellcheck="false"
                    prop:value=move || typed.get()
                    on:input=move |event| {
                        typed.set(event_target_value(&event));
                        if typed.read().is_empty() {
                            apply("");
                        }
                        suggesting.set(true);
                    }
                    on:focus=move |_| suggesting.set(true)
                    on:blur=move |_| _ = suggesting.try_set(false)
                    on:keydown=steer
                />
                <kbd>"/"</kbd>
                {options.view()}
            </form>
            <Button label="Time range" icon=Icon::CLOCK on_press=move || timing.set(true) />
        </div>
        {move || fault(snapshot).map(|problem| point_at(&applied.read(), problem))}
        {chips}
        {remarks}
        <Dialog title="When the messages failed" open=timing>
            <TimeRange open=timing />
        </Dialog>
    }
}

fn point_at(search: &str, problem: Problem) -> AnyView {
    let place = problem.search_fault_at().map(|at| {
        let mut characters = search.chars();
        let before: String = characters.by_ref().take(at.saturating_sub(1)).collect();
        let wrong = characters.next().unwrap_or(' ');
        view! { <pre>{before}<mark>{wrong}</mark>{characters.as_str().to_owned()}</pre> }
    });
    view! {
        <div class="notice bad search-fault" role="alert">
            {Icon::BLOCKED.view()}
            <div>{place}<p>{problem.message}</p></div>
        </div>
    }
    .into_any()
}

fn chips() -> Option<AnyView> {
    let filters = route::filters();
    let chip = |label: &'static str, name: &'static str, value: String, shown: String| {
        view! {
            <button
                type="button"
                class="chip"
                title="Remove this filter"
                on:click=move |_| route::refilter(|filters| filters.toggled(name, &value))
            >
                <span class="muted">{label}</span>
                <span class="value">{shown}</span>
                {Icon::CLOSE.view()}
            </button>
        }
    };
    let mut chips = Vec::new();
    for facet in &FACETS {
        chips.extend(
            filters
                .all(facet.name)
                .into_iter()
                .map(|value: String| chip(facet.label, facet.name, value.clone(), value)),
        );
    }
    for (label, name) in [("From", SINCE), ("Until", UNTIL)] {
        chips.extend(
            filters.get(name).zip(filters.get(name)).map(|(value, time)| chip(label, name, value, format::stamp(time))),
        );
    }
    (!chips.is_empty()).then(|| {
        view! { <div class="actions">{chips}<Button label="Clear all" look="quiet small" on_press=filters::clear /></div> }.into_any()
    })
}

#[component]
fn TimeRange(open: RwSignal<bool>) -> impl IntoView {
    let preset = move |(label, minutes): (&'static str, i64)| {
        let on_press = move || {
            let since = format::iso(chrono::Utc::now() - chrono::TimeDelta::minutes(minutes));
            route::refilter(|filters| filters.with(SINCE, &since).without(UNTIL));
            open.set(false);
        };
        view! { <Button label look="small" on_press /> }
    };
    view! {
        <div class="form">
            <div class="actions">
                {[("Last 15 minutes", 15), ("Last hour", 60), ("Last 24 hours", 1440), ("Last 7 days", 10_080)]
                    .map(preset)}
            </div>
            <div class="pair">
                <TimeFilter label="From" name=SINCE />
                <TimeFilter label="Until" name=UNTIL />
            </div>
            <div class="actions end">
                <Button label="Done" look="primary" on_press=move || open.set(false) />
            </div>
        </div>
    }
}
