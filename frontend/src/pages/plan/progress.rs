//! A plan that has been run: how far it is, and the controls.

use std::collections::VecDeque;

use dlqw_api::{ChangeRate, Plan, PlanRest};
use dlqw_domain::plan::{Action, Outcome, PlanState, Step, Verdict};
use leptos::prelude::*;

use super::{
    Live, approval::approved, count_of, denied, dry_run::waiting, open_new, settings::parse_rate, steps::tone,
    wording::done,
};
use crate::{
    api,
    format::{duration, messages, percent, thousands},
    remote::Task,
    ui::*,
};

/// The rate is measured over this long.
const WINDOW_MS: f64 = 5000.0;

pub fn progress_bar(plan: &Plan) -> AnyView {
    use Outcome::*;
    bar(
        &[Sent, FailedAgain, Failed, Uncertain, NotFound].map(|outcome| (outcome.as_str(), count_of(plan, outcome))),
        plan.count,
    )
}

#[component]
pub fn Progress(live: Live) -> impl IntoView {
    let (plan, task, speed) = (live.plan, Task::default(), measured_rate(live));
    let (state, approval) = (live.part(|plan| plan.state), live.part(|plan| plan.approval.clone()));
    let step = move |label: &'static str, icon, look: &'static str, step: Step| {
        move || {
            let on_press = move || live.change(task, live.post(step.as_str()).send());
            state.get().allows(step).then(|| view! { <Button label icon look denied=denied() on_press /> })
        }
    };
    let aside = move || {
        view! {
            <div class="actions push">
                {step("Pause", Icon::PAUSE, "small", Step::Pause)} {step("Resume", Icon::PLAY, "small", Step::Resume)}
                {move || state.get().is_active().then(|| view! { <RateControl live /> })}
                {step("Cancel", Icon::CLOSE, "small danger", Step::Cancel)}
            </div>
        }
    };
    let headline = move || {
        let plan = plan.read();
        view! {
            <p class="headline">
                <strong>{thousands(plan.tally.done)}</strong>
                <span>{format!(" of {} {}", thousands(plan.count), done(plan.action))}</span>
                <span class="push">{percent(plan.tally.done, plan.count)}</span>
            </p>
            {progress_bar(&plan)}
        }
    };
    view! {
        <Card title=move || if state.get().is_final() { "Outcome" } else { "Progress" } class="progress" aside>
            <div class="body">
                {task.notice()} <div>{headline}</div>
                <dl class="figures">{move || figures(&plan.read(), speed.get())}</dl> {move || notices(&plan.read())}
                {move || state.get().is_final().then(|| view! { <Rest live /> })}
                {move || approval.get().map(|approval| view! { <p class="muted">{approved(&approval)}</p> })}
            </div>
        </Card>
    }
}

/// Messages settled a second lately, once there is enough to tell.
fn measured_rate(live: Live) -> ReadSignal<Option<u64>> {
    let (rate, set_rate) = signal(None);
    let samples = StoredValue::new(VecDeque::<(f64, u64)>::new());
    let sample = move || {
        let (now, plan, mut samples) =
            (web_sys::js_sys::Date::now(), live.plan.read_untracked(), samples.write_value());
        samples.retain(|(at, _)| plan.state == PlanState::Running && now - at <= WINDOW_MS);
        samples.push_back((now, plan.tally.settled()));
        let (since, before) = samples[0];
        let gained = plan.tally.settled().saturating_sub(before) as f64;
        set_rate.set((now - since >= 1000.0).then(|| (gained * 1000.0 / (now - since)).round() as u64));
    };
    if let Ok(timer) = set_interval_with_handle(sample, std::time::Duration::from_millis(500)) {
        on_cleanup(move || timer.clear());
    }
    rate
}

