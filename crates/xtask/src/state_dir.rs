use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::paths::Paths;
use crate::supervisor::Supervisor;

/// A folder under `.dev` for one command's data and logs. It stays locked until the command's services have stopped.
#[derive(Clone)]
pub struct StateDir {
    pub data: PathBuf,
    pub logs: PathBuf,
}

impl StateDir {
    /// The folder of `./dev <command>`, whose data outlives the run.
    pub fn kept(supervisor: &mut Supervisor, paths: &Paths, command: &str) -> Result<Self> {
        let folder = paths.dev.join(command);
        lock_or_name_holder(supervisor, &folder, command)?;
        Self::create(&folder)
    }

    /// The emptied folder of `./dev <command>`. Only its logs outlive the run.
    pub fn fresh(supervisor: &mut Supervisor, paths: &Paths, command: &str) -> Result<Self> {
        let folder = paths.dev.join(command);
        lock_or_name_holder(supervisor, &folder, command)?;
        Self::recreate(supervisor, &folder)
    }

    /// Like [`Self::fresh`], but runs at the same time get a numbered folder each.
    pub fn fresh_numbered(supervisor: &mut Supervisor, paths: &Paths, command: &str) -> Result<Self> {
        let mut folder = paths.dev.join(command);
        let mut number = 1;
        while !try_lock(supervisor, &folder)? {
            number += 1;
            folder = paths.dev.join(format!("{command}-{number}"));
        }
        Self::recreate(supervisor, &folder)
    }

    fn recreate(supervisor: &mut Supervisor, folder: &Path) -> Result<Self> {
        for stale in [folder.join("data"), folder.join("logs")] {
            if let Err(error) = fs::remove_dir_all(&stale)
                && error.kind() != ErrorKind::NotFound
            {
                return Err(error).with_context(|| format!("could not remove {}", stale.display()));
            }
        }
        let state = Self::create(folder)?;
        let data = state.data.clone();
        supervisor.after_stop(move || drop(fs::remove_dir_all(data)));
        Ok(state)
    }

    fn create(folder: &Path) -> Result<Self> {
        let state = Self { data: folder.join("data"), logs: folder.join("logs") };
        fs::create_dir_all(&state.data)?;
        fs::create_dir_all(&state.logs)?;
        Ok(state)
    }

    pub fn log(&self, service: &str) -> PathBuf {
        self.logs.join(format!("{service}.log"))
    }
}

fn lock_or_name_holder(supervisor: &mut Supervisor, folder: &Path, command: &str) -> Result<()> {
    if !try_lock(supervisor, folder)? {
        let pid = fs::read_to_string(folder.join("lock"))?;
        bail!("./dev {command} is already running in this checkout, as process {pid}; use that one, or stop it first");
    }
    Ok(())
}

fn try_lock(supervisor: &mut Supervisor, folder: &Path) -> Result<bool> {
    fs::create_dir_all(folder).with_context(|| format!("could not create {}", folder.display()))?;
    let path = folder.join("lock");
    let lock: File = OpenOptions::new().append(true).create(true).open(&path)?;
    match lock.try_lock() {
        Ok(()) => {
            fs::write(path, std::process::id().to_string())?;
            supervisor.after_stop(move || drop(lock));
            Ok(true)
        }
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("could not lock {}", path.display())),
    }
}
