//! One message in full.

use dlqw_api::{BodyKind, CardSubject, MessageView, RevealedMessage};
use dlqw_domain::{plan::Action, role::Role, selection::Selection};
use leptos::prelude::*;
use serde_json::value::RawValue;

use super::{
    Snapshot,
    cards::CardList,
    editor, journey,
    ways_out::{WaysOut, make_plan, why_not},
};
use crate::{
    format::{bytes, counted, split_title},
    remote::Task,
    session,
    ui::*,
};

const FRAMES_AT_FIRST: usize = 14;
/// Starts of the lines with which .NET, Java, Node, Python and PHP print a stack frame.
const FRAME_STARTS: [&str; 4] = ["at ", "File \"", "#", "..."];

#[component]
pub fn Message(snapshot: Snapshot, message: MessageView) -> impl IntoView {
    let (position, revealed, planning) = (message.position, RwSignal::new(None::<RevealedMessage>), Task::default());
    let reveal = Callback::new(move |task: Task| {
        task.run(snapshot.ask(&format!("messages/{position}/reveal")).send(), move |raw| revealed.set(Some(raw)));
    });
    let just_this = Signal::stored(Selection { positions: vec![position], ..Selection::default() });
    let replay = move || make_plan(snapshot, planning, Action::Replay, just_this.get(), None);
    let fields = editor::fields_of(&message);
    let secrecy = move || {
        match revealed.read().is_some() {
        true => view! { <Button label="Mask again" icon=Icon::SHIELD look="small" on_press=move || revealed.set(None) /> }.into_any(),
        false => view! {
            <Confirm
                label="Reveal"
                look="small"
                question="Show this message unmasked?"
                consequence="It is read from the broker again, with every secret in it. The audit trail records that you did this."
                denied=session::lacks(Role::Admin)
                on_confirm=reveal
            />
        }
        .into_any(),
    }
    };
    let (heading, facts, trace) = (heading(&message), facts(&message), message.stack_trace.as_deref().map(stack_trace));
    let journey = journey::journey(&message, &snapshot.inspection.read_untracked());
    let content = move || match &*revealed.read() {
        None => content(&message, message.body.as_deref(), message.headers.as_deref(), message.properties.as_deref()),
        Some(raw) => view! {
            <Notice tone=Tone::Warning text="Nothing below is masked." />
            {content(&message, raw.body.as_deref(), Some(&raw.headers), Some(&raw.properties))}
            {part(
                "Exact bytes, in base64",
                "bytes",
                &raw.body_base64,
                view! { <pre class="code">{long_text(&raw.body_base64)}</pre> }.into_any(),
            )}
        }
        .into_any(),
    };
    view! {
        {heading}
        <div class="actions">
            <Button
                label="Plan its replay"
                icon=Icon::REPLAY
                look="small"
                denied=Signal::derive(move || why_not(snapshot, Action::Replay))
                busy=planning.busy
                on_press=replay
            />
            <WaysOut snapshot selection=just_this fields look="small" />
            {secrecy}
        </div>
        {planning.notice()}
        {facts}
        {journey}
        <CardList snapshot subject=CardSubject::Message(position) />
        {trace}
        {content}
    }
}

fn heading(message: &MessageView) -> AnyView {
    let name = message.exception_type.clone().unwrap_or_else(|| split_title(&message.title).0.into());
    let error = message.exception_message.as_deref().map(|text| view! { <p>{long_text(text)}</p> });
    view! {
        <div class="failure">
            <h3>{long_name(&name)}</h3>
            {error}
        </div>
    }
    .into_any()
}

fn facts(message: &MessageView) -> AnyView {
    let copyable = |name, what, text: Option<&String>| {
        text.filter(|text| !text.is_empty()).map(|text| {
            fact(
                name,
                view! {
                    <code>{text.clone()}</code>
                    <CopyButton text=text.clone() what />
                },
            )
        })
    };
    let framework = message.framework.as_ref().map(|name| {
        let tries = message.framework_attempts.map(|tries| format!(", {}", counted(tries.into(), "attempt")));
        fact("Framework", (name.clone(), tries))
    });
    let all = [
        message.failed_at.map(|at| fact("Failed", (stamp(at), ", ", ago(at)))),
        Some(fact("Origin", message.origin.clone().unwrap_or_else(|| "Unknown; a replay needs a target".into()))),
        message.reason.clone().map(|reason| fact("Reason", reason)),
        message.message_type.clone().map(|name| fact("Type", name)),
        copyable("Routing key", "routing key", Some(&message.routing_key)),
        copyable("Message id", "message id", message.message_id.as_ref()),
        copyable("Correlation id", "correlation id", message.correlation_id.as_ref()),
        framework,
    ];
    view! { <dl class="facts">{all}</dl> }.into_any()
}

fn part(title: &str, what: &'static str, text: &str, content: AnyView) -> AnyView {
    view! {
        <section class="part">
            <header>
                <h3>{title.to_owned()}</h3>
                <CopyButton text=text.to_owned() what />
            </header>
            {content}
        </section>
    }
    .into_any()
}

fn content(
    message: &MessageView,
    body: Option<&RawValue>,
    headers: Option<&RawValue>,
    properties: Option<&RawValue>,
) -> AnyView {
    let described = format!("{} of {}", bytes(message.size), message.body_kind.label());
    let title = format!("Body · {described}");
    let body = match body.map(|body| (body.get(), serde_json::from_str::<String>(body.get()))) {
        Some((_, Ok(text))) if message.body_kind != BodyKind::Json => {
            part(&title, "body", &text, view! { <pre class="code">{long_text(&text)}</pre> }.into_any())
        }
        Some((json, _)) => part(&title, "body", json, json_tree(json)),
        None if message.size == 0 => view! { <Notice tone=Tone::Neutral text="The body is empty." /> }.into_any(),
        None => view! {
            <Notice
                tone=Tone::Neutral
                text=format!("The body is {described}. It is not shown, and can still be replayed.")
            />
        }
        .into_any(),
    };
    let tree =
        |title, what, json: Option<&RawValue>| json.map(|json| part(title, what, json.get(), json_tree(json.get())));
    (body, tree("Headers", "headers", headers), tree("Properties", "properties", properties)).into_any()
}

fn stack_trace(trace: &str) -> AnyView {
    let line = |text: &str| {
        let frame = text.trim_start();
        if !FRAME_STARTS.iter().any(|start| frame.starts_with(start)) {
            return view! { <div>{long_text(text)}</div> }.into_any();
        }
        let (call, place) = frame.split_at(frame.find('(').unwrap_or(frame.len()));
        view! {
            <div class="frame">
                <span class="call">{long_name(call)}</span>
                <wbr />
                {long_name(place)}
            </div>
        }
        .into_any()
    };
    let lines: Vec<_> = trace.lines().collect();
    let (first, rest) = lines.split_at(lines.len().min(FRAMES_AT_FIRST));
    let rest = (!rest.is_empty()).then(|| {
        view! {
            <details>
                <summary>{counted(rest.len() as u64, "more line")}</summary>
                <div class="frame rest">{long_text(&rest.join("\n"))}</div>
            </details>
        }
    });
    part(
        "Stack trace",
        "stack trace",
        trace,
        view! { <div class="code trace">{first.iter().map(|text| line(text)).collect_view()}{rest}</div> }.into_any(),
    )
}
