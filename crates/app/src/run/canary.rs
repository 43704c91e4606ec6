//! The canary: a few messages of each cause go first, and the rest wait to hear how they fared.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use dlqw_broker::Reach;
use dlqw_domain::{
    audit::AuditAction,
    plan::{Canary, Item, PlanState, Verdict},
    text::{counted, duration},
};
use dlqw_store::{ItemResult, StoredPlan};

use super::{Going, Stop, dispatch::Gate, plan_run::Run};
use crate::{actor::SYSTEM, plans, reading::Place};

/// Only the largest causes have a canary, or a plan with a cause for each message would be all canary.
const MOST_CAUSES: usize = 100;
const POLL: Duration = Duration::from_millis(200);
/// After the consumer has taken the last one, the time for a failure to show.
const GRACE: Duration = Duration::from_secs(2);

/// The first few pending items of each cause that can be reached, or none if no others would be left to protect.
pub(crate) fn canary_picks(
    items: &[Item],
    pending: impl Iterator<Item = u32>,
    plan: &StoredPlan,
    reach: Reach,
) -> Vec<u32> {
    let (causes, size) = (&plan.frozen.manifest.causes, plan.course.settings.canary_size(plan.frozen.count));
    let mut ranked: Vec<_> = (0..causes.len()).collect();
    ranked.sort_by_key(|cause| std::cmp::Reverse(causes[*cause].count));
    let mut quotas = vec![0; causes.len()];
    ranked.into_iter().take(MOST_CAUSES).for_each(|cause| quotas[cause] = size);
    let (picks, rest): (Vec<_>, Vec<_>) = pending.partition(|number| {
        let item = Item::at(items, *number);
        let quota = &mut quotas[item.cause as usize];
        u64::from(item.position) <= reach.others && quota.checked_sub(1).map(|left| *quota = left).is_some()
    });
    if rest.is_empty() { Vec::new() } else { picks }
}

/// A target that got some of the canary and has a consumer.
struct Tested {
    index: usize,
    /// The count of finished messages that shows ours to be among them.
    proof_at: u64,
}

impl Run {
    pub async fn send_canary(&self, gate: &mut Gate) -> Going {
        let mut picks = canary_picks(&self.items, self.pending().into_iter(), &self.plan, self.place.reach());
        if self.plan.course.canary.is_some() || picks.is_empty() {
            return Ok(());
        }
        let sender = &self.outfitter.sender;
        let mut tested = Vec::new();
        for index in picks.iter().map(|number| self.outfitter.target_of(self.item(*number))).collect::<BTreeSet<_>>() {
            if sender.targets()[index].load.consumers > 0 {
                tested.push(Tested { index, proof_at: sender.finished_count(index).await?.unwrap_or(0) });
            }
        }

        self.work_through(&picks, gate).await?;
        picks.retain(|number| self.progress.lock().ledger.result(*number) == ItemResult::SENT);
        let count_for =
            |index| picks.iter().filter(|number| self.outfitter.target_of(self.item(**number)) == index).count();
        tested.retain(|target| count_for(target.index) > 0);
        tested.iter_mut().for_each(|target| target.proof_at += count_for(target.index) as u64);
        let untested = picks.len() - tested.iter().map(|target| count_for(target.index)).sum::<usize>();

        self.keeper.set_waiting(Some("the consumer to take the canary".into()));
        let (verdict, halts, explanation) = match self.await_verdict(&tested).await? {
            _ if picks.is_empty() => (Verdict::NoVerdict, false, "None of the canary could be sent.".into()),
            (Verdict::Passed, ..) if untested > 0 => {
                let untested = counted(untested as u64, "message");
                (
                    Verdict::NoVerdict,
                    false,
                    format!("There is no verdict: nothing consumes where {untested} of the canary went."),
                )
            }
            decided => decided,
        };
        self.keeper.set_waiting(None);
        let cause_of =
            |number: &u32| self.plan.frozen.manifest.causes[self.item(*number).cause as usize].fingerprint.clone();
        let failed: BTreeSet<_> =
            picks.iter().filter(|number| self.progress.lock().returned.contains(number)).map(cause_of).collect();
        let failed_causes = failed.into_iter().collect();
        self.save_canary(Canary { verdict, sent: picks.len() as u64, failed_causes, explanation: explanation.clone() })
            .await?;
        if halts { Err(Stop::Halt(explanation)) } else { Ok(()) }
    }

