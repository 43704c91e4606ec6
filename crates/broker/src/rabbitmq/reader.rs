//! One pass over a queue. AMQP has no peek: a look takes messages unacknowledged, and gives them back.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use dlqw_domain::{message::Message, plan::Failure};
use futures_util::future::try_join_all;
use parking_lot::Mutex;
use tokio::sync::Mutex as AsyncMutex;

use super::{
    RabbitMq,
    batch::{BatchChannel, Manner},
    management::QueueInfo,
    probe::server_text,
    renewal::{self, Renewer},
    settings::QueueSettings,
};
use crate::{
    Delivery, Error, Fate, Holding, Reader, Receipt, Result, SourceFacts,
    amqp::{self, Channel, Connection},
};

const BATCH_BYTES: u64 = 16 << 20;
/// Of a connection's channels, those kept for other things than holding.
const SPARE_CHANNELS: usize = 4;
const DELIVERY_COUNTERS: [&str; 2] = ["x-delivery-count", "x-acquired-count"];

pub struct QueueReader {
    queue: String,
    is_quorum: bool,
    manner: Manner,
    facts: SourceFacts,
    connection: Connection,
    control: AsyncMutex<Channel>,
    renewer: Option<Renewer>,
    progress: AsyncMutex<Progress>,
    held: Mutex<Held>,
    /// Confirms must be awaited in the order of their sends.
    renewing: AsyncMutex<()>,
}

struct Progress {
    /// Of the messages that were there at the start.
    left: u64,
    batches: u32,
    /// Grows, so that a crash at the start spends few deliveries and large messages are met in a small batch.
    most: u64,
    expected_size: u64,
    was_cut_short: bool,
}

#[derive(Default)]
struct Held {
    batches: BTreeMap<u32, Batch>,
    /// Messages that must not be given back as they are.
    due: BTreeMap<Receipt, Message>,
    holding: Holding,
    taken: u64,
    /// Once one message is due, so are all behind it, as they would otherwise overtake its copy.
    renews_the_rest: bool,
    /// A quorum queue puts what is given back behind what was given back before.
    is_among_returned: bool,
    is_at_end: bool,
}

struct Batch {
    channel: Arc<AsyncMutex<BatchChannel>>,
    /// Each unacknowledged tag, and what its message costs the broker.
    tags: BTreeMap<u64, u64>,
}

fn refuse_unsafe(info: &QueueInfo, settings: &QueueSettings) -> Result<()> {
    let queue = &info.name;
    Err(Error::Refused(match settings.delivery_limit {
        _ if !matches!(&*info.kind, "classic" | "quorum") => {
            format!("{queue} is a {}, whose messages cannot be taken out one by one.", info.kind)
        }
        _ if info.exclusive => format!("{queue} is exclusive: only the connection that declared it can read it."),
        Some(limit @ ..2) => format!(
            "{queue} has a delivery limit of {limit}, so a look that is cut short could delete its messages. Set a \
             delivery limit of 2 or more, or move the messages to another queue with a shovel."
        ),
        _ => return Ok(()),
    }))
}

