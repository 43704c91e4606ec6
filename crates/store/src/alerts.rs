//! Alert channels, and the alerts that wait for delivery. An alert is stored with whatever stops it being raised again.

use std::time::Duration;

use dlqw_api::{Alert, AlertDelivery, ChannelFormat, ChannelSettings};
use dlqw_domain::{
    DateTime,
    audit::AuditAction,
    id::{AlertId, ChannelId, ConnectionId, PlanId},
};
use serde::{Deserialize, Serialize};
use sqlx::{PgConnection, types::Json};

use crate::{
    Change, Result, Store,
    error::{Timed, parse},
    random,
};

#[derive(Clone, Serialize, Deserialize)]
pub struct Receiver {
    pub url: String,
    pub signing_key: [u8; 32],
}

pub struct StoredChannel {
    pub id: ChannelId,
    pub settings: ChannelSettings,
    pub receiver: Receiver,
}

/// An alert for one channel.
pub struct Alarm {
    pub channel: ChannelId,
    pub alert: Alert,
    /// The channel gets one alert with this key at most.
    pub once: Option<String>,
}

pub struct DueAlert {
    pub id: AlertId,
    pub alert: Alert,
    /// This one included.
    pub attempts: u32,
    pub format: ChannelFormat,
    pub receiver: Receiver,
}

impl Store {
    pub async fn channels(&self) -> Result<Vec<StoredChannel>> {
        let query = sqlx::query_as("SELECT id, settings, sealed FROM alert_channels ORDER BY created_at");
        let open = |(id, Json(settings), sealed): (String, _, Vec<u8>)| {
            let receiver = self.keys.data.open_json(&format!("channel {id}"), &sealed)?;
            Ok(StoredChannel { id: parse(&id)?, settings, receiver })
        };
        query.fetch_all(&self.pool).timed().await?.into_iter().map(open).collect()
    }

    pub(crate) async fn add_alerts(&self, tx: &mut PgConnection, alarms: &[Alarm]) -> Result<()> {
        for alarm in alarms {
            add_alert(tx, &self.keys, alarm).await?;
        }
        Ok(())
    }

