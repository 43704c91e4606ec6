mod form;

use dlqw_api::{PauseRule, Rule};
use dlqw_domain::{role::Role, rule::RuleSettings, vault::Shelf};
pub use form::NewRulePage;
use leptos::prelude::*;

use super::vault;
use crate::{
    api,
    format::{counted, duration, thousands},
    remote::{Remote, Task},
    route::{self, Route},
    session,
    shell::NoWorkerNotice,
    ui::*,
};

#[component]
pub fn RulesPage() -> impl IntoView {
    let (rules, vault) = (Remote::<Vec<Rule>>::new(|| api::get("/rules")).polled(|_| Some(2000)), vault::state());
    let denied = Signal::derive(move || session::lacks(Role::Operator).or_else(|| vault::why_off(vault)));
    let list = move |list: Memo<Vec<Rule>>| {
        view! {
            <section class="card" hidden=move || !list.read().is_empty()>
                <Empty
                    icon=Icon::BOLT
                    title="No rules yet"
                    text="A rule does the first retry for you, and parks what still fails, with the reason."
                />
            </section>
            <For each=move || list.get() key=|rule| rule.id.clone() let:rule>
                <RuleCard rule rules />
            </For>
        }
    };
    view! {
        <PageHeader title="Rules" about=|| "Standing orders that retry new dead letters, and park the rest.">
            <Button label="Add a rule" icon=Icon::PLUS look="primary" denied on_press=|| route::go(&Route::NewRule) />
        </PageHeader>
        <NoWorkerNotice />
        {rules.show_live(list)}
    }
}

#[component]
fn RuleCard(rule: Rule, rules: Remote<Vec<Rule>>) -> impl IntoView {
    let (path, task, first) = (StoredValue::new(format!("/rules/{}", rule.id)), Task::default(), rule.clone());
    let live = Memo::new(move |_| {
        rules.get().into_iter().flatten().find(|it| it.id == first.id).unwrap_or_else(|| first.clone())
    });
    let toggle = move || {
        let request = api::put(format!("{}/paused", path.get_value())).json(&PauseRule { paused: !live.read().paused });
        task.run(request.send(), move |_: Rule| rules.reload());
    };
    let on_confirm =
        Callback::new(move |task: Task| task.run(api::delete(path.get_value()).send(), move |_| rules.reload()));
    let state = move || match (live.read().paused, &live.read().obstacle) {
        (true, _) => badge(Tone::Neutral, "Paused"),
        (false, Some(_)) => badge(Tone::Warning, "Held up"),
        (false, None) => badge(Tone::Good, "On"),
    };
    let question = format!("Remove the rule for {}?", rule.queue);
    let aside = move || {
        view! {
            {state}
            <div class="actions push">
                <Button
                    label=move || if live.read().paused { "Resume" } else { "Pause" }
                    look="small"
                    denied=session::lacks(Role::Operator)
                    busy=task.busy
                    on_press=toggle
                />
                <Confirm
                    label="Remove"
                    look="small danger"
                    question=question.clone()
                    consequence="Messages that wait for a retry are parked."
                    denied=session::lacks(Role::Operator)
                    on_confirm
                />
            </div>
        }
    };
    let figures = move || {
        let rule = live.get();
        [
            fact("Retried", thousands(rule.retried)),
            fact("Waiting for a retry", thousands(rule.waiting)),
            fact(
                "Parked",
                link(&Route::source(&rule.connection, &rule.queue, Some(Shelf::Parked)), &thousands(rule.parked)),
            ),
            fact("Added", (ago(rule.created_at), format!(" by {}", rule.owner))),
        ]
    };
    view! {
        <Card title=format!("{} / {}", rule.connection, rule.queue) class="rule" aside>
            <div class="body">
                <p>{described(&rule.settings)}</p>
                <dl class="figures">{figures}</dl>
                {move || live.get().obstacle.map(|text| view! { <Notice tone=Tone::Warning text /> })}
                {task.notice()}
            </div>
        </Card>
    }
}

fn described(settings: &RuleSettings) -> String {
    if settings.retries == 0 {
        return "Parks every dead letter.".into();
    }
    let target = settings.exchange.as_ref().map_or("its origin".into(), |name| format!("the exchange {name}"));
    let (times, wait) = (counted(settings.retries.into(), "time"), duration(settings.backoff_seconds.into()));
    let mut sentences = vec![format!("Retries each dead letter to {target} up to {times}, first after {wait}.")];
    let above = thousands(settings.pause_above.into());
    sentences
        .extend(settings.pause_queue.as_ref().map(|queue| format!("Waits while {queue} holds more than {above}.")));
    sentences.extend(settings.require_json.then(|| "Parks invalid JSON.".into()));
    sentences.extend(settings.skip_header.as_ref().map(|name| format!("Parks messages with the header {name}.")));
    sentences.extend(settings.filter.as_ref().map(|search| format!("Parks what does not match “{search}”.")));
    sentences.join(" ")
}
