//! What surrounds every page.

mod keys;
mod palette;
mod sidebar;
mod sign_in;
mod sso;
mod status;

use dlqw_api::Session;
use leptos::prelude::*;
pub use status::{NoWorkerNotice, PauseAllButton, has_trello};

use crate::{
    api, pages,
    preferences::THEME,
    remote::Remote,
    route, scroll,
    session::{self, Standing},
    ui::{Toasts, Tone, focus_in_place},
};

/// Signing in takes the place of the page and leaves the address alone, so it ends where the user was.
#[component]
pub fn App() -> impl IntoView {
    route::listen();
    let fault = StoredValue::new(sso::come_back());
    Effect::new(|| _ = document().document_element().map(|root| root.set_attribute("data-theme", THEME.get())));
    let content = move || match session::standing() {
        Standing::Unknown => view! { <FindSession /> }.into_any(),
        Standing::SignedOut => sign_in::page(fault.write_value().take().map(|fault| (Tone::Bad, fault.explain()))),
        Standing::Expired => {
            sign_in::page(Some((Tone::Info, "Your session has ended. Sign in to go on where you were.")))
        }
        Standing::SignedIn(_) => view! { <Console /> }.into_any(),
    };
    view! {
        {content}
        <Toasts />
    }
}

#[component]
fn FindSession() -> impl IntoView {
    let found = Remote::<Session>::new(|| api::get("/session")).polled(|_| Some(3000));
    Effect::new(move || _ = found.get().map(|found| session::set(Standing::SignedIn(found))));
    view! {
        <main class="doorstep">
            <div>{found.show(|_| ())}</div>
        </main>
    }
}

#[component]
fn Console() -> impl IntoView {
    status::provide();
    session::follow();
    scroll::keep_page();
    let (route, palette) = (Memo::new(|_| route::current()), RwSignal::new(false));
    let keys = RwSignal::new(false);
    // The link that led here is gone, and the keyboard would start over at the top of the sidebar.
    Effect::watch(move || route.get(), |_, _, _| focus_in_place("main"), false);
    view! {
        <div class="console">
            <sidebar::Sidebar palette />
            <main tabindex="-1">
                <status::AllPausedNotice />
                // Keyed, so that no state of one page is patched into the next.
                <For each=move || [route.get()] key=route::Route::clone children=pages::page />
            </main>
            <palette::Palette open=palette keys />
            <keys::Keys open=keys />
        </div>
    }
}
