//! Ctrl+K: any page or dead-letter queue, by typing.

use dlqw_api::{Connection, QueueRole};
use leptos::{ev, prelude::*};

use super::sidebar::{SETTINGS, WORK};
use crate::{
    pages::connections,
    route::{self, Route},
    ui::*,
};

const SHOWN: usize = 12;

#[derive(Clone, PartialEq)]
struct Destination {
    label: String,
    context: String,
    route: Route,
}

#[component]
pub fn Palette(open: RwSignal<bool>) -> impl IntoView {
    let listener = window_event_listener(ev::keydown, move |press| {
        if (press.ctrl_key() || press.meta_key()) && press.key() == "k" {
            press.prevent_default();
            open.set(true);
        }
    });
    on_cleanup(|| listener.remove());
    view! {
        <Dialog title="Go to" open>
            <Finder open />
        </Dialog>
    }
}

#[component]
fn Finder(open: RwSignal<bool>) -> impl IntoView {
    let connections = connections::all();
    let discover = |connection: Connection| (connection.name.clone(), connections::queues(&connection));
    let brokers = Memo::new_with_compare(
        move |_| connections.get().into_iter().flatten().map(discover).collect::<Vec<_>>(),
        |_, _| true,
    );
    let (typed, chosen) = (RwSignal::new(String::new()), RwSignal::new(0));
    let found = Memo::new(move |_| {
        let pages = WORK.iter().chain(&SETTINGS).map(|section| Destination {
            label: section.label.into(),
            context: "Page".into(),
            route: section.route.clone(),
        });
        let queues = brokers.get().into_iter().flat_map(|(connection, discovery)| {
            // Opening a working queue holds back its messages, which should take more than a slip of the finger.
            let queues = discovery.get().into_iter().flat_map(|found| found.queues);
            queues.filter(|queue| queue.role == QueueRole::DeadLetter).map(move |queue| Destination {
                route: Route::queue(&connection, &queue.name),
                label: queue.name,
                context: format!("Queue on {connection}"),
            })
        });
        let wanted = typed.get().to_lowercase();
        let fits = |place: &Destination| {
            let text = format!("{} {}", place.label, place.context).to_lowercase();
            wanted.split_whitespace().all(|word| text.contains(word))
        };
        pages.chain(queues).filter(fits).take(SHOWN).collect::<Vec<_>>()
    });
    let go = move |index: usize| {
        if let Some(place) = found.get_untracked().get(index) {
            open.set(false);
            route::go(&place.route);
        }
    };
    let steer = move |press: ev::KeyboardEvent| {
        let count = found.read().len().max(1);
        match press.key().as_str() {
            "ArrowDown" => chosen.set((chosen.get() + 1) % count),
            "ArrowUp" => chosen.set((chosen.get() + count - 1) % count),
            "Enter" => go(chosen.get()),
            _ => return,
        }
        press.prevent_default();
    };
    let option = move |(index, place): (usize, Destination)| {
        view! {
            <li
                id=format!("place-{index}")
                role="option"
                aria-selected=move || (chosen.get() == index).to_string()
                on:click=move |_| go(index)
            >
                <span>{place.label}</span>
                <small>{place.context}</small>
            </li>
        }
    };
    view! {
        <div class="palette">
            <input
                role="combobox"
                aria-label="Page or queue"
                aria-expanded="true"
                aria-controls="places"
                aria-activedescendant=move || format!("place-{}", chosen.get())
                placeholder="Type a page or a queue"
                on:input=move |event| {
                    typed.set(event_target_value(&event));
                    chosen.set(0);
                }
                on:keydown=steer
            />
            <ul id="places" role="listbox" aria-label="Matches">
                {move || found.get().into_iter().enumerate().map(option).collect_view()}
            </ul>
            {move || {
                found
                    .read()
                    .is_empty()
                    .then(|| view! { <p class="muted">"No page or dead-letter queue has that name."</p> })
            }}
        </div>
    }
}
