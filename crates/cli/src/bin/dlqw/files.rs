use std::{
    fs::{self, File},
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use dlqw_api::ExportFormat;
use dlqw_cli::{Client, Download};
use dlqw_domain::text::counted;
use serde_json::json;

use crate::{
    inspect::note_caveats,
    output::{Output, print},
    progress::Progress,
    source::{Filters, Source},
    values::word,
};

#[derive(Args)]
#[command(after_help = "Examples:
  dlqw export shop orders.dlq --cause 3f9a1c07be52d648 --format csv --output failures.csv
  dlqw export shop orders.dlq --vault --format raw | gzip > parked.jsonl.gz")]
pub struct Export {
    #[command(flatten)]
    source: Source,
    /// json or csv, both masked; or raw, which keeps every byte and can be imported (admin)
    #[arg(long, default_value = "json", value_parser = word(ExportFormat::ALL))]
    format: ExportFormat,
    /// A new file, which only you can read. Without it, standard output must be a pipe or a file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    filters: Filters,
}

impl Export {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        check_destination(self.output.as_deref(), "messages")?;
        let selection = self.filters.selection_without_listing()?;
        let inspection = self.source.read(client).await?;
        let summary = self.filters.checked(output, client.summary(&inspection.id, &selection).await)?;
        note_caveats(&inspection, &summary);
        let export = dlqw_api::Export { format: self.format, selection };
        save(client.export(&inspection.id, &export), self.output.as_deref()).await?;
        let Some(path) = self.output else { return Ok(()) };
        output.show(&json!({"file": path.to_string_lossy(), "matched": summary.matched}), |page, _| {
            page.line(format!("Exported {} to {}.", counted(summary.matched, "message"), path.display()));
        })
    }
}

/// An export's text is not escaped for a terminal.
pub fn check_destination(path: Option<&Path>, for_reading: &str) -> Result<()> {
    let is_redirected = path.is_some() || !io::stdout().is_terminal();
    ensure!(is_redirected, "give --output FILE or redirect the export; plain `dlqw {for_reading}` is for reading");
    Ok(())
}

/// Into a new file, or else to standard output.
pub async fn save(start: impl Future<Output = dlqw_cli::Result<Download>>, path: Option<&Path>) -> Result<()> {
    let drain = async |write: &mut dyn FnMut(&[u8]) -> Result<()>| {
        let (_progress, mut download) = (Progress::new("Exporting"), start.await?);
        while let Some(piece) = download.piece().await.context("the export was cut short")? {
            write(&piece)?;
        }
        Ok(())
    };
    let Some(path) = path else { return drain(&mut print).await };
    let mut file = create_private(path).with_context(|| format!("cannot create {}", path.display()))?;
    // Part of an export must not pass for the whole.
    drain(&mut |piece| Ok(file.write_all(piece)?)).await.inspect_err(|_| _ = fs::remove_file(path))
}

fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}

#[derive(Args)]
#[command(after_help = "Example:\n  dlqw import shop orders.dlq parked.jsonl")]
pub struct Import {
    connection: String,
    /// The queue under which the vault lists them
    queue: String,
    /// A file from `dlqw export --format raw`
    file: PathBuf,
}

impl Import {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let Self { connection, queue, file: path } = self;
        ensure!(!path.is_dir(), "{} is a folder", path.display());
        let file = tokio::fs::File::open(&path).await.with_context(|| format!("cannot read {}", path.display()))?;
        let progress = Progress::new("Importing");
        let imported = client.import(&connection, &queue, file).await?;
        drop(progress);
        output.show(&imported, |page, it| page.line(format!("Parked {} in the vault.", counted(it.count, "message"))))
    }
}
