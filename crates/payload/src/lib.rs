//! Reads what a message says about itself and its failure. Nothing here does I/O.

pub mod death;
mod masked;

pub use masked::{LARGEST_SHOWN_BODY, MaskedMessage};
