use dlqw_api::{Approval, Approve, Plan, Problem};
use dlqw_domain::plan::PlanState;
use leptos::prelude::*;

use super::{Live, denied, role_for, wording};
use crate::{
    format::{filled, messages, thousands, whole_number},
    remote::Task,
    session,
    ui::*,
};

#[component]
pub fn ApprovalCard(live: Live) -> impl IntoView {
    let (state, task) = (live.part(|plan| plan.state), Task::default());
    let content = move || match state.get() {
        PlanState::Checked if !live.checking.busy.get() => untrack(|| view! { <ApprovalForm live task /> }.into_any()),
        PlanState::Approved => view! {
            {live
                .plan
                .get_untracked()
                .approval
                .map(|approval| {
                    view! {
                        <p>
                            {approved(&approval)}" Unless it is run, the approval expires "{ago(approval.expires_at)}"."
                        </p>
                    }
                })}
            {task.notice()}
            <div class="actions">
                <Button
                    label="Run now"
                    icon=Icon::PLAY
                    look="primary"
                    denied=denied()
                    busy=task.busy
                    on_press=move || live.change(task, live.post("run").send())
                />
            </div>
        }
        .into_any(),
        PlanState::Blocked => {
            view! { <p class="muted">"A plan with a blocker cannot be approved. Fix it, then check again."</p> }
                .into_any()
        }
        _ => view! { <p class="muted">"The plan can be approved once its dry run has passed."</p> }.into_any(),
    };
    view! {
        <Card title="Approval">
            <div class="body">{content}</div>
        </Card>
    }
}

pub fn approved(approval: &Approval) -> AnyView {
    let reason = approval.reason.as_ref().map_or(".".into(), |reason| format!(": “{reason}”"));
    view! {
        "Approved by "
        <strong>{approval.by.clone()}</strong>
        " "
        {ago(approval.at)}
        {reason}
    }
    .into_any()
}

fn why_not(plan: &Plan) -> Option<String> {
    let needs_another = plan.needs_second_person && plan.owner == session::user();
    session::lacks(role_for(plan.action)).or_else(|| {
        needs_another.then(|| {
            "This connection needs a second person to approve your plan. Send them the link to this page.".into()
        })
    })
}

#[component]
fn ApprovalForm(live: Live, task: Task) -> impl IntoView {
    let plan = live.plan.get();
    let (typed, reason, count) = (RwSignal::new(String::new()), RwSignal::new(String::new()), plan.count);
    let approve = move |then_run: bool| {
        if whole_number(&typed.read()) != Some(count) {
            focus("input[name=count]");
            return task.fail(Problem::invalid("count", format!("Type {} to confirm.", thousands(count))));
        }
        let dry_run = live.plan.get().dry_run.map(|dry_run| dry_run.id);
        let approval = live.post("approve").json(&Approve { count, dry_run, reason: filled(&reason.read()) });
        let run = live.post("run");
        live.change(task, async move {
            let approved = approval.send().await?;
            if then_run { run.send().await } else { Ok(approved) }
        });
    };
    Effect::new(|| _ = is_focus_idle().then(|| focus_in_place("input[name=count]")));
    let why_not = live.part(why_not);
    let consequence = live.part(wording::consequence);
    view! {
        <Form task on_submit=move || approve(true)>
            <p>{consequence.get().0}<strong>{messages(count)}</strong>{move || consequence.get().1}</p>
            {move || match why_not.get() {
                Some(text) => view! { <Notice tone=Tone::Info text /> }.into_any(),
                None => {
                    view! {
                        <div class="pair lopsided">
                            <Field label=format!("Type {} to confirm", thousands(count)) name="count" value=typed />
                            <Field
                                label="Reason, for the audit trail"
                                name="reason"
                                value=reason
                                placeholder="Why now?"
                            />
                        </div>
                    }
                        .into_any()
                }
            }}
            <div class="actions">
                <Button label="Approve and run" icon=Icon::PLAY look="primary" denied=why_not busy=task.busy />
                <Button label="Approve only" denied=why_not on_press=move || approve(false) />
            </div>
        </Form>
    }
}
