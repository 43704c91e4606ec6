//! Where a plan stands, in a word and in five steps.

use dlqw_api::Plan;
use dlqw_domain::plan::{
    PlanState::{self, *},
    Tally,
};
use leptos::prelude::*;

use crate::{format::words, ui::*};

const STEPS: [&str; 5] = ["Selection", "Dry run", "Approval", "Run", "Outcome"];

pub fn tone(plan: &Plan) -> Tone {
    tone_of(plan.state, plan.tally)
}

fn tone_of(state: PlanState, tally: Tally) -> Tone {
    match state {
        Draft | Expired | Cancelled => Tone::Neutral,
        Checked | Approved | Queued | Running => Tone::Info,
        Completed if tally.failed_again == 0 => Tone::Good,
        Completed | Paused | Halted => Tone::Warning,
        Blocked | Failed | Interrupted => Tone::Bad,
    }
}

pub fn badge_of(state: PlanState, tally: Tally) -> AnyView {
    badge(tone_of(state, tally), if state == Checked { "Awaiting approval".into() } else { words(state.as_str()) })
}

pub fn state_badge(plan: &Plan) -> AnyView {
    match plan.stopping {
        Some(Paused) => badge(tone(plan), "Pausing"),
        Some(_) => badge(tone(plan), "Cancelling"),
        None => badge_of(plan.state, plan.tally),
    }
}

pub fn steps(plan: &Plan) -> AnyView {
    let current = match plan.state {
        Draft | Blocked | Expired => 1,
        Checked => 2,
        Approved | Queued | Running | Paused | Halted => 3,
        Completed | Failed | Cancelled | Interrupted => 4,
    };
    // A plan that is cut short reaches its outcome without the steps between.
    let taken = [true, plan.dry_run.is_some(), plan.approval.is_some(), matches!(plan.state, Completed | Failed), true];
    let step = |(index, name): (usize, &'static str)| {
        let passed = index < current && taken[index];
        let class = match (index == current, passed) {
            (true, _) => if plan.state == Draft { Tone::Info } else { tone(plan) }.class("current"),
            (_, true) => "passed".into(),
            _ => String::new(),
        };
        let ticked = passed || (index == current && plan.state == Completed);
        view! {
            <li class=class aria-current=(index == current).then_some("step")>
                <span class="dot">{if ticked { Icon::CHECK.view() } else { (index + 1).into_any() }}</span>
                <span class="name">{name}</span>
            </li>
        }
    };
    view! { <ol class="steps">{STEPS.into_iter().enumerate().map(step).collect_view()}</ol> }.into_any()
}
