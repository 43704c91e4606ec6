use std::os::unix::fs::chown;
use std::path::Path;

use anyhow::{Context, Result};
use nix::unistd::geteuid;
use tokio::process::Command;

use crate::supervisor::output_of;

const NOBODY: u32 = 65534;

/// A way to run a program that refuses to be root.
#[derive(Clone, Copy)]
pub enum Unprivileged {
    CurrentUser,
    /// The program sees another user id but keeps our access to files, even below a folder like `/root`.
    UserNamespace,
    /// For root in a container that allows no user namespaces.
    Nobody,
}

impl Unprivileged {
    /// Finds a way that can run `program`.
    pub async fn find_for(program: &Path) -> Result<Self> {
        if !geteuid().is_root() {
            return Ok(Self::CurrentUser);
        }
        let probe = async |way: Self| output_of("it", way.command(program).arg("--version")).await.map(|_| way);
        if let Ok(way) = probe(Self::UserNamespace).await {
            return Ok(way);
        }
        probe(Self::Nobody).await.with_context(|| {
            format!(
                "{} refuses root, and runs neither in a user namespace nor as `nobody`; \
                 use an ordinary account, or a checkout that every user can read",
                program.display()
            )
        })
    }

    pub fn command(self, program: &Path) -> Command {
        let mut command = Command::new(program);
        match self {
            Self::CurrentUser => {}
            Self::UserNamespace => {
                command = Command::new("unshare");
                command.arg("--user").arg(program);
            }
            Self::Nobody => _ = command.uid(NOBODY).gid(NOBODY),
        }
        command
    }

    /// Makes `path` the program's own.
    pub fn hand_over(self, path: &Path) -> Result<()> {
        if let Self::Nobody = self {
            chown(path, Some(NOBODY), Some(NOBODY))?;
        }
        Ok(())
    }
}
