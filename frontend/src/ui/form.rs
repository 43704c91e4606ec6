use dlqw_api::Problem;
use leptos::{context::Provider, prelude::*};

use super::ProblemNotice;
use crate::{remote::Task, route};

#[derive(Clone, Copy)]
struct Fields {
    task: Task,
    names: StoredValue<Vec<&'static str>>,
}

fn concerns(problem: &Problem, name: &str) -> bool {
    let field = problem.field.as_deref().and_then(|field| field.split('[').next());
    field.and_then(|field| field.rsplit('.').next()) == Some(name)
}

/// Shows its task's problem under the field that it names, or else at the end.
#[component]
pub fn Form(task: Task, #[prop(into)] on_submit: Callback<()>, children: Children) -> impl IntoView {
    let fields = Fields { task, names: StoredValue::default() };
    let unclaimed = move || {
        let problem = task.problem.get()?;
        let claimed = fields.names.read_value().iter().any(|name| concerns(&problem, name));
        (!claimed).then(|| view! { <ProblemNotice problem /> })
    };
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        on_submit.run(());
    };
    view! {
        <form class="form" on:submit=submit>
            <Provider value=fields>{children()}</Provider>
            {unclaimed}
        </form>
    }
}

#[component]
pub fn Field(
    #[prop(into)] label: String,
    /// The last part of the name that the API gives this field.
    name: &'static str,
    value: RwSignal<String>,
    #[prop(optional)] hint: &'static str,
    #[prop(optional, into)] placeholder: String,
    #[prop(default = "text")] kind: &'static str,
    #[prop(default = "off")] autocomplete: &'static str,
    /// Makes it a text area.
    #[prop(optional)]
    rows: Option<u8>,
    #[prop(optional)] suggestions: Option<Signal<Vec<String>>>,
    #[prop(optional)] required: bool,
    #[prop(optional)] readonly: bool,
) -> impl IntoView {
    let fields = use_context::<Fields>();
    if let Some(fields) = fields {
        fields.names.write_value().push(name);
    }
    let error = move || Some(fields?.task.problem.get().filter(|problem| concerns(problem, name))?.message);
    let control = match rows {
        Some(rows) => view! { <textarea rows=rows /> }.into_any(),
        None => view! { <input type=kind list=suggestions.map(|_| format!("{name}-suggestions")) /> }.into_any(),
    };
    let attributes = view! {
        <{..}
            name=name
            placeholder=placeholder
            autocomplete=autocomplete
            spellcheck="false"
            autocapitalize="off"
            required=required
            readonly=readonly
            aria-invalid=move || error().map(|_| "true")
            prop:value=move || value.get()
            on:input=move |event| value.set(event_target_value(&event))
        />
    };
    view! {
        <label class="field">
            <span class="label">{label}</span>
            {control.add_any_attr(attributes)}
            {suggestions.map(|values| suggestion_list(name, values))}
            {move || {
                error()
                    .map(|error| {
                        view! {
                            <span class="error" role="alert">
                                {error}
                            </span>
                        }
                    })
            }}
            {(!hint.is_empty()).then(|| view! { <span class="hint">{hint}</span> })}
        </label>
    }
}

/// For the input whose `list` is `<name>-suggestions`.
pub fn suggestion_list(name: &str, values: Signal<Vec<String>>) -> AnyView {
    let options = move || values.get().into_iter().map(|value| view! { <option value=value /> }).collect_view();
    view! { <datalist id=format!("{name}-suggestions")>{options}</datalist> }.into_any()
}

#[component]
pub fn Check(label: &'static str, name: &'static str, value: RwSignal<bool>, hint: &'static str) -> impl IntoView {
    view! {
        <label class="check">
            <input
                type="checkbox"
                name=name
                prop:checked=move || value.get()
                on:change=move |event| value.set(event_target_checked(&event))
            />
            <span>
                <span class="label">{label}</span>
                <span class="hint">{hint}</span>
            </span>
        </label>
    }
}

/// Each choice is its value and its label.
#[component]
pub fn Select(
    label: &'static str,
    name: &'static str,
    choices: Vec<(String, String)>,
    #[prop(into)] value: Signal<String>,
    #[prop(into)] on_change: Callback<(String,)>,
) -> impl IntoView {
    let option = move |(choice, label): (String, String)| {
        view! {
            <option value=choice.clone() prop:selected=move || *value.read() == choice>
                {label}
            </option>
        }
    };
    view! {
        <label class="field">
            <span class="label">{label}</span>
            <select name=name on:change=move |event| on_change.run((event_target_value(&event),))>
                {choices.into_iter().map(option).collect_view()}
            </select>
        </label>
    }
}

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
