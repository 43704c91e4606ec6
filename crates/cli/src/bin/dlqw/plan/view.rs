//! A plan, for people.

use dlqw_api::Plan;
use dlqw_domain::{
    plan::{Action, DryRun, PlanState},
    text::{counted, duration, thousands},
};

use crate::{output::Page, source::place, values::show_time};

const CAUSES_SHOWN: usize = 10;

pub fn describe(page: &mut Page, plan: &Plan) {
    let Plan { id, action, connection, queue, owner, .. } = plan;
    let queue = place(queue, plan.shelf);
    page.field("Plan", format!("{id}, by {owner}"));
    page.field("Action", format!("{action} {} from {queue} on {connection}", counted(plan.count, "message")));
    page.field("State", state(plan));
    if let Some(what) = &plan.waiting_for {
        page.field("Waiting", what);
    }
    let causes = plan.causes.iter().take(CAUSES_SHOWN);
    let causes = causes.map(|cause| format!("{}  {} ({})", cause.fingerprint, cause.title, thousands(cause.count)));
    let unlisted = plan.causes.len().saturating_sub(CAUSES_SHOWN) as u64;
    list(page, "Causes", causes.chain((unlisted > 0).then(|| format!("and {}", counted(unlisted, "other cause")))));
    list(page, "Targets", plan.targets.iter().map(|target| format!("{} ({})", target.queue, thousands(target.count))));
    list(page, "Edits", plan.edits.iter().cloned());
    list(page, "Leaves", plan.leaves.iter().cloned());
    if action.publishes() {
        page.field("Settings", settings(plan));
    }
    if let Some(approval) = &plan.approval {
        let reason = approval.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        page.field("Approved", format!("by {} at {}{reason}", approval.by, show_time(approval.at)));
    }
    if let Some(canary) = &plan.canary {
        page.field("Canary", format!("{}. {}", canary.verdict.as_str().replace('_', " "), canary.explanation));
    }
    match &plan.dry_run {
        _ if plan.started_at.is_some() => page.field("Outcome", outcome(plan)),
        Some(dry_run) => {
            describe_dry_run(page, dry_run);
            list(page, "Changes", changes(plan));
        }
        None => {}
    }
}

fn list(page: &mut Page, name: &str, lines: impl Iterator<Item = String>) {
    for (index, line) in lines.enumerate() {
        page.field(if index == 0 { name } else { "" }, line);
    }
}

fn state(plan: &Plan) -> String {
    match (plan.stopping, &plan.reason) {
        (Some(next), _) => format!("{}, about to be {next}", plan.state),
        (None, Some(reason)) => format!("{}. {reason}", plan.state),
        (None, None) => plan.state.to_string(),
    }
}

fn settings(plan: &Plan) -> String {
    let settings = &plan.settings;
    let mut parts = vec![format!("rate {}", plan.rate)];
    parts.push(match settings.canary_size(plan.count) {
        0 => "no canary".into(),
        size => format!("a canary of {size} for each cause"),
    });
    parts.push(match settings.halt_percent {
        0 => "no halt if they fail again".into(),
        percent => format!("halt if {percent}% fail again"),
    });
    parts.extend(settings.max_target_depth.map(|depth| format!("target under {}", thousands(depth.into()))));
    parts.extend(settings.keep_copy.then(|| "copies kept".into()));
    parts.extend(settings.overrides.iter().map(|blocker| format!("{blocker} overridden")));
    parts.join(", ")
}

fn outcome(plan: &Plan) -> String {
    let tally = plan.tally;
    let others = [
        (tally.failed_again, "of them failed again"),
        (tally.failed, "failed"),
        (tally.not_found, "not found"),
        (tally.uncertain, "uncertain"),
        (plan.not_attempted, "not attempted"),
    ];
    let done = match plan.action {
        Action::Replay => "sent",
        Action::Discard => "discarded",
        Action::Park => "parked",
        Action::Restore => "restored",
        Action::Erase => "erased",
    };
    let parts = [(tally.done, done)].into_iter().chain(others.into_iter().filter(|&(count, _)| count > 0));
    parts.map(|(count, what)| format!("{} {what}", thousands(count))).collect::<Vec<_>>().join(", ")
}

fn describe_dry_run(page: &mut Page, dry_run: &DryRun) {
    let (found, time) = (thousands(dry_run.found), duration(dry_run.estimated_seconds));
    page.field("Dry run", format!("{} found {found} in the queue; the run takes about {time}", dry_run.id));
    for finding in &dry_run.findings {
        page.field(&format!("  {}", finding.severity), &finding.message);
        if let Some(fix) = &finding.fix {
            page.field("", format!("Fix: {fix}"));
        }
    }
}

fn changes(plan: &Plan) -> impl Iterator<Item = String> {
    plan.edit_previews.iter().flat_map(|preview| {
        let message = preview.message_id.clone().unwrap_or_else(|| format!("number {}", preview.number));
        preview.differences.iter().map(move |it| {
            let [before, after] = [&it.before, &it.after].map(|value| value.as_deref().unwrap_or("(absent)"));
            format!("{message}: {} {before} -> {after}", it.place)
        })
    })
}

pub fn next_steps(plan: &Plan) -> Vec<String> {
    let Plan { id, count, tally, .. } = plan;
    let step = |command: String| format!("Next: dlqw plan {command}");
    match plan.state {
        PlanState::Draft | PlanState::Expired => vec![step(format!("dry-run {id}"))],
        PlanState::Blocked => {
            let overrides = plan.dry_run.iter().flat_map(|it| &it.findings).filter_map(|finding| finding.lifted_by);
            let lifts = overrides.map(|it| format!("Or, as an admin: dlqw plan settings {id} --override {it}"));
            [format!("Fix the blockers, then: dlqw plan dry-run {id}")].into_iter().chain(lifts).collect()
        }
        PlanState::Checked if plan.needs_second_person => {
            vec![format!("Next, somebody other than {}: dlqw plan approve {id} --count {count}", plan.owner)]
        }
        PlanState::Checked => vec![step(format!("approve {id} --count {count}"))],
        PlanState::Approved => vec![step(format!("run {id} --wait"))],
        PlanState::Queued | PlanState::Running => vec![step(format!("show {id} --wait"))],
        PlanState::Paused | PlanState::Halted => vec![step(format!("resume {id} --wait, or dlqw plan cancel {id}"))],
        PlanState::Completed | PlanState::Failed | PlanState::Cancelled | PlanState::Interrupted => {
            let has_rest = plan.started_at.is_some() && tally.failed + plan.not_attempted > 0;
            let rest = has_rest.then(|| format!("To plan what was left: dlqw plan rest {id}"));
            let doubt = format!("To list what is in doubt: dlqw plan items {id} --outcome uncertain");
            rest.into_iter().chain((tally.uncertain > 0).then_some(doubt)).collect()
        }
    }
}
