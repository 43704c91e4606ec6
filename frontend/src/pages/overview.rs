//! Every dead-letter queue on every connection. It reads no message.

use dlqw_api::{Confidence, Connection, Discovery, Feed, PlanPage, Queue, QueueRole};
use leptos::prelude::*;

use super::{connections::AddConnectionButton, plans::plan_table};
use crate::{
    api,
    format::{counted, filled, thousands, words},
    remote::{Remote, Task},
    route::{self, Route},
    ui::*,
};

const RECENT_PLANS: usize = 5;
const FEEDS_SHOWN: usize = 3;

#[component]
pub fn OverviewPage() -> impl IntoView {
    let connections = super::connections::all().polled(|_| Some(10_000));
    view! {
        <PageHeader title="Dead-letter queues" about=|| "Open a queue to see why its messages failed." />
        {connections
            .show(|connections| match connections.is_empty() {
                true => {
                    view! {
                        <section class="card">
                            <Empty
                                icon=Icon::PLUG
                                title="Connect your first broker"
                                text="Add a RabbitMQ connection, and its dead-letter queues are found for you."
                            >
                                <AddConnectionButton />
                            </Empty>
                        </section>
                    }
                        .into_any()
                }
                false => {
                    view! {
                        <Brokers connections />
                        <RecentPlans />
                    }
                        .into_any()
                }
            })}
    }
}

#[component]
fn Brokers(connections: Vec<Connection>) -> impl IntoView {
    let discover = |connection| super::connections::queues(connection).polled(|_| Some(5000));
    let discoveries: Vec<_> = connections.iter().map(discover).collect();
    let cards = connections.into_iter().zip(discoveries.clone());
    view! {
        <dl class="tiles">{move || totals(&discoveries)}</dl>
        {cards.map(|(connection, discovery)| view! { <Broker connection discovery /> }).collect_view()}
    }
}

fn totals(discoveries: &[Remote<Discovery>]) -> AnyView {
    let reachable = discoveries.iter().filter(|discovery| discovery.problem().is_none());
    let answers: Vec<_> = reachable.filter_map(|discovery| discovery.get()).collect();
    let queues = answers.iter().flat_map(|answer| &answer.queues).filter(|queue| queue.role == QueueRole::DeadLetter);
    let depths: Vec<_> = queues.map(|queue| queue.depth).collect();
    let whole = answers.len() == discoveries.len() && depths.iter().all(Option::is_some);
    let figure = |count: u64| match (whole, count) {
        (true, _) => thousands(count),
        (false, 0) => "–".into(),
        (false, _) => format!("at least {}", thousands(count)),
    };
    [
        fact("Dead letters", figure(depths.iter().flatten().sum())),
        fact("Queues that hold some", figure(depths.iter().flatten().filter(|depth| **depth > 0).count() as u64)),
        fact("Connections answering", format!("{} of {}", answers.len(), discoveries.len())),
    ]
    .into_any()
}

#[component]
fn Broker(connection: Connection, discovery: Remote<Discovery>) -> impl IntoView {
    let name = StoredValue::new(connection.name.clone());
    let opening = RwSignal::new(false);
    let aside = move || {
        view! {
            {connection.read_only.then(|| badge(Tone::Neutral, "Read-only"))}
            <Button label="Open another queue" look="small push" on_press=move || opening.set(true) />
        }
    };
    let queues = move |discovery: Discovery| {
        let of_role = |role| discovery.queues.iter().filter(|queue| queue.role == role).collect::<Vec<_>>();
        let (dead, delayed) = (of_role(QueueRole::DeadLetter), of_role(QueueRole::RetryDelay));
        let rows = |queues: &[&Queue]| {
            let deepest = dead.iter().chain(&delayed).filter_map(|queue| queue.depth).max().unwrap_or(0);
            queues.iter().map(|queue| queue_row(&name.read_value(), queue, deepest)).collect_view()
        };
        view! {
            {dead
                .is_empty()
                .then(|| {
                    view! {
                        <Empty
                            icon=Icon::INBOX
                            title="No dead-letter queue found"
                            text="No queue here receives dead letters by argument, policy or framework convention. Any queue can still be opened by name."
                        />
                    }
                })}
            <ul class="queues">{rows(&dead)}</ul>
            {(!delayed.is_empty())
                .then(|| {
                    view! {
                        <h3 class="divider">
                            "Retry delays"<span>"Messages wait here, then go back to be tried again."</span>
                        </h3>
                        <ul class="queues delays">{rows(&delayed)}</ul>
                    }
                })}
        }
    };
    view! {
        <Card title=name.get_value() aside>
            {discovery.show(queues)}
        </Card>
        <Dialog title=format!("Open a queue on {}", name.get_value()) open=opening>
            <OpenByName connection=name.get_value() discovery />
        </Dialog>
    }
}

