//! The steps from inspection to outcome, as the operator takes them on [`CONNECTION`].

use std::num::NonZeroU32;

use dlqw_api::*;
use dlqw_cli::is_at_rest;
use dlqw_domain::{
    audit::AuditAction,
    plan::{Action, Finding, FindingCode, Outcome, PlanState, Rate, Settings},
    selection::Selection,
};

use crate::{App, CONNECTION, in_time, wait::settle};

/// No rate limit and no canary.
pub fn full_speed() -> Settings {
    Settings { rate: Rate(None), canary: Some(0), ..Settings::default() }
}

/// This many a second, and no canary.
pub fn at_rate(rate: u32) -> Settings {
    Settings { rate: Rate(NonZeroU32::new(rate)), ..full_speed() }
}

/// The first finding with this code in the plan's dry run.
#[track_caller]
pub fn finding(plan: &Plan, code: FindingCode) -> &Finding {
    let findings = &plan.dry_run.as_ref().expect("the plan has had no dry run").findings;
    let found = findings.iter().find(|finding| finding.code == code);
    found.unwrap_or_else(|| panic!("no {code} among {findings:#?}"))
}

/// The numbers of the [`crate::Letter`]s that these items stand for.
pub fn item_numbers(items: &[PlanItem]) -> Vec<u64> {
    let number = |item: &PlanItem| item.message_id.as_ref()?.strip_prefix("m-")?.parse().ok();
    items.iter().map(|item| number(item).unwrap()).collect()
}

pub trait Refusal {
    /// The problem that the server answered with, which must have this HTTP status.
    fn refused(self, status: u16) -> Problem;
}

impl<T> Refusal for dlqw_cli::Result<T> {
    #[track_caller]
    fn refused(self, expected: u16) -> Problem {
        match self {
            Err(dlqw_cli::Error::Problem { status, problem }) if status == expected => problem,
            Err(other) => panic!("expected a {expected}, got {other:?}"),
            Ok(_) => panic!("expected a {expected}, but the request was accepted"),
        }
    }
}

impl App {
    pub async fn start_inspection(&self, queue: &str) -> dlqw_cli::Result<Inspection> {
        let request = NewInspection { connection: CONNECTION.into(), queue: queue.into(), reuse: false };
        self.operator.start_inspection(&request).await
    }

    /// Reads the queue afresh. A refusal is an `Err` whether it comes at once or during the read.
    pub async fn try_inspect(&self, queue: &str) -> Result<Inspection, Problem> {
        let started = self.start_inspection(queue).await;
        let started = started.map_err(|error| error.problem().unwrap_or_else(|| panic!("{error}")).clone())?;
        let ended = in_time("the inspection", self.operator.follow_inspection(&started.id, |_| ())).await.unwrap();
        ended.problem.clone().map_or(Ok(ended), Err)
    }

    /// Reads the whole queue afresh.
    pub async fn inspect(&self, queue: &str) -> Inspection {
        let inspection = self.try_inspect(queue).await.unwrap();
        assert_eq!(inspection.state, InspectionState::Complete, "{inspection:#?}");
        inspection
    }

    pub async fn summary(&self, inspection: &Inspection) -> Summary {
        self.operator.summary(&inspection.id, &Selection::default()).await.unwrap()
    }

    /// The first 5,000, with their content.
    pub async fn messages(&self, inspection: &Inspection) -> Vec<MessageView> {
        let query = MessageQuery { limit: Some(5000), with_content: true, ..MessageQuery::default() };
        self.operator.messages(&inspection.id, &query).await.unwrap().messages
    }

    pub async fn try_plan(&self, of: &Inspection, selection: Selection, settings: Settings) -> dlqw_cli::Result<Plan> {
        let plan = NewPlan { action: Action::Replay, inspection: of.id.clone(), selection, settings };
        self.operator.create_plan(&plan).await
    }

    /// Inspects the queue and drafts a replay of the selection.
    pub async fn plan_some(&self, queue: &str, selection: Selection, settings: Settings) -> Plan {
        self.try_plan(&self.inspect(queue).await, selection, settings).await.unwrap()
    }