impl QueueReader {
    pub async fn open(broker: &RabbitMq, queue: &str) -> Result<Self> {
        let (management, purpose) = (broker.management(), format!("reading {queue}"));
        let (info, (policies, overview), connection) =
            tokio::try_join!(management.queue(queue), management.policies(), broker.connect(&purpose))?;
        let info = info.ok_or_else(|| Error::Missing(format!("There is no queue {queue}.")))?;
        if server_text(&connection, "cluster_name") != overview.cluster_name {
            let why = "The AMQP URL and the management URL lead to different clusters. Correct the connection.";
            return Err(Error::Refused(why.into()));
        }
        let settings = policies.settings(&info);
        refuse_unsafe(&info, &settings)?;

        let is_quorum = info.kind == "quorum";
        let mut control = connection.channel()?;
        let mut state = control.queue_state(queue).await?;
        // A quorum queue whose leader has just changed can report 0.
        if is_quorum && state.ready == 0 && info.messages_ready.is_some_and(|ready| ready > 0) {
            tokio::time::sleep(Duration::from_millis(200)).await;
            state = control.queue_state(queue).await?;
        }
        let fill = (state.ready, state.ready * info.mean_size().unwrap_or(0));
        let renewer = match settings.delivery_limit {
            Some(limit) => Some(Renewer::open(broker, queue, limit, settings.limits, fill).await?),
            None => None,
        };
        let manner = match (is_quorum, settings.single_active_consumer) {
            (true, false) => Manner::ConsumeAndStay,
            // A consumer that stayed would keep the next batch's from becoming active.
            (true, true) => Manner::Consume,
            (false, false) if !info.auto_delete => Manner::Consume,
            (false, _) => Manner::Get,
        };
        let progress = Progress {
            left: state.ready,
            batches: 0,
            most: if renewer.is_some() { 16 } else { 128 },
            expected_size: info.mean_size().unwrap_or(64 << 10),
            was_cut_short: false,
        };
        Ok(Self {
            queue: queue.into(),
            is_quorum,
            manner,
            facts: SourceFacts {
                depth: state.ready,
                other_consumers: state.consumers,
                held_elsewhere: info.messages_unacknowledged.unwrap_or(0),
                delivery_limit: settings.delivery_limit,
                limits: settings.limits,
                consumer_timeout: settings.consumer_timeout,
                renewal_window: state.ready.min(renewal::WINDOW as u64),
            },
            connection,
            control: control.into(),
            renewer,
            progress: progress.into(),
            held: Mutex::default(),
            renewing: AsyncMutex::default(),
        })
    }

    /// Measured on 4.2: a classic queue and its channel each keep a held message in memory, a quorum queue little.
    fn cost(&self, size: u64) -> u64 {
        if self.is_quorum { 1500 + size / 2 } else { 4096 + 2 * size }
    }

    async fn ready(&self) -> Result<u64> {
        Ok(self.control.lock().await.queue_state(&self.queue).await?.ready)
    }

    /// Books the batch as held, and gives those that are not this read's own copies.
    fn hold(&self, number: u32, channel: BatchChannel, taken: Vec<amqp::Delivery>) -> Vec<Delivery> {
        let mut held = self.held.lock();
        let (mut tags, mut deliveries) = (BTreeMap::new(), Vec::with_capacity(taken.len()));
        for amqp::Delivery { tag, redelivered, mut message } in taken {
            let cost = self.cost(message.body.len() as u64);
            tags.insert(tag, cost);
            held.taken += 1;
            held.holding.count += 1;
            held.holding.cost += cost;
            held.is_among_returned = self.is_quorum && redelivered;
            if self.renewer.as_ref().is_some_and(|renewer| renewer.made(&message)) {
                continue;
            }
            let counters = DELIVERY_COUNTERS.map(|name| message.properties.headers.remove(name));
            // On a first delivery the counter is a leftover from another queue.
            let count = counters[0].as_ref().and_then(|count| count.as_integer()).filter(|_| redelivered).unwrap_or(0);
            renewal::restore(&mut message);
            let receipt = Receipt { batch: number, tag };
            held.renews_the_rest |=
                self.facts.delivery_limit.is_some_and(|limit| !renewal::may_give_back(count as u64, limit));
            if held.renews_the_rest {
                held.due.insert(receipt, message.clone());
            }
            deliveries.push(Delivery { receipt, message });
        }
        held.batches.insert(number, Batch { channel: Arc::new(channel.into()), tags });
        deliveries
    }