    /// Raises each alarm whose condition is new to its channel. A condition that is not `lasting` is forgotten.
    pub async fn note_conditions(
        &self,
        (channel, connection): (&ChannelId, &ConnectionId),
        alarms: Vec<(String, Alarm)>,
        lasting: &[String],
    ) -> Result<()> {
        let sql = "WITH ended AS (
                     DELETE FROM alert_conditions WHERE channel_id = $1 AND connection_id = $2 AND condition <> ALL($4))
                   INSERT INTO alert_conditions SELECT $1, $2, unnest($3::text[]) ON CONFLICT DO NOTHING RETURNING condition";
        let query = sqlx::query_scalar(sql).bind(channel.as_str()).bind(connection.as_str());
        let query = query.bind(Vec::from_iter(alarms.iter().map(|(condition, _)| condition.clone()))).bind(lasting);
        let mut tx = self.pool.begin().timed().await?;
        let new: Vec<String> = query.fetch_all(&mut *tx).timed().await?;
        let alarms = alarms.into_iter().filter(|(condition, _)| new.contains(condition)).map(|(_, alarm)| alarm);
        self.add_alerts(&mut tx, &Vec::from_iter(alarms)).await?;
        tx.commit().timed().await
    }

    /// How far the audit goes, if beyond what was alerted, and plans' entries of these kinds up to there: the entry's
    /// id, its kind, its plan, and the reason that it gives.
    pub async fn unalerted(
        &self,
        kinds: &[AuditAction],
    ) -> Result<Option<(i64, Vec<(i64, AuditAction, PlanId, Option<String>)>)>> {
        let sql =
            "SELECT position, id, action, plan_id, details->>'reason' FROM audit_chain JOIN audit ON id = entry_id
                   WHERE position > (SELECT alerted_through FROM installation) ORDER BY position LIMIT 1000";
        type Entry = (i64, i64, String, Option<String>, Option<String>);
        let entries: Vec<Entry> = sqlx::query_as(sql).fetch_all(&self.pool).timed().await?;
        let through = entries.last().map(|entry| entry.0);
        let wanted = entries.into_iter().filter_map(|(_, id, action, plan, reason)| {
            Some((id, action.parse().ok().filter(|kind| kinds.contains(kind))?, plan?.parse().ok()?, reason))
        });
        Ok(through.map(|through| (through, wanted.collect())))
    }

    pub async fn alert_through(&self, position: i64, alarms: &[Alarm]) -> Result<()> {
        self.add_alerts(&mut *self.pool.acquire().timed().await?, alarms).await?;
        let query = sqlx::query("UPDATE installation SET alerted_through = $1 WHERE alerted_through < $1");
        query.bind(position).execute(&self.pool).timed().await.map(drop)
    }

    /// The oldest that is due of each channel. No other process is given them for a while.
    pub async fn claim_alerts(&self, lease: Duration) -> Result<Vec<DueAlert>> {
        let sql = "UPDATE alerts SET attempts = attempts + 1, next_attempt_at = now() + make_interval(secs => $1)
                   FROM alert_channels AS channel WHERE channel.id = channel_id AND next_attempt_at <= now()
                     AND number IN (SELECT min(number) FROM alerts WHERE next_attempt_at <= now() GROUP BY channel_id)
                   RETURNING alerts.id, alerts.sealed, attempts, channel_id, settings, channel.sealed";
        type Due = (String, Vec<u8>, i32, String, Json<ChannelSettings>, Vec<u8>);
        let open = |(id, alert, attempts, channel, settings, receiver): Due| {
            let alert = self.keys.data.open_json(&format!("alert {id}"), &alert)?;
            let receiver = self.keys.data.open_json(&format!("channel {channel}"), &receiver)?;
            Ok(DueAlert { id: parse(&id)?, alert, attempts: attempts as u32, format: settings.format, receiver })
        };
        let query = sqlx::query_as(sql).bind(lease.as_secs_f64());
        query.fetch_all(&self.pool).timed().await?.into_iter().map(open).collect()
    }

    /// Without a fault it was delivered. Without `again_in` there is no other attempt.
    pub async fn end_attempt(&self, id: &AlertId, fault: Option<&str>, again_in: Option<Duration>) -> Result<()> {
        let sql = "UPDATE alerts SET fault = $2, delivered_at = CASE WHEN $2 IS NULL THEN now() END,
                     next_attempt_at = now() + make_interval(secs => $3) WHERE id = $1";
        let query = sqlx::query(sql).bind(id.as_str()).bind(fault).bind(again_in.map(|wait| wait.as_secs_f64()));
        query.execute(&self.pool).timed().await.map(drop)
    }

    /// The latest 100, or the one.
    pub async fn deliveries(&self, id: Option<&AlertId>) -> Result<Vec<AlertDelivery>> {
        let sql = "SELECT alerts.id, settings->>'name', alerts.sealed, attempts, delivered_at, next_attempt_at, fault
                   FROM alerts JOIN alert_channels AS channel ON channel.id = channel_id
                   WHERE $1::text IS NULL OR alerts.id = $1 ORDER BY number DESC LIMIT 100";
        type Row = (String, String, Vec<u8>, i32, Option<DateTime>, Option<DateTime>, Option<String>);
        let open = |(id, channel, sealed, attempts, delivered_at, next_attempt_at, fault): Row| {
            let (alert, attempts) = (self.keys.data.open_json(&format!("alert {id}"), &sealed)?, attempts as u32);
            Ok(AlertDelivery { id: parse(&id)?, channel, alert, attempts, delivered_at, next_attempt_at, fault })
        };
        let query = sqlx::query_as(sql).bind(id.map(AlertId::as_str));
        query.fetch_all(&self.pool).timed().await?.into_iter().map(open).collect()
    }
}

async fn add_alert(tx: &mut PgConnection, keys: &crate::keys::Keys, alarm: &Alarm) -> Result<AlertId> {
    let sql =
        "INSERT INTO alerts (id, channel_id, once, sealed) SELECT $1, id, $3, $4 FROM alert_channels WHERE id = $2
               ON CONFLICT DO NOTHING";
    let id = AlertId::from_random(random());
    let query = sqlx::query(sql).bind(id.as_str()).bind(alarm.channel.as_str()).bind(&alarm.once);
    query.bind(keys.data.seal_json(&format!("alert {id}"), &alarm.alert)).execute(tx).timed().await?;
    Ok(id)
}

impl Change {
    pub async fn save_channel(&mut self, StoredChannel { id, settings, receiver }: &StoredChannel) -> Result<()> {
        let sql =
            "INSERT INTO alert_channels VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET settings = $2, sealed = $3";
        let query = sqlx::query(sql).bind(id.as_str()).bind(Json(settings));
        let query = query.bind(self.keys.data.seal_json(&format!("channel {id}"), receiver));
        query.execute(&mut *self.tx).timed().await.map(drop)
    }

    pub async fn remove_channel(&mut self, id: &ChannelId) -> Result<()> {
        let query = sqlx::query("DELETE FROM alert_channels WHERE id = $1").bind(id.as_str());
        query.execute(&mut *self.tx).timed().await.map(drop)
    }

    pub async fn add_alert(&mut self, alarm: &Alarm) -> Result<AlertId> {
        add_alert(&mut self.tx, &self.keys, alarm).await
    }
}
