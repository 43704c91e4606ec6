//! Sends on a connection of its own, in order, and waits out throttling.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    time::Instant,
};

use dlqw_domain::plan::Failure;
use fe2o3_amqp::{Sender, link::SendError, types::messaging::Outcome as Answer};

use super::{
    ServiceBus,
    fault::{AFTER_BUSY, BUSY, Fault, LONGEST_BUSY, NOT_FOUND, Outcome, UNAUTHORIZED, in_time},
    message::Wired,
    wire::{LONGEST_IDLE, Wire, sending_fault},
};
use crate::Fate;

const LARGEST_WAVE: usize = 100;

pub struct Parcel {
    /// The queue or topic.
    pub path: String,
    pub message: Wired,
}

pub struct Outlet {
    bus: ServiceBus,
    open: Option<Open>,
}

struct Open {
    /// Each with when it was last used.
    links: HashMap<String, (Sender, Instant)>,
    wire: Wire,
    used_at: Instant,
}

impl Outlet {
    pub fn new(bus: ServiceBus) -> Self {
        Self { bus, open: None }
    }

    pub async fn wire(&mut self) -> Outcome<&Wire> {
        Ok(&self.connected().await?.wire)
    }

    async fn connected(&mut self) -> Outcome<&mut Open> {
        let open = match self.open.take().filter(|open| open.used_at.elapsed() < LONGEST_IDLE) {
            Some(open) => Open { used_at: Instant::now(), ..open },
            None => Open { links: HashMap::new(), wire: Wire::open(&self.bus).await?, used_at: Instant::now() },
        };
        Ok(self.open.insert(open))
    }

    pub async fn link(&mut self, path: &str) -> Outcome<&mut Sender> {
        let Open { links, wire, .. } = self.connected().await?;
        wire.authorize(path).await?;
        let link = match links.remove(path).filter(|(_, used_at)| used_at.elapsed() < LONGEST_IDLE) {
            Some((link, _)) => link,
            None => wire.sender(path).await?,
        };
        Ok(&mut links.entry(path.into()).or_insert((link, Instant::now())).0)
    }

    /// Writes each fate as soon as it is known, so that it can be cancelled.
    pub async fn send(&mut self, parcels: &[Parcel], fates: &mut [Fate]) -> Outcome<()> {
        let (mut waiting, mut gained_at) = (VecDeque::from_iter(0..parcels.len()), Instant::now());
        while !waiting.is_empty() {
            let wave = next_wave(parcels, &mut waiting);
            let throttled = self.send_wave(parcels, &wave, fates).await?;
            if throttled.len() < wave.len() {
                gained_at = Instant::now();
            }
            throttled.iter().rev().for_each(|index| waiting.push_front(*index));
            if gained_at.elapsed() > LONGEST_BUSY {
                waiting.iter().for_each(|index| fates[*index] = Fate::Failed(Failure::Throttled));
                return Err(Fault::Answered {
                    condition: BUSY.into(),
                    description: "it has taken nothing for a minute".into(),
                });
            }
            if !throttled.is_empty() {
                tokio::time::sleep(AFTER_BUSY).await;
            }
        }
        Ok(())
    }

    /// Gives those that the broker was too busy for.
    async fn send_wave(&mut self, parcels: &[Parcel], wave: &[usize], fates: &mut [Fate]) -> Outcome<Vec<usize>> {
        let link = match self.link(&parcels[wave[0]].path).await {
            Err(fault) if fault.is(NOT_FOUND) => {
                wave.iter().for_each(|index| fates[*index] = Fate::Failed(Failure::TargetMissing));
                return Ok(Vec::new());
            }
            link => link?,
        };
        let (mut answers, mut throttled, mut fault) = (Vec::new(), Vec::new(), None);
        for &index in wave {
            fates[index] = Fate::Unknown;
            match in_time(async { Ok(link.send_batchable(parcels[index].message.clone()).await) }).await? {
                Ok(answer) => answers.push((index, answer)),
                Err(SendError::MessageSizeExceeded(_)) => fates[index] = Fate::Failed(Failure::TooLarge),
                Err(error) => {
                    fault = Some(sending_fault(error));
                    break;
                }
            }
        }
        for (index, answer) in answers {
            let refusal = match in_time(async { answer.await.map_err(sending_fault) }).await? {
                Answer::Accepted(_) => {
                    fates[index] = Fate::Safe;
                    continue;
                }
                Answer::Rejected(rejected) => rejected.error.map(Fault::from),
                _ => None,
            };
            let is = |condition| refusal.as_ref().is_some_and(|refusal| refusal.is(condition));
            fates[index] = match () {
                _ if is(BUSY) => {
                    throttled.push(index);
                    Fate::Failed(Failure::Throttled)
                }
                _ if is(NOT_FOUND) => Fate::Failed(Failure::TargetMissing),
                _ if is("amqp:link:message-size-exceeded") => Fate::Failed(Failure::TooLarge),
                // These may come after the message was stored.
                _ if is("com.microsoft:timeout") || is("amqp:internal-error") => Fate::Unknown,
                _ => Fate::Failed(Failure::TargetRefused),
            };
            fault = fault.or(refusal.filter(|refusal| refusal.is(UNAUTHORIZED)));
        }
        fault.map_or(Ok(throttled), Err)
    }

    pub async fn close(&mut self) {
        if let Some(open) = self.open.take() {
            open.wire.close().await;
        }
    }
}

/// Messages for one path that go without waiting for each other's answers. It holds at most one of each session,
/// since a later one could overtake an earlier one that is throttled.
fn next_wave(parcels: &[Parcel], waiting: &mut VecDeque<usize>) -> Vec<usize> {
    let (path, mut sessions) = (&parcels[waiting[0]].path, HashSet::new());
    let fits = |index: &&usize| {
        let session = parcels[**index].message.properties.as_ref().and_then(|properties| properties.group_id.as_ref());
        parcels[**index].path == *path && session.is_none_or(|session| sessions.insert(session))
    };
    let length = waiting.iter().take(LARGEST_WAVE).take_while(fits).count();
    waiting.drain(..length).collect()
}
