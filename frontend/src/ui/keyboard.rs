use leptos::{ev, prelude::*, wasm_bindgen::JsCast};
use web_sys::{Element, HtmlElement};

pub fn focus(selector: &str) {
    if let Ok(Some(element)) = document().query_selector(selector) {
        _ = element.unchecked_into::<HtmlElement>().focus();
    }
}

/// Without scrolling to it.
pub fn focus_in_place(selector: &str) {
    let top = window().scroll_y().unwrap_or(0.0);
    focus(selector);
    window().scroll_to_with_x_and_y(0.0, top);
}

/// Whether the keyboard is on no control, so that taking it there disturbs nobody.
pub fn is_focus_idle() -> bool {
    document().active_element().is_none_or(|element| element.matches("body, main") == Ok(true))
}

/// Once the calling component is gone, the keyboard goes on from where it was before.
pub fn give_focus_back_on_cleanup() {
    let before = StoredValue::new_local(document().active_element());
    on_cleanup(move || {
        if let Some(before) = before.try_get_value().flatten() {
            request_animation_frame(move || {
                _ = is_focus_idle().then(|| before.unchecked_into::<HtmlElement>().focus())
            });
        }
    });
}

/// While the calling component lives, a bare press of `key` outside any field or dialog runs `action`.
pub fn shortcut(key: &'static str, action: impl Fn() + 'static) {
    let listener = window_event_listener(ev::keydown, move |press| {
        let target = press.target().and_then(|target| target.dyn_into::<Element>().ok());
        let field =
            target.and_then(|target| target.closest("input:not([type=checkbox]), textarea, select, dialog").ok()?);
        if field.is_none() && !(press.ctrl_key() || press.meta_key() || press.alt_key()) && press.key() == key {
            press.prevent_default();
            action();
        }
    });
    on_cleanup(|| listener.remove());
}
