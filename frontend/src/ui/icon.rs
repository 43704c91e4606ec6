use leptos::prelude::*;

/// The strokes of an icon, on a grid of 20 by 20.
#[derive(Clone, Copy)]
pub struct Icon(&'static str);

macro_rules! ringed {
    ($inside:literal) => {
        Icon(concat!("M10 2.5a7.5 7.5 0 1 0 0 15 7.5 7.5 0 0 0 0-15z", $inside))
    };
}

impl Icon {
    pub const ARROW: Self = Self("M4 10h12M11.5 5.5 16 10l-4.5 4.5");
    pub const AUDIT: Self = Self("M5 2.5h10v15H5zM8 6.5h4M8 10h4M8 13.5h2");
    pub const BELL: Self = Self("M3.5 14h13L15 11.5V8A5 5 0 0 0 5 8v3.5zM8.5 17h3");
    pub const BLOCKED: Self = ringed!("M4.8 4.8l10.4 10.4");
    pub const BOARD: Self = Self("M3 3h14v14H3zM7.5 6.5v7M12.5 6.5v3.5");
    pub const BOLT: Self = Self("M11 2.5 4.5 11H9.5L9 17.5 15.5 9H10.5z");
    pub const CHECK: Self = Self("M4.5 10.5l3.5 3.5 7.5-8");
    pub const CLOCK: Self = ringed!("M10 6v4l2.5 2");
    pub const CLOSE: Self = Self("M5 5l10 10M15 5 5 15");
    pub const COPY: Self = Self("M7.5 7.5h9v9h-9zM12.5 4.5v-1h-9v9h1");
    pub const DONE: Self = ringed!("M6.8 10.3l2.2 2.2 4.2-4.7");
    pub const DOWN: Self = Self("M5 7.5l5 5 5-5");
    pub const DOWNLOAD: Self = Self("M10 3v9.5M6 9l4 4 4-4M3.5 16.5h13");
    pub const EDIT: Self = Self("M3.5 16.5l1-4L13 4l3 3-8.5 8.5zM11.5 5.5l3 3");
    pub const INBOX: Self = Self("M2.5 11 5 4h10l2.5 7v5h-15zM2.5 11H7l1 2h4l1-2h4.5");
    pub const INFO: Self = ringed!("M10 9.5v4M10 6.5v.1");
    pub const KEY: Self = Self("M6.5 10a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7zM9 11l7.5-7.5M14 6l2.5 2.5");
    pub const LEFT: Self = Self("M12.5 5l-5 5 5 5");
    pub const LOCK: Self = Self("M4.5 9h11v8h-11zM7 9V6a3 3 0 0 1 6 0v3");
    pub const MENU: Self = Self("M3 5h14M3 10h14M3 15h14");
    pub const MOON: Self = Self("M16.5 12A7 7 0 1 1 8 3.5a6.2 6.2 0 0 0 8.5 8.5z");
    pub const NOTE: Self = Self("M3 4h14v9.5H9.5L6 16.5v-3H3zM6.5 7.5h7M6.5 10.3h4");
    pub const PAUSE: Self = Self("M7 4.5v11M13 4.5v11");
    pub const PLAY: Self = Self("M6 4l10 6-10 6z");
    pub const PLUG: Self = Self("M7.5 2.5v4M12.5 2.5v4M5 6.5h10V9a5 5 0 0 1-10 0zM10 14v3.5");
    pub const PLUS: Self = Self("M10 4v12M4 10h12");
    pub const REFRESH: Self = Self("M16.5 10a6.5 6.5 0 1 1-2-4.7l2 2M16.5 3.3v4h-4");
    pub const REPLAY: Self = Self("M7.5 4 4 7.5 7.5 11M4 7.5h8a4.25 4.25 0 0 1 0 8.5H8");
    pub const RIGHT: Self = Self("M7.5 5l5 5-5 5");
    pub const SCREEN: Self = Self("M2.5 4h15v9.5h-15zM7 17h6M10 13.5V17");
    pub const SEARCH: Self = Self("M9 3.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11zM13 13l4 4");
    pub const SHIELD: Self = Self("M10 2.5 16 5v5c0 3.5-2.5 6-6 7.5C6.5 16 4 13.5 4 10V5z");
    pub const SIGN_OUT: Self = Self("M8 3.5H4v13h4M8.5 10H17M14 7l3 3-3 3");
    pub const SLIDERS: Self = Self("M3 6h7M13 6h4M13 4v4M3 14h4M10 14h7M7 12v4");
    pub const SUN: Self = Self(
        "M10 7a3 3 0 1 0 0 6 3 3 0 0 0 0-6zM10 2v2M10 16v2M2 10h2M16 10h2M4.3 4.3l1.4 1.4M14.3 14.3l1.4 1.4\
         M4.3 15.7l1.4-1.4M14.3 5.7l1.4-1.4",
    );
    pub const TRASH: Self = Self("M3.5 5.5h13M8 5.5V3h4v2.5M5 5.5 6 17h8l1-11.5");
    pub const UP: Self = Self("M5 12.5l5-5 5 5");
    pub const USER: Self =
        Self("M10 3a3.25 3.25 0 1 0 0 6.5A3.25 3.25 0 0 0 10 3zM3.5 17c.8-3 3-4.5 6.5-4.5s5.7 1.5 6.5 4.5");
    pub const VAULT: Self = Self("M2.5 3.5h15v4h-15zM4 7.5v9h12v-9M8 11h4");
    pub const WARNING: Self = Self("M10 3l8 13.5H2zM10 8.5v3M10 14v.1");

    pub fn view(self) -> AnyView {
        view! {
            <svg class="icon" viewBox="0 0 20 20" aria-hidden="true">
                <path d=self.0 />
            </svg>
        }
        .into_any()
    }
}
