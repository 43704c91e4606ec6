//! Who is signed in, and what they may do. The server decides; this only explains beforehand.

use std::sync::LazyLock;

use dlqw_api::Session;
use dlqw_domain::role::Role;
use leptos::prelude::*;

use crate::{api, remote::Remote};

static STANDING: LazyLock<ArcRwSignal<Standing>> = LazyLock::new(|| ArcRwSignal::new(Standing::Unknown));

#[derive(Clone, PartialEq)]
pub enum Standing {
    Unknown,
    SignedOut,
    Expired,
    SignedIn(Session),
}

pub fn standing() -> Standing {
    STANDING.get()
}

pub fn set(standing: Standing) {
    STANDING.set(standing);
}

/// Builds the console anew when an admin changes the user's access, or another tab signs in as someone else.
pub fn follow() {
    let latest = Remote::<Session>::new(|| api::get("/session")).polled(|_| Some(5000));
    Effect::new(move || {
        if let Some(latest) = latest.get().filter(|latest| current().is_some_and(|known| known != *latest)) {
            set(Standing::SignedIn(latest));
        }
    });
}

/// The server has answered 401.
pub fn expire() {
    match STANDING.get_untracked() {
        Standing::Unknown => set(Standing::SignedOut),
        Standing::SignedIn(_) => set(Standing::Expired),
        Standing::SignedOut | Standing::Expired => {}
    }
}

/// Untracked: every page is built anew when the user changes.
pub fn current() -> Option<Session> {
    match STANDING.get_untracked() {
        Standing::SignedIn(session) => Some(session),
        _ => None,
    }
}

pub fn csrf_token() -> Option<String> {
    current()?.csrf_token
}

pub fn user() -> String {
    current().map(|session| session.user).unwrap_or_default()
}

pub fn role() -> Role {
    current().map_or(Role::Viewer, |session| session.role)
}

pub fn is_limited() -> bool {
    current().is_some_and(|session| session.connections.is_some())
}

/// Why the user may not do what takes this role, if they may not.
pub fn lacks(needed: Role) -> Option<String> {
    (role() < needed).then(|| format!("This takes the {needed} role; yours is {}.", role()))
}
