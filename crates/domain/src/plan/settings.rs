use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

crate::word_enum! {
    pub enum Action {
        Replay,
        /// To the vault's discarded shelf, or for good where the vault is off.
        Discard,
        /// To the vault's parked shelf, from a queue or from the discarded shelf.
        Park,
        /// From the vault back into the dead-letter queue, unchanged.
        Restore,
        /// From the vault, for good. Only an admin may make or approve it.
        Erase,
    }
}

impl Action {
    pub fn publishes(self) -> bool {
        matches!(self, Self::Replay | Self::Restore)
    }
}

crate::word_enum! {
    /// A blocker that an admin may lift.
    pub enum Override { Loop, NoWayBack, OtherSubscriptions }
}

/// Messages a second; `null` is as fast as the broker goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(value_type = Option<u32>)]
pub struct Rate(pub Option<NonZeroU32>);

impl Default for Rate {
    fn default() -> Self {
        Self(NonZeroU32::new(200))
    }
}

impl std::str::FromStr for Rate {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        if text.eq_ignore_ascii_case("max") {
            return Ok(Self(None));
        }
        let number = text.strip_suffix("/s").unwrap_or(text).parse();
        number.map(|rate| Self(Some(rate))).map_err(|_| "expected messages a second (1 or more), or max")
    }
}

impl std::fmt::Display for Rate {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 {
            Some(rate) => write!(formatter, "{rate}/s"),
            None => formatter.write_str("max"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// One queue for all messages. Without it, each goes to its own origin.
    pub target: Option<String>,
    pub rate: Rate,
    /// How many of each cause go first. 0 is no canary; `null` is 5 for a plan of more than 100.
    pub canary: Option<u32>,
    /// Wait while the target holds this many ready messages.
    pub max_target_depth: Option<u32>,
    /// Halt when this percentage of the sent messages has failed again. 0 never halts.
    pub halt_percent: u8,
    pub overrides: Vec<Override>,
    /// Keep each replayed message as a discard, which lifts the blocker of no way back.
    pub keep_copy: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            target: None,
            rate: Rate::default(),
            canary: None,
            max_target_depth: None,
            halt_percent: 20,
            overrides: Vec::new(),
            keep_copy: false,
        }
    }
}

impl Settings {
    pub fn canary_size(&self, plan_count: u64) -> u32 {
        self.canary.unwrap_or(if plan_count > 100 { 5 } else { 0 })
    }
}
