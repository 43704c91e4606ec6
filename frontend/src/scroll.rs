//! How far the user had scrolled, kept in the history's entry, so that back and reload return there. The browser cannot
//! do it by itself, since a page has no height until its data has come.

use std::{cell::Cell, time::Duration};

use leptos::{ev, prelude::*};
use web_sys::{
    ScrollRestoration,
    js_sys::{Date, Object, Reflect},
};

const PAGE: &str = "page";
/// Scrolling has ended once it has paused for this long.
pub const REST: Duration = Duration::from_millis(150);
const PATIENCE_MS: f64 = 10_000.0;

thread_local! {
    /// Until when the page is still being scrolled back to its place.
    static RESTORING_UNTIL: Cell<f64> = const { Cell::new(0.0) };
}

pub fn remember(name: &str, offset: f64) {
    // A browser that refuses only forgets the place.
    _ = window().history().and_then(|history| {
        let state = Some(history.state()?).filter(|state| state.is_object()).unwrap_or_else(|| Object::new().into());
        Reflect::set(&state, &name.into(), &offset.into())?;
        history.replace_state(&state, "")
    });
}

pub fn recall(name: &str) -> f64 {
    let saved = window().history().and_then(|history| Reflect::get(&history.state()?, &name.into()));
    saved.ok().and_then(|offset| offset.as_f64()).unwrap_or(0.0)
}

fn is_restoring() -> bool {
    Date::now() < RESTORING_UNTIL.get()
}

pub fn remember_page() {
    if !is_restoring() {
        remember(PAGE, window().scroll_y().unwrap_or(0.0));
    }
}

pub fn start_at_top() {
    RESTORING_UNTIL.set(0.0);
    _ = window().history().and_then(|history| history.replace_state(&Object::new(), ""));
    window().scroll_to_with_x_and_y(0.0, 0.0);
}

pub fn restore_page() {
    RESTORING_UNTIL.set(Date::now() + PATIENCE_MS);
    approach();
}

fn approach() {
    request_animation_frame(|| {
        if is_restoring() {
            let wanted = recall(PAGE);
            window().scroll_to_with_x_and_y(0.0, wanted);
            if window().scroll_y().is_ok_and(|reached| reached + 1.0 < wanted) {
                approach();
            } else {
                RESTORING_UNTIL.set(0.0);
            }
        }
    });
}

/// For as long as the calling component lives.
pub fn keep_page() {
    _ = window().history().and_then(|history| history.set_scroll_restoration(ScrollRestoration::Manual));
    restore_page();
    let mut rest = debounce(REST, |()| remember_page());
    let rest = std::cell::RefCell::new(move || rest(()));
    let listeners = [
        window_event_listener(ev::scroll, move |_| rest.borrow_mut()()),
        window_event_listener(ev::wheel, |_| RESTORING_UNTIL.set(0.0)),
        window_event_listener(ev::pointerdown, |_| RESTORING_UNTIL.set(0.0)),
        window_event_listener(ev::keydown, |_| RESTORING_UNTIL.set(0.0)),
    ];
    on_cleanup(|| listeners.into_iter().for_each(WindowListenerHandle::remove));
}
