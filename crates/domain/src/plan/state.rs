//! The one state machine of all plans.

crate::word_enum! {
    pub enum PlanState {
        /// Not dry-run since it was made or changed.
        Draft,
        /// Its dry run found a blocker.
        Blocked,
        /// Its dry run passed; it waits for approval.
        Checked,
        Approved,
        /// It was not run in time, and needs a new dry run and approval.
        Expired,
        /// Waits for a worker.
        Queued,
        Running,
        /// Stopped by a person; can be resumed.
        Paused,
        /// Stopped by a safety check; can be resumed.
        Halted,
        Completed,
        /// Ran to its end, but some messages were not delivered.
        Failed,
        Cancelled,
        /// Lost its worker or its broker in mid-run. It never resumes.
        Interrupted,
    }
}

crate::word_enum! {
    pub enum Step {
        Change,
        PassDryRun,
        FailDryRun,
        Approve,
        Expire,
        Run,
        Start,
        Pause,
        Halt,
        Resume,
        /// A worker that is shutting down returns the plan for another to finish.
        HandBack,
        Complete,
        Fail,
        Cancel,
        Interrupt,
    }
}

impl PlanState {
    /// The state that a step leads to, if it is allowed from here.
    pub fn after(self, step: Step) -> Option<Self> {
        use PlanState::*;
        Some(match (self, step) {
            (Draft | Blocked | Checked | Expired, Step::Change) => Draft,
            (Draft | Blocked | Checked | Expired, Step::PassDryRun) => Checked,
            (Draft | Blocked | Checked | Expired, Step::FailDryRun) => Blocked,
            (Checked, Step::Approve) => Approved,
            (Approved, Step::Expire) => Expired,
            (Approved, Step::Run) | (Paused | Halted, Step::Resume) | (Running, Step::HandBack) => Queued,
            (Queued, Step::Start) => Running,
            (Queued | Running, Step::Pause) => Paused,
            (Running, Step::Halt) => Halted,
            (Running, Step::Complete) => Completed,
            (Running, Step::Fail) => Failed,
            (Running, Step::Interrupt) => Interrupted,
            (state, Step::Cancel) if !state.is_final() => Cancelled,
            _ => return None,
        })
    }

    pub fn allows(self, step: Step) -> bool {
        self.after(step).is_some()
    }

    /// An active plan owns its routes and its messages.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Approved | Self::Queued | Self::Running | Self::Paused | Self::Halted)
    }

    pub fn is_final(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Cancelled | Self::Interrupted)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// The allowed steps among those tried, each with the state that it led to.
    fn walk(steps: Vec<Step>) -> Vec<(Step, PlanState)> {
        let mut state = PlanState::Draft;
        let take = |step| {
            state = state.after(step)?;
            Some((step, state))
        };
        steps.into_iter().filter_map(take).collect()
    }

    fn steps() -> impl Strategy<Value = Vec<Step>> {
        // Cancel ends a walk, so it is made rare to let walks go deep.
        let others: Vec<_> = Step::ALL.iter().copied().filter(|step| *step != Step::Cancel).collect();
        prop::collection::vec(prop_oneof![100 => prop::sample::select(others), 1 => Just(Step::Cancel)], 0..200)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn only_what_was_dry_run_and_then_approved_is_active(steps in steps()) {
            let (mut checked, mut approved) = (false, false);
            for (step, state) in walk(steps) {
                match step {
                    Step::PassDryRun => (checked, approved) = (true, false),
                    Step::Change | Step::FailDryRun | Step::Expire => (checked, approved) = (false, false),
                    Step::Approve => approved = checked,
                    _ => {}
                }
                prop_assert!(!state.is_active() || approved);
            }
        }

        #[test]
        fn a_plan_that_has_started_keeps_its_routes_until_it_ends(steps in steps()) {
            for (_, state) in walk(steps).into_iter().skip_while(|(step, _)| *step != Step::Start) {
                prop_assert!(state.is_active() != state.is_final());
            }
        }

        #[test]
        fn nothing_follows_the_end(steps in steps()) {
            let states = walk(steps);
            prop_assert!(states.iter().rev().skip(1).all(|(_, state)| !state.is_final()));
        }
    }
}
