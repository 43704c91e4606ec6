//! How much of the queue this view holds.

use dlqw_api::{Inspection, InspectionState};
use leptos::prelude::*;

use super::{ask, ways_out::ParkAllButton};
use crate::{
    format::{messages, thousands},
    remote::Task,
    ui::*,
};

#[component]
pub fn Reading(inspection: Memo<Inspection>) -> impl IntoView {
    let task = Task::default();
    let cancel = move || task.run(ask::<Inspection>(inspection, "cancel").send(), |_| ());
    let is_over = Memo::new(move |_| inspection.read().state.is_over());
    let status = move || match is_over.get() {
        true => outcome(&inspection.read()),
        false => view! {
            <section class="card reading">
                <p class="working" role="status">
                    <span class="spinner" />
                    {move || inspection.with(activity)}
                </p>
                {move || inspection.with(|it| bar(&[("share", it.read)], it.depth.unwrap_or(0)))}
                <Button label="Stop reading" look="small" busy=task.busy on_press=cancel />
            </section>
        }
        .into_any(),
    };
    let notes = Memo::new(move |_| inspection.with(|it| (it.state == InspectionState::Partial, it.notes.clone())));
    let notes = move || {
        let (partial, notes) = notes.get();
        let tone = if partial { Tone::Warning } else { Tone::Info };
        notes.into_iter().map(|text| view! { <Notice tone text /> }).collect_view()
    };
    let overflowing =
        Memo::new(move |_| inspection.with(|it| it.state == InspectionState::Partial && it.shelf.is_none()));
    let way_to_see_all = move || {
        let Inspection { connection, queue, .. } = overflowing.get().then(|| inspection.get_untracked())?;
        Some(view! {
            <Notice
                tone=Tone::Info
                text="Parking moves a queue of any size into the vault, where it no longer weighs on the broker."
            >
                <ParkAllButton connection queue />
            </Notice>
        })
    };
    (status, task.notice(), notes, way_to_see_all)
}

fn read_so_far(inspection: &Inspection) -> String {
    match inspection.depth {
        Some(depth) => format!("{} of {}", thousands(inspection.read), messages(depth)),
        None => messages(inspection.read),
    }
}

fn activity(inspection: &Inspection) -> String {
    match (inspection.state, &inspection.waiting_for) {
        (InspectionState::Waiting, Some(holder)) => format!("Waiting for {holder}. A queue has one reader at a time."),
        (InspectionState::Waiting, None) => "Waiting for the queue.".into(),
        _ => format!("Read {}", read_so_far(inspection)),
    }
}

fn outcome(inspection: &Inspection) -> AnyView {
    let is_complete = inspection.state == InspectionState::Complete;
    let source = if inspection.shelf.is_some() { "shelf" } else { "queue" };
    let (extent, read) = match inspection.state {
        InspectionState::Complete => (badge(Tone::Good, format!("Whole {source}")), messages(inspection.read)),
        InspectionState::Failed => (badge(Tone::Bad, "Read failed"), read_so_far(inspection)),
        InspectionState::Cancelled => (badge(Tone::Warning, "Stopped early"), read_so_far(inspection)),
        _ => (badge(Tone::Warning, format!("Part of the {source}")), read_so_far(inspection)),
    };
    let (title, text) = match inspection.read {
        0 if inspection.shelf.is_some() => ("This shelf is empty", "The vault holds nothing here from this queue."),
        0 => ("This queue is empty", "It held no ready message when it was read."),
        _ => ("All of these have left", "Read again to see what has arrived since."),
    };
    view! {
        <p class="extent">
            {extent} <span>
                <strong>{read}</strong>
                " read "
                {ago(inspection.started_at)}
                " by "
                {inspection.started_by.clone()}
                {(inspection.departed > 0).then(|| format!("; {} have left since", thousands(inspection.departed)))}
            </span>
        </p>
        {inspection.problem.clone().map(|problem| view! { <ProblemNotice problem /> })}
        {(is_complete && inspection.read == inspection.departed)
            .then(|| {
                view! {
                    <section class="card">
                        <Empty icon=Icon::DONE title text />
                    </section>
                }
            })}
    }
    .into_any()
}
