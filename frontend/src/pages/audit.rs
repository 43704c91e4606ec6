use dlqw_api::{AuditEntry, AuditPage, ExportFormat};
use dlqw_domain::audit::AuditAction;
use leptos::prelude::*;
use serde_json::{Map, Value, json};

use crate::{
    api,
    format::words,
    remote::{Remote, Task},
    route::{self, Route},
    ui::*,
};

const FILTERS: [&str; 8] = ["actor", "action", "connection", "queue", "plan", "since", "until", "before"];

#[component]
pub fn AuditTrail() -> impl IntoView {
    let page = Remote::<AuditPage>::new(|| api::get("/audit").filtered_by(&FILTERS)).polled(|_| Some(5000));
    let list = |page: AuditPage| {
        if page.entries.is_empty() {
            return view! { <Empty icon=Icon::SEARCH title="No entry matches" text="Names must match in full." /> }
                .into_any();
        }
        let columns = [("Time", ""), ("Who", ""), ("What", ""), ("Where", ""), ("Details", "")];
        let rows = table(&columns, page.entries.into_iter().map(row).collect());
        view! {
            {rows}
            <CursorPager next=page.next.map(|next| next.to_string()) />
        }
        .into_any()
    };
    view! {
        <PageHeader title="Audit" about=|| "Who did what. Entries cannot be changed, and never hold a payload.">
            <ExportButton format=ExportFormat::Csv label="Export CSV" file="audit.csv" />
            <ExportButton format=ExportFormat::Json label="Export JSON" file="audit.jsonl" />
        </PageHeader>
        <div class="filters">
            <ChoiceFilter
                label="What"
                name="action"
                words=AuditAction::ALL.iter().map(|action| action.as_str()).collect()
            />
            <TextFilter label="Who" name="actor" />
            <TextFilter label="Connection" name="connection" />
            <TextFilter label="Queue" name="queue" />
            <TextFilter label="Plan" name="plan" />
            <TimeFilter label="From" name="since" />
            <TimeFilter label="Until" name="until" />
        </div>
        <section class="card audit">{page.show(list)}</section>
    }
}

/// Saves every entry that the filters find, on all pages.
#[component]
fn ExportButton(format: ExportFormat, label: &'static str, file: &'static str) -> impl IntoView {
    let task = Task::default();
    task.toast_problems();
    let on_press = move || {
        // The server judges the values, as it does for the list: one that is dropped here would widen the export.
        let given = FILTERS.iter().filter(|name| **name != "before");
        let filter: Map<_, _> =
            given.filter_map(|name| Some((name.to_string(), route::filter::<String>(name)?.into()))).collect();
        let request = api::post::<()>("/audit/export").json(&json!({ "format": format, "filter": filter }));
        task.run(async move { request.call.download(file).await }, |()| ());
    };
    view! { <Button label icon=Icon::DOWNLOAD busy=task.busy on_press /> }
}

fn row(entry: AuditEntry) -> AnyView {
    let place = match (entry.connection, entry.queue) {
        (Some(connection), Some(queue)) => format!("{connection} / {queue}"),
        (connection, _) => connection.unwrap_or_default(),
    };
    view! {
        <tr>
            <td class="when">{stamp(entry.at)}</td>
            <td>{entry.actor}</td>
            <td>{badge(tone(entry.action), words(entry.action.as_str()))}</td>
            <td class="where">
                <div>{place}</div>
                {entry.plan.map(|plan| view! { <code>{link(&Route::Plan(plan.clone()), plan.as_str())}</code> })}
            </td>
            <td>
                <div class="details">{details(entry.details)}</div>
            </td>
        </tr>
    }
    .into_any()
}

/// Nested details, such as a plan's settings, are listed in line. Empty ones are left out.
fn details(all: Map<String, Value>) -> Vec<AnyView> {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let detail = |(name, value): (String, Value)| {
        let text = match value {
            Value::Object(inner) => return details(inner),
            Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
            Value::Null if name == "rate" => "max".into(),
            Value::Null => String::new(),
            // The export has all of it.
            Value::String(digest) if name == "digest" => digest.chars().take(12).chain(['…']).collect(),
            other => plain(&other),
        };
        let shown = (!text.is_empty()).then(|| {
            view! {
                <span class="detail">
                    <span>{name.replace('_', " ")}</span>
                    " "
                    {text}
                </span>
            }
            .into_any()
        });
        Vec::from_iter(shown)
    };
    all.into_iter().flat_map(detail).collect()
}

fn tone(action: AuditAction) -> Tone {
    use AuditAction::*;
    match action {
        SignInFailed | PlanInterrupted => Tone::Bad,
        PlanHalted | AllPaused | ConnectionDeleted | MessageRevealed | RecordsPruned => Tone::Warning,
        PlanApproved | PlanStarted | PlanEnded => Tone::Info,
        _ => Tone::Neutral,
    }
}