    async fn acknowledge(&self, number: u32, tags: Vec<u64>) -> Result<()> {
        let given_back = || Error::Unavailable("The messages had been given back already.".into());
        let channel =
            self.held.lock().batches.get(&number).map(|batch| batch.channel.clone()).ok_or_else(given_back)?;
        let mut locked = channel.lock().await;
        let (leading, left) = {
            let held = self.held.lock();
            let Some(batch) = held.batches.get(&number) else { return Err(given_back()) };
            (batch.tags.keys().zip(&tags).take_while(|(held, tag)| held == tag).count(), batch.tags.len() - tags.len())
        };
        locked.acknowledge(&self.queue, tags[..leading].last().copied(), &tags[leading..], left).await?;

        let emptied = {
            let Held { batches, due, holding, .. } = &mut *self.held.lock();
            let Some(batch) = batches.get_mut(&number) else { return Ok(()) };
            for tag in tags {
                due.remove(&Receipt { batch: number, tag });
                holding.count -= 1;
                holding.cost -= batch.tags.remove(&tag).unwrap_or(0);
            }
            if batch.tags.is_empty() { batches.remove(&number) } else { None }
        };
        drop(locked);
        drop(channel);
        // The messages are gone whether or not this succeeds, so nobody needs to wait for it.
        if let Some(channel) = emptied.and_then(|batch| Arc::into_inner(batch.channel)) {
            tokio::spawn(channel.into_inner().close());
        }
        Ok(())
    }

    async fn renew(&self, due: Vec<(Receipt, Message)>) -> Result<()> {
        let Some(renewer) = self.renewer.as_ref().filter(|_| !due.is_empty()) else { return Ok(()) };
        let _turn = self.renewing.lock().await;
        let mut refusal = None;
        for window in due.chunks(renewal::WINDOW) {
            let (fates, fault) =
                renewer.publish_copies(window.iter().map(|(_, message)| message.clone()).collect()).await;
            let copied = window.iter().zip(&fates).filter(|(_, fate)| **fate == Fate::Safe);
            let copied: Vec<_> = copied.map(|((receipt, _), _)| *receipt).collect();
            self.remove(&copied).await?;
            self.held.lock().holding.renewed += copied.len() as u64;
            fault.map_or(Ok(()), Err)?;
            for fate in fates {
                if let Fate::Failed(failure) = fate {
                    self.held.lock().holding.endangered |= matches!(failure, Failure::TooLarge | Failure::StrayCopy);
                    refusal = Some(failure);
                }
            }
        }
        refusal.map_or(Ok(()), |failure| {
            Err(Error::Refused(format!(
                "A message in {} is nearing the delivery limit and could not be renewed: {}. Lift the limit with the \
                 policy delivery-limit: -1 before looking again.",
                self.queue,
                failure.explain()
            )))
        })
    }

