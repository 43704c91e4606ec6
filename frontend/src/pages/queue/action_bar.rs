//! Turns what is picked into a plan.

use dlqw_api::NewPlan;
use dlqw_domain::{
    plan::{Action, Settings},
    role::Role,
    selection::Selection,
};
use leptos::prelude::*;

use super::{
    Snapshot,
    filters::{self, PICK},
};
use crate::{
    api,
    format::{counted, filled, messages, optional_number},
    pages::plan,
    remote::Task,
    route, session,
    ui::*,
};

pub fn why_not(snapshot: Snapshot) -> Option<String> {
    let inspection = snapshot.inspection.read();
    let read_only =
        snapshot.connections.map(|all| all.iter().any(|it| it.read_only && it.name == inspection.connection));
    session::lacks(Role::Operator)
        .or_else(|| (read_only == Some(true)).then(|| "This connection is read-only.".into()))
        .or_else(|| (!inspection.state.is_over()).then(|| "Wait for the read to end, or stop it.".into()))
}

pub fn make_plan(snapshot: Snapshot, task: Task, selection: Selection, target: Option<String>) {
    let settings = Settings { target, ..Settings::default() };
    let plan = NewPlan { action: Action::Replay, inspection: snapshot.id(), selection, settings };
    task.run(api::post("/plans").json(&plan).send(), plan::open_new);
}

/// Messages ticked by hand, or else what the message list holds.
fn selection(snapshot: Snapshot) -> Selection {
    let positions = snapshot.ticked.get();
    if positions.is_empty() { filters::picked() } else { Selection { positions, ..Selection::default() } }
}

fn count(snapshot: Snapshot) -> Option<u64> {
    match snapshot.ticked.read().len() {
        0 => snapshot.page.map(|page| page.matched).filter(|_| snapshot.page.is_current()),
        ticked => Some(ticked as u64),
    }
}

fn scope(selection: &Selection) -> String {
    let groups = selection.groups.first().map_or(0, |choice| choice.keys.len());
    match (selection.positions.len(), selection.causes.len(), groups) {
        (1.., _, _) => "picked by hand".into(),
        (_, causes @ 1.., _) => format!("from {}", counted(causes as u64, "cause")),
        (_, _, 1..) => format!("from {}", counted(groups as u64, "group")),
        _ if *selection == Selection::default() => "in all, or tick some".into(),
        _ => "matching the filters".into(),
    }
}

#[component]
pub fn ActionBar(snapshot: Snapshot) -> impl IntoView {
    let (task, choosing) = (Task::default(), RwSignal::new(false));
    let denied = Signal::derive(move || {
        why_not(snapshot).or_else(|| (count(snapshot) == Some(0)).then(|| "No message is picked.".into()))
    });
    let has_picks = Memo::new(move |_| !snapshot.ticked.read().is_empty() || route::filter::<String>(PICK).is_some());
    let unpick = move || match snapshot.ticked.get().is_empty() {
        true => route::refilter(|filters| filters.without(PICK)),
        false => snapshot.ticked.set(Vec::new()),
    };
    view! {
        <div class="action-bar" class:armed=has_picks>
            {task.notice()}
            <p role="status">
                <strong>{move || count(snapshot).map_or("…".into(), messages)}</strong>
                " "
                {move || scope(&selection(snapshot))}
            </p>
            {move || has_picks.get().then(|| view! { <Button label="Clear" look="quiet small" on_press=unpick /> })}
            <div class="actions push">
                <Button label="With options" denied on_press=move || choosing.set(true) />
                <Button
                    label="Plan replay"
                    icon=Icon::REPLAY
                    look="primary"
                    denied
                    busy=task.busy
                    on_press=move || make_plan(snapshot, task, selection(snapshot), None)
                />
            </div>
        </div>
        <Dialog title="Plan a replay" open=choosing>
            <Options snapshot />
        </Dialog>
    }
}

#[component]
fn Options(snapshot: Snapshot) -> impl IntoView {
    let (first, target, task) = (RwSignal::new(String::new()), RwSignal::new(String::new()), Task::default());
    let on_submit = move || match optional_number("first", &first.read()) {
        Ok(first) => make_plan(snapshot, task, Selection { first, ..selection(snapshot) }, filled(&target.read())),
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
