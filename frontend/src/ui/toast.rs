use std::{sync::LazyLock, time::Duration};

use leptos::prelude::*;

static TOAST: LazyLock<ArcRwSignal<Option<String>>> = LazyLock::new(ArcRwSignal::default);

/// Says something briefly at the foot of the window.
pub fn toast(text: impl Into<String>) {
    let text = Some(text.into());
    TOAST.set(text.clone());
    set_timeout(
        move || TOAST.update(|shown| _ = shown.take_if(|shown| Some(&*shown) == text.as_ref())),
        Duration::from_secs(4),
    );
}

#[component]
pub fn Toasts() -> impl IntoView {
    view! {
        <div class="toasts" role="status">
            {|| TOAST.get().map(|text| view! { <p>{text}</p> })}
        </div>
    }
}
