//! Reads what a message says about itself and its failure. Nothing here does I/O.

mod body;
pub mod death;
pub mod edit;
mod envelope;
mod explain;
mod framework;
mod json;
mod masked;
mod php;
mod reader;
pub mod replay;

pub use body::LARGEST_SHOWN_BODY;
pub use framework::{Framework, NamedQueue, queue_by_name};
pub use masked::{MaskedMessage, MaskedView};
pub use reader::{Reader, Revealed, preview, reveal};
