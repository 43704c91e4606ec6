//! The parts that pages are made of.

mod button;
mod dialog;
mod form;
mod icon;
mod json;
mod keyboard;
mod layout;
mod notice;
mod time;
mod toast;

pub use button::*;
pub use dialog::*;
pub use form::*;
pub use icon::*;
pub use json::*;
pub use keyboard::*;
pub use layout::*;
pub use notice::*;
pub use time::*;
pub use toast::*;
