use dlqw_api::Plan;
use dlqw_domain::plan::{PlanCause, PlanTarget};
use leptos::prelude::*;

use super::Live;
use crate::{
    format::{counted, split_title, thousands},
    route::Route,
    ui::*,
};

const CAUSES_SHOWN: usize = 5;

#[component]
pub fn SelectionCard(live: Live) -> impl IntoView {
    let selection = live.part(|plan| (plan.causes.clone(), plan.targets.clone(), plan.leaves.clone()));
    let failed =
        live.part(|plan| plan.canary.iter().flat_map(|canary| canary.failed_causes.clone()).collect::<Vec<_>>());
    let Plan { parent, edits, .. } = live.plan.get_untracked();
    let edits = (!edits.is_empty()).then(|| {
        let each = edits
            .into_iter()
            .map(|edit| {
                view! {
                    <li>
                        <code>{edit}</code>
                    </li>
                }
            })
            .collect_view();
        view! {
            <h3 class="overline">"Edits"</h3>
            <ul class="tally">{each}</ul>
        }
    });
    let cause = move |cause: &PlanCause| {
        let (failure, detail) = split_title(&cause.title);
        view! {
            <li>
                <span>
                    {failure.to_owned()}{detail.map(|detail| view! { <small>{detail.to_owned()}</small> })}
                    {failed.read().contains(&cause.fingerprint).then(|| badge(Tone::Bad, "Canary failed"))}
                </span>
                <b>{thousands(cause.count)}</b>
            </li>
        }
    };
    let target = |target: PlanTarget| {
        view! {
            <li>
                <span>{Icon::ARROW.view()}<code>{target.queue}</code></span>
                <b>{thousands(target.count)}</b>
            </li>
        }
    };
    let content = move || {
        let (mut causes, targets, leaves) = selection.get();
        causes.sort_by_key(|cause| (!failed.read().contains(&cause.fingerprint), std::cmp::Reverse(cause.count)));
        let (shown, rest) = causes.split_at(causes.len().min(CAUSES_SHOWN));
        view! {
            <h3 class="overline">{if causes.is_empty() { "The whole queue, unread" } else { "Causes" }}</h3>
            <ul class="tally">
                {shown.iter().map(cause).collect_view()}
                {(!rest.is_empty())
                    .then(|| {
                        view! {
                            <li class="muted">
                                <span>{counted(rest.len() as u64, "other cause")}</span>
                                <b>{thousands(rest.iter().map(|cause| cause.count).sum())}</b>
                            </li>
                        }
                    })}
            </ul>
            <h3 class="overline" hidden=targets.is_empty()>
                "Goes to"
            </h3>
            <ul class="tally">{targets.into_iter().map(target).collect_view()}</ul>
            {leaves.into_iter().map(|text| view! { <Notice tone=Tone::Warning text /> }).collect_view()}
        }
    };
    view! {
        <Card title="Selection">
            <div class="body tight">
                {content} {edits}
                {parent
                    .map(|parent| {
                        view! {
                            <p class="muted">"The rest of "{link(&Route::Plan(parent.clone()), parent.as_str())}"."</p>
                        }
                    })}
            </div>
        </Card>
    }
}
