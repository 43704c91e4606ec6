use dlqw_api::MessageView;
use leptos::{ev, prelude::*};

use super::{Snapshot, panel};
use crate::{
    format::{bytes, messages, split_title, thousands},
    ui::*,
};

#[component]
pub fn Messages(snapshot: Snapshot) -> impl IntoView {
    let listing = snapshot.listing;
    let title = move || listing.page.map(|page| messages(page.matched)).unwrap_or_else(|| "Messages".into());
    let last_ticked = StoredValue::new(None);
    let slot = move |index: u32| {
        let position = Memo::new(move |_| listing.at(index, |message| message.position));
        let content = move || match position.get().and_then(|_| untrack(|| listing.at(index, MessageView::clone))) {
            Some(message) => row(snapshot, index, message, last_ticked),
            None => view! { <div class="row coming" aria-hidden="true" /> }.into_any(),
        };
        content.into_any()
    };
    let keys = || {
        view! {
            <small class="push wide">
                "In queue order · "<kbd>"J"</kbd>" "<kbd>"K"</kbd>" to step, "<kbd>"X"</kbd>" to tick"
            </small>
        }
    };
    view! {
        <Card title class="messages" aside=keys>
            {listing.page.show(|_| ())}
            <p class="body muted" hidden=move || listing.matched() != Some(0)>
                "Nothing that you picked matches the filters."
            </p>
            {listing.list.view("Messages", Callback::new(slot))}
        </Card>
    }
}

/// Tab passes its controls by, or it would never leave the list. J, K and X stand in for them.
fn row(snapshot: Snapshot, index: u32, message: MessageView, last_ticked: StoredValue<Option<u32>>) -> AnyView {
    let (listing, position) = (snapshot.listing, message.position);
    let is_ticked = move || listing.ticked.read().contains(&position);
    let tick = move |click: ev::MouseEvent| {
        // A change of filters unticks all, and gives the indexes another meaning.
        let from = last_ticked.get_value().filter(|_| click.shift_key() && !listing.ticked.read().is_empty());
        let on = event_target_checked(&click);
        listing.tick(&[position], on);
        if let Some(from) = from {
            listing.tick_between(from, index, on);
        }
        last_ticked.set_value(Some(index));
    };
    let preview = match message.preview.is_empty() {
        true => format!("{} of {}", bytes(message.size), message.body_kind.label()),
        false => message.preview,
    };
    view! {
        <div class="row" class:picked=is_ticked class:open=move || panel::opened(snapshot) == Some(position)>
            <input
                type="checkbox"
                tabindex="-1"
                aria-label=format!("Pick message {position}")
                prop:checked=is_ticked
                on:click=tick
            />
            <span class="position">{thousands(position.into())}</span>
            <a class="what" tabindex="-1" id=format!("message-{position}") href=move || panel::href(snapshot, position)>
                <span>{message.exception_message.unwrap_or_else(|| split_title(&message.title).0.into())}</span>
                <code>{preview}</code>
            </a>
            {(message.attempts > 0).then(|| badge(Tone::Warning, format!("Replayed {}×", message.attempts)))}
            <span class="trail wide">
                {message.correlation_id.or(message.message_id).map(|id| view! { <code>{id}</code> })}
                {message.failed_at.map(ago)}
            </span>
        </div>
    }
    .into_any()
}
