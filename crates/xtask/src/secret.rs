//! Generated passwords and keys, and the files that keep them.

use std::fs::{self, OpenOptions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};

/// Hexadecimal, so that it needs no escaping in a URL, a shell or a configuration file.
pub fn password() -> String {
    // A leading letter keeps configuration parsers from reading it as a number.
    random_bytes::<12>().iter().fold("p".to_owned(), |text, byte| format!("{text}{byte:02x}"))
}

pub fn master_key() -> String {
    BASE64_STANDARD.encode(random_bytes::<32>())
}

/// Reads the secret in `path`, generating it on first use.
pub fn kept_in(path: &Path, generate: fn() -> String) -> Result<String> {
    match fs::read_to_string(path) {
        Ok(secret) => Ok(secret.trim().to_owned()),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let secret = generate();
            write_private(path, &secret)?;
            Ok(secret)
        }
        Err(error) => Err(error).with_context(|| format!("could not read {}", path.display())),
    }
}

/// Writes a file that only its owner can read, and that nobody sees half written.
pub fn write_private(path: &Path, contents: &str) -> Result<()> {
    let partial = path.with_added_extension("part");
    let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&partial);
    file.and_then(|mut file| file.write_all(contents.as_bytes()).and_then(|()| file.sync_all()))
        .and_then(|()| fs::rename(&partial, path))
        .with_context(|| format!("could not write {}", path.display()))
}

fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has a random source");
    bytes
}
