//! What surrounds every page.

mod palette;
mod sidebar;
mod sign_in;
mod status;

use dlqw_api::Session;
use leptos::prelude::*;
pub use status::{NoWorkerNotice, PauseAllButton};

use crate::{
    api, pages,
    preferences::THEME,
    remote::Remote,
    route,
    session::{self, Standing},
    ui::Toasts,
};

/// Signing in takes the place of the page and leaves the address alone, so it ends where the user was.
#[component]
pub fn App() -> impl IntoView {
    route::listen();
    Effect::new(|| _ = document().document_element().map(|root| root.set_attribute("data-theme", THEME.get())));
    let content = || match session::standing() {
        Standing::Unknown => view! { <FindSession /> }.into_any(),
        Standing::SignedOut => view! { <sign_in::SignInPage expired=false /> }.into_any(),
        Standing::Expired => view! { <sign_in::SignInPage expired=true /> }.into_any(),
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
    let (route, palette) = (Memo::new(|_| route::current()), RwSignal::new(false));
    view! {
        <div class="console">
            <sidebar::Sidebar palette />
            <main>
                <status::AllPausedNotice />
                // Keyed, so that no state of one page is patched into the next.
                <For each=move || [route.get()] key=route::Route::clone children=pages::page />
            </main>
            <palette::Palette open=palette />
        </div>
    }
}
