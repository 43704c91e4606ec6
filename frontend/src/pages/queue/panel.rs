//! The side panel, and which message it shows.

use dlqw_api::MessageView;
use leptos::prelude::*;

use super::{Snapshot, message::Message};
use crate::{api, format::thousands, remote::Remote, route, ui::*};

/// `<inspection>.<position>`: in another read, the same position may be another message.
const MESSAGE: &str = "message";

fn reference(snapshot: Snapshot, position: u32) -> String {
    format!("{}.{position}", snapshot.id())
}

pub fn opened(snapshot: Snapshot) -> Option<u32> {
    route::filter::<String>(MESSAGE)?.strip_prefix(snapshot.id().as_str())?.strip_prefix('.')?.parse().ok()
}

pub fn href(snapshot: Snapshot, position: u32) -> String {
    route::current().href_with(&route::filters().with(MESSAGE, &reference(snapshot, position)))
}

/// The index and the position of the message to step to: at first the top one in sight.
fn neighbour(snapshot: Snapshot, forward: bool) -> Option<(u32, u32)> {
    let listing = snapshot.listing;
    let Some(open) = opened(snapshot) else {
        let top = listing.list.first_in_sight();
        return listing.at(top, |message| (top, message.position));
    };
    listing.neighbour(open, forward)
}

fn step(snapshot: Snapshot, forward: bool) {
    if let Some((index, position)) = neighbour(snapshot, forward) {
        snapshot.listing.list.bring_into_sight(index);
        route::refilter(|filters| filters.with(MESSAGE, &reference(snapshot, position)));
    }
}

fn tick(snapshot: Snapshot) {
    if let Some(position) = opened(snapshot) {
        let is_ticked = snapshot.listing.ticked.read().contains(&position);
        snapshot.listing.tick(&[position], !is_ticked);
    }
}

fn close(snapshot: Snapshot) {
    if opened(snapshot).is_some() {
        focus_in_place(".virtual");
    }
    route::refilter(|filters| filters.without(MESSAGE));
}

#[component]
pub fn Panel(snapshot: Snapshot) -> impl IntoView {
    let position = Memo::new(move |_| opened(snapshot));
    let is_open = Memo::new(move |_| position.get().is_some());
    shortcut("j", move || step(snapshot, true));
    shortcut("k", move || step(snapshot, false));
    shortcut("x", move || tick(snapshot));
    shortcut("Escape", move || close(snapshot));
    Effect::new(move || _ = is_open.get().then(|| request_animation_frame(|| focus(".panel"))));
    if route::filter::<String>(MESSAGE).is_some() && !is_open.get() {
        toast("The linked message was part of an earlier read. Search for it by its id.");
    }

    let stepper = move |label: &'static str, icon, forward| {
        let denied =
            Signal::derive(move || neighbour(snapshot, forward).is_none().then(|| "The list ends here.".to_owned()));
        view! { <Button label icon look="quiet icon-only" denied on_press=move || step(snapshot, forward) /> }
    };
    let content = move |position: u32| {
        let message =
            Remote::<MessageView>::new(move || api::get(format!("/inspections/{}/messages/{position}", snapshot.id())));
        view! { <div class="panel-body">{message.show(move |message| view! { <Message snapshot message /> })}</div> }
    };
    move || {
        is_open.get().then(|| view! {
            <aside class="panel" tabindex="-1" aria-label="Message">
                <header>
                    <h2>"Message "{move || position.get().map(|position| thousands(position.into()))}</h2>
                    <CopyButton text=Signal::derive(|| location().href().unwrap_or_default()) what="link to this message" />
                    {stepper("Previous message", Icon::UP, false)}
                    {stepper("Next message", Icon::DOWN, true)}
                    <Button label="Close" icon=Icon::CLOSE look="quiet icon-only" on_press=move || close(snapshot) />
                </header>
                // Keyed, so that what was revealed of one message is gone at the next.
                <For each=move || position.get() key=u32::clone children=content />
            </aside>
        })
    }
}
