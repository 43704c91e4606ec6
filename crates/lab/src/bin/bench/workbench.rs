//! The product's side of each measurement, as a client of its API sees it.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use dlqw_api::{Export, ExportFormat, Inspection, InspectionState, NewPlan, Plan};
use dlqw_domain::plan::{Action, Rate, Settings};
use dlqw_domain::selection::Selection;
use dlqw_domain::vault::Shelf;
use dlqw_lab::broker::{self, Broker, Route};
use dlqw_lab::product::Console;
use dlqw_lab::until;

use crate::report::{rate, timed};

/// Times are in seconds.
pub struct Read {
    pub inspection: Inspection,
    /// Until the causes count every message.
    pub per_second: f64,
    /// Until the queue has them back as well.
    pub whole: f64,
    pub first_causes: f64,
}

pub struct Replay {
    /// Making the plan, its dry run and its approval.
    pub preparation: f64,
    pub per_second: f64,
}

pub struct Click {
    pub preparation: f64,
    pub delivery: f64,
}

/// The product through one connection, and the broker to check it against.
#[derive(Clone, Copy)]
pub struct Workbench<'a> {
    pub console: &'a Console,
    pub broker: &'a Broker,
}

pub fn full_speed() -> Settings {
    Settings { rate: Rate(None), canary: Some(0), ..Settings::default() }
}

pub fn search(text: &str) -> Selection {
    Selection { search: Some(text.into()), ..Selection::default() }
}

impl Workbench<'_> {
    pub async fn inspect(self, route: &Route, count: usize) -> Result<Read> {
        let (client, started) = (&self.console.client, Instant::now());
        let id = self.console.start_inspection(&route.dlq).await?.id;
        let has_causes = async || Ok(!client.summary(&id, &Default::default()).await?.causes.is_empty());
        until("the first causes", Duration::from_secs(60), has_causes).await?;
        let first_causes = started.elapsed().as_secs_f64();
        let mut per_second = None;
        let progress =
            |now: &Inspection| per_second = per_second.or((now.read == count as u64).then(|| rate(count, started)));
        let inspection = whole(client.follow_inspection(&id, progress).await?, count)?;
        let whole = started.elapsed().as_secs_f64();
        let per_second = per_second.unwrap_or(count as f64 / whole);
        // Until then the broker is busy taking them back.
        self.broker.await_depth(&route.dlq, count).await?;
        Ok(Read { inspection, per_second, whole, first_causes })
    }

    pub async fn inspect_parked(self, route: &Route, count: usize) -> Result<Inspection> {
        whole(self.console.inspect_vault(&route.dlq, Shelf::Parked).await?, count)
    }

    /// Parks the whole queue, and returns messages a second.
    pub async fn park(self, route: &Route, count: usize) -> Result<f64> {
        let draft = self.console.draft_whole_park(&route.dlq, Settings::default()).await?;
        let plan = self.console.make_ready(&draft).await?;
        ensure!(plan.count == count as u64, "the plan is for {} of {count} messages", plan.count);
        let ((), seconds) = timed(self.console.run_to_completion(&plan)).await?;
        ensure!(self.broker.depth(&route.dlq).await? == 0, "parking left messages in the queue");
        Ok(count as f64 / seconds)
    }

    /// Replays a selection, which must be of `count` messages.
    pub async fn replay(self, route: &Route, read: &Inspection, selection: Selection, count: usize) -> Result<Replay> {
        let (source, target) = self.depths(route).await?;
        let (plan, preparation) = timed(self.approved(read, selection, full_speed())).await?;
        self.broker.await_depth(&route.dlq, source).await?;
        let ((), seconds) = timed(self.console.run_to_completion(&plan)).await?;

        let expected = (if read.shelf.is_some() { source } else { source - count }, target + count);
        self.broker.await_depth(&route.dlq, expected.0).await?;
        let depths = self.depths(route).await?;
        ensure!(depths == expected, "the source and the target hold {depths:?}, not {expected:?}");
        Ok(Replay { preparation, per_second: count as f64 / seconds })
    }

    /// Replays the third message, with the default settings, to a waiting consumer.
    pub async fn replay_one(self, route: &Route, read: &Inspection) -> Result<Click> {
        let depth = self.broker.depth(&route.dlq).await?;
        let (channel, mut deliveries) = self.broker.consume(&route.origin).await?;
        let third = Selection { positions: vec![3], ..Selection::default() };
        let (plan, preparation) = timed(self.approved(read, third, Settings::default())).await?;
        let arrival = timed(broker::receive(&mut deliveries, 1, |_| ()));
        let ((tag, delivery), ()) = tokio::try_join!(arrival, self.console.run_to_completion(&plan))?;
        channel.basic_ack(tag, Default::default()).await?;
        channel.basic_cancel(deliveries.tag(), Default::default()).await?;
        broker::close(channel).await?;
        self.broker.await_depth(&route.dlq, depth - 1).await?;
        Ok(Click { preparation, delivery })
    }

    pub async fn approved(self, read: &Inspection, selection: Selection, settings: Settings) -> Result<Plan> {
        let plan = NewPlan { action: Action::Replay, inspection: read.id.clone(), selection, settings };
        self.console.make_ready(&self.console.client.create_plan(&plan).await?).await
    }

    /// Returns the bytes that went to `file`.
    pub async fn export(self, read: &Inspection, format: ExportFormat, mut file: impl std::io::Write) -> Result<usize> {
        let export = Export { format, selection: Selection::default() };
        let (mut download, mut bytes, mut lines) = (self.console.client.export(&read.id, &export).await?, 0, 0);
        while let Some(piece) = download.piece().await? {
            bytes += piece.len();
            lines += memchr::memchr_iter(b'\n', &piece).count() as u64;
            file.write_all(&piece)?;
        }
        ensure!(lines >= read.read, "the export has {lines} lines for {} messages", read.read);
        Ok(bytes)
    }

    async fn depths(self, route: &Route) -> Result<(usize, usize)> {
        Ok((self.broker.depth(&route.dlq).await?, self.broker.depth(&route.origin).await?))
    }
}

fn whole(inspection: Inspection, count: usize) -> Result<Inspection> {
    let is_whole = inspection.state == InspectionState::Complete && inspection.read == count as u64;
    ensure!(is_whole, "the inspection did not read all {count} messages: {inspection:?}");
    Ok(inspection)
}
