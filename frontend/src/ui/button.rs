use leptos::{prelude::*, task::spawn_local, wasm_bindgen::JsCast};
use wasm_bindgen_futures::JsFuture;
use web_sys::HtmlDocument;

use super::{Icon, toast};

/// Without `on_press` it submits its form.
#[component]
pub fn Button(
    #[prop(into)] label: TextProp,
    #[prop(optional)] icon: Option<Icon>,
    /// Any of `primary`, `danger`, `quiet`, `small` and `icon-only`.
    #[prop(optional)]
    look: &'static str,
    /// Why it cannot be pressed. It stays focusable, so that the reason can be had without a mouse.
    #[prop(optional, into)]
    denied: Signal<Option<String>>,
    #[prop(optional, into)] busy: Signal<bool>,
    #[prop(optional, into)] on_press: Option<Callback<()>>,
) -> impl IntoView {
    let press = move |click: leptos::ev::MouseEvent| {
        if let Some(reason) = denied.get_untracked() {
            click.prevent_default();
            toast(reason);
        } else if let Some(on_press) = on_press {
            on_press.run(());
        }
    };
    let hint = look.contains("icon-only").then(|| label.clone());
    view! {
        <button
            type=if on_press.is_some() { "button" } else { "submit" }
            class=format!("button {look}")
            aria-disabled=move || denied.read().is_some().then_some("true")
            aria-busy=move || busy.get().then_some("true")
            title=move || denied.get().or_else(|| Some(hint.as_ref()?.get().to_string()))
            on:click=press
        >
            {icon.map(Icon::view)}
            <span>{move || label.get()}</span>
        </button>
    }
}

#[component]
pub fn CopyButton(#[prop(into)] text: Signal<String>, what: &'static str) -> impl IntoView {
    let on_press = move || {
        let text = text.get_untracked();
        spawn_local(async move {
            toast(if copy(&text).await {
                format!("Copied the {what}.")
            } else {
                "The browser refused to copy.".into()
            });
        });
    };
    view! { <Button label=format!("Copy the {what}") icon=Icon::COPY look="quiet small icon-only" on_press /> }
}

async fn copy(text: &str) -> bool {
    if window().is_secure_context() {
        JsFuture::from(window().navigator().clipboard().write_text(text)).await.is_ok()
    } else {
        copy_by_selection(text).unwrap_or(false)
    }
}

/// A page served over plain HTTP has no clipboard API.
fn copy_by_selection(text: &str) -> Option<bool> {
    let holder = document().create_element("pre").ok()?;
    holder.set_class_name("visually-hidden");
    holder.set_text_content(Some(text));
    document().body()?.append_child(&holder).ok()?;
    window().get_selection().ok()??.select_all_children(&holder).ok()?;
    let copied = document().unchecked_into::<HtmlDocument>().exec_command("copy");
    holder.remove();
    copied.ok()
}

/// Previous and next for a list that is paged by offset.
#[component]
pub fn Pager(offset: RwSignal<u32>, page_size: u32, total: u64) -> impl IntoView {
    let end = move || total.min(u64::from(offset.get() + page_size));
    let count = crate::format::thousands;
    (total > page_size.into() || offset.get_untracked() > 0).then(|| view! {
        <nav class="pager" aria-label="Pages">
            <span>
                {move || {
                    format!("{}–{} of {}", count(end().min(u64::from(offset.get()) + 1)), count(end()), count(total))
                }}
            </span>
            <Button
                label="Previous page"
                icon=Icon::LEFT
                look="small icon-only"
                denied=Signal::derive(move || (offset.get() == 0).then(|| "This is the first page.".to_owned()))
                on_press=move || offset.update(|offset| *offset = offset.saturating_sub(page_size))
            />
            <Button
                label="Next page"
                icon=Icon::RIGHT
                look="small icon-only"
                denied=Signal::derive(move || (end() == total).then(|| "This is the last page.".to_owned()))
                on_press=move || offset.update(|offset| *offset += page_size)
            />
        </nav>
    })
}

/// Newest and older for a list that is paged by the `before` filter.
#[component]
pub fn CursorPager(next: Option<String>) -> impl IntoView {
    let at_start = crate::route::filter::<String>("before").is_none();
    let turn = |before: &str| crate::route::refilter(|filters| filters.with("before", before));
    (next.is_some() || !at_start).then(|| {
        view! {
            <nav class="pager" aria-label="Pages">
                <Button
                    label="Newest"
                    look="small"
                    denied=at_start.then(|| "These are the newest.".to_owned())
                    on_press=move || turn("")
                />
                <Button
                    label="Older"
                    look="small"
                    denied=next.is_none().then(|| "There is nothing older.".to_owned())
                    on_press=move || turn(next.as_deref().unwrap_or_default())
                />
            </nav>
        }
    })
}
