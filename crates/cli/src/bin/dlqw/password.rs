//! Passwords come from a prompt or from standard input, because arguments are visible to every user of the machine.

use std::io::{self, BufRead, IsTerminal, Read};

use anyhow::{Context, Result, ensure};
use clap::Args;

const LONGEST: u64 = 4096;

#[derive(Args)]
pub struct PasswordSource {
    /// Read the password from a line of standard input, instead of asking for it
    #[arg(long)]
    pub password_stdin: bool,
}

impl PasswordSource {
    /// `name` is what to ask for, such as "password". Each call takes the next line.
    pub fn read(&self, name: &str) -> Result<String> {
        if !self.password_stdin {
            ensure!(can_ask(), "there is no terminal to ask for the {name}; give it with --password-stdin");
            return rpassword::prompt_password(format!("Enter the {name}: ")).context("cannot read from the terminal");
        }
        let mut line = String::new();
        let length = io::stdin().lock().take(LONGEST).read_line(&mut line).context("cannot read standard input")?;
        ensure!((length as u64) < LONGEST, "the {name} on standard input is longer than {LONGEST} bytes");
        let password = line.trim_end_matches(['\r', '\n']);
        ensure!(!password.is_empty(), "standard input holds no {name}");
        Ok(password.into())
    }

    /// A person types it twice.
    pub fn read_new(&self) -> Result<String> {
        let password = self.read("new password")?;
        ensure!(self.password_stdin || self.read("same password again")? == password, "the two passwords differ");
        Ok(password)
    }
}

/// Asked for at a terminal, and otherwise the next line of standard input.
pub fn secret(name: &str) -> Result<String> {
    PasswordSource { password_stdin: !can_ask() }.read(name)
}

pub fn can_ask() -> bool {
    io::stdin().is_terminal()
}
