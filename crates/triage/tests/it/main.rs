//! The engine through its public interface.

mod contrast;
mod export;
mod fixture;
mod language;
mod limits;
mod properties;
mod raw;
mod regroup;
mod search;
mod snapshot;
