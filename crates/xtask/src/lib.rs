//! Private services and their supervision, for the `./dev` commands and for the programs of `crates/lab`.

pub mod paths;
pub mod release;
pub mod secret;
pub mod services;
pub mod shell;
pub mod state_dir;
pub mod supervisor;

use std::fmt::Display;
use std::io::{self, Write};

pub fn progress(step: impl Display) {
    // Unlike `eprintln!`, this does not panic halfway through a shutdown when Ctrl-C has also ended `tee`.
    let _ = writeln!(io::stderr(), "==> {step}");
}
