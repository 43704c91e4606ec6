use dlqw_api::{Plan, Problem};
use dlqw_domain::{
    plan::{Action, Rate, Settings, Step},
    role::Role,
};
use leptos::prelude::*;

use super::{Live, denied};
use crate::{
    api::{self, Answer},
    format::{filled, optional_number, or_blank, thousands, whole_number, words},
    remote::Task,
    session,
    ui::*,
};

pub fn parse_rate(text: &str) -> Answer<Rate> {
    let number = whole_number(text.trim().trim_end_matches("/s")).map(|rate| Rate(Some(rate)));
    number
        .or_else(|| text.parse().ok())
        .ok_or_else(|| Problem::invalid("rate", "Enter messages a second (1 or more), or max."))
}

pub fn save_and_check(live: Live, settings: Settings) {
    let (save, check) = (api::put::<Plan>(live.path("settings")).json(&settings), live.post("dry-run"));
    live.change(live.checking, async move {
        save.send().await?;
        check.send().await
    });
}

#[component]
pub fn SettingsCard(live: Live) -> impl IntoView {
    let (editing, frozen) = (RwSignal::new(false), live.part(|plan| !plan.state.allows(Step::Change)));
    let why_not = Signal::derive(move || {
        let frozen = frozen.get().then(|| "The settings of an approved or ended plan are fixed.".into());
        denied().or(frozen).or_else(|| live.checking.busy.get().then(|| "Wait for the dry run to end.".into()))
    });
    let aside =
        move || view! { <Button label="Edit" look="small push" denied=why_not on_press=move || editing.set(true) /> };
    let settings = live.part(|plan| (plan.settings.clone(), plan.count));
    let facts = move || {
        let (settings, count) = settings.get();
        let or_off = |number: u32, text: String| if number == 0 { "Off".into() } else { text };
        let (canary, halt) = (settings.canary_size(count), settings.halt_percent);
        let overrides: Vec<_> = settings.overrides.iter().map(|lifted| words(lifted.as_str())).collect();
        let replays = live.action() == Action::Replay;
        let rate = settings.rate.0.filter(|_| live.action().publishes() || settings.rate != Rate::default());
        [
            replays.then(|| fact("Target", settings.target.unwrap_or_else(|| "Each to its origin".into()))),
            Some(fact(
                "Rate",
                rate.map_or("As fast as possible".into(), |rate| format!("{} a second", thousands(rate.get().into()))),
            )),
            replays.then(|| fact("Canary", or_off(canary, format!("{canary} of each cause")))),
            replays.then(|| fact("Halt", or_off(halt.into(), format!("If {halt}% fail again")))),
            settings.max_target_depth.map(|depth| fact("Target depth", format!("Under {}", thousands(depth.into())))),
            settings.keep_copy.then(|| fact("Copies", "Kept as discards")),
            (!overrides.is_empty()).then(|| fact("Overridden", badge(Tone::Warning, overrides.join(", ")))),
        ]
    };
    view! {
        <Card title="Settings" aside>
            <dl class="body facts">{facts}</dl>
        </Card>
        <Dialog title="Plan settings" open=editing>
            <SettingsForm live open=editing />
        </Dialog>
    }
}

#[component]
fn SettingsForm(live: Live, open: RwSignal<bool>) -> impl IntoView {
    let saved = live.plan.get().settings;
    let [target, rate, canary, depth, halt] = [
        or_blank(saved.target),
        saved.rate.to_string(),
        or_blank(saved.canary),
        or_blank(saved.max_target_depth),
        saved.halt_percent.to_string(),
    ]
    .map(RwSignal::new);
    let (overridden, keep_overrides) = (!saved.overrides.is_empty(), RwSignal::new(true));
    let (keep_copy, action) = (RwSignal::new(saved.keep_copy), live.action());
    let settings = move || {
        let halt_percent = optional_number("halt_percent", halt.read().trim().trim_end_matches('%'))?;
        Ok(Settings {
            target: filled(&target.read()),
            rate: parse_rate(&rate.read())?,
            canary: optional_number("canary", &canary.read())?,
            max_target_depth: optional_number("max_target_depth", &depth.read())?,
            keep_copy: keep_copy.get(),
            halt_percent: halt_percent.unwrap_or(Settings::default().halt_percent),
            overrides: if keep_overrides.get() { live.plan.get().settings.overrides } else { Vec::new() },
        })
    };
    let task = Task::default();
    let on_submit = move || {
        let (settings, request): (Answer<_>, _) = (settings(), api::put(live.path("settings")));
        task.run(async move { request.json(&settings?).send().await }, move |plan| {
            live.remote.set(&plan);
            live.check();
            open.set(false);
        });
    };
    view! {
        <Form task on_submit>
            <Field label="Messages a second" name="rate" value=rate hint="Or max." />
            {(action == Action::Replay)
                .then(|| {
                    view! {
                        <div class="pair">
                            <Field
                                label="Target queue"
                                name="target"
                                value=target
                                placeholder="Each to its origin"
                                hint="One queue for all messages."
                            />
                            <Field
                                label="Canary size, for each cause"
                                name="canary"
                                value=canary
                                placeholder="5, in plans over 100"
                                hint="These go first. 0 is no canary."
                            />
                            <Field
                                label="Halt if this % fails again"
                                name="halt_percent"
                                value=halt
                                hint="0 never halts."
                            />
                            <Field
                                label="Keep the target under"
                                name="max_target_depth"
                                value=depth
                                placeholder="No limit"
                                hint="Waits at this many ready messages."
                            />
                        </div>
                        <Check
                            label="Keep a copy"
                            name="keep_copy"
                            value=keep_copy
                            hint="Each replayed message can then be restored from the vault, like a discard. Service Bus always keeps one."
                        />
                    }
                })}
            {(overridden && session::lacks(Role::Admin).is_none())
                .then(|| {
                    view! {
                        <Check
                            label="Keep the overrides"
                            name="overrides"
                            value=keep_overrides
                            hint="Without them, their blockers come back."
                        />
                    }
                })}
            <div class="actions end">
                <Button label="Save and check again" look="primary" busy=task.busy />
            </div>
        </Form>
    }
}