    /// Inspects the queue and drafts a replay of all of it.
    pub async fn plan(&self, queue: &str, settings: Settings) -> Plan {
        self.plan_some(queue, Selection::default(), settings).await
    }

    pub async fn dry_run(&self, plan: &Plan) -> Plan {
        in_time("the dry run", self.operator.dry_run(&plan.id)).await.unwrap()
    }

    /// Dry-runs the plan, which must pass, and asks to approve it.
    pub async fn try_approve(&self, plan: &Plan) -> dlqw_cli::Result<Plan> {
        let checked = self.dry_run(plan).await;
        assert_eq!(checked.state, PlanState::Checked, "{:#?}", checked.dry_run);
        let dry_run = checked.dry_run.map(|dry_run| dry_run.id);
        self.operator.approve(&plan.id, &Approve { count: plan.count, dry_run, reason: None }).await
    }

    pub async fn approve(&self, plan: &Plan) -> Plan {
        self.try_approve(plan).await.unwrap()
    }

    /// Dry-runs, approves and queues a draft.
    pub async fn launch(&self, plan: &Plan) -> Plan {
        self.approve(plan).await;
        self.operator.run(&plan.id).await.unwrap()
    }

    /// Runs an approved plan until it comes to rest, in whatever state.
    pub async fn run(&self, plan: &Plan) -> Plan {
        self.operator.run(&plan.id).await.unwrap();
        self.at_rest(plan).await
    }

    /// Takes a draft until it comes to rest, in whatever state.
    pub async fn execute(&self, plan: &Plan) -> Plan {
        self.at_rest(&self.launch(plan).await).await
    }

    /// Replays the whole queue at full speed. Every message must be sent.
    pub async fn replay(&self, queue: &str) -> Plan {
        self.completed(&self.launch(&self.plan(queue, full_speed()).await).await).await
    }

    /// Waits until the plan is neither queued nor running.
    pub async fn at_rest(&self, plan: &Plan) -> Plan {
        self.plan_when(plan, "the plan to come to rest", is_at_rest).await
    }

    /// Waits until the plan comes to rest, which must be with every message sent.
    pub async fn completed(&self, plan: &Plan) -> Plan {
        let plan = self.at_rest(plan).await;
        assert_eq!((plan.state, plan.tally.done), (PlanState::Completed, plan.count), "{plan:#?}");
        plan
    }

    /// Waits until the plan has sent at least `count`. It must still be running then.
    pub async fn has_sent(&self, plan: &Plan, count: u64) -> Plan {
        let plan = self.plan_when(plan, "sends", |plan| plan.tally.done >= count || is_at_rest(plan)).await;
        assert_eq!(plan.state, PlanState::Running, "{plan:#?}");
        plan
    }

    /// Lifts the rate limit, and waits until every message has been sent.
    pub async fn hurry(&self, plan: &Plan) -> Plan {
        self.completed(&self.operator.change_rate(&plan.id, Rate(None)).await.unwrap()).await
    }

    pub async fn cancel(&self, plan: &Plan) -> Plan {
        let plan = self.at_rest(&self.operator.cancel(&plan.id).await.unwrap()).await;
        assert_eq!(plan.state, PlanState::Cancelled, "{plan:#?}");
        plan
    }

    pub async fn plan_when(&self, plan: &Plan, what: &str, is_so: impl Fn(&Plan) -> bool) -> Plan {
        settle(what, async || {
            let plan = self.operator.plan(&plan.id).await.unwrap();
            if is_so(&plan) { Ok(plan) } else { Err(plan) }
        })
        .await
    }

    /// The first 5,000 with this outcome.
    pub async fn items(&self, plan: &Plan, outcome: Outcome) -> Vec<PlanItem> {
        let query = ItemQuery { outcome: Some(outcome), offset: None, limit: Some(5000) };
        self.operator.plan_items(&plan.id, &query).await.unwrap().items
    }

    /// The latest 1,000 entries of this kind, newest first.
    pub async fn audited(&self, action: AuditAction) -> Vec<AuditEntry> {
        let query = AuditQuery { action: Some(action), limit: Some(1000), ..AuditQuery::default() };
        self.operator.audit(&query).await.unwrap().entries
    }
}
