//! Every dead-letter queue on every connection. It reads no message.

mod dead_ends;
mod open_by_name;
mod row;
mod survey;
mod trend;

use dlqw_api::{Connection, Plan, PlanPage};
use dlqw_domain::plan::PlanState;
use leptos::prelude::*;

use self::survey::{Entry, Survey};
use super::{connections::AddConnectionButton, plans::plan_table};
use crate::{
    api,
    format::{counted, thousands},
    remote::Remote,
    route::{self, Route},
    ui::*,
};

const OPEN_PLANS_SHOWN: usize = 5;
const ROWS_AT_FIRST: usize = 20;
const MORE_ROWS: usize = 100;
const NAME: &str = "name";

#[component]
pub fn OverviewPage() -> impl IntoView {
    let connections = super::connections::all().polled(|_| Some(10_000));
    let content = |connections: Vec<Connection>| match connections.is_empty() {
        true => FirstVisit().into_any(),
        false => view! { <Brokers connections /> }.into_any(),
    };
    view! {
        <PageHeader title="Dead-letter queues" about=|| "Open a queue to see why its messages failed.">
            {move || connections.map(|all| (!all.is_empty()).then(open_by_name::OpenByName))}
        </PageHeader>
        {connections.show(content)}
    }
}

#[component]
fn FirstVisit() -> impl IntoView {
    view! {
        <section class="card">
            <Empty
                icon=Icon::PLUG
                title="Connect your first broker"
                text="Add RabbitMQ or Azure Service Bus, and its dead-letter queues are found for you."
            >
                <AddConnectionButton />
            </Empty>
        </section>
    }
}

#[component]
fn Brokers(connections: Vec<Connection>) -> impl IntoView {
    let discover = |it: Connection| (super::connections::queues(&it).polled(|_| Some(5000)), it.name);
    let discoveries: Vec<_> = connections.into_iter().map(discover).collect();
    let outages = discoveries.clone().into_iter().map(|(discovery, name)| {
        move || {
            let mut problem = discovery.problem()?;
            problem.message = format!("{name}: {}", problem.message);
            let (stale, retry) = (discovery.map(|_| ()).is_some(), Callback::new(move |()| discovery.reload()));
            Some(view! { <ProblemNotice problem stale retry /> })
        }
    });
    let outages = outages.collect_view();
    let survey = Memo::new(move |_| Survey::of(&discoveries));
    let plans = Remote::<PlanPage>::new(|| api::get("/plans?open=true")).polled(|_| Some(2000));
    let dead = Memo::new(move |_| survey.read().dead.clone());
    let delays = Memo::new(move |_| survey.read().delays.clone());
    let has_delays = Memo::new(move |_| !delays.read().is_empty());
    let unlisted = Memo::new(move |_| survey.with(|it| (it.waiting > 0, it.dead.is_empty() && it.is_whole)));
    let unlisted = move || {
        match unlisted.get() {
        (true, _) => Some(Skeleton().into_any()),
        (_, true) => Some(
            view! {
                <Empty
                    icon=Icon::INBOX
                    title="No dead-letter queue found"
                    text="No queue receives dead letters by argument, policy or framework convention. Any queue can still be opened by name."
                />
            }
            .into_any(),
        ),
        _ => None,
    }
    };
    let is_blank = move || survey.with(|it| it.dead.is_empty() && it.waiting == 0 && !it.is_whole);
    view! {
        {outages}
        <dl class="tiles">{move || tiles(&survey.read(), plans.get().map(|page| page.plans))}</dl>
        <OpenPlans plans />
        <div class="stack" hidden=is_blank>
            <Queues title="Worst first" entries=dead>
                {unlisted}
            </Queues>
        </div>
        <dead_ends::DeadEnds survey />
        {move || {
            has_delays
                .get()
                .then(|| {
                    view! {
                        <Queues title="Retry delays" entries=delays class="delays">
                            <p class="aside">"Messages wait here, then go back to be tried again."</p>
                        </Queues>
                    }
                })
        }}
    }
}

