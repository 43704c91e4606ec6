//! The parts that pages are made of.

mod button;
mod dialog;
mod filter;
mod form;
mod icon;
mod json;
mod keyboard;
mod layout;
mod notice;
mod options;
mod time;
mod toast;
mod virtual_list;

pub use button::*;
pub use dialog::*;
pub use filter::*;
pub use form::*;
pub use icon::*;
pub use json::*;
pub use keyboard::*;
pub use layout::*;
pub use notice::*;
pub use options::*;
pub use time::*;
pub use toast::*;
pub use virtual_list::*;
