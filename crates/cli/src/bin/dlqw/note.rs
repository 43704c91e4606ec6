use anyhow::Result;
use clap::Args;
use dlqw_api::{CauseRecord, NewNote};
use dlqw_cli::Client;
use dlqw_domain::cause::Fingerprint;

use crate::{output::Output, values::show_time};

#[derive(Args)]
#[command(after_help = "Examples:
  dlqw note shop orders.dlq
  dlqw note shop orders.dlq --cause 3f9a1c07be52d648 --text 'Mended in 4.2; safe to replay'")]
pub struct Note {
    connection: String,
    queue: String,
    /// The cause whose note to replace
    #[arg(long, value_name = "FINGERPRINT", requires = "text")]
    cause: Option<Fingerprint>,
    /// An empty one removes the note
    #[arg(long, requires = "cause")]
    text: Option<String>,
}

impl Note {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        if let Some((fingerprint, text)) = self.cause.zip(self.text) {
            client.set_note(&self.connection, &NewNote { queue: self.queue.clone(), fingerprint, text }).await?;
        }
        let row = |record: &CauseRecord| {
            let note = record.note.as_ref()?;
            Some([record.fingerprint.to_string(), show_time(note.at), note.by.clone(), note.text.replace('\n', " ")])
        };
        output.show(&client.cause_records(&self.connection, &self.queue).await?, |page, records| {
            page.table(&["CAUSE", "TIME", "WHO", "NOTE"], records.iter().filter_map(row), "No cause has a note.");
        })
    }
}
