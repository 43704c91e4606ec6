//! The one search and grouping engine: a masked snapshot of a source, in memory. Nothing here does I/O.
//!
//! An [`Intake`] is the only way into a [`Snapshot`], and it masks each message first. No query can tell anything
//! about a masked value, because the snapshot never held it.

mod census;
mod export;
mod field;
mod fill;
mod freeze;
mod intake;
mod page;
pub mod raw;
mod recent;
mod regroup;
mod sample;
mod search;
mod select;
mod snapshot;
mod store;
mod summary;
mod text;

pub use export::{csv_heading, write_csv_row, write_json_line};
pub use intake::Intake;
pub use regroup::{Categories, Categorized, Category};
pub use snapshot::Snapshot;
