use dlqw_api::Problem;
use leptos::{context::Provider, prelude::*};

use super::{CopyButton, Notice, ProblemNotice, Tone};
use crate::remote::Task;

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
        on_cleanup(move || {
            fields.names.try_update_value(|names| names.iter().position(|it| *it == name).map(|at| names.remove(at)));
        });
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

/// Any number of choices, each its value and its label.
#[component]
pub fn Checks(legend: &'static str, choices: Vec<(String, String)>, chosen: RwSignal<Vec<String>>) -> impl IntoView {
    let check = move |(value, label): (String, String)| {
        let value = StoredValue::new(value);
        let toggle = move |event| {
            let mut chosen = chosen.write();
            chosen.retain(|it| *it != *value.read_value());
            chosen.extend(event_target_checked(&event).then(|| value.get_value()));
        };
        view! {
            <label class="check">
                <input
                    type="checkbox"
                    value=value.get_value()
                    prop:checked=move || chosen.read().contains(&value.read_value())
                    on:change=toggle
                />
                {label}
            </label>
        }
    };
    view! {
        <fieldset class="checks">
            <legend>{legend}</legend>
            {choices.into_iter().map(check).collect_view()}
        </fieldset>
    }
}

#[component]
pub fn NewPasswordField(label: &'static str, value: RwSignal<String>) -> impl IntoView {
    view! {
        <Field
            label
            name="password"
            value
            kind="password"
            autocomplete="new-password"
            required=true
            hint="At least 12 characters."
        />
    }
}

/// A secret that the server has just made, and will not give again.
#[component]
pub fn ShownOnce(secret: String, what: &'static str, text: &'static str) -> impl IntoView {
    view! {
        <div class="form">
            <Notice tone=Tone::Good title="Copy it now" text=format!("It is shown only this once. {text}") />
            <div class="secret">
                <code>{secret.clone()}</code>
                <CopyButton text=secret what />
            </div>
        </div>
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
