//! Turns what is picked into a plan.

use dlqw_domain::{plan::Action, selection::Selection};
use leptos::prelude::*;

use super::{
    Snapshot,
    filters::{self, PICK},
    ways_out::{WaysOut, make_plan, why_not},
};
use crate::{
    format::{counted, messages},
    remote::Task,
    route,
    ui::*,
};

/// Messages ticked by hand, or else what the message list holds.
fn selection(snapshot: Snapshot) -> Selection {
    let positions = snapshot.listing.ticked.get();
    if positions.is_empty() { filters::picked() } else { Selection { positions, ..Selection::default() } }
}

fn count(snapshot: Snapshot) -> Option<u64> {
    match snapshot.listing.ticked.read().len() {
        0 => snapshot.listing.matched(),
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
    let task = Task::default();
    let denied = Signal::derive(move || {
        why_not(snapshot, Action::Replay)
            .or_else(|| (count(snapshot) == Some(0)).then(|| "No message is picked.".into()))
    });
    let has_picks =
        Memo::new(move |_| !snapshot.listing.ticked.read().is_empty() || route::filter::<String>(PICK).is_some());
    let unpick = move || match snapshot.listing.ticked.get().is_empty() {
        true => route::refilter(|filters| filters.without(PICK)),
        false => snapshot.listing.ticked.set(Vec::new()),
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
                <WaysOut snapshot selection=Signal::derive(move || selection(snapshot)) />
                <Button
                    label="Plan replay"
                    icon=Icon::REPLAY
                    look="primary"
                    denied
                    busy=task.busy
                    on_press=move || make_plan(snapshot, task, Action::Replay, selection(snapshot), None)
                />
            </div>
        </div>
    }
}
