use anyhow::Result;
use clap::Args;
use dlqw_api::{Contrast, GroupQuery, Grouping, Inspection, InspectionState, MessageQuery, MessageView, Summary};
use dlqw_cli::Client;
use dlqw_domain::{
    id::InspectionId,
    selection::Selection,
    text::{counted, thousands},
};
use serde::Serialize;

use crate::{
    output::{Output, Page, json_lines, note, or_dash},
    source::{Filters, Source, place},
    values::{number, show_time, sparkline},
};

const MESSAGES_A_REQUEST: u32 = 1000;

#[derive(Args)]
#[command(after_help = "With a selection, it also says what sets that apart from the rest of the queue.

Examples:
  dlqw inspect shop orders.dlq
  dlqw inspect shop orders.dlq --reuse --cause 3f9a1c07be52d648
  dlqw inspect shop orders.dlq --search '$amount >= 100' --group-by '$currency'
  dlqw inspect shop orders.dlq --group-by '#x-error' --merge-similar")]
pub struct Inspect {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    inspection: Inspection,
    #[serde(flatten)]
    summary: Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    grouping: Option<Grouping>,
    #[serde(skip_serializing_if = "Option::is_none")]
    contrast: Option<Contrast>,
}

impl Inspect {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let Self { source, filters } = self;
        let selection = filters.selection();
        let inspection = source.read(client).await?;
        let summary = filters.checked(output, client.summary(&inspection.id, &selection).await)?;
        let mut report = Report { inspection, summary, grouping: None, contrast: None };
        if selection != Selection::default() {
            report.contrast = Some(client.contrast(&report.inspection.id, &selection).await?);
        }
        if !filters.group_by.is_empty() {
            let query = GroupQuery { selection, by: filters.group_by.clone(), merge_similar: filters.merge_similar };
            report.grouping = Some(client.groups(&report.inspection.id, &query).await?);
        }
        output.show(&report, |page, report| describe(page, report, &filters.group_by))
    }
}

fn describe(page: &mut Page, report: &Report, group_by: &[String]) {
    let Report { inspection, summary, grouping, contrast } = report;
    let Inspection { id, connection, queue, shelf, .. } = inspection;
    let queue = place(queue, *shelf);
    page.line(format!(
        "{queue} on {connection}: {}, {} matched ({id})",
        extent(inspection),
        thousands(summary.matched)
    ));
    for caveat in caveats(inspection, summary) {
        page.line(caveat);
    }
    page.gap();
    match grouping {
        Some(grouping) => describe_groups(page, grouping, group_by),
        None => describe_causes(page, summary),
    }
    if let Some(contrast) = contrast.as_ref().filter(|contrast| !contrast.distinctions.is_empty()) {
        page.gap();
        page.line(if contrast.sampled { "What sets them apart, in a sample:" } else { "What sets them apart:" });
        for distinction in &contrast.distinctions {
            page.line(format!("  {distinction}"));
        }
    }
}

fn extent(inspection: &Inspection) -> String {
    match inspection.state {
        InspectionState::Partial => {
            format!(
                "read only the first {} of {}",
                thousands(inspection.read),
                or_dash(inspection.depth.map(thousands))
            )
        }
        _ => format!("read {}", counted(inspection.read, "message")),
    }
}

fn caveats(inspection: &Inspection, summary: &Summary) -> Vec<String> {
    let mut caveats = inspection.notes.clone();
    if inspection.departed > 0 {
        caveats.push(format!("Not shown: {} that a plan has since taken.", counted(inspection.departed, "message")));
    }
    if summary.unsearched > 0 {
        caveats.push(format!("The search could not see the whole body of {}.", counted(summary.unsearched, "message")));
    }
    caveats
}

/// For a command whose standard output holds only messages.
pub fn note_caveats(inspection: &Inspection, summary: &Summary) {
    if inspection.state == InspectionState::Partial {
        note(&format!("A partial view: {}.", extent(inspection)));
    }
    caveats(inspection, summary).iter().for_each(|caveat| note(caveat));
}

fn describe_causes(page: &mut Page, summary: &Summary) {
    let rows = summary.causes.iter().map(|cause| {
        let (count, last) = (thousands(cause.count), or_dash(cause.last_failed_at.map(show_time)));
        let (origin, trend) = (or_dash(cause.origin.as_ref()), sparkline(&cause.histogram));
        [cause.fingerprint.to_string(), count, origin, last, trend, cause.title.clone()]
    });
    page.table(&["FINGERPRINT", ">COUNT", "ORIGIN", "LAST FAILED", "TREND", "CAUSE"], rows, "No messages.");
    describe_unlisted(page, summary.cause_count, summary.causes.len(), "smaller cause");
}

fn describe_groups(page: &mut Page, grouping: &Grouping, by: &[String]) {
    let headings: Vec<_> = ["KEY", ">COUNT", "TREND"].into_iter().chain(by.iter().map(String::as_str)).collect();
    let rows = grouping.groups.iter().map(|group| {
        [group.key.clone(), thousands(group.count), sparkline(&group.histogram)].into_iter().chain(group.values.clone())
    });
    page.table(&headings, rows, "No messages.");
    describe_unlisted(page, grouping.group_count, grouping.groups.len(), "smaller group");
}

fn describe_unlisted(page: &mut Page, all: u64, listed: usize, noun: &str) {
    if all > listed as u64 {
        page.line(format!("Not listed: {}.", counted(all - listed as u64, noun)));
    }
}

#[derive(Args)]
#[command(after_help = "Examples:
  dlqw messages shop orders.dlq --search ORD-1042
  dlqw messages shop orders.dlq --cause 3f9a1c07be52d648 --first 5 | jq .body")]
pub struct Messages {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    filters: Filters,
}

/// A position means something only in its own inspection.
#[derive(Serialize)]
struct Line<'a> {
    inspection: &'a InspectionId,
    #[serde(flatten)]
    message: &'a MessageView,
}

impl Messages {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let selection = self.filters.selection_without_listing()?;
        let inspection = self.source.read(client).await?;
        let summary = self.filters.checked(output, client.summary(&inspection.id, &selection).await)?;
        note_caveats(&inspection, &summary);

        let mut query = MessageQuery { selection, offset: 0, limit: Some(MESSAGES_A_REQUEST), with_content: true };
        while u64::from(query.offset) < summary.matched {
            let page = client.messages(&inspection.id, &query).await?;
            // Pages are counted by offset, so going on would skip or repeat messages without a word.
            let is_steady = page.matched == summary.matched && !page.messages.is_empty();
            anyhow::ensure!(is_steady, "the matches changed while they were being listed; run the command again");
            json_lines(page.messages.iter().map(|message| Line { inspection: &inspection.id, message }))?;
            query.offset += page.messages.len() as u32;
        }
        Ok(())
    }
}

#[derive(Args)]
#[command(after_help = "Each line of `dlqw messages` names its inspection and position.

Example:
  dlqw reveal ins_7h2k9m4qx0za 17")]
pub struct Reveal {
    inspection: InspectionId,
    #[arg(value_parser = number::<u32>)]
    position: u32,
}

impl Reveal {
    pub async fn run(self, client: &Client) -> Result<()> {
        json_lines([client.reveal(&self.inspection, self.position).await?])
    }
}
