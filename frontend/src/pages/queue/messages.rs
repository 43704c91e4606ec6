use dlqw_api::{MessagePage, MessageView};
use leptos::{ev, prelude::*};

use super::{PAGE_SIZE, Snapshot, panel};
use crate::{
    format::{bytes, messages, split_title, thousands},
    ui::*,
};

#[component]
pub fn Messages(snapshot: Snapshot) -> impl IntoView {
    let title = move || snapshot.page.map(|page| messages(page.matched)).unwrap_or_else(|| "Messages".into());
    let last_ticked = StoredValue::new(None);
    let list = move |page: MessagePage| {
        view! {
            <ul>{page.messages.into_iter().map(|message| row(snapshot, message, last_ticked)).collect_view()}</ul>
            {(page.matched == 0)
                .then(|| view! { <p class="body muted">"Nothing that you picked matches the filters."</p> })}
            <Pager offset=snapshot.offset page_size=PAGE_SIZE total=page.matched />
        }
    };
    view! {
        <Card
            title
            class="messages"
            aside=|| {
                view! {
                    <small class="push wide">
                        "In queue order · "<kbd>"J"</kbd>" "<kbd>"K"</kbd>" to step through"
                    </small>
                }
            }
        >
            {snapshot.page.show(list)}
        </Card>
    }
}

/// With Shift, it also takes the rows back to the one that was ticked before.
fn tick(snapshot: Snapshot, position: u32, last_ticked: StoredValue<Option<u32>>, click: ev::MouseEvent) {
    let from = last_ticked.get_value().filter(|_| click.shift_key()).unwrap_or(position);
    let range = from.min(position)..=from.max(position);
    let listed = snapshot.page.get().into_iter().flat_map(|page| page.messages).map(|message| message.position);
    let affected: Vec<_> = listed.filter(|position| range.contains(position)).collect();
    snapshot.ticked.update(|ticked| {
        ticked.retain(|position| !affected.contains(position));
        if event_target_checked(&click) {
            ticked.extend(affected);
        }
    });
    last_ticked.set_value(Some(position));
}

fn row(snapshot: Snapshot, message: MessageView, last_ticked: StoredValue<Option<u32>>) -> AnyView {
    let position = message.position;
    let is_ticked = move || snapshot.ticked.read().contains(&position);
    let preview = match message.preview.is_empty() {
        true => format!("{} of {}", bytes(message.size), message.body_kind.label()),
        false => message.preview,
    };
    view! {
        <li class:picked=is_ticked class:open=move || panel::opened(snapshot) == Some(position)>
            <input
                type="checkbox"
                aria-label=format!("Pick message {position}")
                prop:checked=is_ticked
                on:click=move |click| tick(snapshot, position, last_ticked, click)
            />
            <span class="position">{thousands(position.into())}</span>
            <a class="what" id=format!("message-{position}") href=move || panel::href(snapshot, position)>
                <span>{message.exception_message.unwrap_or_else(|| split_title(&message.title).0.into())}</span>
                <code>{preview}</code>
            </a>
            {(message.attempts > 0).then(|| badge(Tone::Warning, format!("Replayed {}×", message.attempts)))}
            <span class="trail wide">
                {message.correlation_id.or(message.message_id).map(|id| view! { <code>{id}</code> })}
                {message.failed_at.map(ago)}
            </span>
        </li>
    }
    .into_any()
}
