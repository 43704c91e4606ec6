//! The list under a combobox: arrows move through it, and Enter or a click takes an entry.

use leptos::{ev, prelude::*};

#[derive(Clone, Copy)]
pub struct Options {
    /// The list's element id.
    id: &'static str,
    /// Each is a label and what sort of thing it is.
    entries: Memo<Vec<(String, String)>>,
    moved_to: RwSignal<Option<usize>>,
    /// What Enter takes before any arrow is pressed.
    preset: Option<usize>,
    take: Callback<usize>,
}

impl Options {
    pub fn new(
        id: &'static str,
        entries: Memo<Vec<(String, String)>>,
        preset: Option<usize>,
        take: Callback<usize>,
    ) -> Self {
        let moved_to = RwSignal::new(None);
        Effect::watch(move || entries.track(), move |_, _, _| moved_to.set(None), false);
        Self { id, entries, moved_to, preset, take }
    }

    fn chosen(self) -> Option<usize> {
        self.moved_to.get().or(self.preset).filter(|index| *index < self.entries.read().len())
    }

    pub fn is_empty(self) -> bool {
        self.entries.read().is_empty()
    }

    /// For the input's `aria-activedescendant`.
    pub fn active_id(self) -> Option<String> {
        self.chosen().map(|index| format!("{}-{index}", self.id))
    }

    pub fn steer(self, press: ev::KeyboardEvent) {
        let count = self.entries.read().len();
        match (press.key().as_str(), self.chosen()) {
            ("ArrowDown", chosen) if count > 0 => self.moved_to.set(Some(chosen.map_or(0, |at| (at + 1) % count))),
            ("ArrowUp", chosen) if count > 0 => self.moved_to.set(Some((chosen.unwrap_or(0) + count - 1) % count)),
            ("Enter", Some(index)) => self.take.run(index),
            _ => return,
        }
        press.prevent_default();
    }

    pub fn view(self) -> AnyView {
        let option = move |(index, (label, sort)): (usize, (String, String))| {
            view! {
                <li
                    id=format!("{}-{index}", self.id)
                    role="option"
                    aria-selected=move || (self.chosen() == Some(index)).to_string()
                    // The input keeps the focus.
                    on:mousedown=|press| press.prevent_default()
                    on:click=move |_| self.take.run(index)
                >
                    <span>{label}</span>
                    <small>{sort}</small>
                </li>
            }
        };
        view! {
            <ul id=self.id class="options" role="listbox" aria-label="Suggestions" hidden=move || self.is_empty()>
                {move || self.entries.get().into_iter().enumerate().map(option).collect_view()}
            </ul>
        }
        .into_any()
    }
}

/// Whether each word that was typed stands in the text, in any letter case.
pub fn has_words(text: &str, typed: &str) -> bool {
    let text = text.to_lowercase();
    typed.to_lowercase().split_whitespace().all(|word| text.contains(word))
}
