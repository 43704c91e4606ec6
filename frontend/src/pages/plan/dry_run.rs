use dlqw_api::Plan;
use dlqw_domain::{
    patch::{Difference, EditPreview},
    plan::{DryRun, Finding, Override, PlanState, Severity, Step},
    role::Role,
};
use leptos::prelude::*;

use super::{Live, denied, settings::save_and_check};
use crate::{
    format::{counted, duration, messages, thousands, words},
    session,
    ui::*,
};

#[component]
pub fn DryRunCard(live: Live) -> impl IntoView {
    let (dry_run, state) = (live.part(|plan| plan.dry_run.clone()), live.part(|plan| plan.state));
    let busy = live.checking.busy;
    let aside = move || {
        move || {
            let is_due = matches!(state.get(), PlanState::Draft | PlanState::Expired);
            let (label, look) =
                if is_due { ("Start the dry run", "small primary push") } else { ("Check again", "small push") };
            state.get().allows(Step::PassDryRun).then(|| {
                view! { <Button label look icon=Icon::REFRESH denied=denied() busy on_press=move || live.check() /> }
            })
        }
    };
    let content = move || match (busy.get(), dry_run.get().filter(|_| state.get() != PlanState::Draft)) {
        (true, _) => view! {
            <p class="working" role="status">
                <span class="spinner" />
                {move || {
                    live.plan
                        .with(waiting)
                        .unwrap_or_else(|| "Checking the targets and looking for each message. Nothing is sent.".into())
                }}
            </p>
        }
        .into_any(),
        (false, None) => view! {
            <p class="muted">
                "A dry run sends nothing. It checks the targets, looks for each message, and says what would happen."
            </p>
        }
        .into_any(),
        (false, Some(dry_run)) => report(live, dry_run, state.get()),
    };
    view! {
        <Card title="Dry run" aside>
            <div class="body">{live.checking.notice()}{content}</div>
        </Card>
    }
}

pub fn waiting(plan: &Plan) -> Option<String> {
    plan.waiting_for.as_ref().map(|what| format!("Waiting for {}.", what.trim_end_matches('.')))
}

fn report(live: Live, dry_run: DryRun, state: PlanState) -> AnyView {
    let count = |severity| dry_run.findings.iter().filter(|finding| finding.severity == severity).count() as u64;
    let verdict = match (count(Severity::Blocker), count(Severity::Warning)) {
        (0, 0) => badge(Tone::Good, "Passed"),
        (0, warnings) => badge(Tone::Warning, format!("Passed with {}", counted(warnings, "warning"))),
        (blockers, _) => badge(Tone::Bad, counted(blockers, "blocker")),
    };
    let previews = live.part(|plan| plan.edit_previews.clone());
    let total = live.plan.with_untracked(|plan| plan.count);
    view! {
        {(state == PlanState::Expired)
            .then(|| {
                view! {
                    <Notice
                        tone=Tone::Warning
                        title="The approval has expired"
                        text="The plan was not run in time. It needs a new dry run and a new approval."
                    />
                }
            })}
        <dl class="figures">
            {fact("Result", verdict)} {fact("Found", format!("{} of {}", thousands(dry_run.found), thousands(total)))}
            {fact("Expected to take", format!("about {}", duration(dry_run.estimated_seconds.max(1))))}
            {fact("Checked", (ago(dry_run.at), format!(" by {}", dry_run.by)))}
        </dl>
        <ul class="findings">{dry_run.findings.into_iter().map(|each| finding(live, each, state)).collect_view()}</ul>
        {move || previews.get().into_iter().map(diff).collect_view()}
    }
    .into_any()
}

fn diff(preview: EditPreview) -> AnyView {
    let difference = |Difference { place, before, after }| {
        view! {
            <div>
                {place} {before.map(|text| view! { <del class="bad">{long_text(&text)}</del> })}
                {after.map(|text| view! { <ins class="good">{long_text(&text)}</ins> })}
            </div>
        }
    };
    let name = preview.message_id.unwrap_or_else(|| format!("message {}", preview.number + 1));
    let unchanged = preview.differences.is_empty().then_some("Nothing that can be shown changes.");
    view! {
        <div class="field">
            <small>"Changes to "{name}</small>
            <div class="code diff">{unchanged}{preview.differences.into_iter().map(difference).collect_view()}</div>
        </div>
    }
    .into_any()
}

fn finding(live: Live, finding: Finding, state: PlanState) -> AnyView {
    let tone = match finding.severity {
        Severity::Blocker => Tone::Bad,
        Severity::Warning => Tone::Warning,
        Severity::Note => Tone::Info,
    };
    let lift = move |lifted: Override| {
        let on_press = move || {
            let mut settings = live.plan.get_untracked().settings;
            settings.overrides.push(lifted);
            save_and_check(live, settings);
        };
        view! { <Button label="Override this blocker" look="small danger" denied=session::lacks(Role::Admin) on_press /> }
    };
    view! {
        <li class=tone
            .class(
                "finding",
            )>
            {tone.icon().view()} <div>
                <p>
                    <span class="visually-hidden">{words(finding.severity.as_str())}": "</span>
                    {finding.message}
                </p>
                {finding.fix.map(|fix| view! { <p class="muted">{fix}</p> })}
                {finding.lifted_by.filter(|_| state.allows(Step::Change)).map(lift)}
            </div> {(finding.count > 0).then(|| badge(Tone::Neutral, messages(finding.count)))}
        </li>
    }
    .into_any()
}
