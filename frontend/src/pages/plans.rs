use dlqw_api::{Plan, PlanPage};
use dlqw_domain::plan::PlanState;
use leptos::prelude::*;

use super::plan::{
    progress_bar, state_badge,
    wording::{done, title},
};
use crate::{
    api,
    format::thousands,
    remote::Remote,
    route::{self, Route},
    shell::{NoWorkerNotice, PauseAllButton},
    ui::*,
};

const FILTERS: [&str; 5] = ["state", "owner", "connection", "queue", "before"];

#[component]
pub fn PlansPage() -> impl IntoView {
    let page = Remote::<PlanPage>::new(|| api::get("/plans").filtered_by(&FILTERS)).polled(|_| Some(2000));
    let list = |page: PlanPage| {
        if !page.plans.is_empty() {
            view! {
                {plan_table(&page.plans)}
                <CursorPager next=page.next.map(|next| next.to_string()) />
            }
            .into_any()
        } else if route::filters() == Default::default() {
            view! {
                <Empty
                    icon=Icon::REPLAY
                    title="No plans yet"
                    text="Open a queue, pick the causes that are fixed, and plan their replay."
                />
            }
            .into_any()
        } else {
            view! { <Empty icon=Icon::SEARCH title="No plan matches" text="Names must match in full." /> }.into_any()
        }
    };
    view! {
        <PageHeader title="Plans" about=|| "Every replay, park and discard, from draft to outcome.">
            <PauseAllButton />
        </PageHeader>
        <NoWorkerNotice />
        <div class="filters">
            <ChoiceFilter
                label="State"
                name="state"
                words=PlanState::ALL.iter().map(|state| state.as_str()).collect()
            />
            <TextFilter label="Owner" name="owner" />
            <TextFilter label="Connection" name="connection" />
            <TextFilter label="Queue" name="queue" />
        </div>
        <section class="card">{page.show(list)}</section>
    }
}

pub fn plan_table(plans: &[Plan]) -> AnyView {
    let row = |plan: &Plan| {
        let failed_again = plan.tally.failed_again;
        view! {
            <tr>
                <td>
                    <strong>{link(&Route::Plan(plan.id.clone()), &title(plan))}</strong>
                    <small>{format!("{} / {}", plan.connection, plan.queue)}</small>
                </td>
                <td>{state_badge(plan)}</td>
                <td class="wide progress">
                    {progress_bar(plan)}
                    <small>
                        {format!("{} {}", thousands(plan.tally.done), done(plan.action))}
                        {(failed_again > 0).then(|| format!(", {} failed again", thousands(failed_again)))}
                    </small>
                </td>
                <td class="wide">{plan.owner.clone()}</td>
                <td class="wide number muted">{ago(plan.created_at)}</td>
            </tr>
        }
        .into_any()
    };
    let columns = [("Plan", ""), ("State", ""), ("Progress", "wide"), ("Owner", "wide"), ("Created", "wide number")];
    table(&columns, plans.iter().map(row).collect())
}
