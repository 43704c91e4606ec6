use dlqw_api::{Export, ExportFormat};
use dlqw_domain::{role::Role, selection::Selection};
use leptos::prelude::*;

use super::Snapshot;
use crate::{remote::Task, session, ui::*};

#[component]
pub fn ExportForm(snapshot: Snapshot, selection: Signal<Selection>, open: RwSignal<bool>) -> impl IntoView {
    let task = Task::default();
    let entry = move |format, label: &'static str, ending: &'static str, role, about: &'static str| {
        let on_press = move || {
            let request = snapshot.ask::<()>("export").json(&Export { format, selection: selection.get() });
            let name = format!("{}.{ending}", snapshot.inspection.read().queue);
            task.run(async move { request.call.download(&name).await }, move |()| open.set(false));
        };
        let denied = session::lacks(role);
        let about = denied.clone().unwrap_or_else(|| about.into());
        view! {
            <li>
                <Button label icon=Icon::DOWNLOAD denied busy=task.busy on_press />
                <small>{about}</small>
            </li>
        }
    };
    view! {
        <div class="form">
            <ul class="ways">
                {entry(ExportFormat::Json, "Masked JSON", "jsonl", Role::Operator, "One message a line.")}
                {entry(ExportFormat::Csv, "Masked CSV", "csv", Role::Operator, "For a spreadsheet.")}
                {entry(
                    ExportFormat::Raw,
                    "Raw, unmasked",
                    "raw.jsonl",
                    Role::Admin,
                    "Every byte, secrets included. It can be imported.",
                )}
            </ul>
            <p class="muted">"The audit trail records each export."</p>
            {task.notice()}
        </div>
    }
}
