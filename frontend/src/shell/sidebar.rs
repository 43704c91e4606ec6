use dlqw_domain::role::Role;
use leptos::prelude::*;

use crate::{
    api,
    preferences::{Preference, THEME, ZONE},
    remote::Task,
    route::{self, Route},
    session::{self, Standing},
    ui::*,
};

pub struct Section {
    pub label: &'static str,
    pub icon: Icon,
    pub route: Route,
    pub needs: Role,
}

const fn section(label: &'static str, icon: Icon, route: Route, needs: Role) -> Section {
    Section { label, icon, route, needs }
}

pub static WORK: [Section; 5] = [
    section("Queues", Icon::INBOX, Route::Overview, Role::Viewer),
    section("Plans", Icon::REPLAY, Route::Plans, Role::Viewer),
    section("Vault", Icon::VAULT, Route::Vault, Role::Viewer),
    section("Rules", Icon::BOLT, Route::Rules, Role::Viewer),
    section("Audit", Icon::AUDIT, Route::Audit, Role::Operator),
];

pub static SETTINGS: [Section; 6] = [
    section("Connections", Icon::PLUG, Route::Connections, Role::Viewer),
    section("Masking", Icon::SHIELD, Route::Masking, Role::Admin),
    section("Alerts", Icon::BELL, Route::Alerts, Role::Admin),
    section("Trello", Icon::BOARD, Route::Trello, Role::Admin),
    section("Users", Icon::USER, Route::Users, Role::Admin),
    section("Your account", Icon::KEY, Route::Account, Role::Viewer),
];

#[component]
pub fn Brand() -> impl IntoView {
    view! {
        <a class="brand" href=Route::Overview.href()>
            <span class="mark">{Icon::REPLAY.view()}</span>
            "DLQ Workbench"
        </a>
    }
}

#[component]
pub fn Sidebar(palette: RwSignal<bool>) -> impl IntoView {
    let unfolded = RwSignal::new(false);
    Effect::watch(route::current, move |_, _, _| unfolded.set(false), false);
    let signing_out = Task::default();
    let sign_out = move || signing_out.run(api::delete("/session").send(), |_| session::set(Standing::SignedOut));
    let themes = &[
        ("light", "Light theme", Some(Icon::SUN)),
        ("dark", "Dark theme", Some(Icon::MOON)),
        ("system", "System theme", Some(Icon::SCREEN)),
    ];
    view! {
        <header class="sidebar" class:unfolded=unfolded>
            <button type="button" class="button skip" on:click=|_| focus_in_place("main")>
                "Skip to the page"
            </button>
            <div class="top">
                <Brand />
                <Button
                    label="Menu"
                    icon=Icon::MENU
                    look="quiet icon-only menu"
                    on_press=move || unfolded.set(!unfolded.get())
                />
            </div>
            <nav aria-label="Main">
                <button type="button" class="jump" on:click=move |_| palette.set(true)>
                    {Icon::SEARCH.view()}
                    "Commands"
                    <kbd>"Ctrl K"</kbd>
                </button>
                {WORK.iter().map(entry).collect_view()}
                <p class="overline">"Settings"</p>
                {SETTINGS.iter().map(entry).collect_view()}
            </nav>
            <div class="foot">
                <div class="preferences">
                    {switch("Theme", &THEME, themes)}
                    {switch("Time zone", &ZONE, &[("local", "Local", None), ("utc", "UTC", None)])}
                </div>
                {signing_out.notice()}
                <div class="account">
                    <span class="avatar" aria-hidden="true">
                        {session::user().chars().next()}
                    </span>
                    <span class="who">
                        <strong>{session::user()}</strong>
                        <small>{session::role().as_str()}</small>
                    </span>
                    <Button label="Sign out" icon=Icon::SIGN_OUT look="quiet icon-only" on_press=sign_out />
                </div>
            </div>
        </header>
    }
}

fn entry(section: &'static Section) -> AnyView {
    let is_current = || {
        let top = match route::current() {
            Route::Queue(source) => source.shelf.map_or(Route::Overview, |_| Route::Vault),
            Route::NewRule => Route::Rules,
            Route::Plan(_) => Route::Plans,
            Route::NewConnection | Route::EditConnection(_) => Route::Connections,
            other => other,
        };
        top == section.route
    };
    let denied = session::lacks(section.needs);
    view! {
        <a href=section.route.href() aria-current=move || is_current().then_some("page") title=denied.clone()>
            {section.icon.view()}
            <span>{section.label}</span>
            {denied.is_some().then(|| Icon::LOCK.view())}
        </a>
    }
    .into_any()
}

/// Each choice is its value, its label and the icon that stands in for the label.
fn switch(
    name: &'static str,
    preference: &'static Preference,
    choices: &[(&'static str, &'static str, Option<Icon>)],
) -> AnyView {
    let choice = |&(value, label, icon): &(&'static str, &'static str, Option<Icon>)| {
        view! {
            <button
                type="button"
                title=label
                aria-label=label
                aria-pressed=move || (preference.get() == value).to_string()
                on:click=move |_| preference.set(value)
            >
                {icon.map_or_else(|| label.into_any(), Icon::view)}
            </button>
        }
    };
    view! {
        <div class="switch" role="group" aria-label=name>
            {choices.iter().map(choice).collect_view()}
        </div>
    }
    .into_any()
}
