//! Every read of a queue, whoever asks for it, is a [`Look`]: under the queue's lease, within the broker's memory
//! budget, and with its renewals audited.

mod lease;
mod look;
mod wanted;

pub(crate) use look::{Look, Next, Place, Purpose};
pub(crate) use wanted::Wanted;
