//! The last few scans, kept so that the next query for the same thing reads only the messages that came since.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use parking_lot::Mutex;

/// A regrouping of a million messages weighs 4 MB, or about 25 MB if they all differ. Older scans go rather than add
/// up past this; the one in use stays, whatever it weighs.
const KEPT_BYTES: usize = 20 << 20;

pub trait Footprint {
    fn memory_bytes(&self) -> usize;
}

#[derive(Default)]
struct Slot<Scan> {
    scan: Mutex<Scan>,
    /// Readable while a scan holds the lock.
    bytes: AtomicUsize,
}

pub struct Recent<Key, Scan, const KEPT: usize> {
    newest_first: Mutex<VecDeque<(Key, Arc<Slot<Scan>>)>>,
}

impl<Key, Scan, const KEPT: usize> Default for Recent<Key, Scan, KEPT> {
    fn default() -> Self {
        Self { newest_first: Mutex::default() }
    }
}

impl<Key: PartialEq, Scan: Default + Footprint, const KEPT: usize> Recent<Key, Scan, KEPT> {
    /// Callers with the same key take turns, so the second finds the first one's work done.
    pub fn with<T>(&self, key: Key, work: impl FnOnce(&mut Scan) -> T) -> T {
        let slot = self.slot(key);
        let mut scan = slot.scan.lock();
        let result = work(&mut scan);
        slot.bytes.store(scan.memory_bytes(), Relaxed);
        result
    }

    fn slot(&self, key: Key) -> Arc<Slot<Scan>> {
        let mut slots = self.newest_first.lock();
        let place = slots.iter().position(|(known, _)| *known == key);
        let slot = place.and_then(|place| slots.remove(place)).map(|(_, slot)| slot).unwrap_or_default();
        slots.push_front((key, Arc::clone(&slot)));
        let mut bytes = 0;
        let light = slots.iter().take(KEPT).take_while(|(_, slot)| {
            bytes += slot.bytes.load(Relaxed);
            bytes <= KEPT_BYTES
        });
        let kept = light.count().max(1);
        slots.truncate(kept);
        slot
    }

    pub fn memory_bytes(&self) -> usize {
        self.newest_first.lock().iter().map(|(_, slot)| slot.bytes.load(Relaxed)).sum()
    }
}
