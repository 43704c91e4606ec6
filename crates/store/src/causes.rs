//! The causes that have been seen in a queue, by fingerprint alone, and people's notes on them.

use dlqw_api::Note;
use dlqw_domain::{cause::Fingerprint, id::ConnectionId};

use crate::{
    Alarm, Change, Result, Store,
    error::{Timed, parse},
};

fn row_name(connection: &ConnectionId, queue: &str, fingerprint: &Fingerprint) -> String {
    format!("note {connection} {fingerprint} {queue}")
}

impl Store {
    /// Remembers the causes, and in the same transaction raises the alarms for those that are new.
    pub async fn meet_causes(
        &self,
        (connection, queue): (&ConnectionId, &str),
        causes: &[Fingerprint],
        alarms: impl FnOnce(&[Fingerprint]) -> Vec<Alarm>,
    ) -> Result<()> {
        let sql = "INSERT INTO causes SELECT $1, $2, unnest($3::text[]) ORDER BY 3
                   ON CONFLICT DO NOTHING RETURNING fingerprint";
        let query = sqlx::query_scalar(sql).bind(connection.as_str()).bind(queue);
        let query = query.bind(Vec::from_iter(causes.iter().map(ToString::to_string)));
        let mut tx = self.pool.begin().timed().await?;
        let new: Vec<String> = query.fetch_all(&mut *tx).timed().await?;
        if !new.is_empty() {
            let new = new.iter().map(|text| parse(text)).collect::<Result<Vec<_>>>()?;
            self.add_alerts(&mut tx, &alarms(&new)).await?;
        }
        tx.commit().timed().await
    }

    pub async fn notes(&self, connection: &ConnectionId, queue: &str) -> Result<Vec<(Fingerprint, Note)>> {
        let sql = "SELECT fingerprint, sealed_note FROM causes
                   WHERE connection_id = $1 AND queue = $2 AND sealed_note IS NOT NULL";
        let rows = sqlx::query_as(sql).bind(connection.as_str()).bind(queue).fetch_all(&self.pool).timed().await?;
        let open = |(fingerprint, sealed): (String, Vec<u8>)| {
            let fingerprint = parse(&fingerprint)?;
            let note = self.keys.data.open_json(&row_name(connection, queue, &fingerprint), &sealed)?;
            Ok((fingerprint, note))
        };
        rows.into_iter().map(open).collect()
    }
}

impl Change {
    pub async fn set_note(
        &mut self,
        (connection, queue): (&ConnectionId, &str),
        fingerprint: &Fingerprint,
        note: Option<&Note>,
    ) -> Result<()> {
        let sql = "INSERT INTO causes VALUES ($1, $2, $3, $4)
                   ON CONFLICT (connection_id, queue, fingerprint) DO UPDATE SET sealed_note = $4";
        let sealed = note.map(|note| self.keys.data.seal_json(&row_name(connection, queue, fingerprint), note));
        let query = sqlx::query(sql).bind(connection.as_str()).bind(queue).bind(fingerprint.to_string());
        query.bind(sealed).execute(&mut *self.tx).timed().await.map(drop)
    }
}
