//! The vault: messages moved, on purpose, into PostgreSQL.

crate::word_enum! {
    pub enum Shelf {
        /// Kept until someone deals with them.
        Parked,
        /// Restorable for a time, then erased. Replayed and edited originals are here too.
        Discarded,
    }
}

crate::word_enum! {
    /// Why a message is in the vault.
    pub enum Reason {
        Parked,
        Discarded,
        Replayed,
        Edited,
        Imported,
        AttemptsUsedUp,
        NotDeadLettered,
        InvalidJson,
        SkipHeader,
        OutsideFilter,
        /// A rule's retry may or may not have arrived.
        UncertainSend,
        /// A rule's target would not take it.
        Undeliverable,
        /// It is a plan's replay that came back, which a rule does not retry.
        FailedAgain,
        /// A rule took it and was cut off, or was removed before its retry was due.
        RuleStopped,
    }
}

/// Stands for the target of a plan that sends nothing to a queue.
pub const NO_QUEUE: &str = "(vault)";
