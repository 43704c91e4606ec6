//! How each action is spoken of.

use dlqw_api::Plan;
use dlqw_domain::plan::{Action, Outcome};

use crate::format::{messages, words};

pub fn title(plan: &Plan) -> String {
    let verb = if plan.edits.is_empty() { words(plan.action.as_str()) } else { "Edit and replay".into() };
    format!("{verb} {}", messages(plan.count))
}

/// What has become of a message that the plan is done with.
pub fn done(action: Action) -> &'static str {
    match action {
        Action::Replay => "sent",
        Action::Discard => "discarded",
        Action::Park => "parked",
        Action::Restore => "restored",
        Action::Erase => "erased",
    }
}

pub fn outcome_label(action: Action, outcome: Outcome) -> String {
    words(if outcome == Outcome::Sent { done(action) } else { outcome.as_str() })
}

pub fn source(plan: &Plan) -> String {
    plan.shelf.map_or_else(|| plan.queue.clone(), |shelf| format!("the {shelf} messages of {}", plan.queue))
}

/// What approving it does: the words before its count, and those after.
pub fn consequence(plan: &Plan) -> (&'static str, String) {
    let source = source(plan);
    let targets = match &plan.targets[..] {
        [only] => only.queue.clone(),
        several => format!("{} queues", several.len()),
    };
    match plan.action {
        Action::Replay => {
            ("This sends ", format!(" to {targets}, and removes each from {source} once its copy is safe."))
        }
        Action::Restore => ("This puts ", format!(" back into {}, unchanged.", plan.queue)),
        Action::Park => ("This parks ", format!(" from {source} in the vault.")),
        Action::Discard => ("This discards ", format!(" from {source}. The dry run says whether that can be undone.")),
        Action::Erase => ("This erases ", format!(" from {source}. It cannot be undone.")),
    }
}
