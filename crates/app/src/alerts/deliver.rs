//! Sends the alerts that are due, and tries again for about a day.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use dlqw_api::{Alert, ChannelFormat};
use dlqw_store::DueAlert;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use crate::{App, Result, outbound};

/// Well over the longest request, so that no other process sends it meanwhile.
const CLAIM: Duration = Duration::from_secs(30);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
const MOST_ATTEMPTS: u32 = 34;
/// Slack refuses a section of more than 3,000 characters.
const LONGEST_SLACK_TEXT: usize = 2900;

/// Message text can mention nobody and link nowhere: it is plain text in the block, and escaped in the notification.
fn for_slack(alert: &Alert) -> Value {
    let escape = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let text: String = alert.text.chars().take(LONGEST_SLACK_TEXT).collect();
    let mut blocks = vec![json!({"type": "section", "text": {"type": "plain_text", "text": text, "emoji": false}})];
    blocks.extend(alert.link.iter().map(|link| {
        json!({"type": "section", "text": {"type": "mrkdwn", "text": format!("<{}|Open in DLQ Workbench>", escape(link))}})
    }));
    json!({"text": escape(&text), "mrkdwn": false, "unfurl_links": false, "blocks": blocks})
}

async fn send(DueAlert { id, alert, format, receiver, .. }: &DueAlert) -> std::result::Result<(), String> {
    let unreachable = |fault: outbound::Fault| format!("It could not be reached: {fault}.");
    let request = outbound::client(&receiver.url).map_err(unreachable)?.post(&receiver.url);
    let request = match format {
        ChannelFormat::Slack => request.json(&for_slack(alert)),
        // As the Standard Webhooks specification has it, so that its libraries can check it.
        ChannelFormat::Webhook => {
            let (body, timestamp) = (json!(alert).to_string(), chrono::Utc::now().timestamp());
            let mac = Hmac::<sha2::Sha256>::new_from_slice(&receiver.signing_key).expect("HMAC takes any key");
            let signature = mac.chain_update(format!("{id}.{timestamp}.{body}")).finalize().into_bytes();
            request
                .header("content-type", "application/json")
                .header("webhook-id", id.as_str())
                .header("webhook-timestamp", timestamp)
                .header("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(signature)))
                .body(body)
        }
    };
    let status = request.send().await.map_err(|error| unreachable(error.into()))?.status();
    if status.is_success() { Ok(()) } else { Err(format!("It answered {status}.")) }
}

impl App {
    pub(crate) async fn deliver_alerts(&self) -> Result<()> {
        for due in self.store.claim_alerts(CLAIM).await? {
            let app = self.clone();
            self.tasks.spawn(async move {
                let fault = send(&due).await.err();
                let wait = Duration::from_secs(1 << due.attempts.min(12)).min(LONGEST_WAIT);
                let again_in = (fault.is_some() && due.attempts < MOST_ATTEMPTS).then_some(wait);
                if fault.is_some() {
                    tracing::warn!(alert = %due.id, fault, attempts = due.attempts, "an alert was not delivered");
                }
                _ = app.store.end_attempt(&due.id, fault.as_deref(), again_in).await;
            });
        }
        Ok(())
    }
}
