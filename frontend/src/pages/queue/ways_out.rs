//! All that can be done with a selection.

use dlqw_api::{Connection, NewPark, NewPlan, Vault};
use dlqw_domain::{
    plan::{Action, Settings},
    role::Role,
    selection::Selection,
    vault::Shelf,
};
use leptos::prelude::*;

use super::{
    Snapshot,
    editor::{Editor, Fields},
    export::ExportForm,
};
use crate::{
    api,
    format::{counted, filled, optional_number},
    pages::{plan, vault},
    remote::Task,
    session,
    ui::*,
};

pub fn why_not(snapshot: Snapshot, action: Action) -> Option<String> {
    let inspection = snapshot.inspection.read();
    let is = |test: fn(&Connection) -> bool| {
        snapshot.connections.map(|all| all.iter().any(|it| it.name == inspection.connection && test(it))) == Some(true)
    };
    let one_way = "Service Bus lets nobody write to a dead-letter queue. Replay them instead.";
    let changes_broker = action.publishes() || inspection.shelf.is_none();
    session::lacks(plan::role_for(action))
        .or_else(|| (changes_broker && is(|it| it.read_only)).then(|| "This connection is read-only.".into()))
        .or_else(|| (action == Action::Restore && is(|it| it.service_bus.is_some())).then(|| one_way.into()))
        .or_else(|| still_reading(snapshot))
}

fn still_reading(snapshot: Snapshot) -> Option<String> {
    (!snapshot.is_over()).then(|| "Wait for the read to end, or stop it.".into())
}

pub fn make_plan(snapshot: Snapshot, task: Task, action: Action, selection: Selection, target: Option<String>) {
    let plan =
        NewPlan { action, inspection: snapshot.id(), selection, settings: Settings { target, ..Settings::default() } };
    task.run(api::post("/plans").json(&plan).send(), plan::open_new);
}

#[component]
pub fn ParkAllButton(connection: String, queue: String) -> impl IntoView {
    let (task, vault) = (Task::default(), vault::state());
    let park = NewPark { connection, queue, settings: Settings::default() };
    task.toast_problems();
    let denied = Signal::derive(move || session::lacks(Role::Operator).or_else(|| vault::why_off(vault)));
    let on_press = move || task.run(api::post("/plans/park").json(&park).send(), plan::open_new);
    view! { <Button label="Park all" icon=Icon::VAULT denied busy=task.busy on_press /> }
}

#[derive(Clone, Copy)]
enum Way {
    Plan(Action),
    ReplayWithOptions,
    Edit,
    Export,
}

fn ways(shelf: Option<Shelf>, vault: &Vault) -> Vec<(Way, Icon, &'static str, String)> {
    let fate = match vault.enabled {
        true => format!("Throw them away. They can be restored for {}.", counted(vault.discard_days.into(), "day")),
        false => "Throw them away for good: the vault is off.".into(),
    };
    let plan = |action, icon, label, about: &str| (Way::Plan(action), icon, label, about.to_owned());
    let discard = plan(Action::Discard, Icon::TRASH, "Discard", &fate);
    let restore = plan(Action::Restore, Icon::INBOX, "Restore", "Put them back into the dead-letter queue, unchanged.");
    let erase = plan(Action::Erase, Icon::BLOCKED, "Erase", "Delete them now. This cannot be undone.");
    let mut ways = vec![
        (
            Way::ReplayWithOptions,
            Icon::REPLAY,
            "Replay with options",
            "Only the first few, or to another queue.".into(),
        ),
        (Way::Edit, Icon::EDIT, "Edit and replay", "Set, remove or rename fields and headers on the way.".into()),
    ];
    ways.extend(match shelf {
        None => vec![plan(Action::Park, Icon::VAULT, "Park", "Move them into the vault, to deal with later."), discard],
        Some(Shelf::Parked) => vec![restore, discard, erase],
        Some(Shelf::Discarded) => {
            vec![plan(Action::Park, Icon::VAULT, "Undo the discard", "Keep them as parked."), restore, erase]
        }
    });
    ways.push((Way::Export, Icon::DOWNLOAD, "Export", "Save them as a file. Nothing is removed.".into()));
    ways
}

#[component]
pub fn WaysOut(
    snapshot: Snapshot,
    selection: Signal<Selection>,
    /// Of the one message that is meant, for the editor.
    #[prop(optional)]
    fields: Fields,
    #[prop(optional)] look: &'static str,
) -> impl IntoView {
    let [choosing, replaying, editing, exporting] = [false; 4].map(RwSignal::new);
    let fields = StoredValue::new(fields);
    let menu = move || {
        let (task, vault) = (Task::default(), vault::state());
        let entry = move |(way, icon, label, about): (Way, Icon, &'static str, String)| {
            let denied = Signal::derive(move || match way {
                Way::Plan(Action::Park) => why_not(snapshot, Action::Park).or_else(|| vault::why_off(vault)),
                Way::Plan(action) => why_not(snapshot, action),
                Way::ReplayWithOptions | Way::Edit => why_not(snapshot, Action::Replay),
                Way::Export => session::lacks(Role::Operator).or_else(|| still_reading(snapshot)),
            });
            let on_press = move || {
                let next = match way {
                    Way::Plan(action) => return make_plan(snapshot, task, action, selection.get(), None),
                    Way::ReplayWithOptions => replaying,
                    Way::Edit => editing,
                    Way::Export => exporting,
                };
                choosing.set(false);
                next.set(true);
            };
            view! {
                <li>
                    <Button label icon denied on_press />
                    <small>{move || denied.get().unwrap_or_else(|| about.clone())}</small>
                </li>
            }
        };
        let shelf = snapshot.inspection.read_untracked().shelf;
        let list =
            move |vault| view! { <ul class="ways">{ways(shelf, &vault).into_iter().map(entry).collect_view()}</ul> };
        view! { <div class="form">{vault.show(list)}{task.notice()}</div> }
    };
    view! {
        <Button label="More actions" look on_press=move || choosing.set(true) />
        <Dialog title="More actions" open=choosing>
            {menu()}
        </Dialog>
        <Dialog title="Replay with options" open=replaying>
            <ReplayOptions snapshot selection />
        </Dialog>
        <Dialog title="Edit and replay" open=editing>
            <Editor snapshot selection fields />
        </Dialog>
        <Dialog title="Export" open=exporting>
            <ExportForm snapshot selection open=exporting />
        </Dialog>
    }
}

#[component]
fn ReplayOptions(snapshot: Snapshot, selection: Signal<Selection>) -> impl IntoView {
    let (first, target, task) = (RwSignal::new(String::new()), RwSignal::new(String::new()), Task::default());
    let on_submit = move || match optional_number("first", &first.read()) {
        Ok(first) => {
            make_plan(snapshot, task, Action::Replay, Selection { first, ..selection.get() }, filled(&target.read()))
        }
        Err(problem) => task.fail(problem),
    };
    view! {
        <Form task on_submit>
            <Field
                label="Only the first"
                name="first"
                value=first
                placeholder="All"
                hint="A number of messages, from the head of the queue."
            />
            <Field
                label="Target queue"
                name="target"
                value=target
                placeholder="Each to its origin"
                hint="Messages without an origin stay put unless you name one."
            />
            <div class="actions end">
                <Button label="Make the plan" look="primary" busy=task.busy />
            </div>
        </Form>
    }
}
