use anyhow::Result;
use clap::Subcommand;
use dlqw_api::{AlertDelivery, AlertKind, Channel, ChannelFormat, ChannelInput, ChannelSettings};
use dlqw_cli::Client;
use dlqw_domain::id::ChannelId;
use serde_json::json;

use crate::{
    output::{Output, Page, or_dash},
    password::secret,
    values::{number, show_time, word},
};

#[derive(Subcommand)]
pub enum Command {
    /// Add a channel. Its URL is a secret, so it is asked for, or read from standard input
    #[command(after_help = "Example:\n  dlqw alert add on-call --format slack --on depth,new-cause --depth-above 500")]
    Add {
        name: String,
        /// webhook or slack
        #[arg(long, default_value = "webhook", value_parser = word(ChannelFormat::ALL))]
        format: ChannelFormat,
        /// depth, growth, expiry, new-cause, plan-stopped or approval-waiting
        #[arg(long, required = true, value_name = "KINDS", value_delimiter = ',', value_parser = word(AlertKind::ALL))]
        on: Vec<AlertKind>,
        /// Only for this connection
        #[arg(long)]
        connection: Option<String>,
        /// Only for this queue
        #[arg(long)]
        queue: Option<String>,
        #[arg(long, value_name = "N", value_parser = number::<u64>)]
        depth_above: Option<u64>,
        /// In ten minutes
        #[arg(long, value_name = "N", value_parser = number::<u64>)]
        growth_above: Option<u64>,
    },
    /// List the channels
    List,
    /// Send a trial alert to a channel
    Test { id: ChannelId },
    /// Remove a channel, and its alerts
    #[command(alias = "delete")]
    Remove { id: ChannelId },
    /// List the latest 100 alerts, and whether they arrived
    Log,
}

impl Command {
    pub async fn run(self, client: &Client, output: Output) -> Result<()> {
        match self {
            Self::Add { name, format, on: kinds, connection, queue, depth_above, growth_above } => {
                let settings = ChannelSettings { name, format, kinds, connection, queue, depth_above, growth_above };
                let added = client.add_channel(&ChannelInput { settings, url: Some(secret("channel's URL")?) }).await?;
                output.show(&added, |page, added| {
                    describe_channels(page, std::slice::from_ref(added));
                    if let Some(secret) = &added.signing_secret {
                        page.line(format!("Its signing secret, shown this once: {secret}"));
                    }
                })
            }
            Self::List => output.show(&client.channels().await?, |page, all| describe_channels(page, all)),
            Self::Test { id } => output.show(&client.test_channel(&id).await?, |page, _| {
                page.line("It is on its way. `dlqw alert log` says whether it arrived.");
            }),
            Self::Remove { id } => {
                client.remove_channel(&id).await?;
                output.show(&json!({"removed": id}), |page, _| page.line(format!("Removed {id}.")))
            }
            Self::Log => output.show(&client.alerts().await?, |page, alerts| {
                let headings = ["TIME", "CHANNEL", "DELIVERY", "TEXT"];
                page.table(&headings, alerts.iter().map(delivery_row), "There have been no alerts.");
            }),
        }
    }
}

fn describe_channels(page: &mut Page, channels: &[Channel]) {
    let row = |Channel { id, settings, host, .. }: &Channel| {
        let kinds = Vec::from_iter(settings.kinds.iter().map(ToString::to_string)).join(", ");
        let [connection, queue] = [&settings.connection, &settings.queue].map(|only| or_dash(only.as_ref()));
        [id.to_string(), settings.name.clone(), settings.format.to_string(), host.clone(), connection, queue, kinds]
    };
    let headings = ["ID", "NAME", "FORMAT", "HOST", "CONNECTION", "QUEUE", "ON"];
    page.table(&headings, channels.iter().map(row), "There are no channels.");
}

fn delivery_row(delivery: &AlertDelivery) -> [String; 4] {
    let state = match (delivery.delivered_at, delivery.next_attempt_at, &delivery.fault) {
        (Some(_), ..) => "delivered".into(),
        (None, _, None) => "on its way".into(),
        (None, Some(_), Some(fault)) => format!("retrying. {fault}"),
        (None, None, Some(fault)) => format!("given up. {fault}"),
    };
    [show_time(delivery.alert.at), delivery.channel.clone(), state, delivery.alert.text.replace('\n', " ")]
}
