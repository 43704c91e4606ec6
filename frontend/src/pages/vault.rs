use dlqw_api::{Holding, Imported, Problem, Vault};
use dlqw_domain::{
    role::Role,
    vault::{Reason, Shelf},
};
use leptos::{html, prelude::*};

use super::connections::QueueFields;
use crate::{
    api,
    format::{counted, messages, thousands, words},
    remote::{Remote, Task},
    route::{Params, Route},
    session,
    ui::*,
};

pub fn state() -> Remote<Vault> {
    Remote::new(|| api::get("/vault"))
}

pub fn why_off(vault: Remote<Vault>) -> Option<String> {
    vault.map(|vault| !vault.enabled)?.then(|| "The vault is switched off in this installation.".into())
}

pub fn reason_label(reason: Reason) -> String {
    words(reason.as_str()).replace("json", "JSON")
}

#[component]
pub fn VaultPage() -> impl IntoView {
    let (vault, importing) = (state().polled(|_| Some(3000)), RwSignal::new(false));
    let denied = Signal::derive(move || session::lacks(Role::Admin).or_else(|| why_off(vault)));
    let shelves = |vault: Vault| {
        let kept = format!(
            "Erased after {}. Originals of edits and of replays from the vault are here too.",
            counted(vault.discard_days.into(), "day")
        );
        view! {
            {(!vault.enabled)
                .then(|| {
                    view! {
                        <Notice
                            tone=Tone::Warning
                            title="The vault is switched off"
                            text="Nothing can be parked, and a discard is final."
                        />
                    }
                })}
            {shelf(&vault, Shelf::Parked, "Kept until someone deals with them.".into())}
            {shelf(&vault, Shelf::Discarded, kept)}
        }
    };
    view! {
        <PageHeader title="Vault" about=|| "Messages moved out of the broker on purpose, and stored encrypted.">
            <Button label="Import" icon=Icon::PLUS denied on_press=move || importing.set(true) />
        </PageHeader>
        {vault.show(shelves)}
        <Dialog title="Import a raw export" open=importing>
            <Import vault open=importing />
        </Dialog>
    }
}

fn shelf(vault: &Vault, shelf: Shelf, about: String) -> AnyView {
    let rows: Vec<_> = vault.holdings.iter().filter(|holding| holding.shelf == shelf).map(row).collect();
    let content = match rows.is_empty() {
        true => view! { <p class="body muted">{format!("Nothing is {shelf}.")}</p> }.into_any(),
        false => table(&[("From", ""), ("Why", ""), ("Latest", "wide"), ("Messages", "number")], rows),
    };
    view! {
        <Card title=words(shelf.as_str()) class="shelf" aside=move || view! { <small>{about.clone()}</small> }>
            {content}
        </Card>
    }
    .into_any()
}

fn row(holding: &Holding) -> AnyView {
    let route = Route::source(&holding.connection, &holding.queue, Some(holding.shelf));
    let search = Params::default().with("search", &format!("#x-dlq-workbench-vault-reason = {}", holding.reason));
    view! {
        <tr>
            <td>
                <strong>{link(&route, &holding.queue)}</strong>
                <small>"on "{holding.connection.clone()}</small>
            </td>
            <td>
                <a href=route.href_with(&search)>{reason_label(holding.reason)}</a>
            </td>
            <td class="wide">
                {ago(holding.latest_at)}{holding.erase_at.map(|at| view! { <small>"first erased "{ago(at)}</small> })}
            </td>
            <td class="number">
                <strong>{thousands(holding.count)}</strong>
                {(holding.uncertain > 0)
                    .then(|| view! { <small>{thousands(holding.uncertain)}" may also be in a queue"</small> })}
            </td>
        </tr>
    }
    .into_any()
}

#[component]
fn Import(vault: Remote<Vault>, open: RwSignal<bool>) -> impl IntoView {
    let (connection, queue) = (RwSignal::new(String::new()), RwSignal::new(String::new()));
    let (chooser, task) = (NodeRef::<html::Input>::new(), Task::default());
    let on_submit = move || {
        let Some(file) = chooser.get().and_then(|input| input.files()?.get(0)) else {
            return task.fail(Problem::invalid("file", "Choose a file."));
        };
        let request = api::post::<()>(format!("/connections/{}/import", api::segment(&connection.read())))
            .with("queue", Some(queue.read().trim()));
        task.run(async move { api::parse(&request.call.upload(&file).await?) }, move |imported: Imported| {
            toast(format!("Parked {}.", messages(imported.count)));
            vault.reload();
            open.set(false);
        });
    };
    view! {
        <Form task on_submit>
            <QueueFields connection queue />
            <label class="field">
                <span class="label">"File"</span>
                <input node_ref=chooser type="file" name="file" required />
                <span class="hint">
                    "Its messages are parked as if they came from that queue: all of them, or none."
                </span>
            </label>
            <div class="actions end">
                <Button label="Import the file" look="primary" busy=task.busy />
            </div>
        </Form>
    }
}
