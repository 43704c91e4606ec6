//! Reads what a message says about itself and its failure. Nothing here does I/O.

pub mod death;
mod framework;
mod masked;
mod reader;
pub mod replay;

pub use framework::{Framework, NamedQueue, queue_by_name};
pub use masked::{MaskedMessage, MaskedView};
pub use reader::{LARGEST_SHOWN_BODY, Reader, Revealed, preview, reveal};
