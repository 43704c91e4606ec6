use anyhow::Result;
use clap::{Args, Subcommand};
use dlqw_api::{NewRule, Rule, RulePreview};
use dlqw_cli::Client;
use dlqw_domain::{
    id::RuleId,
    rule::RuleSettings,
    text::{counted, duration, thousands},
};
use serde_json::json;

use crate::{
    output::{Output, Page},
    progress::Progress,
    source::not_blank,
    values::number,
};

#[derive(Subcommand)]
pub enum Command {
    /// Say what a rule would do to the queue as it is, and do nothing
    #[command(after_help = "Example:\n  dlqw rule preview shop orders.dlq --filter 'error ~ timeout'")]
    Preview(Box<Draft>),
    /// Start a rule. It also acts on what is in the queue now, so preview it first
    #[command(after_help = "Example:\n  dlqw rule add shop orders.dlq --retries 3 --backoff 30 --pause-queue orders")]
    Add(Box<Draft>),
    /// List the rules and what they have done
    List,
    /// Hold a rule
    Pause { id: RuleId },
    /// Let a rule work again
    Resume { id: RuleId },
    /// Remove a rule, and park what it had waiting
    #[command(alias = "delete")]
    Remove { id: RuleId },
}

#[derive(Args)]
pub struct Draft {
    connection: String,
    queue: String,
    /// How often each message is retried; 0 parks everything
    #[arg(long, value_name = "N", value_parser = number::<u32>, default_value_t = RuleSettings::default().retries)]
    retries: u32,
    /// The wait before the first retry; it doubles with each
    #[arg(long, value_name = "SECONDS", value_parser = number::<u32>)]
    #[arg(default_value_t = RuleSettings::default().backoff_seconds)]
    backoff: u32,
    /// Retry to this exchange, instead of to the queue that failed each message
    #[arg(long)]
    exchange: Option<String>,
    /// Send no retries while this queue is deeper than --pause-above
    #[arg(long, value_name = "QUEUE")]
    pause_queue: Option<String>,
    #[arg(long, value_name = "N", value_parser = number::<u32>, requires = "pause_queue")]
    #[arg(default_value_t = RuleSettings::default().pause_above)]
    pause_above: u32,
    /// Park a message whose body is not valid JSON
    #[arg(long)]
    require_json: bool,
    /// Park a message that has this header
    #[arg(long, value_name = "NAME")]
    skip_header: Option<String>,
    /// Park a message that this search does not match
    #[arg(long, value_name = "SEARCH", value_parser = not_blank, allow_hyphen_values = true)]
    filter: Option<String>,
    /// Counts attempts for consumers that drop headers, where there is no message_id
    #[arg(long, value_name = "PATH", default_value_t = RuleSettings::default().id_path)]
    id_path: String,
}

impl From<Draft> for NewRule {
    fn from(draft: Draft) -> Self {
        let settings = RuleSettings {
            retries: draft.retries,
            backoff_seconds: draft.backoff,
            exchange: draft.exchange,
            pause_queue: draft.pause_queue,
            pause_above: draft.pause_above,
            require_json: draft.require_json,
            skip_header: draft.skip_header,
            filter: draft.filter,
            id_path: draft.id_path,
        };
        Self { connection: draft.connection, queue: draft.queue, settings }
    }
}

impl Command {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        let rule = match self {
            Self::Preview(draft) => return output.show(&preview(client, *draft).await?, describe_preview),
            Self::List => return output.show(&client.rules().await?, |page, rules| describe(page, rules)),
            Self::Remove { id } => {
                client.remove_rule(&id).await?;
                return output.show(&json!({"removed": id}), |page, _| page.line(format!("Removed {id}.")));
            }
            Self::Add(draft) => client.create_rule(&(*draft).into()).await?,
            Self::Pause { id } => client.pause_rule(&id, true).await?,
            Self::Resume { id } => client.pause_rule(&id, false).await?,
        };
        output.show(&rule, |page, rule| describe(page, std::slice::from_ref(rule)))
    }
}

async fn preview(client: &Client, draft: Draft) -> Result<RulePreview> {
    let _progress = Progress::new("Reading");
    Ok(client.preview_rule(&draft.into()).await?)
}

fn describe_preview(page: &mut Page, preview: &RulePreview) {
    page.line(format!("Read {} of {}.", thousands(preview.read), counted(preview.depth, "message")));
    let parked = preview.parked.iter().map(|it| (it.count, format!("park: {}", it.reason.as_str().replace('_', " "))));
    let others = [(preview.retried, "retry".into()), (preview.planned, "leave to their plan".into())];
    let rows = others.into_iter().chain(parked).filter(|(count, _)| *count > 0);
    page.table(&[">COUNT", "IT WOULD"], rows.map(|(count, fate)| [thousands(count), fate]), "It would do nothing now.");
}

fn describe(page: &mut Page, rules: &[Rule]) {
    let rows = rules.iter().map(|rule| {
        let tries = format!("{}, after {}", rule.settings.retries, duration(rule.settings.backoff_seconds.into()));
        let state = if rule.paused { "paused" } else { rule.obstacle.as_deref().unwrap_or("working") };
        let names = [rule.id.as_str(), &rule.connection, &rule.queue, &tries].map(String::from);
        names.into_iter().chain([rule.retried, rule.waiting, rule.parked].map(thousands)).chain([state.to_owned()])
    });
    let headings = ["ID", "CONNECTION", "QUEUE", "RETRIES", ">RETRIED", ">WAITING", ">PARKED", "STATE"];
    page.table(&headings, rows, "There are no rules.");
}
