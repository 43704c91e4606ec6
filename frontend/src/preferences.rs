//! Choices that this browser remembers.

use std::sync::LazyLock;

use leptos::prelude::*;

pub static THEME: LazyLock<Preference> = LazyLock::new(|| Preference::load("theme", &["system", "light", "dark"]));
pub static ZONE: LazyLock<Preference> = LazyLock::new(|| Preference::load("zone", &["local", "utc"]));

pub struct Preference {
    key: String,
    value: ArcRwSignal<&'static str>,
}

impl Preference {
    /// The first choice is the default.
    fn load(name: &str, choices: &[&'static str]) -> Self {
        let key = format!("dlqw.{name}");
        let saved = storage().and_then(|storage| storage.get_item(&key).ok()?);
        let value = choices.iter().find(|choice| saved.as_deref() == Some(choice)).unwrap_or(&choices[0]);
        Self { key, value: ArcRwSignal::new(value) }
    }

    pub fn get(&self) -> &'static str {
        self.value.get()
    }

    pub fn set(&self, value: &'static str) {
        self.value.set(value);
        // Where storage is blocked, the choice lasts until the page is closed.
        if let Some(storage) = storage() {
            _ = storage.set_item(&self.key, value);
        }
    }
}

fn storage() -> Option<web_sys::Storage> {
    window().local_storage().ok()?
}
