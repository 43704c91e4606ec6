//! `dump-dlq`: from a broker straight into a file, with ServiceBusToolset's flags and format.

mod file;
mod origin;
mod pass;
mod picker;
mod record;

use std::{path::PathBuf, time::Instant};

use anyhow::{Result, anyhow};
use clap::Args;
use dlqw_domain::{DateTime, text::counted};
use dlqw_triage::Categories;
use serde_json::json;

use self::{
    file::{DumpFile, Spool},
    origin::Origin,
    pass::Interruption,
    record::Record,
};
use crate::{
    output::{Output, note},
    values::{show_time, time},
};

#[derive(Args)]
#[command(after_help = "Examples:
  dlqw dump-dlq -n shop.servicebus.windows.net -q orders -o orders.json
  dlqw dump-dlq -n shop -t events -s billing --before 2027-01-04T15:30:00Z --dry-run
  dlqw dump-dlq -n shop -q orders -o some.json -i --categorize-by '#DeadLetterReason,$error.code' --merge-similar
  dlqw dump-dlq --amqp amqp://kim@rabbit/shop --management http://rabbit:15672 -q orders.dlq -o orders.json")]
pub struct Dump {
    #[command(flatten)]
    origin: Origin,
    /// The JSON file to write. It is not masked, and only you can read it
    #[arg(long, short, value_name = "FILE", required_unless_present = "dry_run")]
    output: Option<PathBuf>,
    /// Only messages enqueued before this ISO 8601 time, in UTC unless it says otherwise
    #[arg(long, value_name = "TIME", value_parser = time)]
    before: Option<DateTime>,
    /// Print the count, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// List the messages by category, and ask which to dump
    #[arg(long, short, conflicts_with = "json")]
    interactive: bool,
    /// For --interactive: #Name is a system or application property, and $A.B a path in the body
    #[arg(long, value_name = "FIELDS", value_delimiter = ',', default_value = "#Subject,#DeadLetterReason")]
    categorize_by: Vec<String>,
    /// For --interactive: merge categories that share half of their words
    #[arg(long)]
    merge_similar: bool,
    /// Say what is being done, on standard error
    #[arg(long, short)]
    verbose: bool,
}

impl Dump {
    pub async fn run(self, output: Output) -> Result<()> {
        let mut categories = Categories::new(&self.categorize_by).map_err(|why| anyhow!("--categorize-by: {why}"))?;
        let source = self.origin.resolve()?;
        let (interruption, started) = (Interruption::listen()?, Instant::now());
        let path = self.output.as_deref().filter(|_| !self.dry_run);
        let mut file = path.map(DumpFile::begin).transpose()?;
        let mut spool = file.as_ref().filter(|_| self.interactive).map(Spool::beside).transpose()?;
        let tell = |text: String| _ = self.verbose.then(|| note(&text));

        tell(format!("Reading {} at {}.", source.path, source.place));
        let pass = interruption.unless_interrupted(source.open()).await??;
        let (mut read, mut count, mut undated) = (0, 0, 0);
        if file.is_none() && self.before.is_none() && !self.interactive && pass.depth() > 0 {
            count = pass.depth();
            pass.close().await?;
        } else {
            let reading = pass.each(&interruption, |message| {
                read += 1;
                let record = Record::of(message, read);
                undated += u64::from(record.enqueued_at.is_none());
                if self.before.is_some_and(|before| record.enqueued_at.is_none_or(|time| time >= before)) {
                    return Ok(());
                }
                count += 1;
                let variant =
                    self.interactive.then(|| categories.add(&record)).transpose().map_err(|why| anyhow!(why))?;
                match (spool.as_mut().zip(variant), &mut file) {
                    (Some((spool, variant)), _) => spool.push(variant, &record.to_json()),
                    (None, Some(file)) => file.push(&record.to_json()),
                    (None, None) => Ok(()),
                }
            });
            reading.await?;
            tell(format!("Read {} in {:.1} s.", counted(read, "message"), started.elapsed().as_secs_f64()));
        }
        if let Some(before) = self.before {
            tell(format!("Left out {} not enqueued before {}.", counted(read - count, "message"), show_time(before)));
            if undated > 0 {
                note(&format!("Left out {} without a time for --before to go by.", counted(undated, "message")));
            }
        }

        if self.interactive && count > 0 {
            let categories = categories.finish(self.merge_similar);
            let Some(picked) = picker::ask(&self.categorize_by, categories, output, &interruption).await? else {
                return output.show(&(), |page, ()| page.line("Nothing was dumped."));
            };
            count = picked.count;
            if let (Some(spool), Some(file)) = (spool, &mut file) {
                spool.copy_to(file, &picked.variants)?;
            }
        }
        interruption.check()?;
        file.map(DumpFile::finish).transpose()?;
        let (messages, shown) = (counted(count, "message"), path.map(|path| path.to_string_lossy()));
        output.show(&json!({"count": count, "file": shown}), |page, _| match &shown {
            Some(shown) => page.line(format!("Dumped {messages} to '{shown}'")),
            None => page.line(format!("[DRY RUN] Found {messages} in DLQ for {}", source.description)),
        })
    }
}
