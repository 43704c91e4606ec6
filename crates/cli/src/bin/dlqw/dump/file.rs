//! The dump's file, which has a hidden name and only its owner's permissions until it is whole.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write},
    path::{Path, PathBuf},
    sync::mpsc::{self, RecvTimeoutError},
    thread::{self, JoinHandle},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

const BUFFER_BYTES: usize = 256 << 10;
const BETWEEN_SYNCS: Duration = Duration::from_millis(100);

/// Dropping it leaves nothing behind.
pub struct DumpFile {
    path: PathBuf,
    writer: BufWriter<NamedTempFile>,
    is_empty: bool,
    syncer: Syncer,
}

/// Moves what has been written to the disk meanwhile, so that little is left to wait for at the end.
struct Syncer {
    running: mpsc::Sender<()>,
    thread: JoinHandle<io::Result<()>>,
}

impl Syncer {
    fn start(file: File) -> Self {
        let (running, ended) = mpsc::channel();
        let thread = thread::spawn(move || {
            while ended.recv_timeout(BETWEEN_SYNCS) == Err(RecvTimeoutError::Timeout) {
                file.sync_data()?;
            }
            Ok(())
        });
        Self { running, thread }
    }

    fn stop(self) -> io::Result<()> {
        drop(self.running);
        self.thread.join().expect("syncing does not panic")
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl DumpFile {
    pub fn begin(path: &Path) -> Result<Self> {
        // The finished file takes the place of whatever has the name, which must not be a device or a link.
        let is_file = fs::symlink_metadata(path).map_or(!path.to_string_lossy().ends_with('/'), |it| it.is_file());
        ensure!(
            is_file,
            "--output: expected the path of a file, but {} is a folder, a link or a device",
            path.display()
        );
        let file = tempfile::Builder::new().prefix(".dlqw-dump-").tempfile_in(folder_of(path));
        let file = file.map_err(|error| anyhow::anyhow!("cannot create {}: {}", path.display(), error.kind()))?;
        let syncer = Syncer::start(file.as_file().try_clone()?);
        Ok(Self { path: path.into(), syncer, writer: BufWriter::with_capacity(BUFFER_BYTES, file), is_empty: true })
    }

    pub fn push(&mut self, element: &[u8]) -> Result<()> {
        let before = if std::mem::take(&mut self.is_empty) { b"[" } else { b"," };
        let written = self.writer.write_all(before).and_then(|()| self.writer.write_all(element));
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }

    pub fn finish(self) -> Result<()> {
        let Self { path, mut writer, is_empty, syncer } = self;
        let finish = || {
            writer.write_all(if is_empty { b"[]\n" } else { b"\n]\n" })?;
            let file = writer.into_inner().map_err(|error| error.into_error())?;
            syncer.stop()?;
            file.as_file().sync_all()?;
            file.persist(&path).map(drop).map_err(|failure| failure.error)
        };
        finish().with_context(|| format!("cannot write {}", path.display()))
    }
}

/// Keeps every message, in a file without a name, while the user picks. So one read serves the table and the dump.
pub struct Spool(BufWriter<File>);

impl Spool {
    pub fn beside(file: &DumpFile) -> Result<Self> {
        Ok(Self(BufWriter::with_capacity(BUFFER_BYTES, tempfile::tempfile_in(folder_of(&file.path))?)))
    }

    pub fn push(&mut self, variant: u32, element: &[u8]) -> Result<()> {
        let parts = [&variant.to_le_bytes()[..], &element.len().to_le_bytes(), element];
        parts.iter().try_for_each(|part| self.0.write_all(part)).context("cannot write beside the output file")
    }

    pub fn copy_to(self, file: &mut DumpFile, wanted: &HashSet<u32>) -> Result<()> {
        let mut spooled = BufReader::with_capacity(BUFFER_BYTES, self.0.into_inner()?);
        spooled.rewind()?;
        let (mut variant, mut length, mut element) = ([0; 4], [0; size_of::<usize>()], Vec::new());
        while !spooled.fill_buf()?.is_empty() {
            spooled.read_exact(&mut variant)?;
            spooled.read_exact(&mut length)?;
            element.resize(usize::from_le_bytes(length), 0);
            spooled.read_exact(&mut element)?;
            if wanted.contains(&u32::from_le_bytes(variant)) {
                file.push(&element)?;
            }
        }
        Ok(())
    }
}