fn figures(plan: &Plan, speed: Option<u64>) -> Vec<AnyView> {
    let mut figures = Vec::new();
    if plan.state == PlanState::Running {
        let left = plan.count.saturating_sub(plan.tally.settled());
        let time_left =
            speed.filter(|speed| *speed > 0).map(|speed| format!("about {}", duration(left.div_ceil(speed))));
        figures.push(fact("Rate", speed.map_or("–".into(), |speed| format!("{}/s", thousands(speed)))));
        figures.push(fact("Time left", time_left.unwrap_or_else(|| "–".into())));
    }
    figures.extend(plan.started_at.map(|at| fact("Started", stamp(at))));
    if let (Some(start), Some(end)) = (plan.started_at, plan.ended_at) {
        figures.push(fact("Took", duration((end - start).num_seconds().max(1) as u64)));
    }
    if plan.action == Action::Replay && plan.tally.done > 0 {
        figures.push(fact("Failed again so far", thousands(plan.tally.failed_again)));
    }
    figures
}

fn notices(plan: &Plan) -> AnyView {
    let canary = plan.canary.as_ref().map(|canary| {
        let (tone, title) = match canary.verdict {
            Verdict::Passed => (Tone::Good, "The canary passed"),
            Verdict::FailedAgain => (Tone::Bad, "The canary failed again"),
            Verdict::NoVerdict => (Tone::Warning, "The canary gave no verdict"),
        };
        view! { <Notice tone title text=canary.explanation.clone() /> }
    });
    let is_new = |reason: &String| plan.canary.as_ref().is_none_or(|canary| canary.explanation != *reason);
    let halted = "Nothing more is sent. Once the cause is fixed, resume; or cancel, and plan the rest later.";
    view! {
        {waiting(plan)
            .map(|text| {
                view! {
                    <p class="working" role="status">
                        <span class="spinner" />
                        {text}
                    </p>
                }
            })}
        {plan.reason.clone().filter(is_new).map(|text| view! { <Notice tone=tone(plan) text /> })}
        {canary}
        {(plan.state == PlanState::Halted).then(|| view! { <p>{halted}</p> })}
    }
    .into_any()
}

#[component]
fn RateControl(live: Live) -> impl IntoView {
    let (open, rate) = (RwSignal::new(false), live.part(|plan| plan.rate));
    let form = move || {
        let (typed, task) = (RwSignal::new(rate.get_untracked().to_string()), Task::default());
        let on_submit = move || {
            let (rate, request) = (parse_rate(&typed.read()), api::put(live.path("rate")));
            task.run(async move { request.json(&ChangeRate { rate: rate? }).send().await }, move |plan| {
                live.remote.set(&plan);
                open.set(false);
            });
        };
        view! {
            <Form task on_submit>
                <Field
                    label="Messages a second"
                    name="rate"
                    value=typed
                    hint="Or max, for as fast as the broker goes."
                />
                <div class="actions end">
                    <Button label="Change the rate" look="primary" busy=task.busy />
                </div>
            </Form>
        }
    };
    view! {
        <Button
            label=move || format!("Rate: {}", rate.get())
            icon=Icon::SLIDERS
            look="small"
            denied=denied()
            on_press=move || open.set(true)
        />
        <Dialog title="Change the rate" open>
            {form()}
        </Dialog>
    }
}

#[component]
fn Rest(live: Live) -> impl IntoView {
    let (task, counts) =
        (Task::default(), live.part(|plan| (plan.tally.failed + plan.not_attempted, plan.tally.uncertain)));
    let plan = move |uncertain| move || task.run(live.post("rest").json(&PlanRest { uncertain }).send(), open_new);
    let offers = move || {
        let (unsent, uncertain) = counts.get();
        view! {
            {(unsent > 0)
                .then(|| {
                    view! {
                        <Notice
                            tone=Tone::Info
                            title=format!("{} not {}", messages(unsent), done(live.action()))
                            text="This plan left them where they were."
                        >
                            <Button
                                label="Plan the rest"
                                look="primary"
                                denied=denied()
                                busy=task.busy
                                on_press=plan(false)
                            />
                        </Notice>
                    }
                })}
            {(uncertain > 0)
                .then(|| {
                    view! {
                        <Notice
                            tone=Tone::Warning
                            title=format!("{} uncertain", messages(uncertain))
                            text="They may have arrived already. Taken again, they may end up there twice."
                        >
                            <Button
                                label="Plan the uncertain ones"
                                denied=denied()
                                busy=task.busy
                                on_press=plan(true)
                            />
                        </Notice>
                    }
                })}
        }
    };
    (offers, task.notice())
}
