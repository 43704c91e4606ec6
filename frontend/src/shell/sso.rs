//! The way to the identity provider, and back to where the user was.

use dlqw_api::{SignInOptions, SsoFault};
use leptos::prelude::*;

use crate::{api, remote::Remote, route, ui::*};

/// The address may hold search text, so it waits in the tab and does not travel.
const PLACE: &str = "dlqw.place";

fn storage() -> Option<web_sys::Storage> {
    window().session_storage().ok()?
}

/// Returns to the address that the sign-in began at, and gives what went wrong with it.
pub fn come_back() -> Option<SsoFault> {
    let fault = route::query("sso");
    let place = storage().and_then(|storage| {
        let place = storage.get_item(PLACE).ok()?;
        storage.remove_item(PLACE).ok()?;
        place
    });
    // A link that is pasted into the tab after a sign-in was abandoned goes first.
    let place = place.filter(|_| route::here() == route::Route::Overview.href());
    if let Some(place) = place.or_else(|| fault.map(|_| route::here())) {
        route::replace(&place);
    }
    fault
}

#[component]
pub fn SsoButton() -> impl IntoView {
    let options = Remote::<SignInOptions>::new(|| api::get("/sign-in-options"));
    let leave = || {
        _ = storage().map(|storage| storage.set_item(PLACE, &route::here()));
        _ = location().assign(&api::get::<()>("/sso/start").call.url());
    };
    move || {
        options.get()?.sso.then(|| {
            view! {
                <p class="or">"or"</p>
                <Button label="Use single sign-on" icon=Icon::KEY on_press=leave />
            }
        })
    }
}