fn tiles(survey: &Survey, plans: Option<Vec<Plan>>) -> [AnyView; 4] {
    let figure = |count: u64| match (survey.is_whole, count) {
        (true, _) => thousands(count),
        (false, 0) => "–".into(),
        (false, _) => format!("at least {}", thousands(count)),
    };
    let tile = |name, figure: String, alarm: Option<Tone>| {
        fact(name, view! { <span class=alarm.map(|tone| tone.class("alarm"))>{figure}</span> })
    };
    let in_states = |name, states: &[PlanState], tone| {
        let count = plans.as_ref().map(|plans| plans.iter().filter(|plan| states.contains(&plan.state)).count() as u64);
        tile(name, count.map_or("–".into(), thousands), (count > Some(0)).then_some(tone))
    };
    let losing = survey.dead.iter().filter(|entry| entry.is_losing()).count() as u64;
    [
        tile("Dead letters", figure(survey.dead.iter().filter_map(|entry| entry.queue.depth).sum()), None),
        tile("Queues at risk of loss", figure(losing), (losing > 0).then_some(Tone::Bad)),
        in_states("Plans running", &[PlanState::Queued, PlanState::Running], Tone::Info),
        in_states("Awaiting approval", &[PlanState::Checked], Tone::Warning),
    ]
}

#[component]
fn OpenPlans(plans: Remote<PlanPage>) -> impl IntoView {
    let any = Memo::new(move |_| plans.problem().is_some() || plans.map(|page| !page.plans.is_empty()) == Some(true));
    let aside = move || {
        let all = move || match plans.map(|page| page.plans.len().saturating_sub(OPEN_PLANS_SHOWN)) {
            Some(more @ 1..) => counted(more as u64, "more open plan"),
            _ => "All plans".into(),
        };
        view! {
            <a class="push" href=Route::Plans.href()>
                {all}
            </a>
        }
    };
    let list = |PlanPage { mut plans, .. }| {
        plans.sort_by_key(|plan| (plan.state != PlanState::Halted, plan.state == PlanState::Checked));
        plan_table(&plans[..plans.len().min(OPEN_PLANS_SHOWN)])
    };
    move || {
        any.get().then(|| {
            view! {
                <Card title="Open plans" aside>
                    {plans.show(list)}
                </Card>
            }
        })
    }
}

/// Its children follow the list.
#[component]
fn Queues(
    title: &'static str,
    entries: Memo<Vec<Entry>>,
    #[prop(default = "dead")] class: &'static str,
    children: Children,
) -> impl IntoView {
    let (shown, is_long) = (RwSignal::new(ROWS_AT_FIRST), Memo::new(move |_| entries.read().len() > ROWS_AT_FIRST));
    let fitting = Memo::new(move |_| {
        let wanted = route::filter::<String>(NAME).filter(|_| is_long.get()).unwrap_or_default();
        let all = entries.read();
        let keys = all.iter().map(Entry::key);
        keys.filter(|(connection, queue)| has_words(&format!("{connection} {queue}"), &wanted)).collect::<Vec<_>>()
    });
    let aside = move || {
        move || is_long.get().then(|| view! { <div class="push inline"><TextFilter label="Name" name=NAME /></div> })
    };
    let rest = move || fitting.read().len().saturating_sub(shown.get());
    view! {
        <Card title class aside>
            <ul class="queues">
                <For each=move || fitting.get().into_iter().take(shown.get()) key=Clone::clone let:key>
                    <row::Row entries key />
                </For>
            </ul>
            <p class="body muted" hidden=move || !is_long.get() || !fitting.read().is_empty()>
                "No queue has that name."
            </p>
            <footer hidden=move || rest() == 0>
                <Button
                    label=move || format!("Show more ({} left)", thousands(rest() as u64))
                    icon=Icon::DOWN
                    look="quiet small"
                    on_press=move || *shown.write() += MORE_ROWS
                />
            </footer>
            {children()}
        </Card>
    }
}
