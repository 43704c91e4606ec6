//! What the team knows of a cause: its note, its earlier plans and its cards.

use dlqw_api::{CardSubject, CausePlan, CauseRecord, NewNote, Note};
use dlqw_domain::{cause::Fingerprint, role::Role};
use leptos::prelude::*;
use serde::de::IgnoredAny;

use super::{Snapshot, cards::CardList};
use crate::{
    api,
    format::{messages, thousands, words},
    pages::plan::{badge_of, wording::done},
    remote::Task,
    route::Route,
    session,
    ui::*,
};

fn record_of(snapshot: Snapshot, cause: Fingerprint) -> Memo<Option<CauseRecord>> {
    Memo::new(move |_| snapshot.records.map(|all| all.iter().find(|it| it.fingerprint == cause).cloned())?)
}

fn outcome(plan: &CausePlan) -> String {
    let mut parts = vec![format!("{} of {} {}", thousands(plan.tally.done), thousands(plan.count), done(plan.action))];
    let faults =
        [(plan.tally.failed_again, "failed again"), (plan.tally.failed, "failed"), (plan.tally.uncertain, "uncertain")];
    parts.extend(
        faults.iter().filter(|(count, _)| *count > 0).map(|(count, how)| format!("{} {how}", thousands(*count))),
    );
    let share = (plan.of_cause < plan.count).then(|| format!("; {} of this cause", thousands(plan.of_cause)));
    parts.join(", ") + &share.unwrap_or_default()
}

/// The note and the latest plan, for the cause's row.
#[component]
pub fn Digest(snapshot: Snapshot, cause: Fingerprint) -> impl IntoView {
    let record = record_of(snapshot, cause);
    let note = |note: Note| {
        view! {
            <p class="note">
                {Icon::NOTE.view()} <span class="text">{note.text}</span> <small>{note.by}", "{ago(note.at)}</small>
            </p>
        }
    };
    let plan = |plan: &CausePlan| {
        view! {
            <p class="latest">
                {badge_of(plan.state, plan.tally)} {link(&Route::Plan(plan.id.clone()), &outcome(plan))}
                <small>{ago(plan.created_at)}</small>
            </p>
        }
    };
    move || record.get().map(|record| (record.note.map(note), record.plans.first().map(plan)))
}

#[component]
pub fn RecordButton(snapshot: Snapshot, cause: Fingerprint, title: Signal<String>) -> impl IntoView {
    let (open, record) = (RwSignal::new(false), record_of(snapshot, cause.clone()));
    let cause = StoredValue::new(cause);
    let plan = |plan: &CausePlan| {
        let name = format!("{} {}", words(plan.action.as_str()), messages(plan.count));
        view! {
            <li>
                <span>
                    {link(&Route::Plan(plan.id.clone()), &name)} <small>{outcome(plan)}</small>
                    <small>"by "{plan.owner.clone()}" "{ago(plan.created_at)}</small>
                </span>
                <span>{badge_of(plan.state, plan.tally)}</span>
            </li>
        }
    };
    let plans = move || match record.get().map(|record| record.plans).filter(|plans| !plans.is_empty()) {
        Some(plans) => view! { <ul class="tally">{plans.iter().map(plan).collect_view()}</ul> }.into_any(),
        None => view! { <p class="muted">"None has been approved for this cause."</p> }.into_any(),
    };
    // Once loaded, so that a note that has yet to arrive is not overwritten by an empty one.
    let known = move |_| {
        view! {
            <NoteForm snapshot cause saved=record.get().and_then(|record| record.note) open />
            <section class="part">
                <header>
                    <h3>"Earlier plans"</h3>
                </header>
                {plans}
            </section>
        }
    };
    view! {
        <Button label="Note and history" icon=Icon::NOTE look="quiet small icon-only" on_press=move || open.set(true) />
        <Dialog title="Note and history" open>
            <div class="form">
                <p class="failure">{title.get()}</p>
                {snapshot.records.show_live(known)}
                <CardList snapshot subject=CardSubject::Cause(cause.get_value()) />
            </div>
        </Dialog>
    }
}

#[component]
fn NoteForm(
    snapshot: Snapshot,
    cause: StoredValue<Fingerprint>,
    saved: Option<Note>,
    open: RwSignal<bool>,
) -> impl IntoView {
    let (text, task) = (RwSignal::new(saved.map(|note| note.text).unwrap_or_default()), Task::default());
    let on_submit = move || {
        let inspection = snapshot.inspection.get();
        let note = NewNote { queue: inspection.queue, fingerprint: cause.get_value(), text: text.get() };
        let request = api::put(format!("/connections/{}/cause-note", api::segment(&inspection.connection)));
        task.run(request.json(&note).send(), move |_: IgnoredAny| {
            snapshot.records.reload();
            open.set(false);
        });
    };
    let denied = session::lacks(Role::Operator);
    view! {
        <Form task on_submit>
            <Field
                label="Note"
                name="text"
                value=text
                rows=3
                readonly=denied.is_some()
                placeholder="What is known, and who is on it"
                hint="All who can open this queue see it, now and when the cause comes back."
            />
            <div class="actions end">
                <Button label="Save the note" look="primary" denied busy=task.busy />
            </div>
        </Form>
    }
}
