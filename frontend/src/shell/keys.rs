use leptos::prelude::*;

use crate::ui::*;

const KEYS: [(&str, &str); 7] = [
    ("Ctrl K", "Go to a page or a queue, or press any button of this page"),
    ("/", "Search the queue"),
    ("J", "Open the next message"),
    ("K", "Open the previous message"),
    ("X", "Tick the open message"),
    ("Esc", "Close the message or the dialog"),
    ("?", "Show these keys"),
];

#[component]
pub fn Keys(open: RwSignal<bool>) -> impl IntoView {
    shortcut("?", move || open.set(true));
    let entry = |(key, effect): (&'static str, &'static str)| {
        view! {
            <div>
                <dt>
                    <kbd>{key}</kbd>
                </dt>
                <dd>{effect}</dd>
            </div>
        }
    };
    view! {
        <Dialog title="Keyboard shortcuts" open>
            <dl class="facts keys">{KEYS.map(entry)}</dl>
        </Dialog>
    }
}
