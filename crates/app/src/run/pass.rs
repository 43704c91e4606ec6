//! One pass over the source, as a pipeline: find the plan's messages, send them, and settle each send.

use std::time::Duration;

use dlqw_broker::Receipt;
use dlqw_domain::text::counted;
use dlqw_store::ItemResult;
use tokio::sync::mpsc;

use super::{
    Going, Stop,
    dispatch::{Dispatcher, Gate},
    outfit::Outfit,
    plan_run::Run,
};
use crate::reading::{Look, Next, Wanted};

/// A pause is recorded after this long even if a deep queue is still being given back.
const PROMPT_STOP: Duration = Duration::from_millis(500);

pub struct Found {
    pub number: u32,
    pub receipt: Receipt,
    pub outfit: Outfit,
}

enum Scanned {
    /// All were found, or nobody wants more.
    Enough,
    ToTheEnd,
    Short(&'static str),
}

impl Run {
    /// Ends well when the items are settled, and also when it has let go of the queue for a while.
    pub async fn pass(&self, numbers: &[u32], gate: &mut Gate) -> Going {
        let mut wanted = Wanted::new(&self.items, numbers);
        let look = self.open_look(&self.place).await?;
        let sent_before = self.progress.lock().sent;

        let (found, to_send) = mpsc::channel(1);
        let (dispatcher, to_settle) = Dispatcher::new(self, &look, gate);
        let (scanned, dispatched, settled) =
            tokio::join!(self.scan(&look, &mut wanted, found), dispatcher.run(to_send), self.settle(&look, to_settle));
        if self.place.shelf.is_none() {
            let mut progress = self.progress.lock();
            progress.expected_depth = look.reader.facts().depth.saturating_sub(progress.sent - sent_before);
        }

        let outcome = settled.and(dispatched).and_then(|has_finished| Ok((has_finished, scanned?)));
        let closing = self.app.tasks.spawn(look.close(matches!(outcome, Err(Stop::LeaseLost | Stop::Fault(_)))));
        let (has_finished, scanned) = match outcome {
            Ok(outcome) => outcome,
            Err(stop) => {
                _ = tokio::time::timeout(PROMPT_STOP, closing).await;
                return Err(stop);
            }
        };
        let closed = self.keeper.unless_stopped(async { closing.await.map_err(crate::crashed)? }).await;

        let missing = wanted.numbers();
        match scanned {
            _ if !has_finished => closed.map(drop),
            Scanned::Enough => Ok(()),
            Scanned::ToTheEnd => self.settle_unsent(&missing, ItemResult::NOT_FOUND).await,
            Scanned::Short(why) => {
                Err(Stop::Halt(format!("The run could not reach {}. {why}", counted(missing.len() as u64, "message"))))
            }
        }
    }

    async fn scan(&self, look: &Look, wanted: &mut Wanted<'_>, found: mpsc::Sender<Vec<Found>>) -> Going<Scanned> {
        let key = self.app.store.message_hash_key();
        let (settled_before, mut handed_on) = (self.progress.lock().settled, 0);
        let (reach, mut passed_over) = (self.place.reach(), 0);
        while !wanted.is_empty()
            && let Ok(slot) = found.reserve().await
        {
            let was_idle = self.progress.lock().settled - settled_before == handed_on;
            let deliveries = match look.next().await? {
                Next::Messages(deliveries) => deliveries,
                Next::End => return Ok(Scanned::ToTheEnd),
                // What is still being sent frees its share of the budget, so only a read that holds none of it is stuck.
                Next::Short(why) if was_idle => return Ok(Scanned::Short(why)),
                Next::Short(_) => {
                    tokio::time::sleep(super::keeper::GLANCE).await;
                    continue;
                }
            };
            let (mut ours, mut others) = (Vec::new(), Vec::new());
            for dlqw_broker::Delivery { receipt, message } in deliveries {
                if passed_over + others.len() as u64 > reach.others {
                    break;
                }
                match wanted.take(&message, &key) {
                    Some(number) => {
                        ours.push(Found {
                            number,
                            receipt,
                            outfit: self.outfitter.outfit(number, self.item(number), message, false),
                        });
                    }
                    None => others.push(receipt),
                }
            }
            handed_on += ours.len() as u64;
            slot.send(ours);
            look.leave(&others).await?;
            passed_over += others.len() as u64;
            if passed_over > reach.others && !wanted.is_empty() {
                return Ok(Scanned::Short(reach.why));
            }
        }
        Ok(Scanned::Enough)
    }
}
