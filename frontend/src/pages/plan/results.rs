use dlqw_api::{ItemPage, PlanItem};
use dlqw_domain::plan::{
    Action,
    Outcome::{self, *},
};
use leptos::prelude::*;

use super::{Live, count_of, wording::outcome_label};
use crate::{api, format::thousands, remote::Remote, route, ui::*};

const PAGE_SIZE: u32 = 10;

#[component]
pub fn Results(live: Live) -> impl IntoView {
    let (chosen, offset) = (Memo::new(|_| route::filter::<Outcome>("outcome")), RwSignal::new(0));
    Effect::watch(move || chosen.get(), move |_, _, _| offset.set(0), false);
    let request = move || {
        api::get(live.path("items"))
            .with("outcome", chosen.get())
            .with("offset", Some(offset.get()))
            .with("limit", Some(PAGE_SIZE))
    };
    let revision = live.part(|plan| {
        format!("{} {} {} {}", plan.state, plan.tally.settled(), plan.tally.failed_again, plan.not_attempted)
    });
    let page = Remote::<ItemPage>::new(request).following(revision);

    let tab = move |outcome: Option<Outcome>| {
        let count =
            Memo::new(move |_| live.plan.with(|plan| outcome.map_or(plan.count, |outcome| count_of(plan, outcome))));
        let word = outcome.map_or("", Outcome::as_str);
        view! {
            <button
                type="button"
                hidden=move || count.get() == 0 && chosen.get() != outcome
                aria-pressed=move || (chosen.get() == outcome).to_string()
                on:click=move |_| route::refilter(|filters| filters.with("outcome", word))
            >
                {outcome.map(|_| view! { <i class=format!("swatch {word}") /> })}
                {outcome.map_or("All".into(), |outcome| outcome_label(live.action(), outcome))}
                <span class="count">{move || thousands(count.get())}</span>
            </button>
        }
    };
    let tabs = [None].into_iter().chain([Sent, FailedAgain, Failed, Uncertain, NotFound, NotAttempted].map(Some));
    let list = move |page: ItemPage| {
        let columns = [("No.", "position"), ("Message", ""), ("Target", "wide"), ("Outcome", "")];
        let rows = match page.items.is_empty() {
            true => view! { <p class="body muted">"No message here has this outcome."</p> }.into_any(),
            false => table(&columns, page.items.into_iter().map(|item| row(live.action(), item)).collect()),
        };
        view! {
            {rows}
            <Pager offset page_size=PAGE_SIZE total=page.matched />
        }
    };
    view! {
        <Card title="Messages" class="results">
            <div class="tabs" role="group" aria-label="Outcome">
                {tabs.map(tab).collect_view()}
            </div>
            {move || chosen.get().map(|outcome| view! { <p class="caption">{meaning(outcome).1}</p> })}
            {page.show(list)}
        </Card>
    }
}

fn meaning(outcome: Outcome) -> (Tone, &'static str) {
    match outcome {
        NotAttempted => (Tone::Neutral, "Not touched by this plan."),
        Sending => (Tone::Info, "On its way now."),
        Sent => (Tone::Good, "Done, and removed from where it was."),
        FailedAgain => (Tone::Bad, "Sent, and dead-lettered again since."),
        Failed => (Tone::Bad, "Not delivered, and still where it was."),
        NotFound => (Tone::Neutral, "No longer there when its turn came."),
        Uncertain => (Tone::Warning, "It may have reached the target, and may still be where it was."),
    }
}

fn row(action: Action, item: PlanItem) -> AnyView {
    view! {
        <tr>
            <td class="position">{thousands(item.position.into())}</td>
            <td>
                {item
                    .message_id
                    .map_or_else(
                        || view! { <span class="muted">"No message id"</span> }.into_any(),
                        |id| view! { <code>{id}</code> }.into_any(),
                    )} {item.correlation_id.map(|id| view! { <small>"Correlation id "{id}</small> })}
            </td>
            <td class="wide">
                <code>{item.target}</code>
            </td>
            <td>
                {badge(meaning(item.outcome).0, outcome_label(action, item.outcome))}
                {item.why.map(|why| view! { <small>{why}</small> })}
            </td>
        </tr>
    }
    .into_any()
}
