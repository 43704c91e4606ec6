//! One queue: why its messages failed, and which of them to replay.

mod action_bar;
mod cards;
mod causes;
mod editor;
mod export;
mod facets;
mod filters;
mod journey;
mod listing;
mod message;
mod messages;
mod options;
mod panel;
mod reading;
mod record;
mod search;
mod suggestions;
mod timeline;
mod ways_out;

use dlqw_api::{
    CauseRecord, Connection, FieldHints, Inspection, NewInspection, NewVaultInspection, ProblemKind, Summary,
};
use dlqw_domain::{id::InspectionId, selection::Selection};
use leptos::prelude::*;

use crate::{
    api::{self, Answer, Request},
    format::words,
    remote::{Remote, Task},
    route::{Route, Source},
    ui::*,
};

/// One inspection, seen through the page's filters.
#[derive(Clone, Copy)]
struct Snapshot {
    inspection: Memo<Inspection>,
    /// Changes whenever the inspection would answer differently.
    revision: Memo<String>,
    /// Of all that match, whichever causes are picked.
    summary: Remote<Summary>,
    listing: listing::Listing,
    hints: Remote<FieldHints>,
    records: Remote<Vec<CauseRecord>>,
    connections: Remote<Vec<Connection>>,
}

impl Snapshot {
    fn new(inspection: Memo<Inspection>) -> Self {
        let revision = Memo::new(move |_| inspection.with(|it| format!("{} {} {}", it.state, it.read, it.departed)));
        let summary = Remote::new(move || ask(inspection, "summary").json(&filters::matching())).following(revision);
        let hints =
            move || inspection.read().state.is_over().then(|| ask(inspection, "fields").json(&Selection::default()));
        let Inspection { connection, queue, .. } = inspection.get_untracked();
        let records =
            move || api::get(format!("/connections/{}/causes", api::segment(&connection))).with("queue", Some(&queue));
        Self {
            inspection,
            revision,
            summary,
            listing: listing::Listing::new(inspection, revision),
            hints: Remote::when(hints),
            records: Remote::new(records).polled(|_| Some(5000)),
            connections: super::connections::all(),
        }
    }

    fn id(self) -> InspectionId {
        self.inspection.read_untracked().id.clone()
    }

    fn ask<T>(self, question: &str) -> Request<T> {
        ask(self.inspection, question)
    }

    fn is_over(self) -> bool {
        self.inspection.read().state.is_over()
    }
}

fn ask<T>(inspection: Memo<Inspection>, question: &str) -> Request<T> {
    api::post(format!("/inspections/{}/{question}", inspection.read_untracked().id))
}

/// An earlier read with nothing left in it is not reused: the queue would pass for empty.
async fn inspect(Source { connection, queue, shelf }: Source, reuse: bool) -> Answer<Inspection> {
    if let Some(shelf) = shelf {
        return api::post("/vault/inspections").json(&NewVaultInspection { connection, queue, shelf }).send().await;
    }
    let wanted = NewInspection { connection, queue, reuse };
    let found: Inspection = api::post("/inspections").json(&wanted).send().await?;
    if reuse && found.state.is_over() && found.read == found.departed {
        return api::post("/inspections").json(&NewInspection { reuse: false, ..wanted }).send().await;
    }
    Ok(found)
}

#[component]
pub fn QueuePage(source: Source) -> impl IntoView {
    let Source { connection, queue, shelf } = source.clone();
    let (source, opening, started) = (StoredValue::new(source), Task::default(), RwSignal::new(None));
    let open = move |reuse| opening.run(inspect(source.get_value(), reuse), move |found| started.set(Some(found)));
    open(true);
    let read_again = Callback::new(move |()| open(false));
    let opening_state = move || match opening.problem.get() {
        Some(problem) => Some(view! { <ProblemNotice problem retry=read_again /> }.into_any()),
        None => started.read().is_none().then(|| Skeleton().into_any()),
    };
    let (parent, title) = match shelf {
        None => (("Queues", Route::Overview), queue.clone()),
        Some(shelf) => (("Vault", Route::Vault), format!("{} from {queue}", words(shelf.as_str()))),
    };
    view! {
        <PageHeader title parent about=move || format!("on {}", source.read_value().connection)>
            {shelf
                .is_none()
                .then(|| view! { <ways_out::ParkAllButton connection=connection.clone() queue=queue.clone() /> })}
            <options::OptionsButton connection queue on_saved=read_again />
            <Button label="Read again" icon=Icon::REFRESH busy=opening.busy on_press=read_again />
        </PageHeader>
        {opening_state}
        <For each=move || started.get() key=|started| started.id.clone() let:started>
            <Inspected started read_again />
        </For>
    }
}

#[component]
fn Inspected(started: Inspection, read_again: Callback<()>) -> impl IntoView {
    let id = started.id.clone();
    let is_gone =
        |remote: Remote<Inspection>| remote.problem().is_some_and(|problem| problem.kind == ProblemKind::Gone);
    let pause = move |remote: Remote<Inspection>| {
        (!is_gone(remote)).then(|| if remote.map(|it| it.state.is_over()) == Some(true) { 4000 } else { 300 })
    };
    let remote = Remote::<Inspection>::new(move || api::get(format!("/inspections/{id}"))).polled(pause);
    remote.set(&started);
    let gone = Memo::new(move |_| is_gone(remote));
    move || match gone.get() {
        true => view! {
            <section class="card">
                <Empty
                    icon=Icon::CLOCK
                    title="This view has expired"
                    text="A queue is kept in the server's memory only for a while. Your filters are kept."
                >
                    <Button label="Read the queue again" look="primary" on_press=read_again />
                </Empty>
            </section>
        }
        .into_any(),
        false => remote.show_live(|inspection| {
            let has_messages = Memo::new(move |_| inspection.with(|it| it.read > it.departed));
            view! {
                <reading::Reading inspection />
                {move || has_messages.get().then(|| view! { <Explorer inspection /> })}
            }
        }),
    }
}

#[component]
fn Explorer(inspection: Memo<Inspection>) -> impl IntoView {
    let snapshot = Snapshot::new(inspection);
    let matched = Memo::new(move |_| snapshot.summary.map(|summary| summary.matched > 0));
    let bad_search = Memo::new(move |_| search::fault(snapshot).is_some());
    let results = move || match (bad_search.get(), matched.get()) {
        (true, _) => ().into_any(),
        (_, None) => snapshot.summary.show(|_| ()),
        (_, Some(false)) => view! {
            <section class="card">
                <Empty icon=Icon::SEARCH title="No message matches" text="Masked values cannot be searched for.">
                    <Button label="Clear the filters" on_press=filters::clear />
                </Empty>
            </section>
        }
        .into_any(),
        (_, Some(true)) => view! {
            <div class="with-rail facets-rail">
                <div class="stack">
                    <timeline::TimelineCard snapshot />
                    <causes::Causes snapshot />
                    <messages::Messages snapshot />
                </div>
                <facets::Facets snapshot />
            </div>
            <action_bar::ActionBar snapshot />
        }
        .into_any(),
    };
    view! {
        <search::Search snapshot />
        {results}
        <panel::Panel snapshot />
    }
}
