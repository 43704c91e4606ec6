//! What a release build is made of.

/// Cargo unifies features over the selected packages, so one selection for all commands compiles each dependency once.
pub const PACKAGES: &str = "-p dlqw-cli -p dlqw-server -p dlqw-worker -p dlqw-lab";
pub const PRODUCT: [&str; 3] = ["dlqw", "dlqw-server", "dlqw-worker"];