    /// So that the next reader finds the queue whole.
    async fn await_return(&self, expected: u64) -> Result<()> {
        let (mut highest, mut grew_at) = (0, Instant::now());
        let patience = Duration::from_millis(if self.facts.other_consumers > 0 { 100 } else { 1000 });
        loop {
            let ready = self.ready().await?;
            if ready > highest {
                (highest, grew_at) = (ready, Instant::now());
            }
            if ready >= expected || grew_at.elapsed() > patience {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }
}

#[async_trait]
impl Reader for QueueReader {
    fn facts(&self) -> &SourceFacts {
        &self.facts
    }

    fn holding(&self) -> Holding {
        let held = self.held.lock();
        let moves_some = held.holding.renewed > 0 || !held.due.is_empty();
        let would_reorder = !held.is_at_end && (moves_some || (held.is_among_returned && held.holding.count > 0));
        Holding { renewal_due: !held.due.is_empty(), would_reorder, ..held.holding }
    }

    async fn next(&self, allowance: u64) -> Result<Vec<Delivery>> {
        let mut progress = self.progress.lock().await;
        let channels = usize::from(self.connection.channel_max).saturating_sub(SPARE_CHANNELS).max(1);
        while progress.left > 0 {
            if self.held.lock().batches.len() >= channels {
                progress.was_cut_short = true;
                break;
            }
            let affordable =
                (BATCH_BYTES / progress.expected_size.max(1)).min(allowance / self.cost(progress.expected_size));
            let count = affordable.min(progress.most).clamp(1, progress.left.min(u16::MAX.into()));
            let mut channel = BatchChannel::new(self.connection.channel()?, self.manner);
            let taken = channel.take(&self.queue, count as u16, self.facts.other_consumers > 0).await?;
            if taken.is_empty() {
                channel.close().await?;
                progress.was_cut_short = self.ready().await? > 0;
                break;
            }

            let usual = if self.is_quorum { 2000 } else { 1000 };
            progress.most = (progress.most * 8).min(usual.max(self.facts.depth * 5 / 4 / channels as u64));
            let bytes: usize = taken.iter().map(|delivery| delivery.message.body.len()).sum();
            progress.expected_size = (bytes / taken.len()) as u64;
            progress.batches += 1;
            let deliveries = self.hold(progress.batches, channel, taken);
            progress.left = progress.left.saturating_sub(deliveries.len() as u64);
            if !deliveries.is_empty() {
                self.held.lock().is_at_end = progress.left == 0;
                return Ok(deliveries);
            }
        }
        progress.left = 0;
        self.held.lock().is_at_end = true;
        Ok(Vec::new())
    }

    async fn was_complete(&self) -> bool {
        let progress = self.progress.lock().await;
        progress.left == 0 && !progress.was_cut_short
    }

    async fn remove(&self, receipts: &[Receipt]) -> Result<()> {
        let mut receipts = receipts.to_vec();
        receipts.sort_unstable();
        let batches = receipts.chunk_by(|left, right| left.batch == right.batch);
        let acks =
            batches.map(|batch| self.acknowledge(batch[0].batch, batch.iter().map(|receipt| receipt.tag).collect()));
        try_join_all(acks).await.map(drop)
    }

    async fn leave(&self, receipts: &[Receipt]) -> Result<()> {
        let due = {
            let due = &mut self.held.lock().due;
            receipts.iter().filter_map(|receipt| due.remove_entry(receipt)).collect()
        };
        self.renew(due).await
    }

    async fn leave_all(&self) -> Result<()> {
        let due = std::mem::take(&mut self.held.lock().due);
        self.renew(due.into_iter().collect()).await
    }

    async fn arrivals(&self) -> Result<u64> {
        // No batch is on its way while this is held.
        let (_progress, _turn) = (self.progress.lock().await, self.renewing.lock().await);
        let ready = self.ready().await?;
        let held = self.held.lock();
        Ok((ready + held.taken).saturating_sub(self.facts.depth + held.holding.renewed))
    }

    async fn give_back(&self) -> Result<()> {
        let renewed = self.leave_all().await;
        let (batches, count) = {
            let mut held = self.held.lock();
            held.holding.cost = 0;
            (std::mem::take(&mut held.batches), std::mem::take(&mut held.holding.count))
        };
        let expected = self.ready().await? + count;
        let take_over = |batch: Batch| Some((Arc::into_inner(batch.channel)?.into_inner(), batch.tags.len() as u64));
        let mut channels: Vec<_> = batches.into_values().filter_map(take_over).collect();
        // A quorum queue keeps the order of return. A classic one sorts each batch in from the head.
        if !self.is_quorum {
            channels.reverse();
        }
        // A queue that has lost its leader gives no sign, and would keep each batch waiting.
        let mut takes_turns = self.is_quorum;
        for (channel, held) in channels {
            if takes_turns {
                takes_turns = channel.close_in_turn(&self.queue, held, &mut *self.control.lock().await).await?;
            } else {
                channel.close().await?;
            }
        }
        self.await_return(expected).await?;
        self.connection.close().await;
        if let Some(renewer) = &self.renewer {
            renewer.close().await;
        }
        renewed
    }
}
