//! The worker's side: it leases plans and carries them out.

mod canary;
mod dispatch;
mod keeper;
mod outfit;
mod pace;
mod pass;
mod plan_run;
mod room;
mod settle;
mod worker;

pub(crate) use canary::canary_picks;
pub(crate) use keeper::trusted_until;
pub(crate) use outfit::{Outfitter, keeps_originals};
pub(crate) use room::{Admission, Room};

use dlqw_api::Problem;

/// Why a run ends before its last message.
#[derive(Debug, Clone)]
enum Stop {
    /// Someone paused or cancelled it.
    Asked,
    /// For another worker, or for after a pause of all plans.
    HandBack,
    /// A safety check, with what it found.
    Halt(String),
    Fault(Problem),
    LeaseLost,
}

impl<E: Into<Problem>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Fault(error.into())
    }
}

type Going<T = ()> = Result<T, Stop>;
