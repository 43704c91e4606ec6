//! Ctrl+K: any page, any dead-letter queue and any button of the page, by typing.

use dlqw_api::{Connection, QueueRole};
use leptos::{ev, prelude::*, wasm_bindgen::JsCast};
use web_sys::HtmlElement;

use super::sidebar::{SETTINGS, WORK};
use crate::{
    pages::connections,
    route::{self, Route},
    ui::*,
};

const SHOWN: usize = 12;
/// The buttons that are offered as commands. So a command is refused or confirmed exactly as its button is.
const BUTTONS: &str = ":is(.action-bar, .page-header, .card > header, .notice, .toolbar, .panel-body > .actions, \
    .body .actions) .button:not(.icon-only, dialog *), .preferences button, .account button";

#[derive(Clone, PartialEq)]
enum Deed {
    Go(Route),
    Press(usize),
    ShowKeys,
}

#[derive(Clone, PartialEq)]
struct Command {
    label: String,
    context: String,
    deed: Deed,
}

#[component]
pub fn Palette(open: RwSignal<bool>, keys: RwSignal<bool>) -> impl IntoView {
    let listener = window_event_listener(ev::keydown, move |press| {
        if (press.ctrl_key() || press.meta_key()) && press.key() == "k" {
            press.prevent_default();
            open.set(true);
        }
    });
    on_cleanup(|| listener.remove());
    // The back button works behind a dialog, and the buttons on offer would be those of the page before.
    Effect::watch(route::current, move |_, _, _| open.set(false), false);
    view! {
        <Dialog title="Commands" open>
            <Finder open keys />
        </Dialog>
    }
}

fn buttons() -> Vec<HtmlElement> {
    let Ok(found) = document().query_selector_all(BUTTONS) else { return Vec::new() };
    (0..found.length()).filter_map(|index| Some(found.item(index)?.unchecked_into())).collect()
}

fn command_of(index: usize, button: &HtmlElement) -> Command {
    let within = |selector| button.closest(selector).ok().flatten();
    let scope = || within(".action-bar, .panel, .card")?.query_selector("p[role=status], h2").ok()??.text_content();
    let context = match within(".sidebar") {
        Some(_) => "Preference".into(),
        None if button.has_attribute("aria-disabled") => button.title(),
        None => scope().unwrap_or_else(|| "This page".into()),
    };
    let label = button.get_attribute("aria-label").or_else(|| button.text_content()).unwrap_or_default();
    Command { label, context, deed: Deed::Press(index) }
}

#[component]
fn Finder(open: RwSignal<bool>, keys: RwSignal<bool>) -> impl IntoView {
    let connections = connections::all();
    let discover = |connection: Connection| (connection.name.clone(), connections::queues(&connection));
    let brokers = Memo::new_with_compare(
        move |_| connections.get().into_iter().flatten().map(discover).collect::<Vec<_>>(),
        |_, _| true,
    );
    let buttons = StoredValue::new_local(buttons());
    let (mut preferences, actions): (Vec<_>, Vec<_>) = buttons
        .read_value()
        .iter()
        .enumerate()
        .map(|(index, button)| command_of(index, button))
        .partition(|command| command.context == "Preference");
    preferences.push(Command { label: "Keyboard shortcuts".into(), context: "Help".into(), deed: Deed::ShowKeys });

    let typed = RwSignal::new(String::new());
    let found = Memo::new(move |_| {
        let pages = WORK.iter().chain(&SETTINGS).map(|section| Command {
            label: section.label.into(),
            context: "Page".into(),
            deed: Deed::Go(section.route.clone()),
        });
        let queues = brokers.get().into_iter().flat_map(|(connection, discovery)| {
            // Opening a working queue holds back its messages, which should take more than a slip of the finger.
            let queues = discovery.get().into_iter().flat_map(|found| found.queues);
            queues.filter(|queue| queue.role == QueueRole::DeadLetter).map(move |queue| Command {
                deed: Deed::Go(Route::queue(&connection, &queue.name)),
                label: queue.name,
                context: format!("Queue on {connection}"),
            })
        });
        // Places come first, so that a bare Enter never changes anything.
        let (pages, typed): (Vec<_>, _) = (pages.collect(), typed.get());
        let (work, settings) = pages.split_at(WORK.len());
        let all = work.iter().cloned().chain(queues).chain([&actions, settings, &preferences].concat());
        let mut fitting: Vec<_> = all.filter(|it| has_words(&format!("{} {}", it.label, it.context), &typed)).collect();
        fitting.sort_by_key(|command| !has_words(&command.label, &typed));
        fitting.truncate(SHOWN);
        fitting
    });
    let take = move |index: usize| {
        let deed = found.read_untracked()[index].deed.clone();
        let button = if let Deed::Press(index) = deed { buttons.read_value().get(index).cloned() } else { None };
        open.set(false);
        // Once the dialog is gone, since nothing behind it can take the focus.
        request_animation_frame(move || match (deed, button) {
            (Deed::Go(route), _) => route::go(&route),
            (Deed::ShowKeys, _) => keys.set(true),
            (Deed::Press(_), button) => button.iter().for_each(|button| {
                _ = button.focus();
                button.click();
            }),
        });
    };
    let entries = Memo::new(move |_| found.get().into_iter().map(|it| (it.label, it.context)).collect());
    let options = Options::new("commands", entries, Some(0), Callback::new(take));
    view! {
        <div class="palette">
            <input
                role="combobox"
                name="command"
                aria-label="Page, queue or action"
                aria-expanded=move || (!options.is_empty()).to_string()
                aria-controls="commands"
                aria-activedescendant=move || options.active_id()
                autocomplete="off"
                placeholder="Type a page, a queue or an action"
                on:input=move |event| typed.set(event_target_value(&event))
                on:keydown=move |press| options.steer(press)
            />
            {options.view()}
            <p class="muted" hidden=move || !options.is_empty()>
                "No page, dead-letter queue or action has that name."
            </p>
        </div>
    }
}
