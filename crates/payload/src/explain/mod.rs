//! The parts of a cause. All of them are made from masked text.

mod error_pattern;
mod exception;
mod frame;
mod shape;
mod vocabulary;

pub(crate) use error_pattern::error_pattern;
pub(crate) use exception::Exception;
pub(crate) use frame::top_application_frame;
pub(crate) use shape::body_shape;

/// No part of a cause is longer, in bytes.
pub(crate) const LONGEST_PART: usize = 240;

pub(crate) fn cut(text: &str, longest: usize) -> &str {
    &text[..text.floor_char_boundary(longest)]
}
