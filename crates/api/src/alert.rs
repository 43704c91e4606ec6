use dlqw_domain::{
    DateTime,
    id::{AlertId, ChannelId, PlanId},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

dlqw_domain::word_enum! {
    pub enum AlertKind {
        /// A dead-letter queue is deeper than the channel's `depth_above`.
        Depth,
        /// It has grown by more than `growth_above` in ten minutes.
        Growth,
        /// Its TTL or its length limit is about to take messages.
        Expiry,
        /// An inspection or a rule has met a cause for the first time.
        NewCause,
        /// A plan was halted or interrupted.
        PlanStopped,
        /// A plan waits for a second person.
        ApprovalWaiting,
        /// An admin has asked for a trial.
        Test,
    }
}

dlqw_domain::word_enum! {
    pub enum ChannelFormat {
        /// An [`Alert`] as JSON, signed.
        Webhook,
        /// For Slack's incoming webhooks.
        Slack,
    }
}

/// Which alerts go to a channel.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ChannelSettings {
    pub name: String,
    pub format: ChannelFormat,
    pub kinds: Vec<AlertKind>,
    /// Only for this connection.
    pub connection: Option<String>,
    /// Only for this queue.
    pub queue: Option<String>,
    /// Needed for the kind `depth`.
    pub depth_above: Option<u64>,
    /// Needed for the kind `growth`.
    pub growth_above: Option<u64>,
}

/// `POST /alert-channels` and `PUT /alert-channels/{id}` (admin) give the [`Channel`].
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ChannelInput {
    pub settings: ChannelSettings,
    /// It is a secret, and never returned. Left out of a change, it stays.
    pub url: Option<String>,
}

/// `GET /alert-channels` (admin) lists them, and `DELETE /alert-channels/{id}` removes one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Channel {
    pub id: ChannelId,
    pub settings: ChannelSettings,
    /// Of its URL.
    pub host: String,
    /// What the receiver checks signatures with. Given once, as the channel is made.
    pub signing_secret: Option<String>,
}

/// The body of a webhook.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Alert {
    pub kind: AlertKind,
    pub at: DateTime,
    pub connection: Option<String>,
    pub queue: Option<String>,
    pub plan: Option<PlanId>,
    /// Whole sentences, for people.
    pub text: String,
    /// Into the console, if `DLQW_PUBLIC_URL` is set.
    pub link: Option<String>,
}

/// `GET /alerts` (admin) lists the latest 100. `POST /alert-channels/{id}/test` (admin) adds one, and gives it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AlertDelivery {
    pub id: AlertId,
    /// The channel's name.
    pub channel: String,
    pub alert: Alert,
    pub attempts: u32,
    pub delivered_at: Option<DateTime>,
    /// `null` once it is delivered or given up.
    pub next_attempt_at: Option<DateTime>,
    /// Why the latest attempt failed.
    pub fault: Option<String>,
}
