//! Prefixed ids, so that one kind cannot be passed as another.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// No `i`, `l`, `o` or `u`: ids are read aloud and retyped.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const LENGTH: usize = 12;

#[derive(Debug, thiserror::Error)]
#[error("expected an id such as {0}7h2k9m4qx0za")]
pub struct BadId(&'static str);

macro_rules! prefixed_id {
    ($name:ident, $prefix:literal) => {
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn from_random(random: [u8; LENGTH]) -> Self {
                let letters = random.iter().map(|byte| char::from(ALPHABET[usize::from(byte % 32)]));
                Self($prefix.chars().chain(letters).collect())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::str::FromStr for $name {
            type Err = BadId;

            fn from_str(text: &str) -> Result<Self, BadId> {
                let text = text.trim().to_ascii_lowercase();
                let well_formed = text
                    .strip_prefix($prefix)
                    .is_some_and(|rest| rest.len() == LENGTH && rest.bytes().all(|byte| ALPHABET.contains(&byte)));
                if well_formed { Ok(Self(text)) } else { Err(BadId($prefix)) }
            }
        }

        impl TryFrom<String> for $name {
            type Error = BadId;

            fn try_from(text: String) -> Result<Self, BadId> {
                text.parse()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(&self.0)
            }
        }
    };
}

prefixed_id!(AlertId, "alert_");
prefixed_id!(ChannelId, "chan_");
prefixed_id!(ConnectionId, "con_");
prefixed_id!(DryRunId, "dry_");
prefixed_id!(InspectionId, "ins_");
prefixed_id!(PlanId, "plan_");
prefixed_id!(RuleId, "rule_");
prefixed_id!(TokenId, "tok_");
prefixed_id!(WorkerId, "wrk_");
