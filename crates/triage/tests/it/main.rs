//! The engine through its public interface.

mod contrast;
mod fixture;
mod language;
mod limits;
mod properties;
mod regroup;
mod search;
mod snapshot;