fn queue_row(connection: &str, queue: &Queue, deepest: u64) -> AnyView {
    let mut facts = vec![words(&queue.queue_type)];
    facts.extend(
        queue.consumers.filter(|count| *count > 0 && queue.reader.is_none()).map(|count| counted(count, "consumer")),
    );
    facts.extend(queue.delivery_limit.map(|limit| format!("delivery limit {limit}")));
    let (first, rest) = queue.feeds.split_at(queue.feeds.len().min(FEEDS_SHOWN));
    view! {
        <li class:clear=queue.depth == Some(0)>
            <div class="name">
                {link(&Route::queue(connection, &queue.name), &queue.name)} <small>{facts.join(" · ")}</small>
                {queue.reader.as_ref().map(|reader| badge(Tone::Info, format!("In use: {reader}")))}
            </div>
            <div class="feeds">
                {first.iter().map(feed).collect_view()}
                {(!rest.is_empty())
                    .then(|| {
                        view! {
                            <details>
                                <summary>{counted(rest.len() as u64, "more source")}</summary>
                                {rest.iter().map(feed).collect_view()}
                            </details>
                        }
                    })}
            </div>
            <div class="depth">
                <strong>{queue.depth.map_or("unknown".into(), thousands)}</strong>
                {bar(&[("share", queue.depth.unwrap_or(0))], deepest)}
            </div>
        </li>
    }
    .into_any()
}

fn feed(feed: &Feed) -> AnyView {
    let tone = match feed.confidence {
        Confidence::High => Tone::Good,
        Confidence::Medium => Tone::Neutral,
        Confidence::Low => Tone::Warning,
    };
    view! {
        <div class="feed">
            <span>"from "<code>{feed.source.clone()}</code></span>
            {badge(tone, format!("{} confidence", feed.confidence))}
            <small>{feed.reason.clone()}</small>
        </div>
    }
    .into_any()
}

#[component]
fn OpenByName(connection: String, discovery: Remote<Discovery>) -> impl IntoView {
    let queue = RwSignal::new(String::new());
    let on_submit = move || {
        if let Some(queue) = filled(&queue.read()) {
            route::go(&Route::queue(&connection, &queue));
        }
    };
    let known = Signal::derive(move || {
        discovery.get().into_iter().flat_map(|found| found.queues).map(|queue| queue.name).collect()
    });
    view! {
        <Form task=Task::default() on_submit>
            <Field
                label="Queue"
                name="queue"
                value=queue
                suggestions=known
                required=true
                hint="Its messages are held back from consumers while they are read, then returned."
            />
            <div class="actions end">
                <Button label="Open" look="primary" />
            </div>
        </Form>
    }
}

#[component]
fn RecentPlans() -> impl IntoView {
    let recent = Remote::<PlanPage>::new(|| api::get("/plans")).polled(|_| Some(3000));
    let any = Memo::new(move |_| recent.problem().is_some() || recent.map(|page| !page.plans.is_empty()) == Some(true));
    move || {
        any.get().then(|| {
            view! {
                <Card
                    title="Recent plans"
                    aside=|| {
                        view! {
                            <a class="push" href=Route::Plans.href()>
                                "All plans"
                            </a>
                        }
                    }
                >
                    {recent.show(|page| plan_table(&page.plans[..page.plans.len().min(RECENT_PLANS)]))}
                </Card>
            }
        })
    }
}
