//! Checks of a plan's action and settings.

use dlqw_api::Problem;
use dlqw_domain::{
    plan::{Action, Manifest, PlanCause, Rate, Settings},
    role::Role,
    vault::Shelf,
};

use crate::{Actor, Result, connections::Connected, queues::check_queue_name, refused};

pub const TARGET_FIELD: &str = "settings.target";

/// Checks the settings on their own. `before` are those that they replace.
pub async fn check_settings(
    actor: &Actor,
    connection: &Connected,
    queue: &str,
    settings: &mut Settings,
    before: &Settings,
) -> Result<()> {
    settings.overrides.sort_unstable();
    settings.overrides.dedup();
    settings.target.take_if(|target| target.trim().is_empty());
    // An override was granted for the target that the admin saw.
    let is_granted = |lifted| before.overrides.contains(lifted) && before.target == settings.target;
    if !settings.overrides.iter().all(is_granted) {
        actor.require(Role::Admin)?;
    }
    if settings.halt_percent > 100 {
        return Err(Problem::invalid("settings.halt_percent", "Expected a percentage from 0 to 100."));
    }
    if settings.max_target_depth == Some(0) {
        return Err(Problem::invalid("settings.max_target_depth", "Expected 1 or more."));
    }
    let Some(target) = &mut settings.target else { return Ok(()) };
    check_queue_name(TARGET_FIELD, target)?;
    if !connection.broker.has_queue(target).await? {
        *target = target.trim().into();
        if !connection.broker.has_queue(target).await? {
            return Err(Problem::invalid(TARGET_FIELD, format!("There is no queue {target}.")));
        }
    }
    if target == queue {
        return Err(Problem::invalid(TARGET_FIELD, "This is the queue that the messages are in."));
    }
    Ok(())
}

/// A confirm from such a broker does not make a message safe, and the vault's copy does.
pub fn insist_on_copy(
    action: Action,
    connection: &Connected,
    keeps_nothing: bool,
    settings: &mut Settings,
) -> Result<()> {
    if action == Action::Replay && connection.broker.may_drop_confirmed() {
        if keeps_nothing {
            return Err(refused(
                "This broker can accept a message and then drop it, so a replay keeps a copy in the vault, which is off (DLQW_VAULT).",
            ));
        }
        settings.keep_copy = true;
    }
    Ok(())
}

/// Without a chosen target, each message needs an origin other than where it is.
pub fn check_origins(action: Action, manifest: &Manifest, queue: &str, settings: &Settings) -> Result<()> {
    let is_stuck = |cause: &PlanCause| cause.origin.as_deref().is_none_or(|origin| origin == queue);
    if action == Action::Replay && settings.target.is_none() && manifest.causes.iter().any(is_stuck) {
        return Err(Problem::invalid(
            TARGET_FIELD,
            "Some of the messages name no other queue as their origin. Choose a target.",
        ));
    }
    Ok(())
}

/// Checks that the action suits where the messages are, and fits the settings to it.
pub fn check_action(
    actor: &Actor,
    action: Action,
    shelf: Option<Shelf>,
    keeps_nothing: bool,
    settings: &mut Settings,
) -> Result<()> {
    let invalid = |field, why: &str| Err(Problem::invalid(field, why));
    match (action, shelf) {
        (Action::Restore | Action::Erase, None) => return invalid("action", "That is for messages in the vault."),
        (Action::Park, Some(Shelf::Parked)) => return invalid("action", "These messages are parked already."),
        (Action::Discard, Some(Shelf::Discarded)) => return invalid("action", "These messages are discarded already."),
        (Action::Park, None) if keeps_nothing => {
            return invalid("action", "The vault is off, so nothing can be parked.");
        }
        (Action::Erase, _) => actor.require(Role::Admin)?,
        _ => {}
    }
    if settings.keep_copy && keeps_nothing {
        return invalid("settings.keep_copy", "The vault is off, so no copy can be kept.");
    }
    if action != Action::Replay {
        if settings.target.as_ref().is_some_and(|target| !target.trim().is_empty()) {
            return invalid(TARGET_FIELD, "Only a replay takes a target.");
        }
        // The default rate spares a consumer, and none is involved.
        let rate = if settings.rate == Rate::default() { Rate(None) } else { settings.rate };
        *settings = Settings { rate, canary: Some(0), halt_percent: 0, ..Default::default() };
    }
    Ok(())
}