    /// The verdict, whether it halts the plan, and why.
    async fn await_verdict(&self, tested: &[Tested]) -> Going<(Verdict, bool, String)> {
        let (sender, patience, started) = (&self.outfitter.sender, self.app.config.canary, Instant::now());
        let (mut taken_at, mut tail_read_at) = (None::<Instant>, Instant::now());
        let mut is_unseen = false;
        while !tested.is_empty() {
            tokio::time::sleep(POLL).await;
            self.keeper.check()?;
            let (mut is_taken, mut is_proven, mut is_counted) = (true, true, true);
            for Tested { index, proof_at } in tested {
                is_taken &= sender.load(*index).await?.is_some_and(|load| load.ready == 0);
                let finished = sender.finished_count(*index).await?;
                is_counted &= finished.is_some();
                is_proven &= finished >= Some(*proof_at);
            }
            taken_at = taken_at.or(is_taken.then(Instant::now));
            let is_late = started.elapsed() > patience;
            let has_rested = taken_at.is_some_and(|at| at.elapsed() > GRACE.min(patience / 2));
            let is_over = is_late || (has_rested && is_proven);

            self.collect_returns().await?;
            if self.is_partly_blind() && (is_over || tail_read_at.elapsed() > GRACE) {
                is_unseen |= !self.read_tail().await?;
                tail_read_at = Instant::now();
            }
            let (returned, sent) = {
                let progress = self.progress.lock();
                (progress.returned.len() as u64, progress.sent)
            };
            let waited = duration(patience.as_secs());
            return Ok(match () {
                _ if returned > 0 && (has_rested || is_late || returned >= sent) => (
                    Verdict::FailedAgain,
                    true,
                    format!("{returned} of the canary's {} failed again.", counted(sent, "message")),
                ),
                _ if !is_over => continue,
                _ if is_unseen => {
                    let why = "There is no verdict: new dead letters have arrived, too deep in the queue to be read.";
                    (Verdict::NoVerdict, true, why.into())
                }
                _ if has_rested && is_proven => break,
                _ if taken_at.is_none() => (
                    Verdict::NoVerdict,
                    true,
                    format!("There is no verdict: the consumer did not take the canary in {waited}."),
                ),
                _ if is_counted => (
                    Verdict::NoVerdict,
                    true,
                    format!("There is no verdict: the consumer did not finish the canary in {waited}."),
                ),
                _ => {
                    let why = "There is no verdict: the canary was taken and none came back, but the broker counts no acknowledgements.";
                    (Verdict::NoVerdict, false, why.into())
                }
            });
        }
        Ok((Verdict::Passed, false, "The consumer acknowledged the canary, and none of it came back.".into()))
    }

    /// Where nothing can be watched, a grown queue is read to its end. False if that was out of reach.
    async fn read_tail(&self) -> Going<bool> {
        let look = self.open_look(&Place { shelf: None, ..self.place.clone() }).await?;
        let depth = look.reader.facts().depth;
        let has_grown = std::mem::replace(&mut self.progress.lock().expected_depth, depth) < depth;
        let mut returns = Vec::new();
        let short = match has_grown {
            true => {
                let scanning = look.scan(|deliveries| {
                    let marks =
                        deliveries.iter().filter_map(|delivery| dlqw_payload::replay::marks(&delivery.message).1);
                    returns.extend(marks.filter(|id| id.plan == *self.plan.id()));
                    self.keeper.check().is_ok()
                });
                scanning.await
            }
            false => Ok(None),
        };
        look.close(short.is_err()).await?;
        self.keeper.check()?;
        self.note_returns(returns).await?;
        Ok(short?.is_none())
    }

    async fn save_canary(&self, canary: Canary) -> Going {
        let mut change = self.app.store.begin().await?;
        let plan = change.lock_plan(self.plan.id()).await?;
        let mut plan = plan
            .filter(|plan| plan.term == self.plan.term && plan.state == PlanState::Running)
            .ok_or(Stop::LeaseLost)?;
        let judged = plans::event(SYSTEM, AuditAction::CanaryJudged, &plan)
            .with("verdict", canary.verdict)
            .with("sent", canary.sent);
        plan.course.canary = Some(canary);
        change.save_plan(&plan, None).await?;
        Ok(change.commit(judged).await?)
    }
}
